// SPDX-License-Identifier: GPL-2.0
/* A verb of nvme-rdma fails, in a worker thread, for want of memory. */
#include "../lib/dev.h"
#include "../lib/failslab.h"
#include "../lib/harness.h"
#include "../lib/module.h"
#include "../lib/nvme.h"
#include "failure_log.h"

#define FAILSLAB	"/sys/kernel/debug/failslab/"
#define PORT		17971

static struct rt_dev rxe = { RT_RXE(1) };

TEST(row_names_the_module)
{
	fl_mark();
	ASSERT_TRUE(rt_fail_only_within("ib_alloc_mr"));
	ASSERT_EQ(0, rt_write(FAILSLAB "task-filter", "N"));
	ASSERT_EQ(0, rt_write(FAILSLAB "times", "1"));
	ASSERT_EQ(0, rt_write(FAILSLAB "probability", "100"));
	EXPECT_EQ(0, rt_reap(rt_nvme_connect(rxe.ip, PORT)));

	EXPECT_TRUE(fl_is(fl_find("DEV=%s", rxe.name),
			  "WHAT=alloc_mr STATUS=ENOMEM CAUSE=- UID=- CGROUP=- PID=- COMM=[%s]",
			  RT_NVME_MODULE));
}

static void set_up(void)
{
	rt_module_require(RT_NVME_MODULE);
	if (!rt_failslab_set_up() || !rt_failslab_has_filter())
		ksft_exit_skip(RT_FILTER_NEEDS "\n");
	rt_dev_require(&rxe);
	fl_require();
}

RT_MAIN(set_up)
