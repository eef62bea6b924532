// SPDX-License-Identifier: GPL-2.0
/* Queues of rxe and siw that are too short, too full or in error */
#include <limits.h>

#include "../lib/harness.h"
#include "../lib/module.h"
#include "../lib/objects.h"
#include "qp_rig.h"

#define SHORT 16
#define BURST 64

static struct rt_dev rxe = { RT_RXE(1) }, siw = { RT_SIW(2) };

FIXTURE(queues) {
	struct link link;
};

FIXTURE_VARIANT(queues) {
	const struct rt_dev *dev;
	int max_inline;
};

FIXTURE_VARIANT_ADD(queues, rxe) { &rxe, 512 };
FIXTURE_VARIANT_ADD(queues, siw) { &siw, 80 };

FIXTURE_SETUP(queues) {}
FIXTURE_TEARDOWN(queues) {}

static struct ibv_qp *create_with_inline(struct link *link, int bytes)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = link->cq[SENDER],
		.recv_cq = link->cq[SENDER],
		.cap = { 1, 1, 1, 1, bytes },
	};

	return ibv_create_qp(link->pd, &init);
}

static int64_t ask_for_inline(struct link *link, const void *max)
{
	rt_need(create_with_inline(link, *(const int *)max), "create a QP at the limit");
	return create_with_inline(link, 4096) ? 0 : errno;
}

TEST_F(queues, inline_too_big)
{
	const struct qp_run *run = qp_run(variant->dev, ask_for_inline, &variant->max_inline);

	EXPECT_EQ(EINVAL, run->result);
	EXPECT_TRUE(qp_row_is(fl_find("PID=%d", run->pid),
			      "WHAT=create_qp STATUS=EINVAL CAUSE=over_limit %s max=%d",
			      "field=max_inline_data asked=4096", variant->max_inline));
}

/* Returns the highest limit that the SRQ takes. */
static int64_t raise_srq_limit(struct link *link, const void *unused)
{
	struct ibv_srq *srq = rt_create_srq(link->pd, 7);
	struct ibv_srq_attr attr = { .srq_limit = 1 };

	rt_need(srq, "create an SRQ");
	while (attr.srq_limit < BURST && !ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT))
		attr.srq_limit++;
	return attr.srq_limit - 1;
}

TEST_F(queues, srq_limit_too_high)
{
	const struct qp_run *run = qp_run(variant->dev, raise_srq_limit, NULL);

	EXPECT_TRUE(qp_row_is(fl_find("PID=%d", run->pid),
			      "WHAT=modify_srq CAUSE=over_limit field=srq_limit asked=%d max=%d",
			      (int)run->result + 1, (int)run->result));
}

static int64_t send_too_much(struct link *link, const void *unused)
{
	rt_need(!rt_post_recv(link->qp[RECEIVER], link->mr->addr, SHORT, link->mr->lkey) &&
		!link_post(link, IBV_WR_SEND, SMALL), "post");
	qp_await_end(link, RECEIVER);
	qp_await_end(link, SENDER);
	return 0;
}

TEST_F(queues, receive_too_short)
{
	const struct qp_run *run = qp_run(variant->dev, send_too_much, NULL);
	bool iwarp = variant->dev->iwarp;

	EXPECT_TRUE(qp_broke(run, RECEIVER,
			     "STATUS=%s CAUSE=bad_length side=responder buffer_length=%d",
			     iwarp ? "LOC_LEN_ERR" : "LOC_QP_OP_ERR", SHORT));
	EXPECT_TRUE(qp_broke(run, SENDER, "CAUSE=remote side=requester %s",
			     iwarp ? "STATUS=- term_layer=1 term_type=2 term_code=2" :
			     "STATUS=REM_OP_ERR"));
	EXPECT_EQ(1, fl_new_events("DEV=%s WHAT=qp_error CAUSE=bad_length", variant->dev->name));
}

