// SPDX-License-Identifier: GPL-2.0
/* Dynamic Context Attachment, through uverbs and rdma(8), on the hns device model */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <linux/capability.h>

#include "kselftest_harness.h"
#include "hns_model.h"
#include "rdma_test.h"

#define TIMEOUT_S 300
#define POOL_PAGES 16
#define POOL_KEY 0xdca0000000000001
#define NEW_BUFFER HNS_IB_ATTACH_FLAGS_NEW_BUFFER

static const struct hns_dca_position start;

/* Two pages each of send WQEs, extended SGEs and receive WQEs */
static const struct hns_qp_attr full_qp = {
	.type = IB_UVERBS_QPT_RC,
	.sq_depth = 128,
	.send_sges = 6,
	.rq_depth = 512,
};

#define FULL_QP_PAGES 6

/* A range of bits in the QP context */
struct field {
	int high;
	int low;
};

#define QPC_TABLE_ADDR ((struct field){ 92, 32 })
#define QPC_RQ_DB_ADDR ((struct field){ 575, 513 })
#define QPC_RQ_PAGE ((struct field){ 723, 672 })
#define QPC_TRRL_ADDR ((struct field){ 1099, 1040 })
#define QPC_SQ_PAGE ((struct field){ 1331, 1280 })
#define QPC_SGE_PAGE ((struct field){ 1459, 1408 })
#define QPC_DCA_MODE ((struct field){ 1542, 1542 })
#define QPC_IRRL_ADDR ((struct field){ 1657, 1600 })
#define QPC_RETRY_SQ_PAGE ((struct field){ 1843, 1792 })

static __u64 get_field(const __u32 *context, struct field field)
{
	__u64 value = 0;

	for (int bit = field.high; bit >= field.low; bit--)
		value = value << 1 | (context[bit / 32] >> bit % 32 & 1);

	return value;
}

static void clear_field(__u32 *context, struct field field)
{
	for (int bit = field.low; bit <= field.high; bit++)
		context[bit / 32] &= ~(1U << bit % 32);
}

/* The model has no IOMMU, so this is also the page's DMA address. */
static __u64 page_frame(const char *pages, size_t index)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	off_t offset = ((uintptr_t)pages / HNS_PAGE + index) * sizeof(__u64);
	__u64 entry;

	if (pread(fd, &entry, sizeof(entry), offset) != sizeof(entry))
		ksft_exit_fail_perror("pagemap");
	close(fd);

	return entry & ((1ULL << 55) - 1);
}

/* A key of the test's first context, in pages, as rdma(8) shows it */
static long shown_pages(const char *key)
{
	int64_t bytes = rt_num(hns_show("ctx", 0), key);

	return bytes < 0 || bytes % HNS_PAGE ? -1 : bytes / HNS_PAGE;
}

#define free_pages() shown_pages("drv_dca-free")
#define total_pages() shown_pages("drv_dca-total")

#define WAIT_UNTIL(condition) ({					\
	double __deadline = rt_now() + RT_DEADLINE;			\
	bool __met;							\
									\
	while (!(__met = (condition)) && rt_now() < __deadline)	\
		usleep(2000);						\
	__met;								\
})

static bool has_buffer(struct hns_qp *qp)
{
	struct hns_dca_run run;

	return !hns_dca_query(qp, 0, &run);
}

static unsigned long commands_so_far(void)
{
	static struct hns_model_command log[HNS_LOG_ENTRIES];
	int count = hns_model_read_log(log);

	return count > 0 ? log[count - 1].seq + 1 : 0;
}

static bool wait_for_commands(unsigned long count)
{
	unsigned long target = commands_so_far() + count;

	return WAIT_UNTIL(commands_so_far() >= target);
}

/* A device, a context that opted in, and one chunk of POOL_PAGES in its pool */
FIXTURE(dca) {
	long pinned_at_start;
	struct hns_context ctx;
	char *pool;
	__u32 chunk;
	__u32 flags;
	char *restore; /* a shell command for the teardown */
};

FIXTURE_SETUP(dca)
{
	self->pinned_at_start = rt_pinned_pages();
	ASSERT_EQ(0, hns_model_plug("dca"));
	ASSERT_EQ(0, hns_open(&self->ctx, HNS_ROCE_UCTX_CONFIG_DCA));
	ASSERT_EQ(HNS_ROCE_UCTX_RSP_DCA_FLAGS, self->ctx.config);
	self->pool = hns_alloc_pages(POOL_PAGES);
	ASSERT_EQ(0, hns_dca_reg(&self->ctx, self->pool, POOL_PAGES * HNS_PAGE,
				 POOL_KEY, &self->chunk));
}

FIXTURE_TEARDOWN(dca)
{
	hns_close(&self->ctx);
	hns_model_control("unplug");
	if (self->restore)
		EXPECT_EQ(0, rt_run("%s", self->restore));
	EXPECT_EQ(self->pinned_at_start, rt_pinned_pages());
}

/* A connected QP that sends from @npages of the pool */
static void attach_sender(struct __test_metadata *_metadata, struct hns_context *ctx,
			  struct hns_qp *qp, int npages)
{
	__u32 flags;

	ASSERT_EQ(0, hns_dca_sender(ctx, npages, qp));
	ASSERT_EQ(npages, hns_dca_attach(qp, start, &flags));
	ASSERT_EQ(NEW_BUFFER, flags);
}

