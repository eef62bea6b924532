// SPDX-License-Identifier: GPL-2.0
/* Failed verbs and broken queues on mlx5, read after the process has gone */
#include <rdma/mlx5-abi.h>
#include <sys/mman.h>

#include "failures/failing_calls.h"
#include "failures/failure_log.h"
#include "lib/child.h"
#include "lib/harness.h"
#include "lib/memory.h"
#include "lib/objects.h"
#include "lib/uverbs.h"
#include "model.h"

enum { REQUESTER, RESPONDER };

FIXTURE(job) {
	struct rt_loop loop;
	struct ibv_qp **qp;
	__u32 *qpn;
	pid_t pid;
};

FIXTURE_SETUP(job)
{
	self->qp = self->loop.pair.qp;
	self->qpn = fl_shared(2 * sizeof(*self->qpn));
	fl_mark();
}

FIXTURE_TEARDOWN(job)
{
	model_write("clear", "1");
}

/* True in a new process, which has a connected pair */
static bool in_job(FIXTURE_DATA(job) * self)
{
	if (!rt_in_child(&self->pid))
		return false;

	rt_need(!rt_loop_open(&self->loop, &mlx5, 1), "connect");
	for (int side = REQUESTER; side <= RESPONDER; side++)
		self->qpn[side] = self->qp[side]->qp_num;
	return true;
}

/* Connect the requester again, so that it gives up at once. */
static void lose_patience(FIXTURE_DATA(job) * self)
{
	struct ibv_qp *qp = self->qp[REQUESTER];
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .path_mtu = IBV_MTU_512,
		.dest_qp_num = self->qpn[RESPONDER], .timeout = 8, .retry_cnt = 1,
		.ah_attr = { .port_num = 1, .dlid = mlx5.lid },
	};
	int err = rt_set_state(qp, IBV_QPS_RESET);

	err |= ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			     IBV_QP_ACCESS_FLAGS);
	attr.qp_state = IBV_QPS_RTR;
	err |= ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
			     IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
			     IBV_QP_MIN_RNR_TIMER);
	attr.qp_state = IBV_QPS_RTS;
	err |= ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			     IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
	rt_need(!err, "reconnect");
}

/* The status of a request for 8 bytes of the loop's buffer */
static int request(FIXTURE_DATA(job) * self, enum ibv_wr_opcode opcode, __u32 lkey_error,
		   __u32 rkey_error)
{
	struct ibv_mr *mr = self->loop.buffer_mr;

	rt_need(!rt_post_send(self->qp[REQUESTER], opcode, mr->addr, 8, mr->lkey ^ lkey_error,
			      mr->addr, mr->rkey ^ rkey_error), "post");
	return rt_poll(self->loop.pair.cq[REQUESTER]);
}

static const struct fl_row *error_of(FIXTURE_DATA(job) * self, int side)
{
	const struct fl_row *row = fl_await("WHAT=qp_error QPN=%u", self->qpn[side]);

	return fl_is(row, "DEV=mlx5_0 PO=1 PID=%d rqpn=%u slid=%u dlid=%u", self->pid,
		     self->qpn[!side], mlx5.lid, mlx5.lid) ? row : NULL;
}

TEST_F(job, firmware_refuses)
{
	if (in_job(self)) {
		model_write("fail", "cmd CREATE_QP status=8 syndrome=0xabc");
		EXPECT_EQ(NULL, rt_create_qp(self->loop.pd, self->loop.pair.cq[0], NULL, 1));
		model_write("fail", "cmd 2ERR_QP");
		EXPECT_EQ(EINVAL, rt_set_state(self->qp[0], IBV_QPS_ERR));
		/* The same errno, and no fault of the firmware */
		EXPECT_EQ(EINVAL, fc_unexplained(self->loop.pd));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(fl_find("WHAT=create_qp PID=%d", self->pid),
			  "STATUS=ENOMEM CAUSE=firmware DETAIL=%s",
			  "command=CREATE_QP,status=0x8,syndrome=0xabc,reason=limits_exceeded"));
	EXPECT_TRUE(fl_is(fl_find("WHAT=modify_qp"), "CAUSE=firmware QPN=%u %s", self->qpn[0],
			  "to=ERR command=2ERR_QP status=0x3 syndrome=0x15b3"));
	EXPECT_TRUE(fl_is(fl_find("WHAT=reg_mr"), "STATUS=EINVAL CAUSE=- DETAIL=-"));
}

