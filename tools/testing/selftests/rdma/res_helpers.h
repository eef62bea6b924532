/* SPDX-License-Identifier: GPL-2.0 */
/* Rows of "rdma resource show -dd" and rdma_cm endpoints, for the res_* tests. */
#ifndef RES_HELPERS_H
#define RES_HELPERS_H

#include <rdma/rdma_cma.h>

#include "rdma_test.h"

/* Seconds that one test may take */
#define RES_TIMEOUT (5 * RT_DEADLINE)
#define RES_ACCESS \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

/* The devices of a test program. Their ->ctx is closed. */
extern struct rt_dev res_rxe, res_siw;

/* Run @harness with both devices in place. */
int res_main(int (*harness)(int argc, char **argv), int argc, char **argv);

/* The rows of @type on @dev that contain all the words of @match, in a row */
struct res_rows {
	const struct rt_dev *dev;
	const char *type;
	char match[64];
};

struct res_rows __printf(3, 4)
res_select(const struct rt_dev *dev, const char *type, const char *match, ...);
/* The rows as text, a line each, to free(). NULL if the tool failed. */
char *res_text(struct res_rows rows);
int res_count(struct res_rows rows);
int64_t res_num(struct res_rows rows, const char *key);

/*
 * Whether there is exactly one row, and it has every "key value" pair of @fmt.
 * The value "-" stands for a key that is absent, and "+" for a number above 0.
 * res_awaits() keeps looking until RT_DEADLINE. Both log a mismatch.
 */
bool __printf(2, 3) res_shows(struct res_rows rows, const char *fmt, ...);
bool __printf(2, 3) res_awaits(struct res_rows rows, const char *fmt, ...);

/* The mappings of this process that are queues of an RDMA device */
struct res_mapping {
	char *start;
	size_t length;
};

int res_queue_mappings(struct res_mapping *maps, int max);

/*
 * Send a uverbs command without the library. The core's response goes to
 * @response, and RES_PROVIDER_BYTES of the provider's follow it. These return
 * 0 or an errno.
 */
#define RES_PROVIDER_BYTES 8
int res_command(struct ibv_context *ctx, int command, const void *request,
		size_t size, void *response, size_t response_size);

/* A TCP socket bound to a free port of @dev's address, which goes to @addr */
int res_tcp_socket(const struct rt_dev *dev, struct sockaddr_in *addr);

/* Each of these IDs has an event channel of its own. */
struct rdma_cm_id *res_cm_create(void);
struct rdma_cm_id *res_cm_listen(const struct rt_dev *dev, int backlog);
/* An ID that has a route to @addr */
struct rdma_cm_id *res_cm_resolve(struct sockaddr_in *addr);
/* The ID of the next request that reaches @listener */
struct rdma_cm_id *res_cm_request(struct rdma_cm_id *listener);
/* Whether the next event of @id is of @type */
bool res_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type type);
void res_cm_destroy(struct rdma_cm_id *id);

#endif /* RES_HELPERS_H */