TEST_F_TIMEOUT(dca, rdma_tool_follows_the_pool, TIMEOUT_S)
{
	struct hns_context no_pool;
	struct hns_qp big, small;
	__u64 key;

	EXPECT_EQ(POOL_PAGES, free_pages());
	attach_sender(_metadata, &self->ctx, &big, 4);
	EXPECT_EQ(12, free_pages());
	attach_sender(_metadata, &self->ctx, &small, 2);
	ASSERT_EQ(0, hns_open(&no_pool, 0));

	EXPECT_EQ(65536, rt_num(hns_show("ctx", 0), "drv_dca-total"));
	EXPECT_EQ(40960, rt_num(hns_show("ctx", 0), "drv_dca-free"));
	EXPECT_EQ(0, rt_num(hns_show("ctx", 1), "drv_dca-total"));
	EXPECT_EQ(0, rt_num(hns_show("ctx", 1), "drv_dca-free"));
	hns_close(&no_pool);

	/* Three messages are in flight: the driver looks, and leaves the pages. */
	ASSERT_EQ(0, hns_dca_detach(&big, 3));
	ASSERT_TRUE(wait_for_commands(1));
	EXPECT_EQ(10, free_pages());

	ASSERT_EQ(0, hns_model_control("advance %u 3", big.qpn));
	ASSERT_TRUE(WAIT_UNTIL(!has_buffer(&big)));
	EXPECT_EQ(14, free_pages());

	ASSERT_EQ(0, hns_dca_detach(&small, 0));
	ASSERT_TRUE(WAIT_UNTIL(!has_buffer(&small)));
	EXPECT_EQ(POOL_PAGES, free_pages());

	ASSERT_EQ(1, hns_dca_shrink(&self->ctx, self->chunk, 0, &key));
	EXPECT_EQ(POOL_KEY, key);
	EXPECT_EQ(POOL_PAGES, free_pages());

	ASSERT_EQ(0, hns_dca_dereg(&self->ctx, self->chunk));
	EXPECT_EQ(0, total_pages());
	EXPECT_EQ(0, free_pages());
}

TEST_F_TIMEOUT(dca, qp_context_follows_the_buffer, TIMEOUT_S)
{
	/* The second page of the SQ and of the RQ, and the first of the SGEs */
	const struct hns_dca_position pos = { HNS_PAGE + 64, 16, 2 * HNS_PAGE - 16 };
	static struct hns_model_command log[HNS_LOG_ENTRIES];
	struct hns_model_qp hw;
	__u64 placeholder;
	struct hns_qp qp;
	int count;

	ASSERT_EQ(0, hns_create_qp(&self->ctx, &full_qp, &qp));
	EXPECT_EQ(HNS_ROCE_QP_CAP_DYNAMIC_CTX_ATTACH,
		  qp.cap_flags & (HNS_ROCE_QP_CAP_DYNAMIC_CTX_ATTACH |
				  HNS_ROCE_QP_CAP_DYNAMIC_CTX_DETACH |
				  HNS_ROCE_QP_CAP_DIRECT_WQE));
	ASSERT_EQ(0, hns_connect_qp(&qp));
	ASSERT_EQ(0, hns_model_read_qp(qp.qpn, &hw));
	EXPECT_EQ(1, get_field(hw.context, QPC_DCA_MODE));
	placeholder = get_field(hw.context, QPC_SQ_PAGE);
	EXPECT_NE(0, placeholder);
	for (int i = 0; i < FULL_QP_PAGES; i++) {
		EXPECT_EQ(placeholder * HNS_PAGE, hw.table[i]);
		EXPECT_NE(placeholder, page_frame(self->pool, i));
	}

	ASSERT_EQ(FULL_QP_PAGES, hns_dca_attach(&qp, pos, &self->flags));
	count = hns_model_read_log(log);
	ASSERT_LT(0, count);
	EXPECT_TRUE(log[count - 1].sync);
	ASSERT_EQ(0, hns_model_read_qp(qp.qpn, &hw));
	for (int i = 0; i < FULL_QP_PAGES; i++)
		EXPECT_EQ(page_frame(self->pool, i) * HNS_PAGE, hw.table[i]);
	EXPECT_EQ(page_frame(self->pool, 1), get_field(hw.context, QPC_SQ_PAGE));
	EXPECT_EQ(page_frame(self->pool, 1), get_field(hw.context, QPC_RETRY_SQ_PAGE));
	EXPECT_EQ(page_frame(self->pool, 2), get_field(hw.context, QPC_SGE_PAGE));
	EXPECT_EQ(page_frame(self->pool, 5), get_field(hw.context, QPC_RQ_PAGE));
	EXPECT_EQ(1, get_field(hw.context, QPC_DCA_MODE));

	/* Every post attaches, so a QP that has its buffer costs no command. */
	EXPECT_EQ(FULL_QP_PAGES, hns_dca_attach(&qp, start, &self->flags));
	EXPECT_EQ(0, self->flags);
	EXPECT_EQ(log[count - 1].seq + 1, commands_so_far());

	ASSERT_EQ(0, hns_modify_qp(&qp, HNS_QP_ERR));
	ASSERT_EQ(0, hns_model_read_qp(qp.qpn, &hw));
	for (int i = 0; i < FULL_QP_PAGES; i++)
		EXPECT_EQ(placeholder * HNS_PAGE, hw.table[i]);
	EXPECT_EQ(placeholder, get_field(hw.context, QPC_SQ_PAGE));
	EXPECT_EQ(placeholder, get_field(hw.context, QPC_RETRY_SQ_PAGE));
	EXPECT_EQ(placeholder, get_field(hw.context, QPC_SGE_PAGE));
	EXPECT_EQ(placeholder, get_field(hw.context, QPC_RQ_PAGE));
}

/* Receives are posted in INIT, and connecting rewrites the same fields. */
TEST_F_TIMEOUT(dca, buffer_survives_connecting_but_not_reset, TIMEOUT_S)
{
	const struct hns_dca_position pos = { .rq = HNS_PAGE };
	struct hns_model_qp hw;
	struct hns_qp qp;

	ASSERT_EQ(0, hns_create_qp(&self->ctx, &full_qp, &qp));
	ASSERT_EQ(0, hns_modify_qp(&qp, HNS_QP_INIT));
	ASSERT_EQ(FULL_QP_PAGES, hns_dca_attach(&qp, pos, &self->flags));
	ASSERT_EQ(0, hns_connect_qp(&qp));
	ASSERT_EQ(0, hns_model_read_qp(qp.qpn, &hw));
	EXPECT_EQ(page_frame(self->pool, 0), get_field(hw.context, QPC_SQ_PAGE));
	EXPECT_EQ(page_frame(self->pool, 5), get_field(hw.context, QPC_RQ_PAGE));

	ASSERT_EQ(0, hns_modify_qp(&qp, HNS_QP_RESET));
	EXPECT_EQ(POOL_PAGES, free_pages());
	ASSERT_EQ(0, hns_connect_qp(&qp));
	ASSERT_EQ(0, hns_model_read_qp(qp.qpn, &hw));
	for (int i = 0; i < FULL_QP_PAGES; i++) {
		EXPECT_NE(page_frame(self->pool, i) * HNS_PAGE, hw.table[i]);
		EXPECT_EQ(hw.table[0], hw.table[i]);
	}
}