TEST_F(job, queue_over_memlock)
{
	if (in_job(self)) {
		rt_limit_pinning(rt_pinned_pages());
		EXPECT_EQ(NULL, ibv_create_cq(self->loop.pd->context, 255, NULL, NULL, 0));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(fl_find("PID=%d", self->pid),
			  "WHAT=create_cq STATUS=ENOMEM CAUSE=memlock asked=%d", 256 * 64));
}

/* libmlx5 sends driver data for a rate limit or ECE, and stock then reports success. */
TEST_F(job, bad_transition_with_driver_data)
{
	/* Only the extended command passes driver data on. */
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_ex_cmd_hdr extension;
		struct ib_uverbs_ex_modify_qp core;
		struct mlx5_ib_modify_qp driver;
	} in = {
		.header.command = IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_QP,
		.header.in_words = sizeof(in.core) / 8,
		.extension.provider_in_words = sizeof(in.driver) / 8,
		.core.base = { .attr_mask = IBV_QP_STATE, .qp_state = IBV_QPS_INIT },
	};

	if (in_job(self)) {
		in.core.base.qp_handle = self->qp[0]->handle;
		EXPECT_EQ(-1, write(self->loop.pd->context->cmd_fd, &in, sizeof(in)));
		EXPECT_EQ(EINVAL, errno);
		_exit(0);
	}
	EXPECT_TRUE(fl_is(fl_find("PID=%d", self->pid), "CAUSE=bad_transition to=INIT from=RTS"));
}

/* Whether an RC QP may have a rate limit depends on the kernel. */
TEST_F(job, bad_mask_names_every_extra_bit)
{
	int mask = IBV_QP_MIN_RNR_TIMER | IBV_QP_QKEY | IBV_QP_RATE_LIMIT;
	struct ibv_qp_attr attr = {};

	if (in_job(self)) {
		long extra;

		EXPECT_EQ(EINVAL, ibv_modify_qp(self->qp[0], &attr, mask));
		extra = fl_num(fl_find("CAUSE=bad_mask"), "extra");
		EXPECT_EQ(IBV_QP_QKEY, extra & ~IBV_QP_RATE_LIMIT);
		fl_mark();
		ibv_modify_qp(self->qp[0], &attr, mask & ~extra);
		EXPECT_TRUE(fl_has(0, "CAUSE=bad_mask"));
		_exit(0);
	}
}

TEST_F(job, healthy_qps_are_not_queried)
{
	long queries = model_calls("QUERY_QP");

	if (in_job(self)) {
		ASSERT_EQ(0, rt_transfer(&self->loop, RT_SEND_SOURCE, self->loop.buffer_mr, 0, 8));
		ASSERT_EQ(0, rt_pair_reconnect(&self->loop.pair));
		ASSERT_EQ(0, request(self, IBV_WR_RDMA_WRITE, 0, 0));
		ASSERT_EQ(0, rt_set_state(self->qp[REQUESTER], IBV_QPS_ERR));
		ASSERT_EQ(IBV_WC_WR_FLUSH_ERR, request(self, IBV_WR_RDMA_WRITE, 0, 0));
		ASSERT_EQ(0, ibv_destroy_qp(self->qp[REQUESTER]));
		_exit(0);
	}
	EXPECT_EQ(queries, model_calls("QUERY_QP"));
	EXPECT_TRUE(fl_has(0, "SEQ>0"));
}

