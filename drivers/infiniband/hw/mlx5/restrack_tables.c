// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Driver tables for "rdma res show -dd".
 *
 * They hold only what the driver has in memory, and cost no firmware command.
 * The driver does not follow the rings of user space, so only kernel objects
 * report ring indices.
 */

#include <net/netlink.h>
#include <rdma/restrack.h>
#include "mlx5_ib.h"
#include "restrack.h"

static int end_table(struct sk_buff *msg, struct nlattr *table, bool full)
{
	if (full) {
		nla_nest_cancel(msg, table);
		return -EMSGSIZE;
	}

	nla_nest_end(msg, table);
	return 0;
}

/* With dynamic UARs nothing else in @bfregi is set up. */
static bool put_bfregs(struct sk_buff *msg, const struct mlx5_bfreg_info *bfregi)
{
	if (bfregi->lib_uar_dyn)
		return rdma_nl_put_driver_string(msg, "uar", "dynamic");

	return rdma_nl_put_driver_string(msg, "uar", "static") ||
	       rdma_nl_put_driver_u32(msg, "uar_pages",
				      bfregi->num_sys_pages) ||
	       rdma_nl_put_driver_u32(msg, "bfregs",
				      bfregi->total_num_bfregs) ||
	       rdma_nl_put_driver_u32(msg, "dyn_bfregs",
				      bfregi->num_dyn_bfregs) ||
	       rdma_nl_put_driver_u32(msg, "low_latency_bfregs",
				      bfregi->num_low_latency_bfregs);
}

static int fill_res_ctx_entry(struct sk_buff *msg, struct ib_ucontext *ibctx)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct mlx5_ib_ucontext *ctx = to_mucontext(ibctx);
	bool full;

	if (!table)
		return -EMSGSIZE;

	full = rdma_nl_put_driver_u32(msg, "devx_uid", ctx->devx_uid) ||
	       rdma_nl_put_driver_u32(msg, "tdn", ctx->tdn) ||
	       rdma_nl_put_driver_u32(msg, "cqe_version", ctx->cqe_version) ||
	       rdma_nl_put_driver_u64_hex(msg, "lib_caps", ctx->lib_caps) ||
	       put_bfregs(msg, &ctx->bfregi);
	return end_table(msg, table, full);
}

static int fill_res_pd_entry(struct sk_buff *msg, struct ib_pd *ibpd)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct mlx5_ib_pd *pd = to_mpd(ibpd);
	bool full;

	if (!table)
		return -EMSGSIZE;

	full = rdma_nl_put_driver_u32(msg, "hw_pdn", pd->pdn) ||
	       rdma_nl_put_driver_u32(msg, "devx_uid", pd->uid);
	return end_table(msg, table, full);
}

static int fill_res_cq_entry(struct sk_buff *msg, struct ib_cq *ibcq)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct mlx5_ib_cq *cq = to_mcq(ibcq);
	bool full;

	if (!table)
		return -EMSGSIZE;

	full = rdma_nl_put_driver_u32(msg, "hw_cqn", cq->mcq.cqn) ||
	       rdma_nl_put_driver_u32(msg, "devx_uid", cq->mcq.uid) ||
	       rdma_nl_put_driver_u32(msg, "cqe_size", cq->cqe_size) ||
	       rdma_nl_put_driver_u32(msg, "irq", cq->mcq.irqn);
	if (!full && rdma_is_kernel_res(&ibcq->res))
		full = rdma_nl_put_driver_u32(msg, "cons_index",
					      READ_ONCE(cq->mcq.cons_index));
	return end_table(msg, table, full);
}

static int fill_res_srq_entry(struct sk_buff *msg, struct ib_srq *ibsrq)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct mlx5_core_srq *srq = &to_msrq(ibsrq)->msrq;
	bool full;

	if (!table)
		return -EMSGSIZE;

	/* One WQE always stays on the free list. */
	full = rdma_nl_put_driver_u32(msg, "hw_srqn", srq->srqn) ||
	       rdma_nl_put_driver_u32(msg, "devx_uid", srq->uid) ||
	       rdma_nl_put_driver_u32(msg, "depth", srq->max - 1) ||
	       rdma_nl_put_driver_u32(msg, "max_gs", srq->max_gs);
	return end_table(msg, table, full);
}

/* Without wq->lock, the two indices can be from different moments. */
static u32 wq_used(const struct mlx5_ib_wq *wq)
{
	return clamp_t(int, READ_ONCE(wq->head) - READ_ONCE(wq->tail), 0,
		       wq->max_post);
}

static bool put_sq(struct sk_buff *msg, const struct mlx5_ib_qp *qp)
{
	if (!qp->sq.wqe_cnt)
		return false;

	if (rdma_nl_put_driver_u32(msg, "sq_wqe_cnt", qp->sq.wqe_cnt))
		return true;

	if (rdma_is_kernel_res(&qp->ibqp.res))
		return rdma_nl_put_driver_u32(msg, "sq_depth",
					      qp->sq.max_post) ||
		       rdma_nl_put_driver_u32(msg, "sq_used", wq_used(&qp->sq));

	return qp->bfregn != MLX5_IB_INVALID_BFREG &&
	       rdma_nl_put_driver_u32(msg, "bfreg", qp->bfregn);
}

static bool put_rq(struct sk_buff *msg, const struct mlx5_ib_qp *qp)
{
	if (!qp->rq.wqe_cnt)
		return false;

	if (rdma_nl_put_driver_u32(msg, "rq_depth", qp->rq.max_post) ||
	    rdma_nl_put_driver_u32(msg, "rq_max_gs", qp->rq.max_gs))
		return true;

	return rdma_is_kernel_res(&qp->ibqp.res) &&
	       rdma_nl_put_driver_u32(msg, "rq_used", wq_used(&qp->rq));
}

int mlx5_ib_fill_qp_table(struct sk_buff *msg, struct mlx5_ib_qp *qp)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	bool full;

	if (!table)
		return -EMSGSIZE;

	full = rdma_nl_put_driver_u32_hex(msg, "create_flags", qp->flags) ||
	       put_sq(msg, qp) || put_rq(msg, qp);
	return end_table(msg, table, full);
}

/*
 * The MR's type says which half of its union is valid. Re-registration runs
 * during a dump and frees mr->umem, so read only the MR's own scalars.
 */
int mlx5_ib_put_mr_keys(struct sk_buff *msg, struct mlx5_ib_mr *mr)
{
	unsigned int page_shift;

	switch (mr->ibmr.type) {
	case IB_MR_TYPE_USER:
	case IB_MR_TYPE_DM:
		if (rdma_nl_put_driver_u32_hex(msg, "access",
					       READ_ONCE(mr->access_flags)))
			return -EMSGSIZE;

		/* Zero if the MR has no page list of its own */
		page_shift = READ_ONCE(mr->page_shift);
		if (!page_shift)
			return 0;
		return rdma_nl_put_driver_u32(msg, "page_shift", page_shift);
	default:
		if (rdma_nl_put_driver_u32(msg, "max_descs", mr->max_descs))
			return -EMSGSIZE;
		return rdma_nl_put_driver_u32(msg, "descs",
					      READ_ONCE(mr->mmkey.ndescs));
	}
}

const struct ib_device_ops mlx5_ib_restrack_table_ops = {
	.fill_res_cq_entry = fill_res_cq_entry,
	.fill_res_ctx_entry = fill_res_ctx_entry,
	.fill_res_pd_entry = fill_res_pd_entry,
	.fill_res_srq_entry = fill_res_srq_entry,
};
