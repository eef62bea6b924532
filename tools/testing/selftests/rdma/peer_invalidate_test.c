// SPDX-License-Identifier: GPL-2.0
/*
 * A client takes its memory back from rxe, at every moment of an MR's life.
 */
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>

#include "kselftest_harness.h"
#include "peer_lib.h"

#define POISON 0xa5

FIXTURE(revoke) {
	struct peer_rig rig;
	uint8_t *buf;
	struct ibv_mr *mr;
	unsigned int writes;
};

FIXTURE_VARIANT(revoke) {
	bool unmaps;
};

FIXTURE_VARIANT_ADD(revoke, plain) {
	.unmaps = false,
};

FIXTURE_VARIANT_ADD(revoke, unmaps) {
	.unmaps = true,
};

FIXTURE_SETUP(revoke)
{
	peer_open(&self->rig);
	ASSERT_EQ(0, peer_register(0, PEER_NAME, TEST_PEER_INVALIDATES |
				   (variant->unmaps ? TEST_PEER_UNMAPS : 0)));
	self->buf = peer_map(0, PEER_PAGE, PEER_SIZE, NULL);
}

FIXTURE_TEARDOWN(revoke)
{
	EXPECT_TRUE(peer_close(&self->rig));
}

static bool all_bytes(const uint8_t *buf, size_t size, uint8_t value)
{
	return buf[0] == value && !memcmp(buf, buf + 1, size - 1);
}

static int do_register(void *arg)
{
	FIXTURE_DATA(revoke) * self = arg;

	self->mr = peer_reg(&self->rig, self->buf, PEER_SIZE);
	return self->mr ? 0 : errno;
}

static int do_deregister(void *mr)
{
	return ibv_dereg_mr(mr);
}

static int do_invalidate(void *unused)
{
	return peer_invalidate(0);
}

static void stall(unsigned int callbacks, int dma_map_result)
{
	peer_set_faults(&(struct test_peer_faults){
		.stall = callbacks,
		.dma_map_result = dma_map_result,
	});
}

TEST_F(revoke, twice_then_deregister)
{
	struct test_peer_state state;

	peer_trace_start();
	ASSERT_EQ(0, do_register(self));

	ASSERT_EQ(0, peer_invalidate(0));
	EXPECT_EQ(0, peer_stat(PEER_NAME, "num_stale_callbacks"));
	EXPECT_EQ(1, peer_stat(PEER_NAME, "num_dealloc_mrs"));
	EXPECT_EQ(0, peer_stat(PEER_NAME, "live_bytes"));
	ASSERT_EQ(0, peer_invalidate(0));
	EXPECT_EQ(2, peer_stat(PEER_NAME, "num_free_callbacks"));
	EXPECT_EQ(1, peer_stat(PEER_NAME, "num_stale_callbacks"));
	EXPECT_TRUE(peer_mr_shows(self->mr, "drv_peer %s drv_revoked 1", PEER_NAME));

	state = peer_state(0);
	EXPECT_STREQ(variant->unmaps ? "" : "dma_unmap put_pages", peer_calls(0, 4));
	EXPECT_EQ(gettid(), state.log[state.logged - 1].tid);

	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
	EXPECT_STREQ("release", peer_calls(0, state.logged));

	EXPECT_TRUE(peer_traced("claim: client=%s id=1 dev=%s addr=%p length=%d", PEER_NAME,
				ibv_get_device_name(self->rig.pd->context->device),
				self->buf, PEER_SIZE));
	EXPECT_TRUE(peer_traced("invalidate: client=%s id=1 stale=0 err=0", PEER_NAME));
	EXPECT_TRUE(peer_traced("invalidate: client=%s id=1 stale=1 err=0", PEER_NAME));
	EXPECT_TRUE(peer_traced("release: client=%s id=1 length=%d", PEER_NAME, PEER_SIZE));
}

TEST_F(revoke, after_release)
{
	uint64_t old;

	ASSERT_EQ(0, do_register(self));
	old = peer_state(0).core_context;
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));

	/* None of these may hit the MR that has taken its place. */
	ASSERT_EQ(0, do_register(self));
	EXPECT_EQ(0, peer_invalidate_raw(0, old));
	EXPECT_EQ(0, peer_invalidate_raw(0, 0));
	EXPECT_EQ(0, peer_invalidate_raw(0, UINT32_MAX));
	EXPECT_EQ(0, peer_invalidate_raw(0, peer_state(0).core_context | 1ULL << 32));
	EXPECT_EQ(4, peer_stat(PEER_NAME, "num_stale_callbacks"));

	EXPECT_EQ(IBV_WC_SUCCESS,
		  peer_rdma(&self->rig, IBV_WR_RDMA_WRITE, self->buf, self->mr->rkey, 8));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
}

