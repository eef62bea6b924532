/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Helpers for the peer memory tests, which drive ib_peer_mem_test against rxe.
 * Those that return nothing, or memory, fail the test if they cannot do their job.
 */
#ifndef PEER_LIB_H
#define PEER_LIB_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "../../../../drivers/infiniband/core/peer_mem_test.h"
#include "rdma_test.h"

/* Longer than any wait, so that a test fails with its own message. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (5 * RT_DEADLINE)

#define PEER_SYSFS	"/sys/kernel/mm/memory_peers"
#define PEER_DEVICE	"/dev/rdma_test_peer"
#define PEER_NAME	"test_peer"
#define PEER_PAGE	(64 << 10)
#define PEER_SIZE	(4 * PEER_PAGE)

/* True as soon as @condition is, false at the deadline. */
#define PEER_WAIT(condition) ({						\
	double deadline = rt_now() + RT_DEADLINE;			\
	bool met;							\
									\
	while (!(met = (condition)) && rt_now() < deadline)		\
		usleep(2000);						\
	met;								\
})

/* Runs the tests with an rxe device, and unloads the test client afterwards. */
int peer_main(int (*run)(int argc, char **argv), int argc, char **argv);
const char *peer_device_name(void);
/* Returns 0 or an errno, as do the other calls that the kernel may refuse. */
int peer_unload(const char *module);

/* Connected QPs, and PEER_SIZE zeroed bytes of ordinary registered memory. */
struct peer_rig {
	struct ibv_pd *pd;
	struct rt_pair pair;
	uint8_t *host;
	struct ibv_mr *host_mr;
	long pinned_bytes;
};

/* Leaves every slot of the test module empty. */
void peer_open(struct peer_rig *rig);
/* Returns peer_balanced(). */
bool peer_close(struct peer_rig *rig);
/* With no peer MR left: the core's books, the clients' and VmPin all agree. */
bool peer_balanced(const struct peer_rig *rig);
struct ibv_pd *peer_open_pd(void);
long peer_pinned_bytes(void);

/* The test module. A client that the core refuses gives EPROTO. */
int peer_register(unsigned int slot, const char *name, unsigned int flags);
int peer_register_raw(const struct test_peer_register *cmd);
int peer_unregister(unsigned int slot);
uint8_t *peer_map(unsigned int slot, size_t page_size, size_t size, uint64_t *offset);
void peer_set_faults(const struct test_peer_faults *faults);
int peer_invalidate(unsigned int slot);
int peer_invalidate_raw(unsigned int slot, uint64_t core_context);
struct test_peer_state peer_state(unsigned int slot);
/* The names of the client's callbacks, from number @from on. */
const char *peer_calls(unsigned int slot, unsigned int from);
extern const char * const peer_callback_names[];
/* Drop this process's hold on the module. */
void peer_control_close(void);

/* What an operator sees. */
long long peer_stat(const char *client, const char *file);
bool __printf(2, 3) peer_mr_shows(const struct ibv_mr *mr, const char *fmt, ...);
bool __printf(1, 2) peer_ctx_shows(const char *fmt, ...);
void peer_trace_start(void);
bool __printf(1, 2) peer_traced(const char *fmt, ...);

/* Verbs. RDMA and atomics (which add 1) have the rig's memory as local side. */
struct ibv_mr *peer_reg(struct peer_rig *rig, void *addr, size_t length);
/* Registers and deregisters. */
int peer_reg_errno(struct peer_rig *rig, void *addr, size_t length);
struct ibv_mw *peer_bind_window(struct peer_rig *rig, struct ibv_mr *mr);
void peer_post(struct peer_rig *rig, enum ibv_wr_opcode opcode, void *remote,
	       uint32_t rkey, uint32_t length);
/* These three return the status of the completion. */
int peer_poll(struct peer_rig *rig);
int peer_rdma(struct peer_rig *rig, enum ibv_wr_opcode opcode, void *remote,
	      uint32_t rkey, uint32_t length);
int peer_send(struct peer_rig *rig, struct ibv_mr *from, struct ibv_mr *to,
	      uint32_t length);
void peer_reconnect(struct peer_rig *rig);
/* A pattern in which no two pages are alike. */
void peer_fill(uint8_t *buf, size_t size, unsigned int seed);

/* False if the kernel cannot inject allocation failures. */
bool peer_fail_nth_begin(void);
/* Fail this thread's nth allocation, or none for 0. True if none was pending. */
bool peer_fail_nth(unsigned int nth);

/* A function that runs in a thread of its own. */
struct peer_job {
	pthread_t thread;
	int (*fn)(void *arg);
	void *arg;
	int result;
	bool done;
};

void peer_job_start(struct peer_job *job, int (*fn)(void *arg), void *arg);
bool peer_job_done(struct peer_job *job);
int peer_job_finish(struct peer_job *job);

#endif /* PEER_LIB_H */
