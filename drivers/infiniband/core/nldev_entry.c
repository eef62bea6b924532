// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The driver table of a resource entry. Readers keep only the last table of
 * an entry, so the provider and the core share one.
 */

#include <rdma/rdma_netlink.h>

#include "nldev_entry.h"

/* More than the core adds to any table */
#define NLDEV_CORE_KEYS_ROOM 256

/* The provider's table can grow if nothing follows it. */
static struct nlattr *provider_table(const struct nldev_entry *entry)
{
	struct nlattr *attr, *last = NULL;
	int rem;

	nla_for_each_attr(attr, (struct nlattr *)entry->provider_start,
			  skb_tail_pointer(entry->msg) - entry->provider_start,
			  rem)
		last = attr;

	return last && nla_type(last) == RDMA_NLDEV_ATTR_DRIVER ? last : NULL;
}

int __nldev_table_open(struct nldev_entry *entry, int provider_err)
{
	struct sk_buff *msg = entry->msg;

	if (provider_err == -EAGAIN ||
	    (provider_err == -EMSGSIZE && !entry->first))
		return provider_err;

	if (!provider_err && entry->first &&
	    skb_tailroom(msg) < NLDEV_CORE_KEYS_ROOM)
		provider_err = -EMSGSIZE;
	if (provider_err)
		nlmsg_trim(msg, entry->provider_start);

	entry->table = provider_table(entry) ?:
		       nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	if (!entry->table)
		return -EMSGSIZE;

	if (provider_err)
		return rdma_nl_put_driver_u32(msg, "table_errno", -provider_err);
	return 0;
}

void nldev_table_close(struct nldev_entry *entry)
{
	/* The rdma tool prints a blank line for an empty table. */
	if (skb_tail_pointer(entry->msg) == nla_data(entry->table))
		nla_nest_cancel(entry->msg, entry->table);
	else
		nla_nest_end(entry->msg, entry->table);
}