TEST_F(queues, live_qp_shows_its_first_error)
{
	struct link *link = &self->link;
	double start = rt_now();

	link_connect(link, variant->dev, false);
	EXPECT_TRUE(rt_shows(qp_row(link, RECEIVER),
			     "drv_error - drv_error_cause - drv_error_age -"));

	/* The second receive is flushed. */
	fl_mark();
	ASSERT_EQ(0, rt_post_recv(link->qp[RECEIVER], link->mr->addr, SHORT, link->mr->lkey));
	send_too_much(link, NULL);
	EXPECT_TRUE(rt_awaits(qp_row(link, RECEIVER),
			      "drv_error %s drv_error_cause bad_length drv_error_age +",
			      variant->dev->iwarp ? "LOC_LEN_ERR" : "LOC_QP_OP_ERR"));
	EXPECT_LE(rt_row_num(qp_row(link, RECEIVER), "drv_error_age"),
		  (int64_t)(rt_now() - start) + 2);
	EXPECT_TRUE(rt_shows(qp_row(link, SENDER), "drv_error_cause remote"));
	EXPECT_TRUE(fl_has(2, "DEV=%s", variant->dev->name));
}

static int64_t post_opcode(struct link *link, const void *opcode)
{
	rt_need(!link_post(link, *(const int *)opcode, SMALL), "post");
	qp_await_error(link->qp[SENDER]);
	return 0;
}

/* rxe's library passes any opcode on, and the kernel has tables of them. */
TEST(unknown_opcode_on_rxe)
{
	static const int opcodes[] = { 33, INT_MAX, -1 };

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		EXPECT_TRUE(qp_broke(qp_run(&rxe, post_opcode, &opcodes[i]), SENDER,
				     "STATUS=LOC_QP_OP_ERR CAUSE=- side=requester"));
}

static int64_t overrun_receive_cq(struct link *link, const void *unused)
{
	int depth = link->cq[RECEIVER]->cqe;

	for (int i = 0; i <= depth; i++) {
		rt_need(RT_WAIT(!link_post_recv(link)) && !link_post(link, IBV_WR_SEND, SMALL),
			"post");
		if (i < depth)
			qp_expect(link->cq[SENDER], IBV_WC_SUCCESS);
	}
	qp_await_end(link, RECEIVER);
	return depth;
}

TEST_F(queues, full_receive_cq_breaks_the_qp)
{
	const struct qp_run *run = qp_run(variant->dev, overrun_receive_cq, NULL);
	const struct fl_row *cq = fl_find("WHAT=cq_error PID=%d", run->pid);

	EXPECT_TRUE(qp_row_is(cq, "STATUS=CQ_ERR CAUSE=overrun cqe=%d", (int)run->result));
	EXPECT_TRUE(qp_broke(run, RECEIVER, "STATUS=CQ_ERR CAUSE=overrun side=responder cqe=%d",
			     (int)run->result));
	EXPECT_LT(fl_num(cq, "SEQ"), fl_num(qp_find(run->dev, run->qpn[RECEIVER]), "SEQ"));
}

static int64_t overrun_send_cq(struct link *link, const void *unused)
{
	int depth = link->cq[SENDER]->cqe;

	for (int i = 0; i < depth + 2; i++)
		rt_need(!link_post(link, IBV_WR_RDMA_WRITE, SMALL), "post");
	rt_need(rt_awaits(rt_res_where(link->dev, "cq", "drv_depth %d", depth), "drv_overflows 2"),
		"overrun the CQ");
	return depth;
}

TEST_F(queues, full_send_cq_is_one_row)
{
	const struct qp_run *run = qp_run(variant->dev, overrun_send_cq, NULL);

	EXPECT_TRUE(qp_row_is(fl_find("DEV=%s", run->dev->name),
			      "WHAT=cq_error CAUSE=overrun PID=%d cqe=%d", run->pid,
			      (int)run->result));
}

