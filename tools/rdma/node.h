/* SPDX-License-Identifier: GPL-2.0 */
/* One machine at one moment: this one, or the one that a report was made on */
#ifndef INSIGHT_NODE_H
#define INSIGHT_NODE_H

#include "row.h"

/* A report has them in this order. Reading a QP can make mlx5 add a failure. */
enum view {
	VIEW_DEVICES,
	VIEW_PORTS,
	VIEW_GIDS,
	VIEW_LIMITS,
	VIEW_CONTEXTS,
	VIEW_PROCESSES,
	VIEW_PDS,
	VIEW_CQS,
	VIEW_QPS,
	VIEW_SRQS,
	VIEW_MRS,
	VIEW_ODP_MRS,
	VIEW_CM_TABLES,
	VIEW_PEERS,
	VIEW_EXPORTERS,
	VIEW_FAILURES,
	VIEW_EVENTS,
	VIEW_ODP_DEVICES,
	VIEW_CM_IDS,
	VIEW_CM_FAILURES,
	VIEW_CM_EVENTS,
	VIEW_CGROUPS,
	VIEW_USERS,
	VIEW_COUNT
};

struct view_info {
	/* In reports and in JSON; this never changes */
	const char *name;
	const char *title;
};

extern const struct view_info views[VIEW_COUNT];

struct view_state {
	/* Why it could not be read, or not all of it; printable */
	const char *problem;
	/* It does not exist here, and neither does anything that it would show. */
	bool absent;
	/* Set once a command has asked for it */
	bool wanted;
	struct vec *rows;
	struct map *index;
};

struct node {
	const char *host;
	const char *kernel;
	int64_t time;
	uint64_t page_size;
	bool is_live;
	struct view_state views[VIEW_COUNT];

	void (*read)(struct node *node, enum view view, struct sink sink);
	void *source;
};

/*
 * Stream a view, in constant memory. Returns false if it is absent or has a problem.
 * @take must not read another view, except through rows that are already kept.
 */
bool node_each(struct node *node, enum view view, void (*take)(const struct row *row, void *arg),
	       void *arg);
/* Read a view once, and keep its rows. */
const struct vec *node_rows(struct node *node, enum view view);
/* For readers. The first problem of a view stays. */
__printf(3, 4) void node_problem(struct node *node, enum view view, const char *format, ...);
/* A sentence for each reason why a wanted view is not whole */
struct vec *node_unread(const struct node *node);

/* NULL if not found */
const char *node_cgroup_path(struct node *node, uint64_t id);
const char *node_user_name(struct node *node, uint64_t uid);
/* That of a row of contexts, QPs, MRs or their counters */
const struct row *node_context(struct node *node, const struct row *object);

/* @end, a row of a QP or of its error, with the LMC of its port if it has a LID */
const struct row *node_with_lmc(struct node *node, const struct row *end);
/* Whether the dlid of @from is one of the LIDs of @to, which has its LMC */
bool sends_to_lid(const struct row *from, const struct row *to);
/* Whether @object, a row from netlink, is on the device that debugfs calls @label */
bool is_on_device(const struct row *object, const char *label);

#endif
