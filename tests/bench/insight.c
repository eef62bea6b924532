// SPDX-License-Identifier: GPL-2.0
/* rdma-insight beside the example exporter, as on-demand MRs grow in number */
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "bench.h"
#include "lib/child.h"
#include "lib/loop.h"
#include "lib/memory.h"
#include "lib/module.h"

#define FEW	100
#define MANY	100000

static struct rt_dev rxe = { RT_RXE(1) };

/* An exit status of 0 also shows that status saw everything. */
static long long run(char * const argv[], struct rusage *usage)
{
	posix_spawn_file_actions_t to_file;
	long long start;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&to_file);
	posix_spawn_file_actions_addopen(&to_file, STDOUT_FILENO, "/tmp/output",
					 O_WRONLY | O_CREAT | O_TRUNC, 0600);
	start = now();
	if (posix_spawnp(&pid, argv[0], &to_file, NULL, argv, environ) ||
	    wait4(pid, &status, 0, usage) != pid || status)
		errx(1, "%s failed", argv[0]);
	return now() - start;
}

/*
 * The clock also runs while the guest waits for its disk, so the cheapest run counts.
 * A child's peak memory starts at its parent's, so the MRs are another process's.
 */
static void measure(const char *name, int count, int runs, char * const argv[])
{
	long long least = LLONG_MAX;
	struct rusage usage;

	while (runs--) {
		long long cost = run(argv, &usage);

		least = cost < least ? cost : least;
	}
	printf("%s_%d %lld\n%s_kib_%d %ld\n", name, count, least, name, count, usage.ru_maxrss);
}

static void expect_mrs(int count)
{
	if (rt_run("grep -q '^rdma_mrs{backing=\"odp\".* %d$' /tmp/output && %s", count,
		   "grep -q ^rdma_odp_pages /tmp/output"))
		errx(1, "the metrics lack %d MRs", count);
}

static void register_mrs(int count)
{
	struct rt_loop loop;
	char *page;

	if (rt_fork_until_ready())
		return;

	if (rt_loop_open(&loop, &rxe, 1))
		err(1, "set up");
	page = rt_map_untouched(count);
	while (count--)
		if (!ibv_reg_mr(loop.pd, page + count * RT_PAGE, RT_PAGE, RT_ODP_ACCESS))
			err(1, "register");
	rt_child_rests(true);
}

int main(void)
{
	char *status[2] = { "rdma-insight" }, *metrics[3] = { "rdma-insight", "metrics" };
	char *exporter[2] = { "./rdma_metrics.py" };

	require_device(&rxe);
	rt_module_require("rdma_ucm");
	/* On the stock kernel there is nothing for either to read. */
	if (access("/sys/kernel/debug/rdma_verbs", F_OK))
		return 0;

	register_mrs(FEW);
	measure("status", FEW, 9, status);
	/* Its one long run then finds Python in the page cache. */
	measure("exporter", FEW, 1, exporter);

	register_mrs(MANY - FEW);
	sleep(1);
	measure("status", MANY, 9, status);
	measure("metrics", MANY, 3, metrics);
	expect_mrs(MANY);
	measure("exporter", MANY, 1, exporter);
	expect_mrs(MANY);
	return 0;
}