static int64_t flush_on_request(struct link *link, const void *unused)
{
	rt_need(!link_post_recv(link), "post");
	for (int side = SENDER; side <= RECEIVER; side++)
		rt_need(!rt_set_state(link->qp[side], IBV_QPS_ERR), "move to ERR");
	qp_expect(link->cq[RECEIVER], IBV_WC_WR_FLUSH_ERR);

	/* rxe's requester takes its error path for this. */
	if (!link->dev->iwarp) {
		rt_need(!link_post(link, IBV_WR_RDMA_WRITE, SMALL), "post");
		qp_expect(link->cq[SENDER], IBV_WC_WR_FLUSH_ERR);
	}
	return rt_shows(qp_row(link, SENDER), "state ERR drv_error_age -");
}

TEST_F(queues, requested_flush_is_no_error)
{
	EXPECT_TRUE(qp_run(variant->dev, flush_on_request, NULL)->result);
	EXPECT_TRUE(fl_has(0, "DEV=%s", variant->dev->name));
}

/* One call with @count WRITEs. Returns how many the queue took. */
static int post_burst(const struct link *link, int count)
{
	struct ibv_sge sge = { (uintptr_t)link->mr->addr, SMALL, link->mr->lkey };
	struct ibv_send_wr wrs[BURST], *bad = NULL;

	for (int i = 0; i < count; i++)
		wrs[i] = (struct ibv_send_wr){
			.next = i + 1 < count ? &wrs[i + 1] : NULL,
			.sg_list = &sge,
			.num_sge = 1,
			.opcode = IBV_WR_RDMA_WRITE,
			.wr.rdma = { sge.addr, link->mr->rkey },
		};

	/* Not by the result: libsiw can return 0 for a full queue. */
	ibv_post_send(link->qp[SENDER], wrs, &bad);
	return bad ? bad - wrs : count;
}

TEST_F(queues, sq_peak_outlasts_a_burst)
{
	struct link *link = &self->link;

	link_connect(link, variant->dev, false);
	EXPECT_TRUE(rt_shows_exactly(qp_row(link, SENDER), "%s 0 drv_sq_peak 0",
				     link->dev->iwarp ? "drv_irq_used" : "drv_rq_used"));

	/* More than once round the ring */
	for (int i = 0; i < link->cap.max_send_wr + 2; i++) {
		ASSERT_EQ(0, link_post(link, IBV_WR_RDMA_WRITE, SMALL));
		qp_expect(link->cq[SENDER], IBV_WC_SUCCESS);
	}
	EXPECT_TRUE(rt_shows(qp_row(link, SENDER), "drv_sq_used 0 drv_sq_peak 1"));

	ASSERT_EQ(5, post_burst(link, 5));
	EXPECT_TRUE(rt_awaits(qp_row(link, SENDER), "drv_sq_used 0 drv_sq_peak 5"));
	ASSERT_EQ(2, post_burst(link, 2));
	EXPECT_TRUE(rt_awaits(qp_row(link, SENDER), "drv_sq_used 0 drv_sq_peak 5"));

	ASSERT_EQ(link->cap.max_send_wr, post_burst(link, BURST));
	EXPECT_TRUE(rt_awaits(qp_row(link, SENDER), "drv_sq_used 0 drv_sq_depth %u drv_sq_peak %u",
			      link->cap.max_send_wr, link->cap.max_send_wr));
	EXPECT_TRUE(rt_shows(qp_row(link, RECEIVER), "drv_sq_peak 0"));
}

TEST(sq_peak_counts_a_stuck_and_a_flushed_queue)
{
	struct link link = {};

	link_connect(&link, &rxe, false);
	ASSERT_EQ(0, rt_set_state(link.qp[RECEIVER], IBV_QPS_RESET));
	ASSERT_EQ(3, post_burst(&link, 3));
	EXPECT_TRUE(rt_shows(qp_row(&link, SENDER), "drv_sq_used 3 drv_sq_peak 3"));

	ASSERT_EQ(0, rt_set_state(link.qp[SENDER], IBV_QPS_ERR));
	EXPECT_TRUE(rt_awaits(qp_row(&link, SENDER), "drv_sq_used 0 drv_sq_peak 3"));
}

static void set_up(void)
{
	rt_module_require("rdma_ucm");
	rt_dev_require(&rxe);
	rt_dev_require(&siw);
	fl_require();
}

RT_MAIN(set_up)
