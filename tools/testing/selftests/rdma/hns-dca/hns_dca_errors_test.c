// SPDX-License-Identifier: GPL-2.0
/* DCA requests that are wrong, and commands and allocations that fail */
#include "../lib/failslab.h"
#include "dca_fixture.h"
#include "hns_qpc.h"

TEST_F(dca, failed_attach_lends_nothing)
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

TEST_F(dca, failed_reclaim_keeps_the_pages_pinned)
{
	struct hns_model_qp hw;
	struct hns_qp qp;

	ASSERT_EQ(0, hns_model_control("reclaim_ms 10"));
	attach_sender(_metadata, &self->ctx, &qp, 4);
	ASSERT_EQ(0, hns_model_control("fail %u 1000000 1", HNS_MODIFY_QPC));
	ASSERT_EQ(0, hns_dca_detach(&qp, 0));
	ASSERT_TRUE(RT_WAIT(!has_buffer(&qp)));
	ASSERT_TRUE(wait_for_commands(2));
	EXPECT_EQ(12, free_pages());
	EXPECT_EQ(-EBUSY, hns_dca_dereg(&self->ctx, self->chunk));

	ASSERT_EQ(0, hns_model_control("fail 0 0 1"));
	EXPECT_TRUE(RT_WAIT(free_pages() == POOL_PAGES));

	/* Let the move to ERR through, fail its reclaim, and put off the retry. */
	ASSERT_EQ(4, hns_dca_attach(&qp, start, &self->flags));
	ASSERT_EQ(0, hns_model_control("reclaim_ms %u", TEST_TIMEOUT_DEFAULT * 1000));
	ASSERT_EQ(0, hns_model_control("fail %u 1 2", HNS_MODIFY_QPC));
	ASSERT_EQ(0, hns_modify_qp(&qp, IBV_QPS_ERR));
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
	EXPECT_EQ(-EIO, hns_modify_qp(&qp, IBV_QPS_RESET));
	EXPECT_TRUE(has_buffer(&qp));
}

TEST_F(dca, bad_chunks)
{
	char *pages = rt_map_pages(3);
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

TEST_F(dca, memlock_limit)
{
	long pinned = rt_pinned_pages();
	char *pages = rt_map_pages(3);
	__u32 chunk;

	rt_limit_pinning(pinned + 2);
	EXPECT_EQ(-ENOMEM, hns_dca_reg(&self->ctx, pages, 3 * HNS_PAGE, 0, &chunk));
	EXPECT_EQ(pinned, rt_pinned_pages());
	EXPECT_EQ(0, hns_dca_reg(&self->ctx, pages, 2 * HNS_PAGE, 0, &chunk));
	EXPECT_EQ(pinned + 2, rt_pinned_pages());
	EXPECT_EQ(POOL_PAGES + 2, total_pages());
}

TEST_F(dca, bad_positions)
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

/* The kernel reads the record, and has only one page of it. */
TEST_F(dca, doorbell_record_across_pages)
{
	char *page_end = rt_map_pages(2) + HNS_PAGE;
	struct hns_qp qp;

	for (size_t room = 1; room <= sizeof(__u32); room++) {
		self->ctx.doorbells = page_end - room;
		EXPECT_EQ(room < sizeof(__u32) ? -EINVAL : 0, hns_dca_sender(&self->ctx, 1, &qp));
	}
}

static void expect_refused(struct __test_metadata *_metadata, int error, struct hns_qp *qp)
{
	struct hns_dca_run run;
	__u32 flags;

	EXPECT_EQ(error, hns_dca_attach(qp, start, &flags));
	EXPECT_EQ(error, hns_dca_detach(qp, 0));
	EXPECT_EQ(error, hns_dca_query(qp, 0, &run));
}

TEST_F(dca, bad_qps)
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
	attr.buf = rt_map_pages(1);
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

/* Repeat @call, failing each allocation in turn. It survives some, such as kmemleak's. */
#define FAIL_EACH_ALLOCATION(call, undo) do {				\
	int __refusals = 0, __ret;					\
									\
	for (int __nth = 1;; __nth++) {					\
		rt_fail_nth(__nth);					\
		__ret = (call);						\
		if (!rt_fail_nth(0))					\
			break;						\
		__refusals += __ret < 0;				\
		if (__ret < 0) {					\
			EXPECT_EQ(-ENOMEM, __ret);			\
		} else {						\
			ASSERT_EQ(0, (undo));				\
		}							\
	}								\
	ASSERT_LE(0, __ret);						\
	EXPECT_LT(0, __refusals);					\
	TH_LOG("%d refusals", __refusals);				\
} while (0)

static int replace_qp(struct hns_context *ctx, struct hns_qp *qp)
{
	return hns_destroy_qp(qp) ?: hns_create_qp(ctx, &full_qp, qp) ?: hns_connect_qp(qp);
}

TEST_F(dca, failing_allocations)
{
	char *pages = rt_map_pages(4);
	struct hns_qp first, qp;
	__u32 chunk;

	if (!rt_fail_nth_open())
		SKIP(return, RT_FAILSLAB_NEEDS);

	/* The device's tables of QPs grow for the first. That is not DCA's doing. */
	ASSERT_EQ(0, hns_create_qp(&self->ctx, &full_qp, &first));

	FAIL_EACH_ALLOCATION(hns_dca_reg(&self->ctx, pages, 4 * HNS_PAGE, 0, &chunk),
			     hns_dca_dereg(&self->ctx, chunk));
	FAIL_EACH_ALLOCATION(hns_create_qp(&self->ctx, &full_qp, &qp), hns_destroy_qp(&qp));
	ASSERT_EQ(0, hns_connect_qp(&qp));
	FAIL_EACH_ALLOCATION(hns_dca_attach(&qp, start, &self->flags), replace_qp(&self->ctx, &qp));

	EXPECT_EQ(NEW_BUFFER, self->flags);
	EXPECT_EQ(POOL_PAGES + 4, total_pages());
	EXPECT_EQ(POOL_PAGES + 4 - FULL_QP_PAGES, free_pages());
}

static void set_up(void)
{
	hns_require_model();
	rt_failslab_set_up();
}

RT_MAIN(set_up)
