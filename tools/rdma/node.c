// SPDX-License-Identifier: GPL-2.0
#include <pwd.h>
#include <stdarg.h>

#include "node.h"

/* Two numbers */
#define KEY_MAX 48
#define LMC_MASK 7
/* As many as are in debugfs. A problem that more views have is one of the whole node. */
#define MAX_TITLES 6

const struct view_info views[VIEW_COUNT] = {
	[VIEW_DEVICES]		= { "devices", "devices" },
	[VIEW_PORTS]		= { "ports", "ports" },
	[VIEW_GIDS]		= { "gids", "GID tables" },
	[VIEW_LIMITS]		= { "limits", "device limits" },
	[VIEW_CONTEXTS]		= { "contexts", "totals of contexts" },
	[VIEW_PROCESSES]	= { "processes", "limits of processes" },
	[VIEW_PDS]		= { "pds", "PDs" },
	[VIEW_CQS]		= { "cqs", "CQs" },
	[VIEW_QPS]		= { "qps", "QPs" },
	[VIEW_SRQS]		= { "srqs", "SRQs" },
	[VIEW_MRS]		= { "mrs", "MRs" },
	[VIEW_ODP_MRS]		= { "odp_mrs", "ODP counters of MRs" },
	[VIEW_CM_TABLES]	= { "cm_tables", "driver keys of connection IDs" },
	[VIEW_PEERS]		= { "peers", "peer memory clients" },
	[VIEW_EXPORTERS]	= { "exporters", "dma-buf exporters" },
	[VIEW_FAILURES]		= { "failures", "failures of verbs and queues" },
	[VIEW_EVENTS]		= { "events", "totals of those failures" },
	[VIEW_ODP_DEVICES]	= { "odp_devices", "ODP totals of devices" },
	[VIEW_CM_IDS]		= { "cm_ids", "connection IDs" },
	[VIEW_CM_FAILURES]	= { "cm_failures", "failures of connections" },
	[VIEW_CM_EVENTS]	= { "cm_events", "totals of connection events" },
	[VIEW_CGROUPS]		= { "cgroups", "paths of cgroups" },
	[VIEW_USERS]		= { "users", "names of users" },
};

bool node_each(struct node *node, enum view view, void (*take)(const struct row *row, void *arg),
	       void *arg)
{
	struct view_state *state = &node->views[view];
	const struct row *row;

	state->wanted = true;
	/* Devices that could not be found are missing from these views too. */
	node->views[VIEW_DEVICES].wanted |= view <= VIEW_CM_TABLES;
	if (state->rows)
		vec_for_each(row, state->rows)
			take(row, arg);
	else
		node->read(node, view, (struct sink){ take, arg });
	return !state->problem && !state->absent;
}

static void keep_row(const struct row *row, void *rows)
{
	vec_add(rows, row_keep(row));
}

const struct vec *node_rows(struct node *node, enum view view)
{
	if (!node->views[view].rows) {
		struct vec *rows = vec_new();

		node_each(node, view, keep_row, rows);
		node->views[view].rows = rows;
	}
	return node->views[view].rows;
}

void node_problem(struct node *node, enum view view, const char *format, ...)
{
	char text[512];
	va_list args;

	if (node->views[view].problem)
		return;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	node->views[view].problem = printable(text);
}

struct vec *node_unread(const struct node *node)
{
	struct map *titles_of = map_new();
	struct vec *sentences = vec_new();
	const char *problem;

	for (int view = 0; view < VIEW_COUNT; view++) {
		problem = node->views[view].problem;
		if (!problem || !node->views[view].wanted)
			continue;
		map_add(titles_of, problem, vec_new());
		vec_add(map_get(titles_of, problem), views[view].title);
	}
	vec_for_each(problem, titles_of->keys) {
		const struct vec *titles = map_get(titles_of, problem);

		vec_add(sentences, pool_printf("Could not read the %s: %s.",
					       titles->count > MAX_TITLES ? "state of RDMA" :
					       vec_join(titles, ", "), problem));
	}
	return sentences;
}

/* The row of @view whose key, as @key_of makes it, is @key */
static const struct row *look_up(struct node *node, enum view view,
				 char *(*key_of)(const struct row *row, char *key), const char *key)
{
	struct view_state *state = &node->views[view];
	const struct row *row;
	char buffer[KEY_MAX];

	if (!state->index) {
		state->index = map_new();
		vec_for_each(row, node_rows(node, view))
			map_add(state->index, key_of(row, buffer), row);
	}
	return map_get(state->index, key);
}

static char *id_of(const struct row *row, char *key)
{
	snprintf(key, KEY_MAX, "%ju", row_number(row, "ID"));
	return key;
}

static const char *name_of(struct node *node, enum view view, uint64_t id)
{
	const struct row *row = look_up(node, view, id_of, pool_printf("%ju", id));

	return row ? row_text(row, "NAME") : NULL;
}

const char *node_cgroup_path(struct node *node, uint64_t id)
{
	return name_of(node, VIEW_CGROUPS, id);
}

const char *node_user_name(struct node *node, uint64_t uid)
{
	struct passwd *user;

	/* A directory service may have too many users to list. */
	if (!node->is_live)
		return name_of(node, VIEW_USERS, uid);

	user = getpwuid(uid);
	return user ? pool_printf("%s", user->pw_name) : NULL;
}

/* This may run for each of a million MRs, so it takes nothing from the pool. */
static char *context_key(const struct row *row, char *key)
{
	snprintf(key, KEY_MAX, "%ju %ju", row_number(row, "DEV_INDEX"),
		 row_number(row, "CTXN") ?: row_number(row, "ctxn"));
	return key;
}

const struct row *node_context(struct node *node, const struct row *object)
{
	char key[KEY_MAX];

	if (!row_find(object, "CTXN") && !row_find(object, "ctxn"))
		return NULL;
	return look_up(node, VIEW_CONTEXTS, context_key, context_key(object, key));
}

static char *port_key(const struct row *row, char *key)
{
	snprintf(key, KEY_MAX, "%ju %s", row_number(row, "PO"), row_text(row, "DEV"));
	return key;
}

const struct row *node_with_lmc(struct node *node, const struct row *end)
{
	const struct row *port;
	char key[KEY_MAX];

	if (!row_find(end, "slid"))
		return end;
	port = look_up(node, VIEW_PORTS, port_key, port_key(end, key));
	return port ? row_with(end, "LMC", row_text(port, "LMC")) : end;
}

bool sends_to_lid(const struct row *from, const struct row *to)
{
	uint64_t base = row_number(to, "slid");

	return base && row_number(from, "dlid") - base < 1U << (row_number(to, "LMC") & LMC_MASK);
}

bool is_on_device(const struct row *object, const char *label)
{
	const char *at = strrchr(label, '@');

	return at ? same(at + 1, row_text(object, "DEV_INDEX")) :
		    same(label, row_text(object, "DEV"));
}
