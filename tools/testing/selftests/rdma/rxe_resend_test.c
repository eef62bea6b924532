// SPDX-License-Identifier: GPL-2.0
/* A request that completes while rxe is resending it is the user's again. */
#include <stdlib.h>

#include "kselftest_harness.h"
#include "rdma_test.h"

#define UNIT 76
#define TIMEOUT 300
/* Far more packets than rxe sends before it waits for the first to arrive */
#define LONG_MESSAGE (4 << 20)
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

FIXTURE(resend) {
	struct rt_dev dev;
	struct rt_pair pair;
	struct ibv_mr *resent, *source, *target;
};

static struct ibv_mr *filled_mr(struct ibv_pd *pd, size_t length, int byte)
{
	void *memory = malloc(length);

	return memory ? ibv_reg_mr(pd, memset(memory, byte, length), length, ACCESS) : NULL;
}

static int post_write(FIXTURE_DATA(resend) * self, struct ibv_mr *from,
		      size_t length, size_t offset)
{
	return rt_post_send(self->pair.qp[0], IBV_WR_RDMA_WRITE, from->addr, length,
			    from->lkey, self->target->addr + offset, self->target->rkey);
}

/*
 * A spurious timeout cannot be had on demand. Instead, start the sender again
 * at its first PSN: the receiver sees the same duplicates, and acknowledges the
 * whole message at once.
 */
FIXTURE_SETUP(resend)
{
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };
	struct rt_pair *pair = &self->pair;
	struct ibv_pd *pd;

	ASSERT_EQ(0, rt_dev_add(&self->dev, "rxe", UNIT));
	pd = ibv_alloc_pd(self->dev.ctx);
	ASSERT_NE(NULL, pd);
	ASSERT_EQ(0, rt_pair_create(pair, &self->dev, pd));
	self->resent = filled_mr(pd, LONG_MESSAGE, 'r');
	self->source = filled_mr(pd, 1, 's');
	self->target = filled_mr(pd, LONG_MESSAGE, 't');
	ASSERT_TRUE(self->resent && self->source && self->target);

	ASSERT_EQ(0, post_write(self, self->resent, LONG_MESSAGE, 0));
	ASSERT_EQ(IBV_WC_SUCCESS, rt_poll(pair->cq[0]));

	ASSERT_EQ(0, ibv_modify_qp(pair->qp[0], &reset, IBV_QP_STATE));
	ASSERT_EQ(0, rt_connect(&self->dev, pair->qp[0], pair->qp[1]->qp_num));
	ASSERT_EQ(0, post_write(self, self->resent, LONG_MESSAGE, 0));
	ASSERT_EQ(IBV_WC_SUCCESS, rt_poll(pair->cq[0]));
}

FIXTURE_TEARDOWN(resend)
{
	EXPECT_EQ(0, rt_dev_del(&self->dev));
}

TEST_F_TIMEOUT(resend, slot_can_be_reused, TIMEOUT)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	size_t slots, done = 0;

	ASSERT_EQ(0, ibv_query_qp(self->pair.qp[0], &attr, IBV_QP_CAP, &init));
	slots = init.cap.max_send_wr;
	for (size_t i = 0; i < slots; i++)
		ASSERT_EQ(0, post_write(self, self->source, 1, i));
	while (done < slots && rt_poll(self->pair.cq[0]) == IBV_WC_SUCCESS)
		done++;
	ASSERT_EQ(slots, done);
	EXPECT_EQ(slots, strspn(self->target->addr, "s"));
}

TEST_F_TIMEOUT(resend, buffer_can_be_deregistered, TIMEOUT)
{
	ASSERT_EQ(0, ibv_dereg_mr(self->resent));
	ASSERT_EQ(0, post_write(self, self->source, 1, 0));
	ASSERT_EQ(IBV_WC_SUCCESS, rt_poll(self->pair.cq[0]));
	EXPECT_EQ(1, strspn(self->target->addr, "s"));
}

TEST_HARNESS_MAIN
