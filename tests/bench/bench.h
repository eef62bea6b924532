/* SPDX-License-Identifier: GPL-2.0 */
/* Under ICOUNT=1 a nanosecond is an instruction. */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "lib/dev.h"

static inline void exit_at_once(int status, void *unused)
{
	fflush(stdout);
	_exit(status);
}

/* The device goes with the guest. Stock 6.12 waits for ever to delete one that is open. */
static inline void require_device(struct rt_dev *dev)
{
	rt_dev_require(dev);
	on_exit(exit_at_once, NULL);
}

static inline long long now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000LL + ts.tv_nsec;
}

static inline int compare_costs(const void *a, const void *b)
{
	const long long *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/* It leaves out the rounds that met a timer, idled or needed a new page. */
static inline long long median(long long *costs, int count)
{
	qsort(costs, count, sizeof(*costs), compare_costs);
	return costs[count / 2];
}

#endif /* BENCH_H */
