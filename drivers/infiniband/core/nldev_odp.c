// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The ODP counters of an MR on the wire.
 */

#include <kunit/visibility.h>
#include <linux/export.h>
#include <linux/math64.h>
#include <net/netlink.h>
#include <rdma/ib_verbs.h>
#include <rdma/restrack.h>

#include "nldev_odp.h"

static int put_counter(struct sk_buff *msg, const char *name,
		       const atomic64_t *counter)
{
	return rdma_nl_stat_hwcounter_entry(msg, name, atomic64_read(counter));
}

static int put_usecs(struct sk_buff *msg, const char *name, u64 ns)
{
	return rdma_nl_stat_hwcounter_entry(msg, name,
					    div_u64(ns, NSEC_PER_USEC));
}

/* The names, their order and their units are ABI: only ever append. */
int nldev_fill_odp_counters(struct sk_buff *msg,
			    const struct ib_odp_counters *counters)
{
	/* Pairs with ib_odp_count_fault(), so that max_ns <= total_ns. */
	u64 max_ns = atomic64_read_acquire(&counters->fault_max_ns);
	u64 total_ns = atomic64_read(&counters->fault_total_ns);
	struct nlattr *table;

	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!table)
		return -EMSGSIZE;

	if (put_counter(msg, "page_faults", &counters->faults) ||
	    put_counter(msg, "page_faults_handled",
			&counters->faults_handled) ||
	    put_counter(msg, "page_invalidations", &counters->invalidations) ||
	    put_counter(msg, "page_invalidations_handled",
			&counters->invalidations_handled) ||
	    put_counter(msg, "page_prefetch", &counters->prefetch) ||
	    put_counter(msg, "page_faults_failed", &counters->faults_failed) ||
	    put_usecs(msg, "page_fault_total_us", total_ns) ||
	    put_usecs(msg, "page_fault_max_us", max_ns)) {
		nla_nest_cancel(msg, table);
		return -EMSGSIZE;
	}

	nla_nest_end(msg, table);
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(nldev_fill_odp_counters);
