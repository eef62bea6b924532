/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each way to reach an on-demand paging MR through verbs.
 */
#ifndef ODP_VERBS_H
#define ODP_VERBS_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kselftest.h"
#include "rdma_test.h"

#define PAGE		((size_t)getpagesize())
#define ODP_ALIGN	(2UL << 20)
#define ODP_BOUNCE_SIZE	(16 * PAGE)
#define ODP_TIMEOUT_S	(3 * RT_DEADLINE)

#define PINNED_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | \
			 IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define ODP_ACCESS	(PINNED_ACCESS | IBV_ACCESS_FLUSH_PERSISTENT | \
			 IBV_ACCESS_ON_DEMAND)

/* Shared by all the tests of a program, each of which opens it anew. */
static struct rt_dev odp_dev;

/* Two connected QPs, and pinned memory for the far end of each transfer. */
struct odp_link {
	struct ibv_pd *pd;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_qp *requester;
	struct ibv_qp *responder;
	struct ibv_mr *bounce;
};

/* The part that the ODP MR plays. */
enum odp_role {
	SEND_SOURCE,
	RECV_TARGET,
	WRITE_SOURCE,
	WRITE_TARGET,
	READ_SOURCE,
	READ_TARGET,
	FETCH_ADD_TARGET,
	CMP_SWAP_TARGET,
	ATOMIC_RESULT,
	ATOMIC_WRITE_TARGET,
	FLUSH_TARGET,
};

/*
 * Untouched small pages. The alignment keeps them in one page table, so that
 * the kernel changes any range of them with one notification.
 */
static inline char *odp_map(size_t length)
{
	char *area, *buf;

	area = mmap(NULL, length + ODP_ALIGN, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (area == MAP_FAILED)
		return NULL;

	buf = area + (-(uintptr_t)area & (ODP_ALIGN - 1));
	if (buf != area)
		munmap(area, buf - area);
	munmap(buf + length, area + ODP_ALIGN - buf);
	madvise(buf, length, MADV_NOHUGEPAGE);
	return buf;
}

static inline struct ibv_qp *odp_create_qp(struct odp_link *link)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = link->send_cq,
		.recv_cq = link->recv_cq,
		.cap = { 4, 4, 1, 1, sizeof(uint64_t) },
		.sq_sig_all = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = link->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND |
				  IBV_QP_EX_WITH_RDMA_WRITE |
				  IBV_QP_EX_WITH_RDMA_READ |
				  IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD |
				  IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
				  IBV_QP_EX_WITH_ATOMIC_WRITE |
				  IBV_QP_EX_WITH_FLUSH,
	};

	return ibv_create_qp_ex(link->pd->context, &attr);
}

static inline int odp_link_open(struct odp_link *link)
{
	struct ibv_qp_attr attr = {
		.qp_access_flags = PINNED_ACCESS | IBV_ACCESS_FLUSH_PERSISTENT,
	};
	struct ibv_context *ctx = rt_open(odp_dev.name);
	char *bounce = odp_map(ODP_BOUNCE_SIZE);

	if (!ctx || !bounce)
		return -1;

	link->pd = ibv_alloc_pd(ctx);
	link->send_cq = ibv_create_cq(ctx, 8, NULL, NULL, 0);
	link->recv_cq = ibv_create_cq(ctx, 8, NULL, NULL, 0);
	if (!link->pd || !link->send_cq || !link->recv_cq)
		return -1;

	link->bounce = ibv_reg_mr(link->pd, bounce, ODP_BOUNCE_SIZE,
				  PINNED_ACCESS);
	link->requester = odp_create_qp(link);
	link->responder = odp_create_qp(link);
	if (!link->bounce || !link->requester || !link->responder)
		return -1;

	return rt_connect(&odp_dev, link->requester, link->responder->qp_num) ?:
	       rt_connect(&odp_dev, link->responder, link->requester->qp_num) ?:
	       ibv_modify_qp(link->responder, &attr, IBV_QP_ACCESS_FLAGS);
}

/* The kernel releases every object that is left in the context. */
static inline void odp_link_close(struct odp_link *link)
{
	ibv_close_device(link->pd->context);
}

static inline bool odp_role_is_local(enum odp_role role)
{
	return role == SEND_SOURCE || role == WRITE_SOURCE ||
	       role == READ_TARGET || role == ATOMIC_RESULT;
}

/*
 * Run one work request between @length bytes at @offset in @mr and the start
 * of the bounce buffer. Returns its completion status, or -1.
 */
