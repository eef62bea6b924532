// SPDX-License-Identifier: GPL-2.0
/* Queues that the kernel must refuse, and of which nothing may be left */
#include <infiniband/mlx5dv.h>

#include "lib/failslab.h"
#include "lib/harness.h"
#include "lib/memory.h"
#include "lib/objects.h"
#include "model.h"

#define RECORD_SIZE 8

static void *place_record(struct ibv_pd *pd, void *record, size_t size, size_t alignment,
			  uint64_t type)
{
	return type == MLX5DV_RES_TYPE_DBR ? record : IBV_ALLOCATOR_USE_DEFAULT;
}

static void keep_record(struct ibv_pd *pd, void *record, void *memory, uint64_t type)
{
}

/* A PD whose queue gets its doorbell record @room bytes before the end of a page */
static struct ibv_pd *pd_with_record(struct ibv_pd *pd, size_t room)
{
	struct ibv_parent_domain_init_attr init = {
		.pd = pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = place_record,
		.free = keep_record,
		.pd_context = rt_map_pages(2) + RT_PAGE - room,
	};

	pd = ibv_alloc_parent_domain(pd->context, &init);
	rt_need(pd, "allocate a parent domain");
	return pd;
}

static struct ibv_cq_ex *create_cq(struct ibv_pd *pd)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD, .parent_domain = pd,
	};

	return ibv_create_cq_ex(pd->context, &init);
}

/* The kernel reads these records, and has only one page of each. */
TEST(doorbell_record_across_pages)
{
	struct rt_parents parents;
	long commands;

	ASSERT_EQ(0, rt_parents_open(&parents, &mlx5));
	EXPECT_NE(NULL, create_cq(pd_with_record(parents.pd, RECORD_SIZE)));
	EXPECT_NE(NULL, rt_create_qp(pd_with_record(parents.pd, RECORD_SIZE), parents.cq, NULL, 1));

	commands = model_calls("CREATE_CQ") + model_calls("CREATE_QP");
	for (size_t room = 1; room < RECORD_SIZE; room++) {
		struct ibv_pd *pd = pd_with_record(parents.pd, room);

		EXPECT_EQ(NULL, create_cq(pd));
		EXPECT_EQ(EINVAL, errno);
		EXPECT_EQ(NULL, rt_create_qp(pd, parents.cq, NULL, 1));
		EXPECT_EQ(EINVAL, errno);
	}
	EXPECT_EQ(commands, model_calls("CREATE_CQ") + model_calls("CREATE_QP"));
}

/* The device has the QP by then, so the core must have the driver destroy it. */
TEST(no_memory_to_list_a_qp_in_its_srq)
{
	struct rt_parents parents;
	long destroyed, pinned;
	struct ibv_srq *srq;
	struct ibv_qp *qp;

	ASSERT_EQ(0, rt_parents_open(&parents, &mlx5));
	srq = rt_create_srq(parents.pd, 1);
	ASSERT_NE(NULL, srq);
	destroyed = model_calls("DESTROY_QP");
	pinned = rt_pinned_pages();

	ASSERT_TRUE(rt_fail_only_within("xa_store") && rt_fail_marked(100));
	rt_fail_mark(true);
	qp = rt_create_qp(parents.pd, parents.cq, srq, 1);
	rt_fail_mark(false);
	ASSERT_EQ(NULL, qp);
	EXPECT_EQ(ENOMEM, errno);

	EXPECT_EQ(destroyed + 1, model_calls("DESTROY_QP"));
	EXPECT_EQ(pinned, rt_pinned_pages());
	EXPECT_EQ(0, ibv_destroy_srq(srq));
}

static void set_up(void)
{
	model_set_up();
	if (!rt_failslab_set_up() || !rt_failslab_has_filter())
		ksft_exit_skip(RT_FILTER_NEEDS "\n");
}

RT_MAIN(set_up)