TEST_F(revoke, every_operation_fails)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	struct peer_rig *rig = &self->rig;
	unsigned int i;

	ASSERT_EQ(0, do_register(self));
	ASSERT_EQ(0, peer_invalidate(0));
	memset(self->buf, POISON, PEER_SIZE);

	for (i = 0; i < ARRAY_SIZE(opcodes); i++) {
		EXPECT_EQ(IBV_WC_REM_ACCESS_ERR,
			  peer_rdma(rig, opcodes[i], self->buf, self->mr->rkey, 8));
		peer_reconnect(rig);
	}

	EXPECT_NE(IBV_WC_SUCCESS, peer_send(rig, self->mr, rig->host_mr, 8));
	peer_reconnect(rig);
	EXPECT_NE(IBV_WC_SUCCESS, peer_send(rig, rig->host_mr, self->mr, 8));

	EXPECT_TRUE(all_bytes(self->buf, PEER_SIZE, POISON));
	EXPECT_TRUE(all_bytes(rig->host, PEER_SIZE, 0));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
}

TEST_F(revoke, through_a_window)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	struct peer_rig *rig = &self->rig;
	struct ibv_mw *mw;
	unsigned int i;

	ASSERT_EQ(0, do_register(self));
	mw = peer_bind_window(rig, self->mr);

	memset(rig->host, 1, PEER_SIZE);
	ASSERT_EQ(IBV_WC_SUCCESS,
		  peer_rdma(rig, IBV_WR_RDMA_WRITE, self->buf, mw->rkey, PEER_SIZE));
	EXPECT_TRUE(all_bytes(self->buf, PEER_SIZE, 1));

	ASSERT_EQ(0, peer_invalidate(0));
	memset(self->buf, POISON, PEER_SIZE);
	for (i = 0; i < ARRAY_SIZE(opcodes); i++) {
		EXPECT_EQ(IBV_WC_REM_ACCESS_ERR,
			  peer_rdma(rig, opcodes[i], self->buf, mw->rkey, 8));
		peer_reconnect(rig);
	}
	EXPECT_TRUE(all_bytes(self->buf, PEER_SIZE, POISON));
	EXPECT_TRUE(all_bytes(rig->host, PEER_SIZE, 1));

	ASSERT_NE(0, ibv_dereg_mr(self->mr));
	EXPECT_TRUE(peer_mr_shows(self->mr, "drv_revoked 1"));
	ASSERT_EQ(0, ibv_dealloc_mw(mw));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
}

static int write_until_error(void *arg)
{
	FIXTURE_DATA(revoke) * self = arg;
	int status;

	do {
		status = peer_rdma(&self->rig, IBV_WR_RDMA_WRITE, self->buf,
				   self->mr->rkey, PEER_SIZE);
		__atomic_fetch_add(&self->writes, 1, __ATOMIC_RELAXED);
	} while (status == IBV_WC_SUCCESS);
	return status;
}

TEST_F(revoke, during_traffic)
{
	struct peer_job traffic;

	ASSERT_EQ(0, do_register(self));
	memset(self->rig.host, 1, PEER_SIZE);
	peer_job_start(&traffic, write_until_error, self);

	ASSERT_TRUE(PEER_WAIT(__atomic_load_n(&self->writes, __ATOMIC_RELAXED) >= 2));
	ASSERT_EQ(0, peer_invalidate(0));
	EXPECT_TRUE(all_bytes(self->buf, PEER_SIZE, 1));
	memset(self->buf, POISON, PEER_SIZE);

	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, peer_job_finish(&traffic));
	EXPECT_TRUE(all_bytes(self->buf, PEER_SIZE, POISON));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
}