TEST_F_TIMEOUT(dca, short_pool_grows_and_query_finds_the_pieces, TIMEOUT_S)
{
	const struct hns_dca_run expected[] = {
		{ POOL_KEY, 0, 2 }, { POOL_KEY, 10 * HNS_PAGE, 6 }, { 2, 0, 8 },
	};
	struct hns_qp first, second, big;
	char *more = hns_alloc_pages(8);
	struct hns_model_qp hw;
	struct hns_dca_run run;
	__u32 chunk, page = 0;

	attach_sender(_metadata, &self->ctx, &first, 2);
	attach_sender(_metadata, &self->ctx, &second, 8);
	ASSERT_EQ(0, hns_destroy_qp(&first));

	ASSERT_EQ(0, hns_dca_sender(&self->ctx, 16, &big));
	EXPECT_EQ(0, hns_dca_attach(&big, start, &self->flags));
	EXPECT_EQ(0, self->flags);
	EXPECT_EQ(8, free_pages());

	ASSERT_EQ(0, hns_dca_reg(&self->ctx, more, 8 * HNS_PAGE, 2, &chunk));
	ASSERT_EQ(16, hns_dca_attach(&big, start, &self->flags));
	EXPECT_EQ(0, free_pages());

	/* User space writes its WQEs where the hardware will look for them. */
	ASSERT_EQ(0, hns_model_read_qp(big.qpn, &hw));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		ASSERT_EQ(0, hns_dca_query(&big, page, &run));
		ASSERT_EQ(expected[i].key, run.key);
		ASSERT_EQ(expected[i].offset, run.offset);
		ASSERT_EQ(expected[i].npages, run.npages);
		for (__u32 j = 0; j < run.npages; j++, page++)
			EXPECT_EQ(page_frame(run.key == POOL_KEY ? self->pool : more,
					     run.offset / HNS_PAGE + j) * HNS_PAGE,
				  hw.table[page]);
	}
	EXPECT_EQ(-ENOMEM, hns_dca_query(&big, page, &run));

	ASSERT_EQ(0, hns_dca_query(&big, 3, &run));
	EXPECT_EQ(11 * HNS_PAGE, run.offset);
	EXPECT_EQ(5, run.npages);
}

TEST_F_TIMEOUT(dca, shrink_withdraws_one_unused_chunk, TIMEOUT_S)
{
	struct hns_qp busy, waiting;
	__u32 extra[2];
	__u64 key;

	attach_sender(_metadata, &self->ctx, &busy, 16);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, hns_dca_reg(&self->ctx, hns_alloc_pages(2), 2 * HNS_PAGE,
					 i + 1, &extra[i]));

	EXPECT_EQ(0, hns_dca_shrink(&self->ctx, self->chunk, 4 * HNS_PAGE, &key));
	EXPECT_EQ(0, key);
	EXPECT_EQ(-EFAULT, hns_dca_shrink(&self->ctx, self->chunk, 0, NULL));
	EXPECT_EQ(2, hns_dca_shrink(&self->ctx, self->chunk, 4 * HNS_PAGE - 1, &key));
	EXPECT_EQ(1, key);

	/* Four pages are free, but two of them are withdrawn. */
	EXPECT_EQ(4, free_pages());
	ASSERT_EQ(0, hns_dca_sender(&self->ctx, 4, &waiting));
	EXPECT_EQ(0, hns_dca_attach(&waiting, start, &self->flags));

	EXPECT_EQ(1, hns_dca_shrink(&self->ctx, self->chunk, 0, &key));
	EXPECT_EQ(2, key);
	EXPECT_EQ(0, hns_dca_shrink(&self->ctx, self->chunk, 0, &key));
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(0, hns_dca_dereg(&self->ctx, extra[i]));
	EXPECT_EQ(POOL_PAGES, total_pages());
}

TEST_F_TIMEOUT(dca, reclaim_waits_for_an_idle_qp, TIMEOUT_S)
{
	struct hns_qp qp;

	ASSERT_EQ(0, hns_model_control("reclaim_ms 10"));
	attach_sender(_metadata, &self->ctx, &qp, 1);
	EXPECT_TRUE(qp.cap_flags & HNS_ROCE_QP_CAP_DYNAMIC_CTX_DETACH);
	ASSERT_EQ(0, hns_dca_detach(&qp, 5));
	ASSERT_EQ(0, hns_model_control("advance %u 4", qp.qpn));
	ASSERT_TRUE(wait_for_commands(2));
	EXPECT_TRUE(has_buffer(&qp));

	/* The queue has wrapped and is idle, but the driver cannot tell. */
	ASSERT_EQ(0, hns_model_control("fail %u 1000000 1", HNS_QUERY_QPC));
	ASSERT_EQ(0, hns_model_control("advance %u %u", qp.qpn, 3 * 64 + 5));
	ASSERT_TRUE(wait_for_commands(2));
	EXPECT_TRUE(has_buffer(&qp));

	ASSERT_EQ(0, hns_model_control("fail 0 0 1"));
	ASSERT_TRUE(WAIT_UNTIL(!has_buffer(&qp)));
	EXPECT_EQ(0, hns_dca_detach(&qp, 5));
	EXPECT_EQ(POOL_PAGES, free_pages());
}

TEST_F_TIMEOUT(dca, attach_cancels_detach, TIMEOUT_S)
{
	struct hns_qp qp, clock;

	ASSERT_EQ(0, hns_model_control("reclaim_ms 10"));
	attach_sender(_metadata, &self->ctx, &qp, 2);
	ASSERT_EQ(0, hns_dca_detach(&qp, 1));
	ASSERT_EQ(2, hns_dca_attach(&qp, start, &self->flags));
	EXPECT_EQ(0, self->flags);
	ASSERT_EQ(0, hns_model_control("advance %u 1", qp.qpn));

	/* Another QP that stays busy shows the reclaim period going by. */
	attach_sender(_metadata, &self->ctx, &clock, 1);
	ASSERT_EQ(0, hns_dca_detach(&clock, 1));
	ASSERT_TRUE(wait_for_commands(5));
	EXPECT_TRUE(has_buffer(&qp));
}

