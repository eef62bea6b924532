/* SPDX-License-Identifier: GPL-2.0 */
/* A raw resource dump, read a message at a time so that a test can step in. */
#ifndef NLDEV_DUMP_H
#define NLDEV_DUMP_H

#include <errno.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "rdma_test.h"

#define NLDEV_BUFFER_MAX 32768

struct nldev_dump {
	int fd;
	/* The kernel sizes its messages by the reader's buffer. */
	size_t buffer_size;
	/* The entries of the current message */
	struct nlattr *table;
	/* Once the dump has ended: 0 or a negative errno */
	int status;
	char buffer[NLDEV_BUFFER_MAX] __aligned(NLMSG_ALIGNTO);
};

static inline void *nla_data(const struct nlattr *attr)
{
	return (char *)attr + NLA_HDRLEN;
}

static inline struct nlattr *nla_next(const struct nlattr *attr)
{
	return (void *)attr + NLA_ALIGN(attr->nla_len);
}

/* The member of @nest after @attr, the first if @attr is NULL, or NULL */
static inline struct nlattr *nla_step(const struct nlattr *nest,
				      const struct nlattr *attr)
{
	struct nlattr *next = attr ? nla_next(attr) : nla_data(nest);

	return next < nla_next(nest) ? next : NULL;
}

static inline struct nlattr *nla_find(const struct nlattr *nest, int type)
{
	for (struct nlattr *attr = NULL; (attr = nla_step(nest, attr));)
		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			return attr;
	return NULL;
}

static inline int64_t nla_find_u32(const struct nlattr *nest, int type)
{
	struct nlattr *attr = nla_find(nest, type);

	return attr ? (int64_t)*(uint32_t *)nla_data(attr) : RT_ABSENT;
}

/* RDMA_NLDEV_CMD_STAT_GET dumps the MRs' statistics. */
static inline int nldev_dump_start(struct nldev_dump *dump,
				   struct ibv_context *ctx, int command,
				   size_t buffer_size)
{
	struct {
		struct nlmsghdr header;
		struct {
			struct nlattr attr;
			uint32_t value;
		} u32[2];
	} request = {
		.header = {
			.nlmsg_len = sizeof(request),
			.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
			.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP,
		},
		.u32 = {
			{ { 8, RDMA_NLDEV_ATTR_DEV_INDEX },
			  ibv_get_device_index(ctx->device) },
			{ { 8, RDMA_NLDEV_ATTR_STAT_RES }, RDMA_NLDEV_ATTR_RES_MR },
		},
	};

	dump->buffer_size = buffer_size;
	dump->fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
	return send(dump->fd, &request, sizeof(request), 0) < 0 ? -errno : 0;
}

/* Read the next message into dump->table. Returns false at the end. */
static inline bool nldev_dump_next(struct nldev_dump *dump)
{
	struct nlmsghdr *header = (void *)dump->buffer;

	if (recv(dump->fd, dump->buffer, dump->buffer_size, 0) < 0) {
		dump->status = -errno;
	} else if (header->nlmsg_type < NLMSG_MIN_TYPE) {
		dump->status = *(int *)NLMSG_DATA(header);
	} else {
		/* The table follows the device's index and name. */
		dump->table = nla_next(nla_next(NLMSG_DATA(header)));
		return true;
	}
	close(dump->fd);
	return false;
}

#endif /* NLDEV_DUMP_H */
