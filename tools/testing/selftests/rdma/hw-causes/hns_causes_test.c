// SPDX-License-Identifier: GPL-2.0
/* Failed verbs and broken queues on the hns device model, read after the process has gone */
#include <endian.h>
#include <sys/mman.h>

#include "../failures/failure_log.h"
#include "../hns-dca/hns_client.h"
#include "../lib/child.h"
#include "../lib/harness.h"
#include "../lib/rows.h"

#define NETDEV "hnsmodel0"
/* As hns_modify_qp() sets it */
#define PATH "rqpn=66 dgid=fe80::ff:fe00:1 mtu=1024 timeout=14 retry_cnt=7 rnr_retry=7"

enum { EVENT_QP_FATAL = 5, EVENT_QP_REQUEST, EVENT_QP_ACCESS, EVENT_SRQ = 10, EVENT_CQ_FULL = 12 };
enum { CQE_FLUSHED = 0x05, CQE_RETRIES = 0x15, CQE_RNR_RETRIES = 0x16 };

FIXTURE(hns) {
	struct hns_context ctx;
	struct hns_qp *qp;
	pid_t pid;
};

FIXTURE_SETUP(hns)
{
	ASSERT_EQ(0, hns_model_plug("no-dca"));
	self->qp = fl_shared(4 * sizeof(*self->qp));
	fl_mark();
}

FIXTURE_TEARDOWN(hns)
{
	EXPECT_EQ(0, hns_model_control("unplug"));
}

static int create_qp(FIXTURE_DATA(hns) * self, int n, void *buffer)
{
	const struct hns_qp_attr attr = {
		.type = IB_UVERBS_QPT_RC, .sq_depth = 64, .send_sges = 1, .rq_depth = 64,
		.buf = buffer,
	};

	return hns_create_qp(&self->ctx, &attr, &self->qp[n]);
}

/* True in a new process, which has a context and @qps connected QPs */
static bool in_job(FIXTURE_DATA(hns) * self, int qps)
{
	if (!rt_in_child(&self->pid))
		return false;

	rt_need(!hns_open(&self->ctx, 0), "open the device");
	for (int n = 0; n < qps; n++)
		rt_need(!create_qp(self, n, rt_map_pages(2)) && !hns_connect_qp(&self->qp[n]),
			"connect a QP");
	return true;
}

static const struct fl_row *error_of(FIXTURE_DATA(hns) * self, int n)
{
	return fl_find("WHAT=qp_error PID=%d QPN=%u", self->pid, self->qp[n].qpn);
}

/* The model has no data path, so the test writes the requester's entry in its place. */
static void complete(FIXTURE_DATA(hns) * self, int n, __u32 status)
{
	__u32 *cqe = self->ctx.cq_buffer + n * 64;

	rt_need(!hns_model_control("stop %u", self->qp[n].qpn), "stop the QP");
	cqe[3] = htole32(self->qp[n].qpn | 0x21 << 24);
	cqe[0] = htole32(status << 8 | 1 << 7);
}

TEST_F(hns, refused_command)
{
	__u32 mr;

	if (in_job(self, 1)) {
		ASSERT_EQ(0, hns_model_control("fail %d 1 1", HNS_CREATE_MPT));
		EXPECT_EQ(-EIO, hns_reg_mr(&self->ctx, rt_map_pages(1), 1, &mr));
		ASSERT_EQ(0, hns_model_control("fail %d 1 1", HNS_MODIFY_QPC));
		EXPECT_EQ(-EIO, hns_modify_qp(self->qp, IBV_QPS_ERR));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(fl_find("WHAT=reg_mr PID=%d", self->pid),
			  "STATUS=EIO CAUSE=firmware DETAIL=command=CREATE_MPT,status=0x2"));
	EXPECT_TRUE(fl_is(fl_find("WHAT=modify_qp PID=%d", self->pid),
			  "QPN=%u CAUSE=firmware to=ERR command=MODIFY_QPC", self->qp->qpn));
	EXPECT_TRUE(fl_has(2, "SEQ>0"));
}

TEST_F(hns, queue_that_cannot_be_pinned)
{
	/* Before the job opens the device, as write() refuses changed credentials */
	rt_limit_pinning(4);
	if (in_job(self, 0)) {
		char *buffer = rt_map_pages(2);

		ASSERT_EQ(0, munmap(buffer + RT_PAGE, RT_PAGE));
		EXPECT_EQ(-EFAULT, create_qp(self, 0, buffer));
		ASSERT_EQ(0, create_qp(self, 0, rt_map_pages(2)));
		EXPECT_EQ(-ENOMEM, create_qp(self, 1, rt_map_pages(2)));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(fl_find("WHAT=create_qp STATUS=EFAULT"), "CAUSE=unmapped offset=4096"));
	/* The context has its CQ, a page of doorbell records, and one QP. */
	EXPECT_TRUE(fl_is(fl_find("WHAT=create_qp STATUS=ENOMEM"),
			  "CAUSE=memlock DETAIL=asked=8192,pinned=16384,limit=16384"));
}