TEST_F(job, stale_rkey)
{
	if (in_job(self)) {
		EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, request(self, IBV_WR_RDMA_WRITE, 0, 1));
		/* Answers to commands come by the same interrupt as the responder's event. */
		ASSERT_EQ(0, ibv_query_port(self->loop.pd->context, 1, &(struct ibv_port_attr){}));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, REQUESTER), "STATUS=REM_ACCESS_ERR CAUSE=remote %s",
			  "side=requester timeout=20 retry_cnt=7 rnr_retry=7 late=1"));
	EXPECT_TRUE(fl_is(error_of(self, RESPONDER),
			  "STATUS=QP_ACCESS_ERR CAUSE=- side=responder vendor_syndrome=0x1"));
}

TEST_F(job, bad_lkey_is_found_at_the_reset)
{
	if (in_job(self)) {
		EXPECT_EQ(IBV_WC_LOC_PROT_ERR, request(self, IBV_WR_RDMA_WRITE, 1, 0));
		EXPECT_TRUE(fl_has(0, "SEQ>0"));
		ASSERT_EQ(0, rt_pair_reconnect(&self->loop.pair));
		EXPECT_TRUE(fl_has(1, "SEQ>0"));
		EXPECT_EQ(0, request(self, IBV_WR_RDMA_WRITE, 0, 0));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, REQUESTER),
			  "STATUS=LOC_PROT_ERR CAUSE=- syndrome=0x4 vendor_syndrome=0x1"));
	EXPECT_TRUE(fl_has(1, "SEQ>0"));
}

TEST_F(job, short_receive_is_found_by_a_dump)
{
	if (in_job(self)) {
		ASSERT_EQ(0, rt_post_recv(self->qp[RESPONDER], self->loop.buffer, 1,
					  self->loop.buffer_mr->lkey));
		EXPECT_EQ(IBV_WC_REM_INV_REQ_ERR, request(self, IBV_WR_SEND, 0, 0));
		EXPECT_TRUE(rt_shows(rt_res_where(&mlx5, "qp", "lqpn %u", self->qpn[RESPONDER]),
				     "drv_error LOC_LEN_ERR drv_error_cause bad_length"));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, REQUESTER), "STATUS=REM_INV_REQ_ERR CAUSE=remote"));
	EXPECT_TRUE(fl_is(error_of(self, RESPONDER), "CAUSE=bad_length side=responder"));
}

TEST_F(job, no_receive)
{
	if (in_job(self)) {
		lose_patience(self);
		EXPECT_EQ(IBV_WC_RNR_RETRY_EXC_ERR, request(self, IBV_WR_SEND, 0, 0));
		ASSERT_EQ(0, ibv_destroy_qp(self->qp[REQUESTER]));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, REQUESTER),
			  "STATUS=RNR_RETRY_EXC_ERR CAUSE=no_receive rnr_retry=0"));
}

TEST_F(job, link_flap)
{
	if (in_job(self)) {
		lose_patience(self);
		model_write("event", "port down");
		EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, request(self, IBV_WR_RDMA_WRITE, 0, 0));
		EXPECT_NE(NULL, fl_await("WHAT=port_down PO=1"));
		_exit(0);
	}
	model_write("event", "port up");
	/* Nothing says that the port was down already when the QP broke. */
	EXPECT_TRUE(fl_is(error_of(self, REQUESTER), "STATUS=RETRY_EXC_ERR CAUSE=no_ack %s",
			  "mtu=512 timeout=8 retry_cnt=1 late=1"));
	EXPECT_LT(fl_num(error_of(self, REQUESTER), "SEQ"),
		  fl_num(fl_await("WHAT=port_up PO=1"), "SEQ"));
}

