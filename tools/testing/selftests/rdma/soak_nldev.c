// SPDX-License-Identifier: GPL-2.0
/* Raw nldev requests, and the soak's job that sends malformed ones. */

#include "kselftest.h"
#include "nldev_dump.h"
#include "soak.h"

#define NOBODY 65534

void soak_request_start(struct soak_request *request, int command, int flags)
{
	*request = (struct soak_request){
		.header.nlmsg_len = NLMSG_HDRLEN,
		.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
		.header.nlmsg_flags = NLM_F_REQUEST | flags,
	};
}

void soak_request_put(struct soak_request *request, int type, const void *data,
		      size_t length)
{
	struct nlattr *attr = (void *)request + request->header.nlmsg_len;

	*attr = (struct nlattr){ NLA_HDRLEN + length, type };
	memcpy(nla_data(attr), data, length);
	request->header.nlmsg_len += NLA_ALIGN(attr->nla_len);
}

static void put_u32(struct soak_request *request, int type, uint32_t value)
{
	soak_request_put(request, type, &value, sizeof(value));
}

/* The kernel answers within send() and recv(), so there is nothing to wait for. */
static char reply[NLDEV_BUFFER_MAX] __aligned(NLMSG_ALIGNTO);

static int open_and_send(const struct soak_request *request)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_RDMA);

	send(fd, request, request->header.nlmsg_len, 0);
	return fd;
}

int soak_request_send(const struct soak_request *request, unsigned int replies)
{
	struct nlmsghdr *header = (void *)reply;
	int fd = open_and_send(request), err = 0;

	while (replies--) {
		if (recv(fd, reply, sizeof(reply), 0) < 0) {
			err = -errno;
			break;
		}
		if (header->nlmsg_type < NLMSG_MIN_TYPE) {
			err = *(int *)NLMSG_DATA(header);
			break;
		}
	}
	close(fd);
	return err;
}

int soak_device_index(const char *prefix)
{
	struct soak_request request;
	int fd, length, index = -1;

	soak_request_start(&request, RDMA_NLDEV_CMD_GET, NLM_F_DUMP);
	fd = open_and_send(&request);
	while ((length = recv(fd, reply, sizeof(reply), 0)) > 0) {
		for (struct nlmsghdr *header = (void *)reply;
		     NLMSG_OK(header, length) && header->nlmsg_type >= NLMSG_MIN_TYPE;
		     header = NLMSG_NEXT(header, length)) {
			/* A device begins with its index and its name. */
			struct nlattr *first = NLMSG_DATA(header);

			if (!strncmp(nla_data(nla_next(first)), prefix, strlen(prefix)))
				index = *(uint32_t *)nla_data(first);
		}
	}
	close(fd);
	return index;
}

/* Each command that the series changes, and the attribute that picks one object */
static const int queries[][2] = {
	{ RDMA_NLDEV_CMD_RES_CTX_GET, RDMA_NLDEV_ATTR_RES_CTXN },
	{ RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PDN },
	{ RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_ATTR_RES_CQN },
	{ RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_LQPN },
	{ RDMA_NLDEV_CMD_RES_SRQ_GET, RDMA_NLDEV_ATTR_RES_SRQN },
	{ RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MRN },
	{ RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_IDN },
	{ RDMA_NLDEV_CMD_STAT_GET, RDMA_NLDEV_ATTR_RES_MRN },
};

static void spoil(struct soak_request *request)
{
	size_t length = request->header.nlmsg_len - NLMSG_HDRLEN;
	uint64_t junk[2] = { soak_wild(), soak_wild() };

	switch (soak_below(5)) {
	case 0:
		request->header.nlmsg_type =
			RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, soak_below(RDMA_NLDEV_NUM_OPS + 2));
		break;
	case 1:
		put_u32(request, soak_below(RDMA_NLDEV_ATTR_MAX + 2), junk[0]);
		break;
	case 2:
		soak_request_put(request,
				 soak_below(RDMA_NLDEV_ATTR_MAX) | (random() & NLA_F_NESTED),
				 junk, soak_below(sizeof(junk)));
		break;
	case 3:
		request->attrs[soak_below(length)] = junk[0];
		break;
	default:
		request->header.nlmsg_len -= soak_below(length);
	}
}

void soak_nldev_job(void)
{
	static const char * const names[] = { "soak_a", "soak_b", "soak_c", "hns_" };
	int index = soak_device_index(names[soak_below(ARRAY_SIZE(names))]);

	/* Else a request that came out well formed could reconfigure the machine. */
	soak_fail_allocations(true);
	if (setuid(NOBODY))
		return;

	while (soak_next_step()) {
		const int *query = queries[soak_below(ARRAY_SIZE(queries))];
		bool dump = soak_one_in(2), malformed = soak_one_in(2);
		struct soak_request request;
		int err;

		soak_request_start(&request, query[0], dump ? NLM_F_DUMP : NLM_F_ACK);
		put_u32(&request, RDMA_NLDEV_ATTR_DEV_INDEX, index);
		if (query[0] == RDMA_NLDEV_CMD_STAT_GET)
			put_u32(&request, RDMA_NLDEV_ATTR_STAT_RES,
				soak_one_in(4) ? RDMA_NLDEV_ATTR_RES_QP : RDMA_NLDEV_ATTR_RES_MR);
		if (soak_one_in(4))
			put_u32(&request, RDMA_NLDEV_ATTR_PORT_INDEX, soak_below(3));
		if (!dump)
			put_u32(&request, query[1], soak_below(64));
		if (malformed)
			spoil(&request);

		/* Some dumps are abandoned half way. */
		err = soak_request_send(&request, 1 + soak_below(4));
		soak_did(NLDEV_REFUSED, malformed && index >= 0 && err == -EINVAL);
		soak_did(OUT_OF_MEMORY, err == -ENOMEM);
	}
}
