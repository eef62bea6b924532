// SPDX-License-Identifier: GPL-2.0
/* The two ends of a connection, and what they disagree on */
#include <arpa/inet.h>

#include "checks.h"

/* QP numbers are reused, and the clocks of two nodes differ. */
#define SLACK (5 * MINUTE)
/* Of ends with one QP number, about one for each device. This keeps the search linear. */
#define MAX_NAMESAKES 512

struct end {
	struct node *node;
	/* Has QPN, rqpn and the keys of a path */
	const struct row *row;
	/* Its error, or NULL if it lives */
	const struct event *error;
	/* It existed at least between these. */
	int64_t from;
	int64_t until;
};

/* NULL if it is missing, or if someone has blanked it out of a report */
static const char *value_of(const struct end *end, const char *key)
{
	const char *text = row_text(end->row, key);
	struct in6_addr gid;
	uint64_t number;

	if (same(key, "gid_type"))
		return *text ? text : NULL;
	if (strstr(key, "gid"))
		return inet_pton(AF_INET6, text, &gid) == 1 ? text : NULL;
	return parse_number(text, &number) ? text : NULL;
}

static bool agree(const struct end *a, const char *a_key, const struct end *b, const char *b_key)
{
	const char *text = value_of(a, a_key);

	return text && same(text, row_text(b->row, b_key));
}

static bool differ(const struct end *a, const char *a_key, const struct end *b, const char *b_key)
{
	return value_of(a, a_key) && value_of(b, b_key) && !agree(a, a_key, b, b_key);
}

static bool leads_to(const struct end *from, const struct end *to)
{
	return agree(from, "dgid", to, "sgid") || sends_to_lid(from->row, to->row);
}

/* 3 if each names the other, 2 if one has an address wrong, and 1 if @far names another QP */
static int likeness(const struct end *near, const struct end *far)
{
	if (near == far || near->from - SLACK > far->until || far->from - SLACK > near->until)
		return 0;
	if (agree(far, "rqpn", near, "QPN"))
		return leads_to(near, far) && leads_to(far, near) ? 3 :
		       leads_to(near, far) || leads_to(far, near) ? 2 : 0;
	return leads_to(near, far) && leads_to(far, near) && !near->error && !far->error;
}

struct pairing {
	struct vec *ends;
	/* From a QPN to the ends that have it */
	struct map *by_number;
	/* So that a QP which is in the ring and still lives, or in two reports, counts once */
	struct map *seen;
	struct vec *events;
};

static void add_end(struct pairing *pairing, struct end end)
{
	const char *number = row_text(end.row, "QPN");
	const char *key = pool_printf("%s %s %s %s %s %s", number, row_text(end.row, "rqpn"),
				      row_text(end.row, "sgid"), row_text(end.row, "dgid"),
				      row_text(end.row, "slid"), row_text(end.row, "dlid"));
	struct vec *namesakes;
	struct end *kept;

	if (map_get(pairing->seen, key))
		return;

	kept = map_ensure(pairing->seen, key, sizeof(*kept));
	*kept = end;
	vec_add(pairing->ends, kept);
	if (!map_get(pairing->by_number, number))
		map_add(pairing->by_number, number, vec_new());
	namesakes = map_get(pairing->by_number, number);
	if (namesakes->count < MAX_NAMESAKES)
		vec_add(namesakes, kept);
}

static void add_living_ends(struct pairing *pairing, struct node *node)
{
	const struct row *qp;

	vec_for_each(qp, node_rows(node, VIEW_QPS)) {
		int64_t age = (uint32_t)row_number(qp, "age") * SECOND;

		if (!row_number(qp, "RQPN") || !(row_find(qp, "dgid") || row_find(qp, "dlid")))
			continue;
		add_end(pairing, (struct end){
			.node = node,
			.row = node_with_lmc(node, row_with(qp, "rqpn", row_text(qp, "RQPN"))),
			.from = node->time - age, .until = node->time,
		});
	}
}

/* The likeliest other end, and in @best how likely it is */
static const struct end *find_far(const struct pairing *pairing, const struct end *near, int *best)
{
	const struct vec *candidates = map_get(pairing->by_number, row_text(near->row, "rqpn"));
	const struct end *candidate, *far = NULL;
	size_t mark = pool_mark();

	*best = 0;
	vec_for_each(candidate, candidates ?: vec_new()) {
		int score = likeness(near, candidate);

		if (score > *best) {
			*best = score;
			far = candidate;
		}
	}
	pool_release(mark);
	return far;
}

static void add_mismatch(struct pairing *pairing, const char *what, const struct end *near,
			 const struct end *far)
{
	static const char * const far_keys[][2] = {
		{ "FAR_DEV", "DEV" }, { "FAR_MTU", "mtu" }, { "FAR_DGID", "dgid" },
		{ "FAR_DLID", "dlid" }, { "FAR_GID_TYPE", "gid_type" }, { "FAR_RQPN", "rqpn" },
	};
	const struct row *row = row_with(near->row, "FAR_HOST", far->node->host);
	struct event *event;

	for (size_t i = 0; i < ARRAY_SIZE(far_keys); i++)
		if (row_find(far->row, far_keys[i][1]))
			row = row_with(row, far_keys[i][0], row_text(far->row, far_keys[i][1]));

	event = event_of_state(near->node, what, row_with(row_with(row, "STATUS", ""), "CAUSE", ""),
			       near->row);
	if (near->error) {
		event->is_state = false;
		event->time = near->error->time;
	}
	vec_add(pairing->events, event);
}

/* What both ends see alike, only the one that @speaks tells. */
static void compare_ends(struct pairing *pairing, const struct end *near, const struct end *far,
			 bool speaks)
{
	if (differ(near, "sgid", far, "dgid"))
		add_mismatch(pairing, "gid_index_mismatch", near, far);
	if (differ(near, "slid", far, "dlid") && !sends_to_lid(far->row, near->row))
		add_mismatch(pairing, "lid_mismatch", near, far);
	if (speaks && differ(near, "gid_type", far, "gid_type"))
		add_mismatch(pairing, "gid_type_mismatch", near, far);
	if (speaks && differ(near, "mtu", far, "mtu"))
		add_mismatch(pairing, "mtu_mismatch", near, far);
}

size_t check_pairs(const struct vec *nodes, struct vec *events)
{
	struct pairing pairing = { vec_new(), map_new(), map_new(), events };
	struct map *told = map_new();
	const struct event *event;
	const struct end *near;
	struct node *node;
	size_t pairs = 0;

	vec_for_each(node, nodes)
		add_living_ends(&pairing, node);
	vec_for_each(event, events)
		if (!event->is_state && event_is(event, "WHAT=qp_error rqpn=?*"))
			add_end(&pairing,
				(struct end){ event->node, event->row, event, event->time,
					      event->time });

	vec_for_each(near, pairing.ends) {
		int score, score_back;
		const struct end *far = find_far(&pairing, near, &score);
		bool speaks;

		if (score == 1 && row_matches(near->row, "STATE=RTS"))
			add_mismatch(&pairing, "qpn_mismatch", near, far);
		if (score < 2 || find_far(&pairing, far, &score_back) != near)
			continue;

		speaks = !map_get(told, pool_printf("%p", far));
		map_add(told, pool_printf("%p", near), near);
		compare_ends(&pairing, near, far, speaks);
		pairs += speaks;
	}
	return pairs;
}
