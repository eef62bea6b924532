// SPDX-License-Identifier: GPL-2.0
/*
 * What must be the same on the stock kernel, where "make regression" runs this
 * too: the values of its ODP counters, and the commands that a dump sends.
 * If STOCK_COUNTERS names counters, the others are left out.
 */
#include <sys/mman.h>

#include "lib/harness.h"
#include "lib/job.h"
#include "lib/memory.h"
#include "lib/objects.h"
#include "lib/uverbs.h"
#include "model.h"

/* The driver writes entries in groups of eight. */
#define GROUP		8
#define NR_PAGES	(4 * GROUP)
#define ODP_ACCESS	(RT_LOOP_ACCESS | IBV_ACCESS_ON_DEMAND)
#define HOLD_US		200000

/* In an expectation, the counts that are left out must be zero. */
struct counts {
	long faults, handled, failed, invalidated, invalidations, prefetched;
};

FIXTURE(odp) {
	struct rt_loop loop;
	/* As registered, but for its range, which is the buffer's */
	struct ibv_mr mr;
	struct rt_rows counters;
	char *buffer;
};

FIXTURE_VARIANT(odp) {
	bool implicit;
};

FIXTURE_VARIANT_ADD(odp, explicit) { false };
FIXTURE_VARIANT_ADD(odp, implicit) { true };

FIXTURE_SETUP(odp)
{
	struct ibv_mr *mr;

	ASSERT_EQ(0, rt_loop_open(&self->loop, &mlx5, NR_PAGES));
	self->buffer = rt_map_untouched(NR_PAGES);
	mr = ibv_reg_mr(self->loop.pd, variant->implicit ? NULL : self->buffer,
			variant->implicit ? SIZE_MAX : NR_PAGES * RT_PAGE, ODP_ACCESS);
	ASSERT_NE(NULL, mr);
	self->mr = *mr;
	self->mr.addr = self->buffer;
	self->counters = rt_where(rt_stat(&mlx5, "mr"), "mrn %ld",
				  rt_row_num(rt_res_mr(&mlx5, mr), "mrn"));
}

FIXTURE_TEARDOWN(odp)
{
	model_write("clear", "1");
}

static bool compared(const char *counter)
{
	const char *names = getenv("STOCK_COUNTERS");

	return !names || strstr(names, counter);
}

static void expect_counts(struct __test_metadata *_metadata, FIXTURE_DATA(odp) * self,
			  int line, struct counts want)
{
	const char *row = rt_row(self->counters, 0);

	EXPECT_EQ(want.faults, rt_num(row, "page_faults"));
	EXPECT_EQ(want.invalidated, rt_num(row, "page_invalidations"));
	EXPECT_EQ(want.prefetched, rt_num(row, "page_prefetch"));
	if (compared("page_faults_handled")) {
		EXPECT_EQ(want.handled, rt_num(row, "page_faults_handled"));
		EXPECT_EQ(want.invalidations, rt_num(row, "page_invalidations_handled"));
	}
	if (compared("page_faults_failed")) {
		EXPECT_EQ(want.failed, rt_num(row, "page_faults_failed"));
		EXPECT_EQ(want.handled || want.failed, rt_num(row, "page_fault_max_us") > 0);
		EXPECT_LE(rt_num(row, "page_fault_max_us"), rt_num(row, "page_fault_total_us"));
		EXPECT_LE(rt_num(row, "page_fault_total_us"),
			  (rt_num(row, "page_fault_max_us") + 1) * (want.handled + want.failed));
	}

	/* What the device saw */
	EXPECT_EQ(want.faults, model_mkey(self->mr.lkey, "FAULT_PAGES"));
	EXPECT_EQ(want.handled + want.failed, model_mkey(self->mr.lkey, "FAULTS"));
	EXPECT_EQ(want.failed, model_mkey(self->mr.lkey, "FAULTS_FAILED"));

	ASSERT_TRUE(__test_passed(_metadata))
		TH_LOG("wrong counts at line %d", line);
}

