/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Per-MR on-demand paging counters, as shown by "rdma stat show mr".
 * See Documentation/driver-api/rdma/odp-counters.rst.
 */

#ifndef _RDMA_ODP_COUNTERS_H_
#define _RDMA_ODP_COUNTERS_H_

#include <linux/atomic.h>
#include <linux/ktime.h>
#include <rdma/ib_verbs.h>

/**
 * ib_mr_set_odp_counters - Have the core report an MR's ODP counters
 * @mr: An ODP MR that the provider has not yet returned to the core
 * @counters: Zero-initialised storage that lives as long as @mr
 *
 * Dumps follow the pointer with only the MR's restrack reference held, so it
 * must not change afterwards, not even on re-registration.
 */
static inline void ib_mr_set_odp_counters(struct ib_mr *mr,
					  struct ib_odp_counters *counters)
{
	mr->odp_counters = counters;
}

/**
 * ib_odp_fault_start - Start timing a page fault
 *
 * Return: The value to pass to ib_odp_count_fault().
 */
static inline ktime_t ib_odp_fault_start(void)
{
	/* Not local_clock(): a fault can sleep and resume on another CPU. */
	return ktime_get();
}

/**
 * ib_odp_count_fault - Count a page fault and the time it took
 * @counters: The MR's counters
 * @start: From ib_odp_fault_start()
 * @result: The number of PAGE_SIZE pages resolved, or a negative errno
 */
static inline void ib_odp_count_fault(struct ib_odp_counters *counters,
				      ktime_t start, int result)
{
	s64 ns = ktime_to_ns(ktime_sub(ktime_get(), start));
	s64 max_ns;

	if (likely(result >= 0)) {
		atomic64_add(result, &counters->faults);
		atomic64_inc(&counters->faults_handled);
	} else {
		atomic64_inc(&counters->faults_failed);
	}

	/* The cmpxchg orders the total before the maximum for the reader. */
	atomic64_add(ns, &counters->fault_total_ns);
	max_ns = atomic64_read(&counters->fault_max_ns);
	while (unlikely(ns > max_ns)) {
		if (atomic64_try_cmpxchg(&counters->fault_max_ns, &max_ns, ns))
			break;
	}
}

/**
 * ib_odp_count_invalidation - Count one invalidation
 * @counters: The MR's counters
 * @npages: The number of pages that the device lost
 */
static inline void ib_odp_count_invalidation(struct ib_odp_counters *counters,
					     u64 npages)
{
	atomic64_add(npages, &counters->invalidations);
	atomic64_inc(&counters->invalidations_handled);
}

/**
 * ib_odp_count_prefetch - Count a range that ib_advise_mr() has mapped
 * @counters: The MR's counters
 * @npages: The number of PAGE_SIZE pages in the range
 */
static inline void ib_odp_count_prefetch(struct ib_odp_counters *counters,
					 u64 npages)
{
	atomic64_add(npages, &counters->prefetch);
}

#endif /* _RDMA_ODP_COUNTERS_H_ */
