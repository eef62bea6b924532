// SPDX-License-Identifier: GPL-2.0
/*
 * These start from totals. MRs are listed only where the totals show that one is at
 * fault, so a healthy node costs the same however many it has.
 */
#include "checks.h"

#define NEAR_PERCENT		80
#define STUCK_SECONDS		5
#define THRASH_MIN_PAGES	64
#define THRASH_MIN_EVENTS	4

struct check {
	struct node *node;
	struct vec *events;
	/* For the MRs: from a context's row, by its address, to its worst region */
	struct map *suspects;
};

static const struct row *with_number(const struct row *row, const char *key, uint64_t number)
{
	return row_with(row, key, pool_printf("%ju", number));
}

static struct event *add(struct check *check, const char *what, const struct row *row,
			 const struct row *object)
{
	struct event *event = event_of_state(check->node, what, row, object);

	vec_add(check->events, event);
	return event;
}

/* The row with a PERCENT if it is near its limit, or else NULL */
static const struct row *near_limit(const struct row *row, const char *used, const char *limit)
{
	double most = row_number(row, limit), percent;

	percent = most ? 100.0 * row_number(row, used) / most : 0;
	if (percent < NEAR_PERCENT)
		return NULL;
	return row_with(row, "PERCENT", pool_printf("%.0f", percent));
}

static void check_memlock(struct check *check)
{
	struct map *contexts = map_new();
	const struct row *process, *context;

	vec_for_each(context, node_rows(check->node, VIEW_CONTEXTS))
		map_add(contexts, pool_printf("%ju", owner_of(check->node, context).pid), context);

	vec_for_each(process, node_rows(check->node, VIEW_PROCESSES)) {
		const struct row *row = near_limit(process, "PINNED", "MEMLOCK");

		if (row)
			add(check, "near_memlock", row,
			    map_get(contexts, row_text(process, "PID")));
	}
}

static void check_device_limits(struct check *check)
{
	const struct row *limit, *context;

	vec_for_each(limit, node_rows(check->node, VIEW_LIMITS)) {
		const char *key = pool_printf("%ss", row_text(limit, "RESOURCE"));
		const struct row *row = near_limit(limit, "USED", "MAX"), *holder = NULL;
		uint64_t held = 0;

		if (!row)
			continue;
		vec_for_each(context, node_rows(check->node, VIEW_CONTEXTS)) {
			if (row_number(context, "DEV_INDEX") == row_number(limit, "DEV_INDEX") &&
			    row_number(context, key) > held) {
				held = row_number(context, key);
				holder = context;
			}
		}
		add(check, "near_device_limit", holder ? with_number(row, "HELD", held) : row,
		    holder);
	}
}

/* It loses most of what it faults and faults most of what it loses, and not just long ago. */
static bool may_thrash(const struct row *context)
{
	uint64_t faults = row_number(context, "odp_faults");
	uint64_t lost = row_number(context, "odp_invalidations");

	return lost >= THRASH_MIN_PAGES && lost >= row_number(context, "age") &&
	       lost >= faults / 2 && faults >= lost / 2;
}

struct suspect {
	const struct row *context;
	uint64_t mrn;
	uint64_t waited_us;
	bool found;
};

static void weigh_region(const struct row *region, void *arg)
{
	struct check *check = arg;
	const struct row *context = node_context(check->node, region);
	size_t mark = pool_mark();
	struct suspect *suspect = map_get(check->suspects, pool_printf("%p", context));
	uint64_t waited_us = row_number(region, "page_fault_total_us");
	bool repeats, is_implicit;

	pool_release(mark);
	if (!suspect || (suspect->found && waited_us <= suspect->waited_us))
		return;

	/* One munmap() after use is no thrashing. An implicit MR counts no loss and no size. */
	repeats = row_number(region, "page_invalidations_handled") >= THRASH_MIN_EVENTS;
	is_implicit = !row_number(context, "odp_pages");
	if (row_number(region, "page_faults") >= THRASH_MIN_EVENTS && (repeats || is_implicit))
		*suspect = (struct suspect){ context, row_number(region, "MRN"), waited_us, true };
}