#define EXPECT_COUNTS(...) expect_counts(_metadata, self, __LINE__, (struct counts){ __VA_ARGS__ })

static int access_pages(FIXTURE_DATA(odp) * self, enum rt_role role, int first, int count)
{
	return rt_transfer(&self->loop, role, &self->mr, first * RT_PAGE, count * RT_PAGE);
}

static int prefetch(FIXTURE_DATA(odp) * self, __u32 flags, int first, int count)
{
	return rt_advise_mr(&mlx5, &self->mr, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, flags,
			    first * RT_PAGE, count * RT_PAGE);
}

/* The device raises one fault for a request, however many pages it lacks. */
TEST_F(odp, each_kind_of_access)
{
	static const enum rt_role roles[] = {
		RT_SEND_SOURCE, RT_RECV_TARGET, RT_WRITE_SOURCE, RT_WRITE_TARGET, RT_READ_SOURCE,
		RT_READ_TARGET,
	};

	EXPECT_COUNTS();
	for (int i = 0; i < ARRAY_SIZE(roles); i++) {
		ASSERT_EQ(0, access_pages(self, roles[i], 3 * i, 3));
		ASSERT_EQ(0, access_pages(self, roles[i], 3 * i, 3));
		EXPECT_COUNTS(.faults = 3 * (i + 1), .handled = i + 1);
	}
	ASSERT_EQ(0, rt_transfer(&self->loop, RT_FETCH_ADD_TARGET, &self->mr, 20 * RT_PAGE, 8));
	EXPECT_EQ(1, self->buffer[20 * RT_PAGE]);
	EXPECT_COUNTS(.faults = 19, .handled = 7);
}

TEST_F(odp, invalidation_and_refault)
{
	/* As on stock, an implicit MR's invalidations go to children that no dump shows. */
	const int counted = !variant->implicit;

	rt_fill(self->loop.buffer, NR_PAGES * RT_PAGE, 1);
	ASSERT_EQ(0, access_pages(self, RT_WRITE_TARGET, 0, 3 * GROUP));
	ASSERT_EQ(0, madvise(self->buffer, 2 * GROUP * RT_PAGE, MADV_DONTNEED));
	EXPECT_EQ(2 * GROUP, model_mkey(self->mr.lkey, "ZAPPED"));
	EXPECT_COUNTS(.faults = 3 * GROUP, .handled = 1, .invalidated = counted * 2 * GROUP,
		      .invalidations = counted);

	ASSERT_EQ(0, access_pages(self, RT_WRITE_TARGET, 0, GROUP));
	EXPECT_EQ(0, memcmp(self->buffer, self->loop.buffer, GROUP * RT_PAGE));
	EXPECT_COUNTS(.faults = 4 * GROUP, .handled = 2, .invalidated = counted * 2 * GROUP,
		      .invalidations = counted);
}

TEST_F(odp, invalidation_of_pages_that_the_device_lacks)
{
	rt_fill(self->buffer, RT_PAGE, 1);
	ASSERT_EQ(0, madvise(self->buffer, RT_PAGE, MADV_DONTNEED));
	EXPECT_COUNTS();

	/* Once it has any page of the MR, the driver has to look. */
	ASSERT_EQ(0, access_pages(self, RT_WRITE_TARGET, NR_PAGES - 1, 1));
	rt_fill(self->buffer, RT_PAGE, 1);
	ASSERT_EQ(0, madvise(self->buffer, RT_PAGE, MADV_DONTNEED));
	EXPECT_COUNTS(.faults = 1, .handled = 1, .invalidations = !variant->implicit);
}

