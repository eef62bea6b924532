/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* For KUnit tests that read what a fill_res_*_entry() callback wrote. */
#ifndef RDMA_NLDEV_KUNIT_H
#define RDMA_NLDEV_KUNIT_H

#include <kunit/skbuff.h>
#include <kunit/test.h>
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

/* An empty message with exactly @room bytes of room, freed with the test */
static inline struct sk_buff *nldev_kunit_msg(struct kunit *test, int room)
{
	struct sk_buff *msg = kunit_zalloc_skb(test, room, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, msg);
	skb_reserve(msg, skb_tailroom(msg) - room);
	return msg;
}

/* The driver table among some attributes, or NULL. A second one is a failure. */
static inline const struct nlattr *
nldev_kunit_table(struct kunit *test, const void *attrs, int len)
{
	const struct nlattr *attr, *table = NULL;
	int rem;

	nla_for_each_attr_type(attr, RDMA_NLDEV_ATTR_DRIVER, attrs, len, rem) {
		KUNIT_EXPECT_NULL(test, table);
		table = attr;
	}
	return table;
}

/* The value of @key, or NULL. Its print type, if any, goes to @print_type. */
static inline const struct nlattr *
nldev_kunit_find(const struct nlattr *table, const char *key, u8 *print_type)
{
	const struct nlattr *attr, *name = NULL;
	u8 type = RDMA_NLDEV_PRINT_TYPE_UNSPEC;
	int rem;

	if (!table)
		return NULL;

	nla_for_each_nested(attr, table, rem) {
		if (nla_type(attr) == RDMA_NLDEV_ATTR_PAD)
			continue;
		if (!name) {
			name = attr;
			type = RDMA_NLDEV_PRINT_TYPE_UNSPEC;
		} else if (nla_type(attr) == RDMA_NLDEV_ATTR_DRIVER_PRINT_TYPE) {
			type = nla_get_u8(attr);
		} else if (nla_strcmp(name, key)) {
			name = NULL;
		} else {
			if (print_type)
				*print_type = type;
			return attr;
		}
	}
	return NULL;
}

/* The unsigned number under @key, which must be there */
static inline u64 nldev_kunit_num(struct kunit *test,
				  const struct nlattr *table, const char *key)
{
	const struct nlattr *value = nldev_kunit_find(table, key, NULL);

	KUNIT_ASSERT_NOT_NULL_MSG(test, value, "no key %s", key);
	KUNIT_ASSERT_NE(test, nla_type(value), RDMA_NLDEV_ATTR_DRIVER_STRING);
	return nla_get_uint(value);
}

/* The string under @key, which must be there */
static inline const char *
nldev_kunit_str(struct kunit *test, const struct nlattr *table, const char *key)
{
	const struct nlattr *value = nldev_kunit_find(table, key, NULL);

	KUNIT_ASSERT_NOT_NULL_MSG(test, value, "no key %s", key);
	KUNIT_ASSERT_EQ(test, nla_type(value), RDMA_NLDEV_ATTR_DRIVER_STRING);
	return nla_data(value);
}

#endif /* RDMA_NLDEV_KUNIT_H */
