// SPDX-License-Identifier: GPL-2.0
/* The device goes while it moves data of every kind, and while its views are read. */
#include <sys/mman.h>

#include "cm/cm_rig.h"
#include "lib/child.h"
#include "lib/harness.h"
#include "lib/memory.h"
#include "model.h"
#include "peer/peer_module.h"

#define PAGES 16

static __noreturn void write_for_ever(char *memory, int access)
{
	struct rt_loop loop;
	struct ibv_mr *mr;

	rt_need(!rt_loop_open(&loop, &mlx5, PAGES), "connect two QPs");
	mr = ibv_reg_mr(loop.pd, memory, PAGES * RT_PAGE, RT_ACCESS | access);
	rt_child_ready(mr && !rt_transfer(&loop, RT_WRITE_TARGET, mr, 0, mr->length));
	while (!rt_transfer(&loop, RT_WRITE_TARGET, mr, 0, mr->length))
		if (access & IBV_ACCESS_ON_DEMAND)
			madvise(memory, mr->length, MADV_DONTNEED);
	for (;;)
		pause();
}

static pid_t start_writer(char *memory, int access)
{
	pid_t pid = rt_fork_until_ready();

	if (!pid)
		write_for_ever(memory, access);
	rt_need(pid > 0, "start a writer");
	return pid;
}

static pid_t start_reader(void)
{
	pid_t pid = rt_fork();

	if (pid)
		return pid;
	for (;;)
		rt_run("{ for type in ctx pd cq qp mr cm_id; do echo res show $type; done |\n"
		       "rdma -dd -f -b -; rdma stat show mr; cat " CM_DIR "*\n"
		       "grep -r . " PEER_SYSFS "; } >/dev/null 2>&1");
}

FIXTURE(removal) {};
FIXTURE_VARIANT(removal) { bool fatal; };
FIXTURE_VARIANT_ADD(removal, unplug) { false };
FIXTURE_VARIANT_ADD(removal, fatal_error) { true };
FIXTURE_SETUP(removal) {}
FIXTURE_TEARDOWN(removal) {}

TEST_F_TIMEOUT(removal, under_traffic_and_readers, MODEL_PLUG_TIMEOUT)
{
	char *peer = peer_map_default(PAGES * RT_PAGE);
	pid_t reader = start_reader(), writers[3];
	struct rdma_cm_id *listener;
	long messages;

	model_await_device();
	writers[0] = start_writer(rt_map_pages(PAGES), 0);
	writers[1] = start_writer(rt_map_untouched(PAGES), IBV_ACCESS_ON_DEMAND);
	writers[2] = start_writer(peer, 0);
	listener = rt_cm_listen(mlx5.ip, 0, 1);
	messages = model_stat("messages");
	ASSERT_TRUE(RT_WAIT(model_stat("messages") > messages + 30));
	EXPECT_EQ(1, peer_stat(PEER_NAME, "live_mrs"));

	cm_mark();
	if (variant->fatal)
		model_write("event", "device fatal");
	else
		model_write("plugged", "0");
	EXPECT_TRUE(rt_cm_event(listener, RDMA_CM_EVENT_DEVICE_REMOVAL));
	EXPECT_TRUE(cm_has_failures(1, "DEV=mlx5_0 EVENT=DEVICE_REMOVAL PID=%d", getpid()));

	/* The processes live on, but have lost their contexts. */
	for (int i = 0; i < ARRAY_SIZE(writers); i++)
		EXPECT_TRUE(RT_WAIT(!rt_pinned_pages_of(writers[i])));
	EXPECT_EQ(0, peer_stat(PEER_NAME, "live_mrs"));
	EXPECT_EQ(0, rt_write(PEER_DEVICE, "invalidate"));
	for (int i = 0; i < ARRAY_SIZE(writers); i++)
		EXPECT_TRUE(rt_kill(writers[i]));

	if (!variant->fatal) {
		EXPECT_EQ(0, model_stat("mkeys"));
		model_write("plugged", "1");
	}
	model_await_device();
	EXPECT_TRUE(rt_kill(reader));
	EXPECT_TRUE(rt_kill(start_writer(peer, 0)));
}

static void set_up(void)
{
	model_set_up_ipoib();
	peer_require_module();
}

RT_MAIN(set_up)