TEST_F_TIMEOUT(dca, error_and_destroy_release_the_buffer, TIMEOUT_S)
{
	struct hns_qp modified, broken, destroyed;

	attach_sender(_metadata, &self->ctx, &modified, 1);
	attach_sender(_metadata, &self->ctx, &broken, 2);
	attach_sender(_metadata, &self->ctx, &destroyed, 4);

	ASSERT_EQ(0, hns_modify_qp(&modified, HNS_QP_ERR));
	EXPECT_EQ(10, free_pages());

	ASSERT_EQ(0, hns_model_control("break %u", broken.qpn));
	ASSERT_TRUE(WAIT_UNTIL(!has_buffer(&broken)));
	EXPECT_EQ(12, free_pages());

	ASSERT_EQ(0, hns_dca_detach(&destroyed, 1));
	ASSERT_EQ(0, hns_destroy_qp(&destroyed));
	EXPECT_EQ(POOL_PAGES, free_pages());

	/* A QP in error takes posts, to flush them. It is idle at any index. */
	ASSERT_EQ(0, hns_model_control("reclaim_ms 10"));
	ASSERT_EQ(2, hns_dca_attach(&broken, start, &self->flags));
	ASSERT_EQ(0, hns_dca_detach(&broken, 7));
	EXPECT_TRUE(WAIT_UNTIL(!has_buffer(&broken)));
}

/* Objects go newest first, so the first pass finds the new chunk busy. */
static void borrow_from_newer_chunk(struct __test_metadata *_metadata,
				    struct hns_context *ctx, struct hns_qp *qp)
{
	__u32 chunk, flags;

	ASSERT_EQ(0, hns_dca_sender(ctx, 2 * POOL_PAGES, qp));
	ASSERT_EQ(0, hns_dca_reg(ctx, hns_alloc_pages(POOL_PAGES),
				 POOL_PAGES * HNS_PAGE, 0, &chunk));
	ASSERT_EQ(2 * POOL_PAGES, hns_dca_attach(qp, start, &flags));

	/* Keep the worker coming back meanwhile. */
	ASSERT_EQ(0, hns_model_control("reclaim_ms 1"));
	ASSERT_EQ(0, hns_dca_detach(qp, 1));
}

TEST_F_TIMEOUT(dca, process_exit_releases_everything, TIMEOUT_S)
{
	struct hns_qp qp;
	pid_t heir;

	borrow_from_newer_chunk(_metadata, &self->ctx, &qp);

	/* The pins are charged to us, so we can watch its death undo them. */
	heir = fork();
	ASSERT_LE(0, heir);
	while (!heir)
		pause();
	hns_close(&self->ctx);
	EXPECT_LE(self->pinned_at_start + 2 * POOL_PAGES, rt_pinned_pages());

	ASSERT_EQ(0, kill(heir, SIGKILL));
	ASSERT_EQ(heir, waitpid(heir, NULL, 0));
	EXPECT_EQ(self->pinned_at_start, rt_pinned_pages());
}

TEST_F_TIMEOUT(dca, device_removal_releases_everything, TIMEOUT_S)
{
	struct hns_qp qp;

	borrow_from_newer_chunk(_metadata, &self->ctx, &qp);

	/* As after a fatal error, the firmware no longer answers. */
	ASSERT_EQ(0, hns_model_control("fail 0 1000000 1"));
	ASSERT_EQ(0, hns_model_control("unplug"));
	EXPECT_EQ(self->pinned_at_start, rt_pinned_pages());
	EXPECT_EQ(-EIO, hns_dca_attach(&qp, start, &self->flags));
}

TEST_F_TIMEOUT(dca, failed_attach_lends_nothing, TIMEOUT_S)
{
	struct hns_model_qp before, after;
	struct hns_qp qp;

	ASSERT_EQ(0, hns_dca_sender(&self->ctx, 4, &qp));
	ASSERT_EQ(0, hns_model_read_qp(qp.qpn, &before));
	ASSERT_EQ(0, hns_model_control("fail %u 1 1", HNS_MODIFY_QPC));
	EXPECT_EQ(-EIO, hns_dca_attach(&qp, start, &self->flags));
	EXPECT_EQ(POOL_PAGES, free_pages());
	ASSERT_EQ(0, hns_model_read_qp(qp.qpn, &after));
	EXPECT_EQ(0, memcmp(&before, &after, sizeof(before)));

	EXPECT_EQ(4, hns_dca_attach(&qp, start, &self->flags));
	EXPECT_EQ(NEW_BUFFER, self->flags);
}

TEST_F_TIMEOUT(dca, failed_reclaim_keeps_the_pages_pinned, TIMEOUT_S)
{
	struct hns_model_qp hw;
	struct hns_qp qp;

	ASSERT_EQ(0, hns_model_control("reclaim_ms 10"));
	attach_sender(_metadata, &self->ctx, &qp, 4);
	ASSERT_EQ(0, hns_model_control("fail %u 1000000 1", HNS_MODIFY_QPC));
	ASSERT_EQ(0, hns_dca_detach(&qp, 0));
	ASSERT_TRUE(WAIT_UNTIL(!has_buffer(&qp)));
	ASSERT_TRUE(wait_for_commands(2));
	EXPECT_EQ(12, free_pages());
	EXPECT_EQ(-EBUSY, hns_dca_dereg(&self->ctx, self->chunk));

	ASSERT_EQ(0, hns_model_control("fail 0 0 1"));
	EXPECT_TRUE(WAIT_UNTIL(free_pages() == POOL_PAGES));

	/* Let the move to ERR through, fail its reclaim, and put off the retry. */
	ASSERT_EQ(4, hns_dca_attach(&qp, start, &self->flags));
	ASSERT_EQ(0, hns_model_control("reclaim_ms %u", TIMEOUT_S * 1000));
	ASSERT_EQ(0, hns_model_control("fail %u 1 2", HNS_MODIFY_QPC));
	ASSERT_EQ(0, hns_modify_qp(&qp, HNS_QP_ERR));
	EXPECT_EQ(12, free_pages());

	/* Attaching must now program the held pages again, and take no more. */
	EXPECT_EQ(4, hns_dca_attach(&qp, (struct hns_dca_position){ .sq = 3 * HNS_PAGE },
				    &self->flags));
	EXPECT_EQ(NEW_BUFFER, self->flags);
	EXPECT_EQ(12, free_pages());
	ASSERT_EQ(0, hns_model_read_qp(qp.qpn, &hw));
	EXPECT_EQ(page_frame(self->pool, 3), get_field(hw.context, QPC_SQ_PAGE));

	/* A QP that could not be reset is still running. */
	ASSERT_EQ(0, hns_model_control("fail %u 1 1", HNS_MODIFY_QPC));
	EXPECT_EQ(-EIO, hns_modify_qp(&qp, HNS_QP_RESET));
	EXPECT_TRUE(has_buffer(&qp));
}

