/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _RDMA_CORE_NLDEV_ENTRY_H
#define _RDMA_CORE_NLDEV_ENTRY_H

#include <net/netlink.h>
#include <rdma/ib_verbs.h>

/**
 * struct nldev_entry - a resource entry that is being written
 * @msg: the message
 * @table: the entry's driver table, while that is open
 * @provider_start: where the provider's attributes begin
 * @first: the entry is the first of @msg. No other message has more room, so
 *	a part that does not fit must be cut rather than retried.
 */
struct nldev_entry {
	struct sk_buff *msg;
	struct nlattr *table;
	unsigned char *provider_start;
	bool first;
};

/* Message header, device index and name, and the table and entry nests */
#define NLDEV_ENTRY_HEADERS                                                    \
	(NLMSG_HDRLEN + nla_total_size(sizeof(u32)) +                          \
	 nla_total_size(IB_DEVICE_NAME_MAX) + 2 * NLA_HDRLEN)

static inline struct nldev_entry nldev_entry_start(struct sk_buff *msg)
{
	return (struct nldev_entry) {
		.msg = msg,
		.first = msg->len <= NLDEV_ENTRY_HEADERS,
	};
}

int __nldev_table_open(struct nldev_entry *entry, int provider_err);
void nldev_table_close(struct nldev_entry *entry);

/*
 * Run the provider's fill callback, if it has one, and leave the driver table
 * open for the core's keys. Returns 0, -EMSGSIZE or the provider's -EAGAIN.
 */
#define nldev_table_open(entry, callback, object) ({                           \
	struct nldev_entry *_entry = (entry);                                  \
	typeof(callback) _fill = (callback);                                   \
									       \
	_entry->provider_start = skb_tail_pointer(_entry->msg);                \
	__nldev_table_open(_entry, _fill ? _fill(_entry->msg, (object)) : 0);  \
})

/* The driver table of an entry to which the core adds no keys */
#define nldev_put_table(entry, callback, object) ({                            \
	struct nldev_entry *_whole = (entry);                                  \
	int _err = nldev_table_open(_whole, callback, object);                 \
									       \
	if (!_err)                                                             \
		nldev_table_close(_whole);                                     \
	_err;                                                                  \
})

#endif /* _RDMA_CORE_NLDEV_ENTRY_H */
