// SPDX-License-Identifier: GPL-2.0
/*
 * A job for guide_test.sh to diagnose. It takes the given name, does its work
 * on an rxe device, prints how many microseconds that took, and keeps what it
 * made until it is killed.
 *
 * Besides what its kind adds, each job has a PD, two CQs, two connected QPs and
 * a pinned MR of 16 pages.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "odp_verbs.h"

static struct odp_link loop;

static struct ibv_mr *reg(void *buf, size_t pages, int access)
{
	struct ibv_mr *mr;

	if (!buf || buf == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	mr = ibv_reg_mr(loop.pd, buf, pages * PAGE, access);
	if (!mr)
		err(EXIT_FAILURE, "ibv_reg_mr");
	return mr;
}

static void rdma_write(struct ibv_mr *mr, size_t first, size_t pages, int want)
{
	int status = odp_access(&loop, WRITE_TARGET, mr, first * PAGE, pages * PAGE);

	if (status != want)
		errx(EXIT_FAILURE, "a write ended with %d, not %d", status, want);
}

/* Pin @pages. */
static void pin(size_t pages)
{
	rdma_write(reg(odp_map(pages * PAGE), pages, PINNED_ACCESS), 0, 1,
		   IBV_WC_SUCCESS);
}

/* Register @pages of the test client. */
static void peer(size_t pages)
{
	int fd = open("/dev/rdma_test_peer", O_RDWR);
	void *buf;

	if (fd < 0)
		err(EXIT_FAILURE, "/dev/rdma_test_peer");
	buf = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	rdma_write(reg(buf, pages, PINNED_ACCESS), 0, 1, IBV_WC_SUCCESS);
}

/* Fault 16 pages, then lose and fault them again @rounds times. */
static void thrash(size_t rounds)
{
	struct ibv_mr *mr = reg(odp_map(16 * PAGE), 16, ODP_ACCESS);

	rdma_write(mr, 0, 16, IBV_WC_SUCCESS);
	while (rounds--) {
		if (madvise(mr->addr, mr->length, MADV_DONTNEED))
			err(EXIT_FAILURE, "madvise");
		rdma_write(mr, 0, 16, IBV_WC_SUCCESS);
	}
}

/* Fault each of @pages once, but for the last, whose fault fails. */
static void overrun(size_t pages)
{
	struct ibv_mr *mr = reg(odp_map(pages * PAGE), pages, ODP_ACCESS);

	rdma_write(mr, 0, pages - 1, IBV_WC_SUCCESS);
	if (munmap(mr->addr + (pages - 1) * PAGE, PAGE))
		err(EXIT_FAILURE, "munmap");
	rdma_write(mr, pages - 1, 1, IBV_WC_REM_ACCESS_ERR);
}

/* Make @count QPs, and as many MRs of one page. */
static void leak(size_t count)
{
	while (count--) {
		if (!odp_create_qp(&loop))
			err(EXIT_FAILURE, "ibv_create_qp");
		reg(loop.bounce->addr, 1, PINNED_ACCESS);
	}
}

static const struct {
	const char *name;
	void (*work)(size_t count);
} kinds[] = {
	{ "pin", pin },
	{ "peer", peer },
	{ "thrash", thrash },
	{ "overrun", overrun },
	{ "leak", leak },
};

int main(int argc, char **argv)
{
	size_t kind = 0;
	double start;

	if (argc != 6)
		errx(EXIT_FAILURE, "usage: %s DEVICE GID_INDEX NAME KIND COUNT", argv[0]);
	while (strcmp(kinds[kind].name, argv[4]))
		if (++kind == ARRAY_SIZE(kinds))
			errx(EXIT_FAILURE, "no such kind: %s", argv[4]);
	if (prctl(PR_SET_NAME, argv[3]))
		err(EXIT_FAILURE, "prctl");

	snprintf(odp_dev.name, sizeof(odp_dev.name), "%s", argv[1]);
	odp_dev.gid_index = atoi(argv[2]);
	odp_dev.ctx = rt_open(odp_dev.name);
	if (!odp_dev.ctx ||
	    ibv_query_gid(odp_dev.ctx, 1, odp_dev.gid_index, &odp_dev.gid) ||
	    ibv_close_device(odp_dev.ctx) || odp_link_open(&loop))
		errx(EXIT_FAILURE, "cannot connect two QPs on %s", odp_dev.name);

	start = rt_now();
	kinds[kind].work(atoi(argv[5]));
	printf("%.0f\n", (rt_now() - start) * 1e6);
	fflush(stdout);
	pause();
	return 0;
}