static inline int odp_access(struct odp_link *link, enum odp_role role,
			     struct ibv_mr *mr, size_t offset, size_t length)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(link->requester);
	struct ibv_sge odp = { (uintptr_t)mr->addr + offset, length, mr->lkey };
	struct ibv_sge bounce = {
		(uintptr_t)link->bounce->addr, length, link->bounce->lkey
	};
	bool is_send = role == SEND_SOURCE || role == RECV_TARGET;
	bool is_local = odp_role_is_local(role);
	struct ibv_sge *local = is_local ? &odp : &bounce;
	struct ibv_sge *remote = is_local ? &bounce : &odp;
	uint32_t rkey = is_local ? link->bounce->rkey : mr->rkey;
	struct ibv_recv_wr recv = { .sg_list = remote, .num_sge = 1 }, *bad;
	int status;

	if (is_send && ibv_post_recv(link->responder, &recv, &bad))
		return -1;

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	switch (role) {
	case SEND_SOURCE:
	case RECV_TARGET:
		ibv_wr_send(qp);
		break;
	case WRITE_SOURCE:
	case WRITE_TARGET:
		ibv_wr_rdma_write(qp, rkey, remote->addr);
		break;
	case READ_SOURCE:
	case READ_TARGET:
		ibv_wr_rdma_read(qp, rkey, remote->addr);
		break;
	case FETCH_ADD_TARGET:
	case ATOMIC_RESULT:
		ibv_wr_atomic_fetch_add(qp, rkey, remote->addr, 1);
		break;
	case CMP_SWAP_TARGET:
		ibv_wr_atomic_cmp_swp(qp, rkey, remote->addr, 0, 1);
		break;
	case ATOMIC_WRITE_TARGET:
		ibv_wr_atomic_write(qp, rkey, remote->addr, link->bounce->addr);
		break;
	case FLUSH_TARGET:
		ibv_wr_flush(qp, rkey, remote->addr, length,
			     IBV_FLUSH_PERSISTENT, IBV_FLUSH_RANGE);
		break;
	}
	if (role != ATOMIC_WRITE_TARGET && role != FLUSH_TARGET)
		ibv_wr_set_sge(qp, local->lkey, local->addr, local->length);
	if (ibv_wr_complete(qp))
		return -1;

	status = rt_poll(link->send_cq);
	if (is_send && status == IBV_WC_SUCCESS)
		status = rt_poll(link->recv_cq);
	return status;
}

/*
 * rdma-core's rxe provider has neither ibv_advise_mr() nor ibv_rereg_mr(), so
 * these two ask the kernel directly. Both return 0 or an errno.
 */
static inline int odp_advise(struct ibv_mr *mr, uint32_t advice, uint32_t flags,
			     size_t offset, size_t length)
{
	struct ibv_sge sge = { (uintptr_t)mr->addr + offset, length, mr->lkey };
	const struct ib_uverbs_attr attrs[] = {
		{
			.attr_id = UVERBS_ATTR_ADVISE_MR_PD_HANDLE,
			.data = mr->pd->handle,
		}, {
			.attr_id = UVERBS_ATTR_ADVISE_MR_ADVICE,
			.len = sizeof(uint64_t),
			.data = advice,
		}, {
			.attr_id = UVERBS_ATTR_ADVISE_MR_FLAGS,
			.len = sizeof(uint64_t),
			.data = flags,
		}, {
			.attr_id = UVERBS_ATTR_ADVISE_MR_SGE_LIST,
			.len = sizeof(sge),
			.data = (uintptr_t)&sge,
		},
	};
	union {
		struct ib_uverbs_ioctl_hdr hdr;
		char bytes[sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(attrs)];
	} cmd = {
		.hdr = {
			.length = sizeof(cmd),
			.object_id = UVERBS_OBJECT_MR,
			.method_id = UVERBS_METHOD_ADVISE_MR,
			.num_attrs = sizeof(attrs) / sizeof(*attrs),
			.driver_id = RDMA_DRIVER_RXE,
		},
	};

	memcpy(cmd.bytes + sizeof(cmd.hdr), attrs, sizeof(attrs));
	return ioctl(mr->context->cmd_fd, RDMA_VERBS_IOCTL, &cmd) ? errno : 0;
}

static inline int odp_rereg(struct ibv_mr *mr, struct ibv_pd *pd,
			    uint32_t access)
{
	return rt_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS,
			   pd, 0, access);
}

static inline void odp_dev_del(void)
{
	rt_dev_del(&odp_dev);
}

/* Make the device, for as long as this process runs. */
static inline void odp_dev_add(void)
{
	struct ibv_device_attr_ex attr;

	if (geteuid())
		ksft_exit_skip("must be run as root\n");

	atexit(odp_dev_del);
	if (rt_dev_add(&odp_dev, "rxe", 1) ||
	    ibv_query_device_ex(odp_dev.ctx, NULL, &attr))
		ksft_exit_fail_msg("cannot make an rxe device\n");
	if (!(attr.odp_caps.general_caps & IBV_ODP_SUPPORT))
		ksft_exit_skip("this kernel has no on-demand paging\n");
}

#endif /* ODP_VERBS_H */
