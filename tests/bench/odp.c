// SPDX-License-Identifier: GPL-2.0
/*
 * What the ODP counters add to rxe's data path. Each access is one 8-byte RDMA
 * write, from post to completion: the smallest, so the overhead shows most.
 */
#include <string.h>
#include <sys/mman.h>

#include "bench.h"
#include "kselftest.h"
#include "lib/loop.h"
#include "lib/memory.h"
#include "lib/uverbs.h"

#define SAMPLES 2001

static struct rt_dev rxe = { RT_RXE(1) };
static struct rt_loop odp;

static long long write_each_page(struct ibv_mr *mr)
{
	static long long costs[SAMPLES];

	for (int i = 0; i < SAMPLES; i++) {
		long long start = now();

		if (rt_transfer(&odp, RT_WRITE_TARGET, mr, i * RT_PAGE, 8))
			errx(1, "the write to page %d failed", i);
		costs[i] = now() - start;
	}
	return typical(costs, SAMPLES);
}

/* Of @pages that the device has. Protecting them frees nothing, which would dilute it. */
static long long invalidate(struct ibv_mr *mr, int pages)
{
	static long long costs[101];

	for (int i = 0; i < ARRAY_SIZE(costs); i++) {
		if (mprotect(mr->addr, pages * RT_PAGE, PROT_READ | PROT_WRITE) ||
		    rt_advise_mr(&rxe, mr, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				 IBV_ADVISE_MR_FLAG_FLUSH, 0, pages * RT_PAGE))
			err(1, "prefetch");

		costs[i] = -now();
		mprotect(mr->addr, pages * RT_PAGE, PROT_READ);
		costs[i] += now();
	}
	return typical(costs, ARRAY_SIZE(costs));
}

int main(void)
{
	long long untouched, mapped, resident;
	char *buf = rt_map_untouched(SAMPLES);
	struct ibv_mr *mr;

	require_device(&rxe);
	if (rt_loop_open(&odp, &rxe, 1))
		err(1, "set up");
	mr = ibv_reg_mr(odp.pd, buf, SAMPLES * RT_PAGE, RT_ODP_ACCESS);
	if (!mr)
		err(1, "register");

	untouched = write_each_page(mr);
	mapped = write_each_page(mr);
	if (madvise(buf, SAMPLES * RT_PAGE, MADV_DONTNEED))
		err(1, "madvise");
	memset(buf, 1, SAMPLES * RT_PAGE);
	resident = write_each_page(mr);

	printf("write_mapped_page %lld\n", mapped);
	printf("write_untouched_page %lld\n", untouched);
	printf("write_resident_page %lld\n", resident);
	printf("fault_alone_untouched %lld\n", untouched - mapped);
	printf("fault_alone_resident %lld\n", resident - mapped);
	printf("invalidate_1_page %lld\n", invalidate(mr, 1));
	printf("invalidate_2000_pages %lld\n", invalidate(mr, 2000));
	return 0;
}