TEST_F_TIMEOUT(dca, bad_chunks, TIMEOUT_S)
{
	char *pages = hns_alloc_pages(3);
	long pinned = rt_pinned_pages();
	struct hns_context *ctx = &self->ctx;
	struct hns_context outsider;
	struct hns_qp qp;
	__u32 chunk;

	ASSERT_EQ(0, mprotect(pages + 2 * HNS_PAGE, HNS_PAGE, PROT_NONE));
	EXPECT_EQ(-EINVAL, hns_dca_reg(ctx, pages, 0, 0, &chunk));
	EXPECT_EQ(-EINVAL, hns_dca_reg(ctx, pages, HNS_PAGE + 1, 0, &chunk));
	EXPECT_EQ(-EINVAL, hns_dca_reg(ctx, pages, ~0U, 0, &chunk));
	EXPECT_EQ(-EINVAL, hns_dca_reg(ctx, pages + 64, HNS_PAGE, 0, &chunk));
	EXPECT_EQ(-EOVERFLOW, hns_dca_reg(ctx, (void *)-HNS_PAGE, 2 * HNS_PAGE, 0, &chunk));
	EXPECT_EQ(-EFAULT, hns_dca_reg(ctx, pages, 3 * HNS_PAGE, 0, &chunk));
	EXPECT_EQ(pinned, rt_pinned_pages());

	ASSERT_EQ(0, hns_open(&outsider, 0));
	EXPECT_EQ(0, outsider.config);
	EXPECT_EQ(-EOPNOTSUPP, hns_dca_reg(&outsider, pages, HNS_PAGE, 0, &chunk));
	EXPECT_EQ(-ENOENT, hns_dca_dereg(&outsider, self->chunk));
	hns_close(&outsider);

	attach_sender(_metadata, &self->ctx, &qp, 1);
	EXPECT_EQ(-EBUSY, hns_dca_dereg(ctx, self->chunk));
	EXPECT_EQ(POOL_PAGES, total_pages());
	EXPECT_EQ(POOL_PAGES - 1, free_pages());
}

TEST_F_TIMEOUT(dca, memlock_limit, TIMEOUT_S)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3];
	long pinned = rt_pinned_pages();
	struct rlimit limit = { (pinned + 2) * HNS_PAGE, (pinned + 2) * HNS_PAGE };
	char *pages = hns_alloc_pages(3);
	__u32 chunk;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	ASSERT_EQ(0, syscall(SYS_capget, &header, caps));
	caps[0].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
	ASSERT_EQ(0, syscall(SYS_capset, &header, caps));

	EXPECT_EQ(-ENOMEM, hns_dca_reg(&self->ctx, pages, 3 * HNS_PAGE, 0, &chunk));
	EXPECT_EQ(pinned, rt_pinned_pages());
	EXPECT_EQ(0, hns_dca_reg(&self->ctx, pages, 2 * HNS_PAGE, 0, &chunk));
	EXPECT_EQ(pinned + 2, rt_pinned_pages());
	EXPECT_EQ(POOL_PAGES + 2, total_pages());
}

TEST_F_TIMEOUT(dca, bad_positions, TIMEOUT_S)
{
	const struct hns_dca_position outside_full[] = {
		{ .sq = 2 * HNS_PAGE }, { .sge = 2 * HNS_PAGE }, { .rq = 2 * HNS_PAGE },
		{ .sq = ~0U }, { .sge = ~0U }, { .rq = ~0U },
	};
	const struct hns_dca_position absent[] = { { .sge = 1 }, { .rq = 1 } };
	struct hns_qp full, sender;
	unsigned long commands;
	struct hns_dca_run run;

	ASSERT_EQ(0, hns_create_qp(&self->ctx, &full_qp, &full));
	EXPECT_EQ(-EINVAL, hns_dca_attach(&full, start, &self->flags));
	ASSERT_EQ(0, hns_connect_qp(&full));
	ASSERT_EQ(0, hns_dca_sender(&self->ctx, 1, &sender));
	commands = commands_so_far();

	for (size_t i = 0; i < ARRAY_SIZE(outside_full); i++)
		EXPECT_EQ(-ERANGE, hns_dca_attach(&full, outside_full[i], &self->flags));
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		EXPECT_EQ(-ERANGE, hns_dca_attach(&sender, absent[i], &self->flags));
	EXPECT_EQ(-EFAULT, hns_dca_attach(&sender, start, NULL));
	EXPECT_EQ(-ERANGE, hns_dca_detach(&sender, 64));
	EXPECT_EQ(-EOPNOTSUPP, hns_dca_detach(&full, 0));
	EXPECT_EQ(-ENOMEM, hns_dca_query(&sender, 0, &run));

	EXPECT_EQ(commands, commands_so_far());
	EXPECT_EQ(POOL_PAGES, free_pages());
}

static void expect_refused(struct __test_metadata *_metadata, int error, struct hns_qp *qp)
{
	struct hns_dca_run run;
	__u32 flags;

	EXPECT_EQ(error, hns_dca_attach(qp, start, &flags));
	EXPECT_EQ(error, hns_dca_detach(qp, 0));
	EXPECT_EQ(error, hns_dca_query(qp, 0, &run));
}