static void check_odp(struct check *check)
{
	const struct row *context;
	const char *key;

	check->suspects = map_new();
	vec_for_each(context, node_rows(check->node, VIEW_CONTEXTS))
		if (may_thrash(context))
			map_ensure(check->suspects,
				   pool_printf("%p", node_context(check->node, context)),
				   sizeof(struct suspect));
	if (!check->suspects->keys->count)
		return;

	node_each(check->node, VIEW_ODP_MRS, weigh_region, check);
	vec_for_each(key, check->suspects->keys) {
		const struct suspect *suspect = map_get(check->suspects, key);

		if (suspect->found)
			add(check, "odp_thrashing",
			    with_number(with_number(suspect->context, "MRN", suspect->mrn),
					"page_fault_total_us", suspect->waited_us),
			    suspect->context);
	}
}

static void check_mr(const struct row *mr, void *check)
{
	if (row_number(mr, "revoked"))
		add(check, "revoked_memory", mr, mr);
}

static void check_revoked(struct check *check)
{
	bool holds = false, revoked = false;
	const struct row *row;

	vec_for_each(row, node_rows(check->node, VIEW_CONTEXTS))
		holds |= row_number(row, "peer_pages") || row_number(row, "dmabuf_pages");
	if (!holds)
		return;

	vec_for_each(row, node_rows(check->node, VIEW_PEERS))
		revoked |= row_number(row, "num_free_callbacks") >
			   row_number(row, "num_stale_callbacks");
	vec_for_each(row, node_rows(check->node, VIEW_EXPORTERS))
		revoked |= !!row_number(row, "num_revoked");
	/* A client that unloads takes its counts along, and leaves only the rows. */
	vec_for_each(row, node_rows(check->node, VIEW_EVENTS))
		revoked |= row_matches(row, "WHAT=mr_revoked");
	if (revoked)
		node_each(check->node, VIEW_MRS, check_mr, check);
}

/* The server's ID of a datagram service gets no event after the request. */
static void check_cm_id(const struct row *id, void *check)
{
	const char *event = row_text(id, "EVENT"), *state = row_text(id, "ST");
	bool connecting = same(event, "ROUTE_RESOLVED") || same(event, "ADDR_RESOLVED") ||
			  (same(event, "CONNECT_REQUEST") && same(row_text(id, "PS"), "TCP"));

	if (row_number(id, "AGE") >= STUCK_SECONDS && same(state, "CONNECT") && connecting)
		add(check, "stuck_connect", id, id);
}

/* A queue of one is full whenever it is used. */
static void check_send_queues(struct check *check)
{
	const struct row *qp;

	vec_for_each(qp, node_rows(check->node, VIEW_QPS))
		if (row_number(qp, "sq_peak") > 1 && !row_find(qp, "MODULE") &&
		    row_number(qp, "sq_peak") == row_number(qp, "sq_depth"))
			add(check, "send_queue_full", qp, qp);
}

/* A driver table has "-" for a status or a cause that is not known. */
static const char *known(const struct row *row, const char *key)
{
	return row_matches(row, pool_printf("%s=?(-)", key)) ? NULL : row_text(row, key);
}

/*
 * An age can be a second too high, and was read after the node's time was. The latest
 * time that fits it keeps an error from falling out of a window that it is in.
 */
static int64_t latest_time_of(const struct node *node, uint32_t age)
{
	int64_t read_by = node->is_live ? time_now() : node->time;
	int64_t time = read_by - age * SECOND + SECOND;

	return time < node->time ? time : node->time;
}

/* A living context or QP tells any user the last of what the ring would. */
static void check_without_ring(struct check *check)
{
	const struct row *row;
	struct event *event;

	vec_for_each(row, node_rows(check->node, VIEW_QPS)) {
		if (!row_find(row, "error") && !row_find(row, "error_cause"))
			continue;
		/* As in the ring, a QP's error names its peer. */
		if (row_number(row, "RQPN"))
			row = row_with(row, "rqpn", row_text(row, "RQPN"));
		event = add(check, "qp_error",
			    row_with(row_with(row, "STATUS", known(row, "error")), "CAUSE",
				     known(row, "error_cause")), row);
		event->ring = VIEW_FAILURES;
		event->is_state = false;
		event->time = latest_time_of(check->node, row_number(row, "error_age"));
	}
	vec_for_each(row, node_rows(check->node, VIEW_CONTEXTS)) {
		struct field fields[ROW_MAX_FIELDS];
		struct row last = { .fields = fields };

		if (!row_number(row, "failures") || row_matches(row, "last_failure=qp_error"))
			continue;
		row_put_text(&last, "DEV", row_text(row, "DEV"));
		row_put_text(&last, "FAILURES", row_text(row, "failures"));
		row_put_text(&last, "CAUSE", known(row, "last_cause"));
		add(check, row_text(row, "last_failure"), &last, row)->ring = VIEW_FAILURES;
	}
}