TEST_F(revoke, during_registration)
{
	struct peer_job reg, invalidate;

	stall(1 << TEST_PEER_DMA_MAP, 0);
	peer_job_start(&reg, do_register, self);
	ASSERT_TRUE(PEER_WAIT(peer_state(0).stalled));
	peer_job_start(&invalidate, do_invalidate, NULL);
	ASSERT_TRUE(PEER_WAIT(peer_stat(PEER_NAME, "num_free_callbacks")));
	EXPECT_FALSE(peer_job_done(&invalidate));

	stall(0, 0);
	EXPECT_EQ(0, peer_job_finish(&invalidate));
	ASSERT_EQ(0, peer_job_finish(&reg));

	EXPECT_EQ(0, peer_stat(PEER_NAME, "num_stale_callbacks"));
	EXPECT_TRUE(peer_mr_shows(self->mr, "drv_revoked 1"));
	EXPECT_TRUE(peer_ctx_shows("drv_mrs 2"));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR,
		  peer_rdma(&self->rig, IBV_WR_RDMA_WRITE, self->buf, self->mr->rkey, 8));
	ASSERT_EQ(0, ibv_dereg_mr(self->mr));
	EXPECT_TRUE(peer_ctx_shows("drv_peer_pages 0"));
}

TEST_F(revoke, during_failing_registration)
{
	struct peer_job reg, invalidate;

	stall(1 << TEST_PEER_DMA_MAP, -ENOSPC);
	peer_job_start(&reg, do_register, self);
	ASSERT_TRUE(PEER_WAIT(peer_state(0).stalled));
	peer_job_start(&invalidate, do_invalidate, NULL);
	ASSERT_TRUE(PEER_WAIT(peer_stat(PEER_NAME, "num_free_callbacks")));

	stall(0, -ENOSPC);
	EXPECT_EQ(0, peer_job_finish(&invalidate));
	EXPECT_EQ(ENOSPC, peer_job_finish(&reg));
	EXPECT_EQ(1, peer_stat(PEER_NAME, "num_stale_callbacks"));
	EXPECT_STREQ("acquire get_pages dma_map put_pages release", peer_calls(0, 0));
}

TEST_F(revoke, during_each_teardown_callback)
{
	static const enum test_peer_callback callbacks[] = {
		TEST_PEER_DMA_UNMAP, TEST_PEER_PUT_PAGES, TEST_PEER_RELEASE,
	};
	struct peer_job dereg, invalidate;
	unsigned int i, from;
	bool waits;

	for (i = 0; i < ARRAY_SIZE(callbacks); i++) {
		ASSERT_EQ(0, do_register(self));
		from = peer_state(0).logged;

		stall(1 << callbacks[i], 0);
		peer_job_start(&dereg, do_deregister, self->mr);
		ASSERT_TRUE(PEER_WAIT(peer_state(0).stalled));
		peer_job_start(&invalidate, do_invalidate, NULL);
		ASSERT_TRUE(PEER_WAIT(peer_stat(PEER_NAME, "num_free_callbacks") > i));

		/*
		 * A client that unmaps is now holding the lock that the stalled
		 * callback needs next, so it must not be kept waiting. A plain
		 * client has to wait until its pages are back.
		 */
		waits = !variant->unmaps && callbacks[i] != TEST_PEER_RELEASE;
		EXPECT_TRUE(waits ? !peer_job_done(&invalidate) :
				    PEER_WAIT(peer_job_done(&invalidate)));

		stall(0, 0);
		EXPECT_EQ(0, peer_job_finish(&invalidate));
		EXPECT_EQ(0, peer_job_finish(&dereg));
		EXPECT_STREQ("dma_unmap put_pages release", peer_calls(0, from));
		EXPECT_EQ(i + 1, peer_stat(PEER_NAME, "num_stale_callbacks"));
		ASSERT_TRUE(peer_balanced(&self->rig));
	}
}

TEST_F(revoke, races_with_deregistration)
{
	struct peer_job dereg;
	int i;

	for (i = 0; i < 100; i++) {
		ASSERT_EQ(0, do_register(self));
		peer_job_start(&dereg, do_deregister, self->mr);
		ASSERT_EQ(0, peer_invalidate(0));
		ASSERT_EQ(0, peer_job_finish(&dereg));
	}
	EXPECT_EQ(100, peer_stat(PEER_NAME, "num_dealloc_mrs"));
}

