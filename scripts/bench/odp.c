// SPDX-License-Identifier: GPL-2.0
/*
 * What the ODP counters add to rxe's data path. Each access is one 8-byte RDMA
 * write, from post to completion: the smallest, so the overhead shows most.
 * Under ICOUNT=1 a nanosecond is an instruction.
 */
#include <err.h>
#include <stdio.h>
#include <time.h>

#include "odp_verbs.h"

#define SAMPLES 2001

static struct odp_link odp;

static long long now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000LL + ts.tv_nsec;
}

static int compare(const void *a, const void *b)
{
	const long long *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/* The median leaves out timer ticks and new page tables. */
static long long write_each_page(struct ibv_mr *mr)
{
	static long long costs[SAMPLES];

	for (int i = 0; i < SAMPLES; i++) {
		long long start = now();

		if (odp_access(&odp, WRITE_TARGET, mr, i * PAGE, 8))
			errx(1, "the write to page %d failed", i);
		costs[i] = now() - start;
	}
	qsort(costs, SAMPLES, sizeof(*costs), compare);
	return costs[SAMPLES / 2];
}

int main(void)
{
	long long untouched, mapped, resident;
	char *buf = odp_map(SAMPLES * PAGE);
	struct ibv_mr *mr;

	odp_dev_add();
	if (!buf || odp_link_open(&odp))
		err(1, "set up");
	mr = ibv_reg_mr(odp.pd, buf, SAMPLES * PAGE, ODP_ACCESS);
	if (!mr)
		err(1, "register");

	untouched = write_each_page(mr);
	mapped = write_each_page(mr);
	if (madvise(buf, SAMPLES * PAGE, MADV_DONTNEED))
		err(1, "madvise");
	memset(buf, 1, SAMPLES * PAGE);
	resident = write_each_page(mr);

	printf("write_mapped_page %lld\n", mapped);
	printf("write_untouched_page %lld\n", untouched);
	printf("write_resident_page %lld\n", resident);
	printf("fault_alone_untouched %lld\n", untouched - mapped);
	printf("fault_alone_resident %lld\n", resident - mapped);
	return 0;
}
