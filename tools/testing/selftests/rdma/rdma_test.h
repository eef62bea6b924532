/* SPDX-License-Identifier: GPL-2.0 */
/* Devices, the rdma tool and connected queue pairs, for the RDMA selftests. */
#ifndef RDMA_TEST_H
#define RDMA_TEST_H

#include <infiniband/verbs.h>
#include <linux/compiler.h>
#include <stdbool.h>
#include <stdint.h>

/* How long to wait for something that must happen, in seconds */
#define RT_DEADLINE 60
/* What rt_num() returns for a key that is not there */
#define RT_ABSENT INT64_MIN

/* Run a shell command. Returns its exit status, or -1. */
__printf(1, 2) int rt_run(const char *fmt, ...);
/* Run a shell command. Returns its output, to free(), or NULL if it failed. */
__printf(1, 2) char *rt_output(const char *fmt, ...);
/* The word after the word @key in @text; valid until the thread's next call */
const char *rt_word(const char *text, const char *key);
int64_t rt_num(const char *text, const char *key);
/* The number after @key in the output of a command */
__printf(2, 3) int64_t rt_query(const char *key, const char *fmt, ...);
/* VmPin of this process, in pages */
long rt_pinned_pages(void);
double rt_now(void);

struct rt_dev {
	char name[32];
	char netdev[16];
	char ip[16];
	struct ibv_context *ctx;
	union ibv_gid gid;
	int gid_index;
};

/*
 * Make and open a device of @type, "rxe" or "siw", on a dummy link of its own.
 * Devices that exist at the same time need different @unit numbers, 1 to 254.
 */
int rt_dev_add(struct rt_dev *dev, const char *type, int unit);
/* Close @dev->ctx unless it is NULL, and remove the device and its link. */
int rt_dev_del(struct rt_dev *dev);
struct ibv_context *rt_open(const char *name);

/* Two RC QPs of one rxe device, connected to each other, each with its CQ */
struct rt_pair {
	struct ibv_cq *cq[2];
	struct ibv_qp *qp[2];
};

/* Take a new RC QP to RTS, with every remote access that rxe has. */
int rt_connect(const struct rt_dev *dev, struct ibv_qp *qp, uint32_t dest_qpn);
int rt_pair_create(struct rt_pair *pair, const struct rt_dev *dev,
		   struct ibv_pd *pd);
void rt_pair_destroy(struct rt_pair *pair);

/* ibv_rereg_mr(), which rdma-core lacks for rxe. Returns 0 or an errno. */
int rt_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, size_t length,
		int access);

/* Post one signalled request. */
int rt_post_send(struct ibv_qp *qp, enum ibv_wr_opcode opcode, void *local,
		 uint32_t length, uint32_t lkey, void *remote, uint32_t rkey);
int rt_post_recv(struct ibv_qp *qp, void *local, uint32_t length, uint32_t lkey);
/* Wait for one completion. Returns its status, or -1 at the deadline. */
int rt_poll(struct ibv_cq *cq);

#endif /* RDMA_TEST_H */