TEST_F(revoke, leaks_nothing)
{
	int i;

	for (i = 0; i < 100; i++) {
		ASSERT_EQ(0, do_register(self));
		ASSERT_EQ(0, peer_invalidate(0));
		ASSERT_EQ(0, ibv_dereg_mr(self->mr));
	}
	EXPECT_EQ(100, peer_stat(PEER_NAME, "num_free_callbacks"));
	EXPECT_EQ(0, peer_stat(PEER_NAME, "num_stale_callbacks"));
	EXPECT_EQ(PEER_SIZE, peer_stat(PEER_NAME, "peak_bytes"));
}

static void hold_mrs(uint8_t *buf, int count)
{
	struct peer_rig rig = { .pd = peer_open_pd() };

	while (count--)
		if (!peer_reg(&rig, buf, PEER_PAGE))
			_exit(1);
	pause();
	_exit(1);
}

TEST_F(revoke, while_the_process_is_killed)
{
	const int count = 200;
	struct test_peer_state state;
	struct peer_job invalidate;
	long long calls, stale;
	pid_t child = fork();

	ASSERT_LE(0, child);
	if (!child)
		hold_mrs(self->buf, count);
	EXPECT_TRUE(PEER_WAIT(peer_stat(PEER_NAME, "live_mrs") == count));

	/* Let the exit get as far as its first release, then race the rest. */
	stall(1 << TEST_PEER_RELEASE, 0);
	ASSERT_EQ(0, kill(child, SIGKILL));
	ASSERT_TRUE(PEER_WAIT(peer_state(0).stalled));
	peer_job_start(&invalidate, do_invalidate, NULL);
	ASSERT_TRUE(PEER_WAIT(peer_stat(PEER_NAME, "num_stale_callbacks") &&
			      peer_stat(PEER_NAME, "num_dealloc_mrs") > 1));
	stall(0, 0);

	EXPECT_EQ(0, peer_job_finish(&invalidate));
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	ASSERT_TRUE(PEER_WAIT(!peer_state(0).claims));

	/* The core unmaps what deregistration ended, and nothing else twice. */
	state = peer_state(0);
	calls = peer_stat(PEER_NAME, "num_free_callbacks");
	stale = peer_stat(PEER_NAME, "num_stale_callbacks");
	EXPECT_LT(stale, calls);
	EXPECT_EQ(variant->unmaps ? count - (calls - stale) : count,
		  state.calls[TEST_PEER_DMA_UNMAP]);
}

#define RACE_ROUNDS	10000
/* Several packets, across a boundary of client pages. */
#define RACE_OFFSET	(PEER_PAGE - 1500)
#define RACE_LENGTH	3000

enum race_step { REGISTERING, POSTING, POLLING, DEREGISTERING, NR_STEPS };

FIXTURE(race) {
	struct peer_rig rig;
	/* Of a plain client and of one that unmaps; rounds alternate. */
	uint8_t *buf[2];
	unsigned int slot;

	sem_t go, finished;
	bool round_over, stop;
	/* The client invalidated in this round, and then saw this. */
	bool invalidated;
	uint8_t snapshot[RACE_LENGTH];
};

static const char * const race_names[] = { PEER_NAME, "unmapping_peer" };

FIXTURE_SETUP(race)
{
	unsigned int slot;

	peer_open(&self->rig);
	for (slot = 0; slot < 2; slot++) {
		ASSERT_EQ(0, peer_register(slot, race_names[slot], TEST_PEER_INVALIDATES |
					   (slot ? TEST_PEER_UNMAPS : 0)));
		self->buf[slot] = peer_map(slot, PEER_PAGE, PEER_SIZE, NULL) + RACE_OFFSET;
	}
	ASSERT_EQ(0, sem_init(&self->go, 0, 0));
	ASSERT_EQ(0, sem_init(&self->finished, 0, 0));
}

FIXTURE_TEARDOWN(race)
{
	EXPECT_TRUE(peer_close(&self->rig));
}

static bool is_set(bool *flag)
{
	return __atomic_load_n(flag, __ATOMIC_ACQUIRE);
}

static void set(bool *flag, bool value)
{
	__atomic_store_n(flag, value, __ATOMIC_RELEASE);
}

/* Move to the nth of the CPUs that this thread may use, if there are so many. */
static void use_cpu(int nth)
{
	cpu_set_t set;
	int cpu;

	if (sched_getaffinity(0, sizeof(set), &set))
		return;

	for (cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &set) || nth--)
			continue;
		CPU_ZERO(&set);
		CPU_SET(cpu, &set);
		sched_setaffinity(0, sizeof(set), &set);
		return;
	}
}