/* The kernel keeps management and IPoIB QPs on every port, used or not. */
static bool is_user(const struct row *qp)
{
	return !row_find(qp, "MODULE") || row_matches(qp, "TYPE=RC SUBTYPE=");
}

/* Add to the count for the row's device and its field @key, if it has one. Returns the sum. */
static uint64_t count(struct map *counts, const struct row *row, const char *key, int more)
{
	uint64_t *sum;
	char name[48];

	snprintf(name, sizeof(name), "%ju %ju", row_number(row, "DEV_INDEX"), row_number(row, key));
	sum = map_ensure(counts, name, sizeof(*sum));
	*sum += more;
	return *sum;
}

/* Returns the port's outage that has not ended, if any. */
static struct event *mark_outages(struct check *check, const struct row *port, bool has_siblings)
{
	struct event *event, *outage = NULL;

	vec_for_each(event, check->events) {
		/* The states come after the rings' events. */
		if (event->is_state)
			break;
		if (!event_is(event, "WHAT=@(port_down|port_up)") ||
		    !is_on_device(port, event_text(event, "DEV")) ||
		    row_number(event->row, "PO") != row_number(port, "PO"))
			continue;
		if (has_siblings)
			event->row = row_with(event->row, "SEVERAL_PORTS", "1");
		outage = event_is(event, "WHAT=port_down") ? event : NULL;
	}
	return outage;
}

static void check_ports(struct check *check)
{
	struct map *ports = map_new(), *qps = map_new();
	const struct row *port, *qp;

	vec_for_each(port, node_rows(check->node, VIEW_PORTS))
		count(ports, port, "", 1);
	vec_for_each(qp, node_rows(check->node, VIEW_QPS))
		count(qps, qp, "PO", is_user(qp));

	vec_for_each(port, node_rows(check->node, VIEW_PORTS)) {
		struct event *outage = mark_outages(check, port, count(ports, port, "", 0) > 1);
		uint64_t users = count(qps, port, "PO", 0);

		if (row_matches(port, "STATE=ACTIVE*"))
			continue;

		if (!outage && users)
			add(check, "port_is_down", with_number(port, "QPS", users), NULL);
		if (!outage)
			continue;

		outage->row = row_with(outage->row, "STILL_DOWN", "1");
		if (users)
			outage->row = row_with(outage->row, "IN_USE", "1");
		if (row_matches(port, "NDEV_UP=0"))
			outage->row = row_with(outage->row, "SWITCHED_OFF", "1");
	}
}

/* The rings know only a device's name. QP1 is as old as the device, to within a second. */
static void mark_replaced_devices(struct check *check)
{
	const struct row *qp;
	struct event *event;

	vec_for_each(qp, node_rows(check->node, VIEW_QPS)) {
		int64_t added = check->node->time - (row_number(qp, "age") + 1) * SECOND;

		if (!row_matches(qp, "TYPE=GSI") || !row_find(qp, "age"))
			continue;
		vec_for_each(event, check->events)
			if (event->time < added && is_on_device(qp, event_text(event, "DEV")))
				event->replaced_at = added;
	}
}

struct vec *check_node(struct node *node)
{
	struct check check = { .node = node };
	struct event *event;

	/* mlx5 notices that a QP has broken when it is asked about it. */
	node_rows(node, VIEW_QPS);
	check.events = events_read(node);
	vec_for_each(event, check.events)
		event->row = node_with_lmc(node, event->row);

	mark_replaced_devices(&check);
	check_ports(&check);
	if (node->views[VIEW_FAILURES].problem)
		check_without_ring(&check);
	check_memlock(&check);
	check_device_limits(&check);
	check_odp(&check);
	check_revoked(&check);
	check_send_queues(&check);
	node_each(node, VIEW_CM_IDS, check_cm_id, &check);
	return check.events;
}
