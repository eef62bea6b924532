// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "rdma_test.h"

#define COMMAND_MAX 2048
#define QUEUE_DEPTH 64

int rt_run(const char *fmt, ...)
{
	char command[COMMAND_MAX];
	va_list args;
	int status;

	va_start(args, fmt);
	vsnprintf(command, sizeof(command), fmt, args);
	va_end(args);
	fflush(stdout);
	status = system(command);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

char *rt_output(const char *fmt, ...)
{
	char command[COMMAND_MAX], *text = NULL;
	va_list args;
	size_t size = 0;
	FILE *pipe;

	va_start(args, fmt);
	vsnprintf(command, sizeof(command), fmt, args);
	va_end(args);
	pipe = popen(command, "r");
	if (!pipe)
		return NULL;
	if (getdelim(&text, &size, '\0', pipe) < 0) {
		free(text);
		text = strdup("");
	}
	if (!pclose(pipe))
		return text;
	free(text);
	return NULL;
}

const char *rt_word(const char *text, const char *key)
{
	static __thread char word[256];
	size_t length = strlen(key);

	for (const char *at = text; at && (at = strstr(at, key)); at += length) {
		if ((at == text || isspace(at[-1]) || at[-1] == '\\') &&
		    isspace(at[length]) &&
		    sscanf(at + length, " %255[^ \t\n\\]", word) == 1)
			return word;
	}
	return NULL;
}

int64_t rt_num(const char *text, const char *key)
{
	const char *word = rt_word(text, key);

	return word ? strtoll(word, NULL, 0) : RT_ABSENT;
}

int64_t rt_query(const char *key, const char *fmt, ...)
{
	char command[COMMAND_MAX], *text;
	va_list args;
	int64_t value;

	va_start(args, fmt);
	vsnprintf(command, sizeof(command), fmt, args);
	va_end(args);
	text = rt_output("%s", command);
	value = rt_num(text, key);
	free(text);
	return value;
}

long rt_pinned_pages(void)
{
	return rt_query("VmPin:", "cat /proc/%d/status", getpid()) /
	       (getpagesize() / 1024);
}

double rt_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

struct ibv_context *rt_open(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *ctx = NULL;

	if (!list)
		return NULL;
	for (int i = 0; list[i] && !ctx; i++)
		if (!strcmp(ibv_get_device_name(list[i]), name))
			ctx = ibv_open_device(list[i]);
	ibv_free_device_list(list);
	return ctx;
}

static bool find_ipv4_gid(struct rt_dev *dev)
{
	in_addr_t ip = inet_addr(dev->ip);

	for (dev->gid_index = 0; dev->gid_index < 4; dev->gid_index++)
		if (!ibv_query_gid(dev->ctx, 1, dev->gid_index, &dev->gid) &&
		    !memcmp(&dev->gid.raw[12], &ip, sizeof(ip)))
			return true;
	return false;
}

int rt_dev_add(struct rt_dev *dev, const char *type, int unit)
{
	bool rxe = !strcmp(type, "rxe");
	double deadline;

	memset(dev, 0, sizeof(*dev));
	snprintf(dev->name, sizeof(dev->name), "%s_test%d", type, unit);
	snprintf(dev->netdev, sizeof(dev->netdev), "rdmatest%d", unit & 0xff);
	/* 198.18.0.0/15 is reserved for tests, and a dummy link leads nowhere. */
	snprintf(dev->ip, sizeof(dev->ip), "198.18.%d.1", unit & 0xff);

	/* A test that was killed may have left the pair behind. */
	rt_run("[ ! -e /sys/class/net/%1$s ] || { rdma link del %2$s; ip link del %1$s; }",
	       dev->netdev, dev->name);
	if (rt_run("modprobe -a ib_uverbs rdma_ucm %s", rxe ? "rdma_rxe" : type) ||
	    rt_run("ip link add %s up type dummy", dev->netdev) ||
	    rt_run("ip addr add %s/24 dev %s", dev->ip, dev->netdev) ||
	    rt_run("rdma link add %s type %s netdev %s", dev->name, type,
		   dev->netdev))
		return -1;

	/* udev may still be making the node, and GIDs come from a work item. */
	for (deadline = rt_now() + RT_DEADLINE; rt_now() < deadline; usleep(10000)) {
		if (!dev->ctx)
			dev->ctx = rt_open(dev->name);
		if (dev->ctx && (!rxe || find_ipv4_gid(dev)))
			return 0;
	}
	return -1;
}

int rt_dev_del(struct rt_dev *dev)
{
	if (dev->ctx)
		ibv_close_device(dev->ctx);
	dev->ctx = NULL;
	return rt_run("rdma link del %s", dev->name) |
	       rt_run("ip link del %s", dev->netdev);
}

int rt_connect(const struct rt_dev *dev, struct ibv_qp *qp, uint32_t dest_qpn)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_READ |
				   IBV_ACCESS_REMOTE_WRITE |
				   IBV_ACCESS_REMOTE_ATOMIC |
				   IBV_ACCESS_FLUSH_GLOBAL,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = dest_qpn,
		.max_dest_rd_atomic = 4,
		.max_rd_atomic = 4,
		.min_rnr_timer = 12,
		/* Four seconds, so that a slow machine does not retransmit */
		.timeout = 20,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = {
			.is_global = 1,
			.port_num = 1,
			.grh.dgid = dev->gid,
			.grh.sgid_index = dev->gid_index,
			.grh.hop_limit = 1,
		},
	};

	if (ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX |
			  IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
		return -1;
	attr.qp_state = IBV_QPS_RTR;
	if (ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
			  IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER))
		return -1;
	attr.qp_state = IBV_QPS_RTS;
	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT |
			     IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

