// SPDX-License-Identifier: GPL-2.0
/* Instructions spent on resource dumps. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"
#include "lib/netlink.h"
#include "lib/objects.h"
#include "lib/qp.h"

static struct rt_dev rxe = { RT_RXE(1) };
static struct rt_parents parents;

static void report(const char *name, int count, long long start, int rounds)
{
	double instructions = (double)(now() - start) / rounds;

	if (count)
		printf("%s_%d %.0f\n", name, count, instructions);
	else
		printf("%s %.1f\n", name, instructions);
}

static void raw_dump(const char *name, int command, int count)
{
	static struct rt_nl nl;
	long long start = now();
	struct nlattr *list;
	int entries = 0;

	rt_nl_open(&nl, RT_NL_BUFFER_MAX);
	rt_nl_dump(&nl, rxe.index, command);
	while ((list = rt_nl_next_entries(&nl)))
		for (struct nlattr *entry = NULL; (entry = rt_nl_step(list, entry));)
			entries++;
	rt_nl_close(&nl);
	report(name, count, start, 1);
	if (nl.status || entries < count)
		errx(1, "%s listed %d of %d", name, entries, count);
}

static void tool_dump(const char *name, const char *arguments, int count)
{
	long long start = now();

	if (rt_run("rdma %s >/dev/null", arguments))
		errx(1, "rdma %s failed", arguments);
	report(name, count, start, 1);
}

/* Dump a tenth of @most objects, and then all of them. */
static void dumps(const char *name, int command, int most)
{
	void **objects = calloc(most, sizeof(*objects));

	for (int count = 1; count <= most; count++) {
		objects[count - 1] = rt_create(&parents, command);
		if (!objects[count - 1])
			err(1, "%s: object %d", name, count);
		if (count != most / 10 && count != most)
			continue;

		/* Let the work that creating left behind finish. */
		sleep(1);
		raw_dump(name, command, count);
		if (command == RDMA_NLDEV_CMD_RES_MR_GET) {
			tool_dump("tool_mr", "res show mr", count);
			tool_dump("tool_dd_mr", "-dd res show mr", count);
		}
	}
	while (most--)
		rt_destroy(objects[most], command);
	free(objects);
}

/* So few QPs that stock's quadratic part is nothing, and the difference is the keys. */
static void keys(void)
{
	static struct rt_nl nl;
	const int qps = 50, rounds = 100;
	struct nlattr *list;
	int count = 0;
	long long start;

	for (int i = 0; i < qps / 2; i++)
		if (rt_pair_create(&(struct rt_pair){}, &rxe, parents.pd))
			err(1, "connecting");

	rt_nl_open(&nl, RT_NL_BUFFER_MAX);
	rt_nl_dump(&nl, rxe.index, RDMA_NLDEV_CMD_RES_QP_GET);
	while ((list = rt_nl_next_entries(&nl)))
		for (struct nlattr *entry = NULL; (entry = rt_nl_step(list, entry));)
			for (struct rt_nl_key key = {}; rt_nl_next_key(entry, &key);)
				count++;

	start = now();
	for (int i = 0; i < rounds; i++) {
		rt_nl_dump(&nl, rxe.index, RDMA_NLDEV_CMD_RES_QP_GET);
		while (rt_nl_next_entries(&nl))
			;
	}
	report("short_qp_dump", 0, start, rounds);
	printf("short_qp_dump_keys %d\n", count);
	rt_nl_close(&nl);
}

int main(void)
{
	require_device(&rxe);
	if (rt_parents_open(&parents, &rxe))
		err(1, "%s", rxe.name);

	dumps("raw_mr", RDMA_NLDEV_CMD_RES_MR_GET, 100000);
	dumps("raw_pd", RDMA_NLDEV_CMD_RES_PD_GET, 100000);
	/* Each QP maps two queues, and a process may have 65,530 mappings. */
	dumps("raw_qp", RDMA_NLDEV_CMD_RES_QP_GET, 30000);
	keys();
	return 0;
}