TEST_F_TIMEOUT(dca, bad_qps, TIMEOUT_S)
{
	struct hns_qp_attr attr = { .sq_depth = 64, .send_sges = 1 };
	struct hns_context other;
	struct hns_qp qp;

	attr.type = IB_UVERBS_QPT_UD;
	EXPECT_EQ(-EOPNOTSUPP, hns_create_qp(&self->ctx, &attr, &qp));
	attr.type = IB_UVERBS_QPT_XRC_INI;
	ASSERT_EQ(0, hns_create_qp(&self->ctx, &attr, &qp));
	EXPECT_TRUE(qp.cap_flags & HNS_ROCE_QP_CAP_DYNAMIC_CTX_ATTACH);

	/* The kernel owns an XRC target, and the handle only refers to it. */
	attr.type = IB_UVERBS_QPT_XRC_TGT;
	ASSERT_EQ(0, hns_create_qp(&self->ctx, &attr, &qp));
	expect_refused(_metadata, -EOPNOTSUPP, &qp);

	attr.type = IB_UVERBS_QPT_RC;
	attr.buf = hns_alloc_pages(1);
	ASSERT_EQ(0, hns_create_qp(&self->ctx, &attr, &qp));
	ASSERT_EQ(0, hns_connect_qp(&qp));
	expect_refused(_metadata, -EOPNOTSUPP, &qp);

	/* Another context can neither name our QP nor borrow our pages. */
	ASSERT_EQ(0, hns_open(&other, HNS_ROCE_UCTX_CONFIG_DCA));
	ASSERT_EQ(0, hns_dca_sender(&self->ctx, 1, &qp));
	qp.ctx = &other;
	expect_refused(_metadata, -ENOENT, &qp);
	ASSERT_EQ(0, hns_dca_sender(&other, 1, &qp));
	EXPECT_EQ(0, hns_dca_attach(&qp, start, &self->flags));
	hns_close(&other);

	/* Without the opt-in, address 0 is just an address. */
	ASSERT_EQ(0, hns_open(&other, 0));
	EXPECT_EQ(-EFAULT, hns_dca_sender(&other, 1, &qp));
	hns_close(&other);

	EXPECT_EQ(POOL_PAGES, free_pages());
}

#define FAILSLAB "/sys/kernel/debug/failslab/"

static int arm_failure(int fd, int nth)
{
	char text[16];

	return pwrite(fd, text, sprintf(text, "%d", nth), 0) < 0 ? -errno : 0;
}

/* Did the call since arm_failure() get as far as the nth allocation? */
static bool disarm_failure(int fd)
{
	char text[16] = {};
	bool failed = pread(fd, text, sizeof(text) - 1, 0) > 0 && text[0] == '0';

	arm_failure(fd, 0);

	return failed;
}

/* Repeat @call, failing each allocation in turn, until it survives. */
#define FAIL_EACH_ALLOCATION(fd, call) do {				\
	int __fd = (fd), __nth = 1, __ret;				\
									\
	for (;; __nth++) {						\
		ASSERT_EQ(0, arm_failure(__fd, __nth));			\
		__ret = (call);						\
		if (!disarm_failure(__fd) || __ret >= 0)		\
			break;						\
		EXPECT_EQ(-ENOMEM, __ret);				\
	}								\
	ASSERT_LE(0, __ret);						\
	EXPECT_LT(1, __nth);						\
} while (0)

TEST_F_TIMEOUT(dca, failing_allocations, TIMEOUT_S)
{
	int fd = open("/proc/thread-self/fail-nth", O_RDWR);
	char *pages = hns_alloc_pages(4);
	struct hns_qp first, qp;
	__u32 chunk;

	if (fd < 0 || access(FAILSLAB, F_OK))
		SKIP(return, "needs CONFIG_FAILSLAB and CONFIG_FAULT_INJECTION_DEBUG_FS");

	/* The device's tables of QPs grow for the first. That is not DCA's doing. */
	ASSERT_EQ(0, hns_create_qp(&self->ctx, &full_qp, &first));

	self->restore = rt_output("for f in %s %s; do echo \"echo $(cat $f) > $f\"; done",
				  FAILSLAB "ignore-gfp-wait", FAILSLAB "verbose");
	ASSERT_EQ(0, rt_run("echo N > %s; echo 0 > %s",
			    FAILSLAB "ignore-gfp-wait", FAILSLAB "verbose"));
	FAIL_EACH_ALLOCATION(fd, hns_dca_reg(&self->ctx, pages, 4 * HNS_PAGE, 0, &chunk));
	FAIL_EACH_ALLOCATION(fd, hns_create_qp(&self->ctx, &full_qp, &qp));
	ASSERT_EQ(0, hns_connect_qp(&qp));
	FAIL_EACH_ALLOCATION(fd, hns_dca_attach(&qp, start, &self->flags));
	close(fd);

	EXPECT_EQ(NEW_BUFFER, self->flags);
	EXPECT_EQ(POOL_PAGES + 4, total_pages());
	EXPECT_EQ(POOL_PAGES + 4 - FULL_QP_PAGES, free_pages());
}

#define RACERS 3
#define RACE_ROUNDS 150
#define RACE_DUMPS 100
#define DUMPS_PER_BATCH 50

struct race {
	struct hns_context *ctx;
	atomic_int running;
	atomic_int dumps;
	atomic_int next_seed;
	/* What the racers saw */
	atomic_int reclaimed;
	atomic_int cancelled;
	atomic_int io_errors;
	atomic_int surprises;
	/* The QPN that was last told that it has this page of the pool */
	atomic_uint owners[POOL_PAGES];
};

static bool race_ok(struct race *race, int ret)
{
	if (ret == -EIO)
		race->io_errors++;
	else if (ret < 0)
		race->surprises++;

	return ret >= 0;
}

