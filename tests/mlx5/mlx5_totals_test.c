// SPDX-License-Identifier: GPL-2.0
/* A context's totals for what only mlx5 has, against VmPin and the device model's counts. */
#include <sys/mman.h>

#include "lib/harness.h"
#include "lib/objects.h"
#include "model.h"
#include "owners/vmpin.h"
#include "peer/peer_module.h"

#define PAGES 8

TEST(implicit_odp)
{
	struct ibv_mr *implicit, range;
	struct rt_loop loop;

	ASSERT_EQ(0, rt_loop_open(&loop, &mlx5, PAGES));
	implicit = ibv_reg_mr(loop.pd, NULL, SIZE_MAX, RT_ACCESS | IBV_ACCESS_ON_DEMAND);
	ASSERT_NE(NULL, implicit);
	range = *implicit;
	range.addr = rt_map_untouched(PAGES);
	ASSERT_EQ(0, rt_transfer(&loop, RT_WRITE_TARGET, &range, 0, PAGES * RT_PAGE));
	EXPECT_EQ(PAGES, model_mkey(range.lkey, "FAULT_PAGES"));

	EXPECT_TRUE(rt_awaits(rt_res_own(&mlx5, "ctx"), "drv_odp_pages 0 drv_odp_faults %d",
			      PAGES));
	ASSERT_EQ(0, madvise(range.addr, PAGES * RT_PAGE, MADV_DONTNEED));
	ASSERT_EQ(0, ibv_dereg_mr(implicit));
	EXPECT_TRUE(rt_shows(rt_res_own(&mlx5, "ctx"), "drv_odp_faults %d drv_odp_invalidations %d",
			     PAGES, PAGES));
}

FIXTURE(plug) {};
FIXTURE_SETUP(plug) {}
FIXTURE_TEARDOWN(plug) {}

TEST_F_TIMEOUT(plug, queues_beside_peer_memory_until_removal, MODEL_PLUG_TIMEOUT)
{
	struct rt_parents parents;

	ASSERT_EQ(0, rt_parents_open(&parents, &mlx5));
	for (int i = 0; i < 40; i++)
		ASSERT_NE(NULL, rt_create(&parents, RDMA_NLDEV_CMD_RES_QP_GET));
	ASSERT_NE(NULL, ibv_reg_mr(parents.pd, peer_map_default(PAGES * RT_PAGE), PAGES * RT_PAGE,
				   RT_ACCESS));
	EXPECT_LE(40 + PAGES, rt_pinned_pages());
	EXPECT_TRUE(totals_add_up(&mlx5, PAGES));

	model_write("plugged", "0");
	EXPECT_TRUE(RT_WAIT(!rt_pinned_pages()));
	model_write("plugged", "1");
	model_await_device();
}

static void set_up(void)
{
	model_set_up();
	peer_require_module();
}

RT_MAIN(set_up)