TEST_F(job, failed_page_fault)
{
	if (in_job(self)) {
		char *page = rt_map_untouched(1);
		struct ibv_mr *mr = ibv_reg_mr(self->loop.pd, page, RT_PAGE, IBV_ACCESS_ON_DEMAND);

		ASSERT_NE(NULL, mr);
		ASSERT_EQ(0, mprotect(page, RT_PAGE, PROT_NONE));
		EXPECT_EQ(IBV_WC_LOC_PROT_ERR, rt_transfer(&self->loop, RT_WRITE_SOURCE, mr, 0, 8));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, REQUESTER), "STATUS=LOC_PROT_ERR CAUSE=page_fault"));
}

/* The other QP's completions overwrite the entry, so only firmware can tell. */
TEST_F(job, error_that_has_left_the_cq)
{
	if (in_job(self)) {
		struct ibv_cq *cq = ibv_create_cq(self->loop.pd->context, 3, NULL, NULL, 0);
		struct ibv_qp *busy = rt_create_qp(self->loop.pd, cq, NULL, 1);

		self->loop.pair.cq[REQUESTER] = cq;
		self->qp[REQUESTER] = rt_create_qp(self->loop.pd, cq, NULL, 1);
		ASSERT_TRUE(busy && self->qp[REQUESTER]);
		self->qpn[REQUESTER] = self->qp[REQUESTER]->qp_num;
		lose_patience(self);
		EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, request(self, IBV_WR_RDMA_WRITE, 0, 0));

		ASSERT_EQ(0, rt_connect(&mlx5, busy, busy->qp_num));
		self->qp[REQUESTER] = busy;
		for (int i = 0; i < 8; i++)
			ASSERT_EQ(0, request(self, IBV_WR_RDMA_WRITE, 0, 0));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, REQUESTER), "STATUS=RETRY_EXC_ERR CAUSE=no_ack"));
}

TEST_F(job, events)
{
	struct ibv_qp_attr to_err = { .qp_state = IBV_QPS_ERR };

	if (in_job(self)) {
		ASSERT_NE(NULL, rt_create_srq(self->loop.pd, 1));
		/* A refused move to ERR does not make the next error one that was asked for. */
		ASSERT_EQ(EINVAL, ibv_modify_qp(self->qp[1], &to_err, IBV_QP_STATE | IBV_QP_QKEY));
		model_write("event", "qp %u fatal", self->qpn[0]);
		model_write("event", "qp %u request", self->qpn[1]);
		model_write("event", "cq %ld overrun",
			    model_number("qps", "SEND_CQ", "QPN=%u", self->qpn[0]));
		model_write("event", "srq %ld fatal",
			    model_number("srqs", "SRQN", "PD=%ld",
					 model_number("qps", "PD", "QPN=%u", self->qpn[0])));
		EXPECT_NE(NULL, fl_await("WHAT=srq_error"));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, 0), "STATUS=QP_FATAL CAUSE=- side=-"));
	EXPECT_TRUE(fl_is(error_of(self, 1), "STATUS=QP_REQ_ERR side=responder"));
	EXPECT_TRUE(fl_is(fl_find("WHAT=cq_error"), "CAUSE=overrun PID=%d", self->pid));
	EXPECT_TRUE(fl_is(fl_find("WHAT=srq_error"), "STATUS=SRQ_ERR PID=%d", self->pid));
}

/* The driver then removes the device and adds it again, so this is the last case. */
TEST_F(job, fatal_error_of_the_device)
{
	struct rt_dev again;

	model_write("event", "device fatal");
	EXPECT_TRUE(fl_is(fl_await("WHAT=device_fatal"), "DEV=mlx5_0 STATUS=DEVICE_FATAL PID=-"));
	EXPECT_TRUE(RT_WAIT(!rt_dev_adopt(&again, "mlx5_0") && again.index != mlx5.index));
}

static void set_up(void)
{
	model_set_up();
	fl_require();
}

RT_MAIN(set_up)