/* No one else may be given a page while @qp has it, as posting relies on. */
static void use_buffer(struct race *race, struct hns_qp *qp, __u32 npages)
{
	struct hns_dca_run run;
	__u32 pages[POOL_PAGES];

	for (__u32 i = 0; i < npages; i++) {
		if (!race_ok(race, hns_dca_query(qp, i, &run)))
			return;
		pages[i] = run.offset / HNS_PAGE;
		if (atomic_exchange(&race->owners[pages[i]], qp->qpn))
			race->surprises++;
	}
	sched_yield();
	for (__u32 i = 0; i < npages; i++)
		if (atomic_exchange(&race->owners[pages[i]], 0) != qp->qpn)
			race->surprises++;
}

/* Post and go idle, and return at about the time that the worker comes. */
static void race_one_qp(struct race *race, struct hns_qp *qp, unsigned int *seed)
{
	bool detached = false;
	__u32 flags;
	int npages;

	for (int i = 0; i < 4; i++) {
		npages = hns_dca_attach(qp, start, &flags);
		if (!race_ok(race, npages) || !npages)
			continue;

		if (detached && flags & NEW_BUFFER)
			race->reclaimed++;
		else if (detached)
			race->cancelled++;

		use_buffer(race, qp, npages);
		detached = race_ok(race, hns_dca_detach(qp, 0));
		if (rand_r(seed) % 4)
			usleep(rand_r(seed) % 12000);
	}
}

static void *racer(void *arg)
{
	struct hns_qp_attr attr = { .type = IB_UVERBS_QPT_RC, .send_sges = 1 };
	struct race *race = arg;
	unsigned int seed = race->next_seed++;
	struct hns_qp qp;

	for (int i = 0; i < RACE_ROUNDS || race->dumps < RACE_DUMPS; i++) {
		/* 2 to 8 pages, so that the pool is sometimes short */
		attr.sq_depth = 128 << rand_r(&seed) % 3;
		if (!race_ok(race, hns_create_qp(race->ctx, &attr, &qp)))
			break;
		if (race_ok(race, hns_connect_qp(&qp))) {
			race_one_qp(race, &qp, &seed);
			/* Every third QP is destroyed with its reclaim pending. */
			if (i % 3 == 1)
				race_ok(race, hns_modify_qp(&qp, HNS_QP_RESET));
			else if (i % 3 == 2)
				race_ok(race, hns_modify_qp(&qp, HNS_QP_ERR));
		}
		race_ok(race, hns_destroy_qp(&qp));
	}
	race->running--;

	return NULL;
}

/* One run of the tool for many dumps, as starting it takes longer than they do */
static void check_dumps(struct __test_metadata *_metadata)
{
	char *text = rt_output("yes 'resource show ctx dev %s' | head -n %d | rdma -o -dd -b -",
			       hns_model_name(), DUMPS_PER_BATCH);
	char *rest = text;

	for (int i = 0; i < DUMPS_PER_BATCH; i++) {
		const char *row = strsep(&rest, "\n");
		__u64 free_bytes = rt_num(row, "drv_dca-free");

		EXPECT_EQ(POOL_PAGES * HNS_PAGE, rt_num(row, "drv_dca-total"));
		EXPECT_GE(POOL_PAGES * HNS_PAGE, free_bytes);
		/* Loans are of even sizes, and are never seen half made. */
		EXPECT_EQ(0, free_bytes % (2 * HNS_PAGE));
	}
	free(text);

	/* This takes the QPs' locks and sends commands, which may fail. */
	rt_run("yes 'resource show qp' | head -n %d | rdma -dd -f -b - >/dev/null 2>&1",
	       DUMPS_PER_BATCH);
}

static void run_race(struct __test_metadata *_metadata, struct race *race)
{
	pthread_t threads[RACERS];

	ASSERT_EQ(0, hns_model_control("reclaim_ms 1"));
	race->running = RACERS;
	for (int i = 0; i < RACERS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, racer, race));

	for (; race->running; race->dumps += DUMPS_PER_BATCH)
		check_dumps(_metadata);
	for (int i = 0; i < RACERS; i++)
		pthread_join(threads[i], NULL);

	TH_LOG("%d reclaims, %d cancelled, %d I/O errors, %d dumps",
	       race->reclaimed, race->cancelled, race->io_errors, race->dumps);
	EXPECT_EQ(0, (int)race->surprises);
	EXPECT_LT(0, (int)race->reclaimed);
	EXPECT_LT(0, (int)race->cancelled);
	EXPECT_EQ(POOL_PAGES, free_pages());
}

TEST_F_TIMEOUT(dca, race, TIMEOUT_S)
{
	struct race race = { .ctx = &self->ctx };

	run_race(_metadata, &race);
	EXPECT_EQ(0, (int)race.io_errors);
}

TEST_F_TIMEOUT(dca, race_with_failing_commands, TIMEOUT_S)
{
	struct race race = { .ctx = &self->ctx };

	ASSERT_EQ(0, hns_model_control("fail 0 1000000 11"));
	run_race(_metadata, &race);
	EXPECT_LT(0, (int)race.io_errors);
}

FIXTURE(device) {
	struct hns_context ctx;
};

FIXTURE_SETUP(device)
{
	self->ctx.fd = -1;
}

FIXTURE_TEARDOWN(device)
{
	hns_close(&self->ctx);
	EXPECT_EQ(0, hns_model_control("unplug"));
}

TEST_F_TIMEOUT(device, without_the_capability, TIMEOUT_S)
{
	struct hns_qp qp;
	const char *row;
	__u32 chunk;

	ASSERT_EQ(0, hns_model_plug("no-dca"));
	ASSERT_EQ(0, hns_open(&self->ctx, HNS_ROCE_UCTX_CONFIG_DCA));
	EXPECT_EQ(0, self->ctx.config);
	EXPECT_EQ(-EPROTONOSUPPORT,
		  hns_dca_reg(&self->ctx, hns_alloc_pages(1), HNS_PAGE, 0, &chunk));
	EXPECT_EQ(-EFAULT, hns_dca_sender(&self->ctx, 1, &qp));
	row = hns_show("ctx", 0);
	ASSERT_EQ(0, rt_num(row, "drv_config"));
	EXPECT_EQ(NULL, strstr(row, "dca-"));
}

