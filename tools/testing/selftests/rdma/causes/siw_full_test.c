// SPDX-License-Identifier: GPL-2.0
/* A siw device that has no room for another PD, the cheapest of its objects */
#include "../lib/harness.h"
#include "qp_rig.h"

static struct rt_dev siw = { RT_SIW(2) };

static void fill_device(void *made)
{
	struct ibv_context *ctx = rt_open(&siw);

	rt_need(ctx, "open the device");
	while (ibv_alloc_pd(ctx))
		++*(int *)made;
}

FIXTURE(siw_full) {};
FIXTURE_SETUP(siw_full) {}
FIXTURE_TEARDOWN(siw_full) {}

/* An emulated CPU needs minutes for that many. */
TEST_F_TIMEOUT(siw_full, no_more_pds, 10 * RT_DEADLINE)
{
	int *made = fl_shared(sizeof(*made));
	pid_t pid = fl_run(fill_device, made);

	EXPECT_TRUE(fl_is(fl_find("PID=%d", pid),
			  "WHAT=alloc_pd STATUS=ENOMEM CAUSE=device_full resource=pd max=%d",
			  *made));
}

static void set_up(void)
{
	rt_dev_require(&siw);
	fl_require();
}

RT_MAIN(set_up)
