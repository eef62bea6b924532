/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */

#ifndef _RDMA_CORE_NLDEV_ODP_H_
#define _RDMA_CORE_NLDEV_ODP_H_

struct ib_odp_counters;
struct sk_buff;

#ifdef CONFIG_INFINIBAND_ON_DEMAND_PAGING
int nldev_fill_odp_counters(struct sk_buff *msg,
			    const struct ib_odp_counters *counters);
#else
static inline int
nldev_fill_odp_counters(struct sk_buff *msg,
			const struct ib_odp_counters *counters)
{
	return 0;
}
#endif

#endif /* _RDMA_CORE_NLDEV_ODP_H_ */
