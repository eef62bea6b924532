// SPDX-License-Identifier: GPL-2.0
/* What a test must know of a device that exists, whatever its provider */
#include <arpa/inet.h>
#include <errno.h>
#include <rdma/ib_user_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "dev.h"
#include "netlink.h"

int rt_dev_find(struct rt_dev *dev, const char *prefix)
{
	char best[sizeof(dev->name)] = "";
	struct rt_nl_request request;
	struct nlattr *message;
	struct rt_nl nl;

	rt_nl_start(&request, RDMA_NLDEV_CMD_GET, NLM_F_DUMP);
	rt_nl_open(&nl, RT_NL_BUFFER_MAX);
	rt_nl_send(&nl, &request);
	while ((message = rt_nl_next(&nl))) {
		const char *name = rt_nl_data(rt_nl_find(message, RDMA_NLDEV_ATTR_DEV_NAME));

		/* The shortest, so that a whole name finds itself */
		if (strncmp(name, prefix, strlen(prefix)) ||
		    (*best && strlen(best) <= strlen(name)))
			continue;
		snprintf(best, sizeof(best), "%s", name);
		dev->index = rt_nl_num(message, RDMA_NLDEV_ATTR_DEV_INDEX);
	}
	rt_nl_close(&nl);

	if (!*best)
		return -ENODEV;
	strcpy(dev->name, best);
	return 0;
}

struct ibv_context *rt_open(const struct rt_dev *dev)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *ctx = NULL;

	if (!list)
		return NULL;
	for (int i = 0; list[i] && !ctx; i++)
		if (!strcmp(ibv_get_device_name(list[i]), dev->name))
			ctx = ibv_open_device(list[i]);
	ibv_free_device_list(list);
	return ctx;
}

static enum rdma_driver_id provider_of(const struct rt_dev *dev)
{
	struct rt_nl_request request;
	struct rt_nl nl;
	int64_t id;

	rt_nl_start(&request, RDMA_NLDEV_CMD_GET_CHARDEV, NLM_F_ACK);
	rt_nl_put_u32(&request, RDMA_NLDEV_ATTR_DEV_INDEX, dev->index);
	rt_nl_put_string(&request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
	rt_nl_open(&nl, RT_NL_BUFFER_MAX);
	rt_nl_send(&nl, &request);
	id = rt_nl_num(rt_nl_next(&nl), RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID);
	rt_nl_close(&nl);
	return id == RT_ABSENT ? RDMA_DRIVER_UNKNOWN : id;
}

static int probe_capabilities(struct rt_dev *dev, struct ibv_context *ctx)
{
	struct ibv_device_attr_ex attr;

	if (ibv_query_device_ex(ctx, NULL, &attr))
		return -1;

	dev->odp = attr.odp_caps.general_caps & IBV_ODP_SUPPORT;
	dev->implicit_odp = attr.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT;
	dev->remote_access = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
	dev->newer_ops = 0;
	if (attr.orig_attr.atomic_cap != IBV_ATOMIC_NONE)
		dev->remote_access |= IBV_ACCESS_REMOTE_ATOMIC;
	if (attr.device_cap_flags_ex & IB_UVERBS_DEVICE_FLUSH_GLOBAL)
		dev->remote_access |= IBV_ACCESS_FLUSH_GLOBAL;
	if (attr.device_cap_flags_ex & IB_UVERBS_DEVICE_FLUSH_PERSISTENT) {
		dev->remote_access |= IBV_ACCESS_FLUSH_PERSISTENT;
		dev->newer_ops |= IBV_QP_EX_WITH_FLUSH;
	}
	if (attr.device_cap_flags_ex & IB_UVERBS_DEVICE_ATOMIC_WRITE)
		dev->newer_ops |= IBV_QP_EX_WITH_ATOMIC_WRITE;
	return 0;
}

/* Empty unless the GID is an IPv4 address */
static void ip_of_gid(const union ibv_gid *gid, char ip[INET_ADDRSTRLEN])
{
	*ip = '\0';
	if (IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)gid))
		inet_ntop(AF_INET, &gid->raw[12], ip, INET_ADDRSTRLEN);
}

/* The GID of the highest rank is taken, and never one of rank 0. */
static int rank_of(const struct rt_dev *dev, const struct ibv_gid_entry *entry)
{
	const char *chosen = getenv("RDMA_TEST_GID_INDEX");
	bool v2 = entry->gid_type == IBV_GID_TYPE_ROCE_V2;
	char ip[INET_ADDRSTRLEN];

	ip_of_gid(&entry->gid, ip);
	if (*dev->ip)
		return v2 && !strcmp(ip, dev->ip);
	if (chosen && *chosen)
		return entry->gid_index == atoi(chosen);
	return 1 + 2 * v2 + !!*ip;
}

static int probe_roce_gid(struct rt_dev *dev, struct ibv_context *ctx, int table_length)
{
	struct ibv_gid_entry entry, best = {};
	int best_rank = 0, most = *dev->ip ? 1 : 4;

	for (int i = 0; i < table_length && best_rank < most; i++) {
		if (ibv_query_gid_ex(ctx, dev->port, i, &entry, 0) ||
		    rank_of(dev, &entry) <= best_rank)
			continue;
		best = entry;
		best_rank = rank_of(dev, &entry);
	}
	if (!best_rank)
		return -1;

	dev->gid = best.gid;
	dev->gid_index = best.gid_index;
	ip_of_gid(&best.gid, dev->ip);
	if_indextoname(best.ndev_ifindex, dev->netdev);
	return 0;
}

static int probe_port(struct rt_dev *dev, struct ibv_context *ctx)
{
	struct ibv_port_attr attr;

	dev->port = dev->port ?: 1;
	if (ibv_query_port(ctx, dev->port, &attr) || attr.state != IBV_PORT_ACTIVE)
		return -1;

	dev->link_layer = attr.link_layer;
	dev->iwarp = ctx->device->transport_type == IBV_TRANSPORT_IWARP;
	/* The same everywhere, since tests count packets */
	dev->mtu = MIN(attr.active_mtu, IBV_MTU_1024);
	if (dev->iwarp)
		return 0;

	if (attr.link_layer == IBV_LINK_LAYER_ETHERNET) {
		dev->needs_grh = true;
		return probe_roce_gid(dev, ctx, attr.gid_tbl_len);
	}
	dev->lid = attr.lid;
	dev->needs_grh = attr.flags & IBV_QPF_GRH_REQUIRED;
	return ibv_query_gid(ctx, dev->port, 0, &dev->gid);
}

int rt_dev_probe(struct rt_dev *dev)
{
	struct ibv_context *ctx = rt_open(dev);
	int err;

	if (!ctx)
		return -ENODEV;
	dev->index = ibv_get_device_index(ctx->device);
	dev->provider = dev->provider ?: provider_of(dev);
	err = probe_capabilities(dev, ctx) ?: probe_port(dev, ctx);
	ibv_close_device(ctx);
	return err;
}

int rt_dev_adopt(struct rt_dev *dev, const char *name)
{
	int length = strcspn(name, "/");

	*dev = (struct rt_dev){ .adopted = true };
	if (name[length])
		dev->port = atoi(name + length + 1);
	snprintf(dev->name, sizeof(dev->name), "%.*s", length, name);
	return rt_dev_probe(dev);
}