static int race_invalidator(void *arg)
{
	FIXTURE_DATA(race) * self = arg;
	unsigned int calls[2] = {}, now;
	int err = 0;

	use_cpu(1);
	while (!sem_wait(&self->go) && !is_set(&self->stop)) {
		/* Early in a round there is no claim to invalidate yet. */
		do {
			err |= peer_invalidate(self->slot);
			now = peer_state(self->slot).invalidations;
			self->invalidated = now != calls[self->slot];
		} while (!self->invalidated && !is_set(&self->round_over));

		memcpy(self->snapshot, self->buf[self->slot], RACE_LENGTH);
		calls[self->slot] = now;
		sem_post(&self->finished);
	}
	return err;
}

/* Returns the number of impossible values that it saw. */
static int race_reader(void *arg)
{
	FIXTURE_DATA(race) * self = arg;
	unsigned int slot = 0;
	int errors = 0;

	while (!is_set(&self->stop)) {
		const char *name = race_names[slot ^= 1];
		long long ended = peer_stat(name, "num_dereg_bytes");
		long long live = peer_stat(name, "live_bytes");

		errors += live != 0 && live != RACE_LENGTH;
		errors += peer_stat(name, "num_reg_bytes") < ended;
		usleep(50000);
	}
	return errors;
}

static void race_step(FIXTURE_DATA(race) * self, unsigned int round, enum race_step step)
{
	if (round / 2 % NR_STEPS == step)
		sem_post(&self->go);
}

TEST_F_TIMEOUT(race, register_write_invalidate_deregister, 1800)
{
	struct peer_job invalidator, reader;
	struct peer_rig *rig = &self->rig;
	unsigned int round, refused = 0;

	peer_job_start(&invalidator, race_invalidator, self);
	peer_job_start(&reader, race_reader, self);
	use_cpu(0);

	for (round = 0; round < RACE_ROUNDS; round++) {
		uint8_t *buf = self->buf[round % 2], value = round % 251;
		struct ibv_mr *mr;
		int status;

		self->slot = round % 2;
		set(&self->round_over, false);
		memset(rig->host, value, RACE_LENGTH);

		race_step(self, round, REGISTERING);
		mr = peer_reg(rig, buf, RACE_LENGTH);
		ASSERT_NE(NULL, mr);
		race_step(self, round, POSTING);
		peer_post(rig, IBV_WR_RDMA_WRITE, buf, mr->rkey, RACE_LENGTH);
		race_step(self, round, POLLING);
		status = peer_poll(rig);
		race_step(self, round, DEREGISTERING);
		ASSERT_EQ(0, ibv_dereg_mr(mr));

		set(&self->round_over, true);
		ASSERT_EQ(0, sem_wait(&self->finished));

		if (self->invalidated)
			ASSERT_EQ(0, memcmp(self->snapshot, buf, RACE_LENGTH));
		if (status == IBV_WC_SUCCESS) {
			ASSERT_TRUE(all_bytes(buf, RACE_LENGTH, value));
			continue;
		}

		ASSERT_EQ(IBV_WC_REM_ACCESS_ERR, status);
		ASSERT_TRUE(self->invalidated);
		refused++;
		peer_reconnect(rig);
	}

	set(&self->stop, true);
	sem_post(&self->go);
	EXPECT_EQ(0, peer_job_finish(&invalidator));
	EXPECT_EQ(0, peer_job_finish(&reader));

	TH_LOG("%u writes refused; %lld invalidations, %lld of them stale", refused,
	       peer_stat(race_names[0], "num_free_callbacks") +
	       peer_stat(race_names[1], "num_free_callbacks"),
	       peer_stat(race_names[0], "num_stale_callbacks") +
	       peer_stat(race_names[1], "num_stale_callbacks"));
	EXPECT_LT(0, refused);
	EXPECT_GT(RACE_ROUNDS, refused);
	EXPECT_EQ(RACE_ROUNDS, peer_stat(race_names[0], "num_alloc_mrs") +
			       peer_stat(race_names[1], "num_alloc_mrs"));
}

int main(int argc, char **argv)
{
	return peer_main(test_harness_run, argc, argv);
}