TEST_F(odp, prefetch_spares_the_fault)
{
	ASSERT_EQ(0, prefetch(self, IBV_ADVISE_MR_FLAG_FLUSH, 2, 5));
	ASSERT_EQ(0, prefetch(self, 0, 10, 4));
	ASSERT_TRUE(rt_awaits(self->counters, "page_prefetch 9"));
	ASSERT_EQ(0, access_pages(self, RT_WRITE_TARGET, 2, 5));
	ASSERT_EQ(0, access_pages(self, RT_WRITE_TARGET, 10, 4));
	EXPECT_COUNTS(.prefetched = 9);
}

TEST_F(odp, hole)
{
	struct ibv_sge ranges[] = {
		{ (uintptr_t)self->buffer, 3 * RT_PAGE, self->mr.lkey },
		{ (uintptr_t)self->buffer + 20 * RT_PAGE, RT_PAGE, self->mr.lkey },
		{ (uintptr_t)self->buffer + 4 * RT_PAGE, 2 * RT_PAGE, self->mr.lkey },
	};

	/* Not munmap(), as a later mmap() could fill the hole. */
	ASSERT_EQ(0, mprotect(self->buffer + 20 * RT_PAGE, RT_PAGE, PROT_NONE));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, access_pages(self, RT_WRITE_TARGET, 20, 1));
	EXPECT_COUNTS(.failed = 1);

	/* A prefetch that is waited for stops at the hole, and another goes past it. */
	EXPECT_NE(0, ibv_advise_mr(self->loop.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				   IBV_ADVISE_MR_FLAG_FLUSH, ranges, ARRAY_SIZE(ranges)));
	EXPECT_COUNTS(.failed = 1, .prefetched = 3);
	EXPECT_EQ(0, ibv_advise_mr(self->loop.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0, ranges,
				   ARRAY_SIZE(ranges)));
	ASSERT_TRUE(rt_awaits(self->counters, "page_prefetch 8"));
	EXPECT_COUNTS(.failed = 1, .prefetched = 8);
}

/* The time lies between how long the device kept the driver waiting, and the transfer. */
TEST_F(odp, fault_time)
{
	double start = rt_now();
	long took_us;

	model_write("hold", "umr map");
	ASSERT_EQ(0, rt_transfer_post(&self->loop, RT_WRITE_TARGET, &self->mr, 0, RT_PAGE));
	ASSERT_TRUE(model_holds("umr"));
	usleep(HOLD_US);
	model_write("release", "umr");
	ASSERT_EQ(0, rt_poll(self->loop.pair.cq[0]));
	took_us = (rt_now() - start) * 1e6;

	EXPECT_COUNTS(.faults = 1, .handled = 1);
	if (!compared("page_fault_max_us"))
		return;
	EXPECT_LE(HOLD_US, rt_row_num(self->counters, "page_fault_max_us"));
	EXPECT_GE(took_us, rt_row_num(self->counters, "page_fault_total_us"));
}

/* The core has always asked for each QP's state. */
TEST_F(odp, reading_sends_one_query_for_each_qp)
{
	static const char * const types[] = { "ctx", "pd", "cq", "srq", "mr", "cm_id" };
	long before, queries, qps;

	ASSERT_NE(NULL, rt_create_srq(self->loop.pd, 1));
	/* The pools make their mkeys in the background. */
	ASSERT_TRUE(RT_WAIT((before = model_stat("commands"), usleep(300000),
			     before == model_stat("commands"))));
	for (int i = 0; i < ARRAY_SIZE(types); i++)
		EXPECT_LE(0, rt_rows_count(rt_res(&mlx5, types[i])));
	EXPECT_EQ(1, rt_rows_count(self->counters));
	EXPECT_EQ(before, model_stat("commands"));

	queries = model_calls("QUERY_QP");
	qps = rt_rows_count(rt_res(&mlx5, "qp"));
	EXPECT_LE(2, qps);
	/* The tool dumps once for the device, and once for its port. */
	EXPECT_EQ(queries + 2 * qps, model_calls("QUERY_QP"));
	EXPECT_EQ(before + 2 * qps, model_stat("commands"));
}

RT_MAIN(model_set_up)
