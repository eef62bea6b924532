// SPDX-License-Identifier: GPL-2.0
/* The kernel memory that one object of each kind takes, on each provider. */
#include <rdma/rdma_netlink.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bench.h"
#include "kselftest.h"
#include "lib/module.h"
#include "lib/objects.h"

#define SMALL_OBJECTS 10000
#define QUEUES 2000
/* On stock, a context of siw can map only 144 pages of queues. */
#define SIW_SPREAD (QUEUES / 40)

static struct rt_dev rxe = { RT_RXE(1) }, siw = { RT_SIW(2) }, mlx5;

static long kernel_bytes(void)
{
	/* Work items and RCU callbacks still have some to free. */
	usleep(200000);
	rt_write("/proc/sys/vm/stat_refresh", "1");
	return 1024 * (rt_read_num("Slab:", "/proc/meminfo") +
		       rt_read_num("VmallocUsed:", "/proc/meminfo") +
		       rt_read_num("Percpu:", "/proc/meminfo"));
}

static void create(struct rt_parents *parents, int spread, int type, int count)
{
	for (int i = 0; i < count; i++)
		if (!rt_create(&parents[i % spread], type))
			err(1, "%s: object %d of type %d", parents->dev->name, i, type);
}

/*
 * The objects of a kind are spread over @spread contexts of their own. Nothing is
 * freed, so that no kind moves into the slabs of another.
 */
static void measure(const char *provider, struct rt_dev *dev, int spread, int contexts)
{
	const struct {
		const char *name;
		int type, count;
	} kinds[] = {
		{ "pd", RDMA_NLDEV_CMD_RES_PD_GET, SMALL_OBJECTS },
		{ "mr", RDMA_NLDEV_CMD_RES_MR_GET, SMALL_OBJECTS },
		{ "cq", RDMA_NLDEV_CMD_RES_CQ_GET, QUEUES },
		{ "qp", RDMA_NLDEV_CMD_RES_QP_GET, QUEUES },
		{ "srq", RDMA_NLDEV_CMD_RES_SRQ_GET, QUEUES },
		{ "ctx", RDMA_NLDEV_CMD_RES_CTX_GET, contexts },
	};

	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct rt_parents parents[SIW_SPREAD];
		int count = kinds[i].count;
		long before;

		for (int n = 0; n < spread; n++)
			if (rt_parents_open(&parents[n], dev))
				err(1, "open %s", dev->name);

		create(parents, spread, kinds[i].type, count / 10);
		before = kernel_bytes();
		create(parents, spread, kinds[i].type, count);
		printf("%s_%s_bytes %ld\n", provider, kinds[i].name,
		       (kernel_bytes() - before) / count);
	}
}

int main(void)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 65536, 65536 });
	rt_need(!rt_write("/proc/sys/vm/max_map_count", "1000000"), "allow more mappings");
	require_device(&rxe);
	require_device(&siw);
	rt_module_require("mlx5_model mlx5_ib");
	rt_need(RT_WAIT(!rt_dev_adopt(&mlx5, "mlx5_0")), "find mlx5_0");

	measure("rxe", &rxe, 1, 2000);
	measure("siw", &siw, SIW_SPREAD, 2000);
	/* The model's own record of each object is in these. */
	measure("mlx5", &mlx5, 1, 150);

	/* Destroying all that takes minutes, so a child keeps it until the guest ends. */
	if (!fork())
		pause();
	return 0;
}
