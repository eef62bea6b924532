/* SPDX-License-Identifier: GPL-2.0 */
/* Make and destroy the smallest object of each type that can be dumped. */
#ifndef RES_OBJECTS_H
#define RES_OBJECTS_H

#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_netlink.h>

#include "rdma_test.h"

/* What the objects are made from */
struct res_parents {
	struct rt_dev dev;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct rdma_event_channel *channel;
};

static inline int res_parents_init(struct res_parents *parents, int unit)
{
	if (rt_dev_add(&parents->dev, "rxe", unit))
		return -1;
	parents->pd = ibv_alloc_pd(parents->dev.ctx);
	parents->cq = ibv_create_cq(parents->dev.ctx, 1, NULL, NULL, 0);
	parents->channel = rdma_create_event_channel();
	return parents->pd && parents->cq && parents->channel ? 0 : -1;
}

static inline struct ibv_qp *res_create_qp(struct res_parents *parents,
					   struct ibv_srq *srq)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = parents->cq,
		.recv_cq = parents->cq,
		.srq = srq,
		.cap = { 1, 1, 1, 1 },
	};

	return ibv_create_qp(parents->pd, &init);
}

static inline struct rdma_cm_id *res_create_cm_id(struct res_parents *parents)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = inet_addr(parents->dev.ip),
	};
	struct rdma_cm_id *id;

	if (rdma_create_id(parents->channel, &id, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(id, (struct sockaddr *)&address))
		return NULL;
	return id;
}

/* A type goes by the command that dumps it. */
static inline void *res_create(struct res_parents *parents, int command)
{
	struct ibv_srq_init_attr srq = { .attr = { 1, 1 } };
	static char memory;

	switch (command) {
	case RDMA_NLDEV_CMD_RES_CTX_GET:
		return ibv_open_device(parents->dev.ctx->device);
	case RDMA_NLDEV_CMD_RES_PD_GET:
		return ibv_alloc_pd(parents->dev.ctx);
	case RDMA_NLDEV_CMD_RES_CQ_GET:
		return ibv_create_cq(parents->dev.ctx, 1, NULL, NULL, 0);
	case RDMA_NLDEV_CMD_RES_QP_GET:
		return res_create_qp(parents, NULL);
	case RDMA_NLDEV_CMD_RES_SRQ_GET:
		return ibv_create_srq(parents->pd, &srq);
	case RDMA_NLDEV_CMD_RES_CM_ID_GET:
		return res_create_cm_id(parents);
	default:
		return ibv_reg_mr(parents->pd, &memory, 1, IBV_ACCESS_LOCAL_WRITE);
	}
}

static inline int res_destroy(void *object, int command)
{
	switch (command) {
	case RDMA_NLDEV_CMD_RES_CTX_GET:
		return ibv_close_device(object);
	case RDMA_NLDEV_CMD_RES_PD_GET:
		return ibv_dealloc_pd(object);
	case RDMA_NLDEV_CMD_RES_CQ_GET:
		return ibv_destroy_cq(object);
	case RDMA_NLDEV_CMD_RES_QP_GET:
		return ibv_destroy_qp(object);
	case RDMA_NLDEV_CMD_RES_SRQ_GET:
		return ibv_destroy_srq(object);
	case RDMA_NLDEV_CMD_RES_CM_ID_GET:
		return rdma_destroy_id(object);
	default:
		return ibv_dereg_mr(object);
	}
}

#endif /* RES_OBJECTS_H */
