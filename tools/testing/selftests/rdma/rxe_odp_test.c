// SPDX-License-Identifier: GPL-2.0
/*
 * rxe's on-demand paging MRs move the right bytes, and re-registration cannot
 * turn one kind of MR into the other.
 */
#include <stdlib.h>

#include "kselftest_harness.h"
#include "odp_verbs.h"

#define SIZE (4 * PAGE)

FIXTURE(rxe_odp) {
	struct odp_link link;
	struct ibv_mr *mr;
	char *buf;
};

FIXTURE_SETUP(rxe_odp)
{
	ASSERT_EQ(0, odp_link_open(&self->link));
	self->buf = odp_map(SIZE);
	ASSERT_NE(NULL, self->buf);
	self->mr = ibv_reg_mr(self->link.pd, self->buf, SIZE, ODP_ACCESS);
	ASSERT_NE(NULL, self->mr);
}

FIXTURE_TEARDOWN(rxe_odp)
{
	odp_link_close(&self->link);
}

static int prefetch(struct ibv_mr *mr, uint32_t flags)
{
	return odp_advise(mr, IBV_ADVISE_MR_ADVICE_PREFETCH, flags, 0, PAGE);
}

TEST_F_TIMEOUT(rxe_odp, pinned_mr_cannot_become_odp, ODP_TIMEOUT_S)
{
	struct ibv_mr *mr = self->link.bounce;

	EXPECT_EQ(EOPNOTSUPP,
		  odp_rereg(mr, mr->pd, PINNED_ACCESS | IBV_ACCESS_ON_DEMAND));
	EXPECT_EQ(EINVAL, prefetch(mr, IBV_ADVISE_MR_FLAG_FLUSH));
	EXPECT_EQ(EINVAL, prefetch(mr, 0));
	EXPECT_EQ(0, odp_rereg(mr, mr->pd, IBV_ACCESS_LOCAL_WRITE));
}

TEST_F_TIMEOUT(rxe_odp, odp_mr_cannot_become_pinned, ODP_TIMEOUT_S)
{
	struct ibv_pd *other_pd = ibv_alloc_pd(self->link.pd->context);

	ASSERT_NE(NULL, other_pd);
	EXPECT_EQ(EOPNOTSUPP, odp_rereg(self->mr, other_pd, PINNED_ACCESS));
	EXPECT_EQ(0, prefetch(self->mr, IBV_ADVISE_MR_FLAG_FLUSH));
	/* The MR is still in the PD of the QPs. */
	EXPECT_EQ(0, odp_access(&self->link, WRITE_TARGET, self->mr, 0, PAGE));
}

/* Its period of 251 divides neither a packet nor a page. */
static void fill_pattern(char *buf, size_t length)
{
	size_t i;

	for (i = 0; i < length; i++)
		buf[i] = 1 + i % 251;
}

/* Packets that start inside a page, two of which cross into the next. */
#define OFFSET 100
#define LENGTH (2 * PAGE + 200)

TEST_F_TIMEOUT(rxe_odp, unaligned_write, ODP_TIMEOUT_S)
{
	char *want = calloc(1, SIZE);

	ASSERT_NE(NULL, want);
	fill_pattern(want + OFFSET, LENGTH);
	fill_pattern(self->link.bounce->addr, LENGTH);

	ASSERT_EQ(0, odp_access(&self->link, WRITE_TARGET, self->mr, OFFSET,
				LENGTH));
	EXPECT_EQ(0, memcmp(want, self->buf, SIZE));
	free(want);
}

TEST_F_TIMEOUT(rxe_odp, unaligned_read, ODP_TIMEOUT_S)
{
	fill_pattern(self->buf, SIZE);

	ASSERT_EQ(0, odp_access(&self->link, READ_SOURCE, self->mr, OFFSET,
				LENGTH));
	EXPECT_EQ(0, memcmp(self->buf + OFFSET, self->link.bounce->addr, LENGTH));
}

int main(int argc, char **argv)
{
	odp_dev_add();
	return test_harness_run(argc, argv);
}
