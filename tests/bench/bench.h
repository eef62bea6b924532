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

/*
 * The mean of the middle half. It leaves out the rounds that met a timer, idled or
 * needed a new page, and does not jump between two common costs, as a median does.
 */
static inline long long typical(long long *costs, int count)
{
	int first = count / 4, taken = count - 2 * first;
	long long sum = 0;

	qsort(costs, count, sizeof(*costs), compare_costs);
	for (int i = 0; i < taken; i++)
		sum += costs[first + i];
	return sum / taken;
}

#endif /* BENCH_H */