TEST_F(hns, refused_state)
{
	if (in_job(self, 0)) {
		ASSERT_EQ(0, create_qp(self, 0, rt_map_pages(2)));
		EXPECT_EQ(-EINVAL, hns_modify_qp(self->qp, IBV_QPS_RTS));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(fl_find("PID=%d", self->pid), "CAUSE=bad_transition to=RTS from=RESET"));
}

TEST_F(hns, full_device)
{
	long *made = fl_shared(sizeof(*made));
	__u32 srqn;

	if (in_job(self, 0)) {
		while (!hns_create_srq(&self->ctx, 16, &srqn))
			++*made;
		_exit(0);
	}
	EXPECT_TRUE(fl_is(fl_find("PID=%d", self->pid),
			  "WHAT=create_srq CAUSE=device_full resource=srq max=%ld", *made));
}

TEST_F(hns, events)
{
	__u32 srqn;

	if (in_job(self, 3)) {
		for (int n = 0; n < 3; n++)
			ASSERT_EQ(0, hns_model_control("event %d 4 %u", EVENT_QP_FATAL + n,
						       self->qp[n].qpn));
		ASSERT_EQ(0, hns_create_srq(&self->ctx, 16, &srqn));
		ASSERT_EQ(0, hns_model_control("event %d 0 %u", EVENT_SRQ, srqn));
		ASSERT_EQ(0, hns_model_control("event %d 0 %u", EVENT_CQ_FULL, self->ctx.cqn));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, 0), "STATUS=QP_FATAL CAUSE=- sub_type=0x4 " PATH));
	EXPECT_TRUE(fl_is(error_of(self, 1), "STATUS=QP_REQ_ERR side=responder " PATH));
	EXPECT_TRUE(fl_is(error_of(self, 2), "STATUS=QP_ACCESS_ERR side=responder sub_type=0x4"));
	EXPECT_TRUE(fl_is(fl_find("WHAT=srq_error"), "STATUS=SRQ_ERR PID=%d", self->pid));
	EXPECT_TRUE(fl_is(fl_find("WHAT=cq_error"), "CAUSE=overrun PID=%d", self->pid));
	EXPECT_TRUE(fl_has(5, "SEQ>0"));
}

TEST_F(hns, completion_that_went_to_user_space)
{
	if (in_job(self, 4)) {
		complete(self, 0, CQE_RETRIES);
		complete(self, 1, CQE_RNR_RETRIES);
		ASSERT_EQ(0, hns_modify_qp(&self->qp[0], IBV_QPS_ERR));
		EXPECT_TRUE(fl_has(1, "SEQ>0"));

		/* Neither a flush that was asked for nor a healthy QP leaves a row. */
		ASSERT_EQ(0, hns_modify_qp(&self->qp[2], IBV_QPS_ERR));
		complete(self, 2, CQE_FLUSHED);
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, 0), "STATUS=RETRY_EXC_ERR CAUSE=no_ack side=requester %s",
			  "sub_status=0x21 late=1 " PATH));
	EXPECT_TRUE(fl_is(error_of(self, 1), "STATUS=RNR_RETRY_EXC_ERR CAUSE=no_receive late=1"));
	EXPECT_TRUE(fl_has(2, "SEQ>0"));
}

TEST_F(hns, dump_finds_a_stopped_qp)
{
	if (in_job(self, 1)) {
		struct rt_rows qp = rt_res_where(hns_model_dev(), "qp", "lqpn %u", self->qp->qpn);

		ASSERT_EQ(0, hns_model_control("stop %u", self->qp->qpn));
		EXPECT_TRUE(rt_shows_exactly(qp, "drv_error - drv_error_cause -"));
		_exit(0);
	}
	EXPECT_TRUE(fl_is(error_of(self, 0), "STATUS=- CAUSE=- " PATH));
}

TEST_F(hns, link_flap)
{
	ASSERT_EQ(0, rt_run("ip link set " NETDEV " up"));
	ASSERT_EQ(0, rt_run("ip link set " NETDEV " down"));
	EXPECT_TRUE(fl_is(fl_await("WHAT=port_down"), "DEV=%s PO=1 netdev=" NETDEV,
			  hns_model_dev()->name));
	ASSERT_EQ(0, rt_run("ip link set " NETDEV " up"));
	EXPECT_NE(NULL, fl_await("WHAT=port_up PO=1"));

	/* A device that is removed has not lost its link. */
	ASSERT_EQ(0, hns_model_control("unplug"));
	ASSERT_EQ(0, hns_model_plug("no-dca"));
	EXPECT_TRUE(fl_has(1, "WHAT=port_down"));
}

static void set_up(void)
{
	hns_require_model();
	fl_require();
}

RT_MAIN(set_up)
