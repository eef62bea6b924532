// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reports broken QPs and CQs. */

#include <rdma/ib_failure.h>
#include <rdma/ib_umem.h>
#include "hns_roce_common.h"
#include "hns_roce_failure_queue.h"
#include "hns_roce_hw_v2.h"

/* How many entries past the consumer index of a user's CQ are read */
#define REACH 64

/* The errors that break a QP, which a flush and GENERAL_ERR do not */
static const u8 statuses[] = {
	[HNS_ROCE_CQE_V2_LOCAL_LENGTH_ERR] = IB_WC_LOC_LEN_ERR,
	[HNS_ROCE_CQE_V2_LOCAL_QP_OP_ERR] = IB_WC_LOC_QP_OP_ERR,
	[HNS_ROCE_CQE_V2_LOCAL_PROT_ERR] = IB_WC_LOC_PROT_ERR,
	[HNS_ROCE_CQE_V2_MW_BIND_ERR] = IB_WC_MW_BIND_ERR,
	[HNS_ROCE_CQE_V2_BAD_RESP_ERR] = IB_WC_BAD_RESP_ERR,
	[HNS_ROCE_CQE_V2_LOCAL_ACCESS_ERR] = IB_WC_LOC_ACCESS_ERR,
	[HNS_ROCE_CQE_V2_REMOTE_INVAL_REQ_ERR] = IB_WC_REM_INV_REQ_ERR,
	[HNS_ROCE_CQE_V2_REMOTE_ACCESS_ERR] = IB_WC_REM_ACCESS_ERR,
	[HNS_ROCE_CQE_V2_REMOTE_OP_ERR] = IB_WC_REM_OP_ERR,
	[HNS_ROCE_CQE_V2_TRANSPORT_RETRY_EXC_ERR] = IB_WC_RETRY_EXC_ERR,
	[HNS_ROCE_CQE_V2_RNR_RETRY_EXC_ERR] = IB_WC_RNR_RETRY_EXC_ERR,
	[HNS_ROCE_CQE_V2_REMOTE_ABORT_ERR] = IB_WC_REM_ABORT_ERR,
};

static bool breaks_qp(const struct hns_roce_v2_cqe *cqe)
{
	u32 status = hr_reg_read(cqe, CQE_STATUS);

	return status != HNS_ROCE_CQE_V2_SUCCESS && status != HNS_ROCE_CQE_V2_WR_FLUSH_ERR &&
	       status != HNS_ROCE_CQE_V2_GENERAL_ERR;
}

static void report_cqe(struct hns_roce_qp *qp, const struct hns_roce_v2_cqe *cqe, bool late)
{
	typeof(ib_qp_failed) *failed = late ? ib_qp_failed_earlier : ib_qp_failed;
	u32 status = hr_reg_read(cqe, CQE_STATUS);

	/* Polling gives GENERAL_ERR for a status that it does not know. */
	failed(&qp->ibqp, hr_reg_read(cqe, CQE_S_R) ? IB_SIDE_RESPONDER : IB_SIDE_REQUESTER,
	       (status < ARRAY_SIZE(statuses) ? statuses[status] : 0) ?: IB_WC_GENERAL_ERR,
	       IB_CAUSE_NONE, "sub_status=0x%x", (u32)hr_reg_read(cqe, CQE_SUB_STATUS));
}

void hns_roce_qp_failed_cqe(struct hns_roce_qp *qp, const struct hns_roce_v2_cqe *cqe)
{
	report_cqe(qp, cqe, false);
}

/* Only these two events have a sub-type. The core records the others. */
void hns_roce_qp_failed_event(struct hns_roce_qp *qp, int event_type, int sub_type)
{
	if (event_type == HNS_ROCE_EVENT_TYPE_WQ_CATAS_ERROR)
		ib_qp_failed_event(&qp->ibqp, IB_SIDE_UNKNOWN, IB_EVENT_QP_FATAL, IB_CAUSE_NONE,
				   "sub_type=0x%x", sub_type);
	else if (event_type == HNS_ROCE_EVENT_TYPE_LOCAL_WQ_ACCESS_ERROR)
		ib_qp_failed_event(&qp->ibqp, IB_SIDE_RESPONDER, IB_EVENT_QP_ACCESS_ERR,
				   IB_CAUSE_NONE, "sub_type=0x%x", sub_type);
}

void hns_roce_cq_failed(struct hns_roce_cq *cq, int event_type)
{
	if (event_type == HNS_ROCE_EVENT_TYPE_CQ_OVERFLOW)
		ib_cq_failed(&cq->ib_cq, IB_CAUSE_OVERRUN, "cqe=%d", cq->ib_cq.cqe);
	else
		ib_cq_failed(&cq->ib_cq, IB_CAUSE_NONE, NULL);
}

/*
 * libhns moves a QP to ERR as it polls the error, before it writes the consumer
 * index. It also removes a QP's entries on a reset, so none here is stale. The
 * owner could forge one, and so get a row about its own QP.
 */
static bool find_error(struct hns_roce_qp *qp, struct ib_cq *ibcq)
{
	struct hns_roce_cq *cq = to_hr_cq(ibcq);
	struct hns_roce_v2_cqe cqe = {};
	u32 consumer, n;

	if (!cq->mtr.umem || !(cq->flags & HNS_ROCE_CQ_FLAG_RECORD_DB))
		return false;

	consumer = READ_ONCE(*(u32 *)cq->db.virt_addr);
	for (n = consumer; n - consumer < min(cq->cq_depth, REACH); n++) {
		if (ib_umem_copy_from(&cqe, cq->mtr.umem, (n & (cq->cq_depth - 1)) * cq->cqe_size,
				      HNS_ROCE_V2_CQE_SIZE) ||
		    hr_reg_read(&cqe, CQE_OWNER) == !!(n & cq->cq_depth))
			return false;

		if (hr_reg_read(&cqe, CQE_LCL_QPN) == qp->qpn && breaks_qp(&cqe)) {
			report_cqe(qp, &cqe, true);
			return true;
		}
	}
	return false;
}

/* The driver's state is ERR once that was asked for, or an event is on its way. */
static bool may_have_broken(struct hns_roce_qp *qp)
{
	return qp->ibqp.uobject && qp->state != IB_QPS_ERR && ib_qp_presumed_healthy(&qp->ibqp);
}

static bool find_error_in_cqs(struct hns_roce_qp *qp)
{
	struct ib_cq *send_cq = qp->ibqp.send_cq, *recv_cq = qp->ibqp.recv_cq;

	return (send_cq && find_error(qp, send_cq)) ||
	       (recv_cq && recv_cq != send_cq && find_error(qp, recv_cq));
}

void hns_roce_qp_look_for_error(struct hns_roce_qp *qp)
{
	if (may_have_broken(qp))
		find_error_in_cqs(qp);
}

void hns_roce_qp_queried(struct hns_roce_qp *qp, enum ib_qp_state state)
{
	if ((state == IB_QPS_ERR || state == IB_QPS_SQE) && may_have_broken(qp) &&
	    !find_error_in_cqs(qp))
		ib_qp_failed_silently(&qp->ibqp, IB_SIDE_UNKNOWN, IB_CAUSE_NONE, NULL);
}
