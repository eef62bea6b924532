/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices: software ones that a test makes, and any that it adopts */
#ifndef RT_DEV_H
#define RT_DEV_H

#include <infiniband/verbs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "sys.h"

struct rt_dev {
	/* RDMA_DRIVER_UNKNOWN if the kernel does not tell, or for a bare link */
	enum rdma_driver_id provider;
	char name[IBV_SYSFS_NAME_MAX];
	/* An adopted device is never removed or renamed, and may lack a netdev and an IP. */
	bool adopted;
	char netdev[IF_NAMESIZE];
	char ip[INET_ADDRSTRLEN];

	/* More for rt_dev_add() to give the link; none is needed */
	const char *second_ip;
	const char *ip6;
	const char *link_local;
	/* An address of the subnet that nobody has. With one, the link does ARP. */
	const char *absent_ip;

	/* What rt_dev_probe() finds out */
	uint32_t index;
	uint8_t port;
	uint8_t link_layer;
	bool iwarp;
	enum ibv_mtu mtu;
	uint16_t lid;
	bool needs_grh;
	union ibv_gid gid;
	int gid_index;
	int remote_access;
	/* The IBV_QP_EX_WITH_* of flush and atomic write, if it has them */
	uint64_t newer_ops;
	bool odp;
	bool implicit_odp;
};

/*
 * A device on a dummy link of its own, which leads nowhere; 198.18.0.0/15 is
 * reserved for tests. Those that exist together need different units, 1 to 254.
 */
#define RT_LINK(unit) .netdev = "rdmatest" #unit, .ip = "198.18." #unit ".1"
#define RT_RXE(unit) .provider = RDMA_DRIVER_RXE, .name = "rxe_test" #unit, RT_LINK(unit)
#define RT_SIW(unit) .provider = RDMA_DRIVER_SIW, .name = "siw_test" #unit, RT_LINK(unit)

/*
 * For a program's set-up. These make and probe @dev, and remove it at the exit.
 * If RDMA_TEST_DEVICE is set, the second adopts the device that it names instead.
 */
void rt_dev_require(struct rt_dev *dev);
void rt_dev_require_any(struct rt_dev *dev);

/* The rest return 0, or something else after an error. */

/* Make or remove the link and the device, if it has a provider. */
int rt_dev_add(const struct rt_dev *dev);
int rt_dev_del(const struct rt_dev *dev);
/* Only the link, and only the device */
int rt_link_add(const struct rt_dev *dev);
int rt_link_del(const struct rt_dev *dev);
int rt_dev_register(const struct rt_dev *dev);
int rt_dev_unregister(const struct rt_dev *dev);
int rt_dev_rename(const struct rt_dev *dev, const char *name);

/*
 * Use the device "NAME" or "NAME/PORT" as it is. On RoCE its GID is the one of
 * RDMA_TEST_GID_INDEX, or else the first of RoCE v2, by preference of IPv4.
 */
int rt_dev_adopt(struct rt_dev *dev, const char *name);
/* Fails if the device is not there or has no address yet. */
int rt_dev_probe(struct rt_dev *dev);
/* Put the whole name of the device that starts with @prefix, and its index, in @dev. */
int rt_dev_find(struct rt_dev *dev, const char *prefix);

/* A new context, or NULL */
struct ibv_context *rt_open(const struct rt_dev *dev);

#endif /* RT_DEV_H */