TEST_F_TIMEOUT(device, without_wqe_page_tables, TIMEOUT_S)
{
	struct hns_qp qp;

	ASSERT_EQ(0, hns_model_plug("dca-direct"));
	ASSERT_EQ(0, hns_open(&self->ctx, HNS_ROCE_UCTX_CONFIG_DCA));
	EXPECT_EQ(-EOPNOTSUPP, hns_dca_sender(&self->ctx, 2, &qp));
}

TEST_F_TIMEOUT(device, without_receive_page_tables, TIMEOUT_S)
{
	struct hns_qp qp;

	ASSERT_EQ(0, hns_model_plug("dca-direct-rq"));
	ASSERT_EQ(0, hns_open(&self->ctx, HNS_ROCE_UCTX_CONFIG_DCA));
	EXPECT_EQ(-EOPNOTSUPP, hns_create_qp(&self->ctx, &full_qp, &qp));
	EXPECT_EQ(0, hns_dca_sender(&self->ctx, 2, &qp));
}

/* A QP with its own buffer, whatever the device and the context could do */
FIXTURE(ordinary_qp) {
	struct hns_context ctx;
};

FIXTURE_VARIANT(ordinary_qp) {
	const char *profile;
	__u32 config;
};

FIXTURE_VARIANT_ADD(ordinary_qp, no_capability) { "no-dca", 0 };
FIXTURE_VARIANT_ADD(ordinary_qp, opt_in_only) { "no-dca", HNS_ROCE_UCTX_CONFIG_DCA };
FIXTURE_VARIANT_ADD(ordinary_qp, capability_only) { "dca", 0 };
FIXTURE_VARIANT_ADD(ordinary_qp, capability_and_opt_in) { "dca", HNS_ROCE_UCTX_CONFIG_DCA };

FIXTURE_SETUP(ordinary_qp)
{
	ASSERT_EQ(0, hns_model_plug(variant->profile));
	ASSERT_EQ(0, hns_open(&self->ctx, variant->config));
}

FIXTURE_TEARDOWN(ordinary_qp)
{
	hns_close(&self->ctx);
	EXPECT_EQ(0, hns_model_control("unplug"));
}

/* FNV-1a of the values and the mask, less the addresses that vary by run */
static __u32 qp_command_digest(struct hns_model_command *cmd)
{
	const unsigned char *bytes = (const void *)cmd->input;
	__u32 digest = 2166136261;

	clear_field(cmd->input, QPC_TABLE_ADDR);
	clear_field(cmd->input, QPC_RQ_DB_ADDR);
	clear_field(cmd->input, QPC_RQ_PAGE);
	clear_field(cmd->input, QPC_TRRL_ADDR);
	clear_field(cmd->input, QPC_SQ_PAGE);
	clear_field(cmd->input, QPC_SGE_PAGE);
	clear_field(cmd->input, QPC_IRRL_ADDR);
	clear_field(cmd->input, QPC_RETRY_SQ_PAGE);
	for (size_t i = 0; i < sizeof(cmd->input); i++)
		digest = (digest ^ bytes[i]) * 16777619;

	return digest;
}

TEST_F_TIMEOUT(ordinary_qp, sends_the_commands_it_did_before_dca, TIMEOUT_S)
{
	/* Recorded on the model with the QP code of Linux 7.3, which has no DCA */
	static const struct {
		enum hns_opcode opcode;
		__u32 digest;
	} before[] = {
		{ HNS_CREATE_CQC },
		{ HNS_MODIFY_QPC, 0xd7fa7bba }, /* INIT */
		{ HNS_MODIFY_QPC, 0x77be98ea }, /* RTR */
		{ HNS_MODIFY_QPC, 0x250cdc72 }, /* RTS */
		{ HNS_MODIFY_QPC, 0x0271ab58 }, /* ERR */
		{ HNS_MODIFY_QPC, 0xa5e4efc4 }, /* RESET, by destroy */
		{ HNS_DESTROY_CQC },
	};
	static struct hns_model_command log[HNS_LOG_ENTRIES];
	struct hns_qp_attr attr = full_qp;
	struct hns_model_qp hw;
	struct hns_qp qp;

	attr.buf = hns_alloc_pages(FULL_QP_PAGES);
	ASSERT_EQ(0, hns_create_qp(&self->ctx, &attr, &qp));
	EXPECT_EQ(HNS_ROCE_QP_CAP_RQ_RECORD_DB | HNS_ROCE_QP_CAP_SQ_RECORD_DB |
		  HNS_ROCE_QP_CAP_OWNER_DB | HNS_ROCE_QP_CAP_DIRECT_WQE, qp.cap_flags);
	ASSERT_EQ(0, hns_connect_qp(&qp));

	/* The addresses that the digest leaves out and DCA could have moved */
	ASSERT_EQ(0, hns_model_read_qp(qp.qpn, &hw));
	for (int i = 0; i < FULL_QP_PAGES; i++)
		EXPECT_EQ(page_frame(attr.buf, i) * HNS_PAGE, hw.table[i]);
	EXPECT_EQ(page_frame(attr.buf, 0), get_field(hw.context, QPC_SQ_PAGE));
	EXPECT_EQ(page_frame(attr.buf, 0), get_field(hw.context, QPC_RETRY_SQ_PAGE));
	EXPECT_EQ(page_frame(attr.buf, 2), get_field(hw.context, QPC_SGE_PAGE));
	EXPECT_EQ(page_frame(attr.buf, 4), get_field(hw.context, QPC_RQ_PAGE));

	ASSERT_EQ(0, hns_modify_qp(&qp, HNS_QP_ERR));
	ASSERT_EQ(0, hns_destroy_qp(&qp));
	hns_close(&self->ctx);

	ASSERT_EQ(ARRAY_SIZE(before), hns_model_read_log(log));
	for (size_t i = 0; i < ARRAY_SIZE(before); i++) {
		EXPECT_FALSE(log[i].sync);
		EXPECT_EQ(before[i].opcode, log[i].opcode);
		if (log[i].opcode == HNS_MODIFY_QPC)
			EXPECT_EQ(before[i].digest, qp_command_digest(&log[i]));
	}
}

int main(int argc, char **argv)
{
	return hns_model_main(test_harness_run, argc, argv);
}