int rt_pair_create(struct rt_pair *pair, const struct rt_dev *dev,
		   struct ibv_pd *pd)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 2, 2 },
	};

	memset(pair, 0, sizeof(*pair));
	for (int i = 0; i < 2; i++) {
		pair->cq[i] = ibv_create_cq(pd->context, 2 * QUEUE_DEPTH, NULL,
					    NULL, 0);
		if (!pair->cq[i])
			return -1;
		init.send_cq = pair->cq[i];
		init.recv_cq = pair->cq[i];
		pair->qp[i] = ibv_create_qp(pd, &init);
		if (!pair->qp[i])
			return -1;
	}
	return rt_connect(dev, pair->qp[0], pair->qp[1]->qp_num) ?:
	       rt_connect(dev, pair->qp[1], pair->qp[0]->qp_num);
}

void rt_pair_destroy(struct rt_pair *pair)
{
	for (int i = 0; i < 2; i++) {
		if (pair->qp[i])
			ibv_destroy_qp(pair->qp[i]);
		if (pair->cq[i])
			ibv_destroy_cq(pair->cq[i]);
	}
	memset(pair, 0, sizeof(*pair));
}

int rt_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, size_t length,
		int access)
{
	struct ib_uverbs_rereg_mr_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_rereg_mr body;
	} request = {
		.header = {
			.command = IB_USER_VERBS_CMD_REREG_MR,
			.in_words = sizeof(request) / 4,
			.out_words = sizeof(response) / 4,
		},
		.body = {
			.response = (uintptr_t)&response,
			.mr_handle = mr->handle,
			.flags = flags,
			.start = (uintptr_t)mr->addr,
			.hca_va = (uintptr_t)mr->addr,
			.length = length,
			.pd_handle = pd->handle,
			.access_flags = access,
		},
	};

	if (write(mr->context->cmd_fd, &request, sizeof(request)) < 0)
		return errno;
	if (flags & IBV_REREG_MR_CHANGE_PD)
		mr->pd = pd;
	return 0;
}

int rt_post_send(struct ibv_qp *qp, enum ibv_wr_opcode opcode, void *local,
		 uint32_t length, uint32_t lkey, void *remote, uint32_t rkey)
{
	struct ibv_sge sge = { (uintptr_t)local, length, lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)remote, rkey },
	};

	return ibv_post_send(qp, &wr, &bad);
}

int rt_post_recv(struct ibv_qp *qp, void *local, uint32_t length, uint32_t lkey)
{
	struct ibv_sge sge = { (uintptr_t)local, length, lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	return ibv_post_recv(qp, &wr, &bad);
}

int rt_poll(struct ibv_cq *cq)
{
	double deadline = rt_now() + RT_DEADLINE;
	struct ibv_wc wc;
	int found;

	/* The software providers work in kernel threads, which need the CPU. */
	while (!(found = ibv_poll_cq(cq, 1, &wc)) && rt_now() < deadline)
		sched_yield();
	return found == 1 ? (int)wc.status : -1;
}
