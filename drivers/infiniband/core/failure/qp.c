// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Where a QP leads, and its first error */

#include <linux/export.h>
#include <net/ipv6.h>
#include <rdma/ib_addr.h>
#include <rdma/nldev_table.h>

#include "../core_priv.h"
#include "../uverbs.h"
#include "context.h"
#include "events.h"
#include "log.h"
#include "qp.h"

enum error_source { FROM_COMPLETION = 1, FROM_OLD_COMPLETION, FROM_EVENT, FROM_STATE };

/* One word, so that the first error wins and a reader sees all of it */
union ib_qp_error {
	s64 word;
	struct {
		u32 seconds;
		u8 source;
		u8 status;
		u8 cause;
		u8 side;
	};
};

static void save_path(struct ib_qp_path *path, const struct ib_qp_attr *attr, int mask)
{
	const struct rdma_ah_attr *ah = &attr->ah_attr;

	if (mask & IB_QP_AV) {
		const struct ib_gid_attr *sgid = ah->grh.sgid_attr;

		path->dlid = ah->type == RDMA_AH_ATTR_TYPE_IB ? ah->ib.dlid : 0;
		path->sl = ah->sl;
		if (sgid) {
			path->has_grh = true;
			path->gid_type = sgid->gid_type;
			path->traffic_class = ah->grh.traffic_class;
			path->sgid_index = ah->grh.sgid_index;
			path->src = sgid->gid;
			path->dst = ah->grh.dgid;
		} else {
			path->has_grh = false;
			path->traffic_class = 0;
		}
	}
	if (mask & IB_QP_DEST_QPN)
		path->rqpn = attr->dest_qp_num;
	if (mask & IB_QP_PATH_MTU)
		path->mtu = attr->path_mtu;
	if (mask & IB_QP_TIMEOUT)
		path->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		path->retry_cnt = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		path->rnr_retry = attr->rnr_retry;
	path->known |= mask & IB_QP_PATH_MASK;
}

static void enter_service(struct ib_qp_history *history)
{
	WRITE_ONCE(history->stopping, false);
	WRITE_ONCE(history->in_service, true);
}

/* The provider has accepted @attr. */
void ib_qp_modified(struct ib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct ib_qp_history *history = qp->history;

	if (!history)
		return;

	if (mask & IB_QP_PATH_MASK && !history->is_iwarp)
		save_path(&history->path, attr, mask);
	if (!(mask & IB_QP_STATE))
		return;

	switch (attr->qp_state) {
	case IB_QPS_RTR:
		enter_service(history);
		break;
	case IB_QPS_RESET:
		history->path.known = 0;
		history->is_iwarp = false;
		atomic64_set(&history->error, 0);
		fallthrough;
	case IB_QPS_ERR:
		WRITE_ONCE(history->in_service, false);
		break;
	case IB_QPS_INIT:
		WRITE_ONCE(history->stopping, false);
		break;
	default:
		break;
	}
}

/* A modify to ERR or RESET */
int ib_qp_stop(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	bool begins = qp->history && !READ_ONCE(qp->history->stopping);
	int ret;

	/* The events that the provider raises for a requested flush are no errors. */
	if (begins)
		WRITE_ONCE(qp->history->stopping, true);

	ret = ib_security_modify_qp(qp, attr, mask, udata);
	if (!ret)
		ib_qp_modified(qp, attr, mask);
	else if (begins)
		WRITE_ONCE(qp->history->stopping, false);
	return ret;
}

/* An iWARP QP gets its path, and goes to RTS, without being modified. */
void ib_qp_connects(struct ib_qp *qp, const struct sockaddr_storage *src,
		    const struct sockaddr_storage *dst)
{
	struct ib_qp_history *history = qp->history;

	if (!history)
		return;

	rdma_ip2gid((struct sockaddr *)src, &history->path.src);
	rdma_ip2gid((struct sockaddr *)dst, &history->path.dst);
	/* Both families have the port in the same place. */
	history->path.src_port = ((const struct sockaddr_in *)src)->sin_port;
	history->path.dst_port = ((const struct sockaddr_in *)dst)->sin_port;
	history->is_iwarp = true;
	enter_service(history);
}
EXPORT_SYMBOL_FOR_MODULES(ib_qp_connects, "iw_cm");

const char *ib_endpoint_text(char text[IB_ENDPOINT_MAX], const union ib_gid *ip, __be16 port)
{
	if (ipv6_addr_v4mapped((const struct in6_addr *)ip->raw))
		snprintf(text, IB_ENDPOINT_MAX, "%pI4:%u", ip->raw + 12, be16_to_cpu(port));
	else
		snprintf(text, IB_ENDPOINT_MAX, "[%pI6c]:%u", ip->raw, be16_to_cpu(port));
	return text;
}

static void add_path(struct ib_failure *failure, struct ib_qp *qp)
{
	/* A modify at this moment may leave old and new attributes mixed. */
	struct ib_qp_path path = data_race(qp->history->path);
	u32 port = failure->port;

	if (READ_ONCE(qp->history->is_iwarp)) {
		char text[IB_ENDPOINT_MAX];

		ib_failure_add(failure, "src=%s", ib_endpoint_text(text, &path.src, path.src_port));
		ib_failure_add(failure, "dst=%s", ib_endpoint_text(text, &path.dst, path.dst_port));
		return;
	}

	if (path.known & IB_QP_DEST_QPN)
		ib_failure_add(failure, "rqpn=%u", path.rqpn);
	if (path.known & IB_QP_AV && path.has_grh)
		ib_failure_add(failure, "sgid_index=%u,sgid=%pI6c,dgid=%pI6c",
			       path.sgid_index, path.src.raw, path.dst.raw);
	if (path.known & IB_QP_AV && path.dlid && port)
		ib_failure_add(failure, "slid=%u,dlid=%u",
			       READ_ONCE(qp->device->port_data[port].cache.lid), path.dlid);
	if (path.known & IB_QP_PATH_MTU)
		ib_failure_add(failure, "mtu=%d", ib_mtu_enum_to_int(path.mtu));
	if (path.known & IB_QP_TIMEOUT)
		ib_failure_add(failure, "timeout=%u", path.timeout);
	if (path.known & IB_QP_RETRY_CNT)
		ib_failure_add(failure, "retry_cnt=%u", path.retry_cnt);
	if (path.known & IB_QP_RNR_RETRY)
		ib_failure_add(failure, "rnr_retry=%u", path.rnr_retry);
}

static const char *status_name(union ib_qp_error error)
{
	if (error.source == FROM_COMPLETION || error.source == FROM_OLD_COMPLETION)
		return ib_wc_status_name(error.status);
	return error.source == FROM_EVENT ? ib_event_name(error.status) : NULL;
}

static const struct ib_uobject *uobject_of(struct ib_qp *qp)
{
	/* An XRC target outlives the context that made it. */
	if (!qp->uobject || qp->qp_type == IB_QPT_XRC_TGT)
		return NULL;
	return &qp->uobject->uevent.uobject;
}

static __printf(3, 0) void record(struct ib_qp *qp, union ib_qp_error error,
				  const char *detail, va_list args)
{
	u32 port = READ_ONCE(qp->port);
	struct ib_failure failure;

	if (!port || !rdma_is_port_valid(qp->device, port))
		port = 0;
	else if (error.cause == IB_CAUSE_NO_ACK && error.source != FROM_OLD_COMPLETION &&
		 READ_ONCE(qp->device->port_data[port].down_since))
		error.cause = IB_CAUSE_PORT_DOWN;

	error.seconds = ktime_get_seconds();
	if (!qp->history || atomic64_cmpxchg(&qp->history->error, 0, error.word))
		return;

	ib_failure_init(&failure, qp->device, "qp_error", status_name(error), error.cause);
	ib_owner_of(&failure.owner, ib_qp_owner_res(qp), uobject_of(qp));
	ib_uobject_count_failure(uobject_of(qp), &failure);
	failure.port = port;
	failure.qpn = qp->qp_num;
	failure.has_qpn = true;
	if (error.side)
		ib_failure_add(&failure, "side=%s",
			       error.side == IB_SIDE_REQUESTER ? "requester" : "responder");
	add_path(&failure, qp);
	ib_failure_vadd(&failure, detail, args);
	if (error.source == FROM_OLD_COMPLETION)
		ib_failure_add(&failure, "late=1");
	ib_failure_record(&failure);
}

/* What a status means by its definition */
static enum ib_cause implied_cause(enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_RETRY_EXC_ERR:
		return IB_CAUSE_NO_ACK;
	case IB_WC_RNR_RETRY_EXC_ERR:
		return IB_CAUSE_NO_RECEIVE;
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_REM_OP_ERR:
	case IB_WC_REM_INV_RD_REQ_ERR:
	case IB_WC_REM_ABORT_ERR:
		return IB_CAUSE_REMOTE;
	case IB_WC_LOC_LEN_ERR:
		return IB_CAUSE_BAD_LENGTH;
	default:
		return IB_CAUSE_NONE;
	}
}

static __printf(6, 0) void record_completion(struct ib_qp *qp, enum error_source source,
					     enum ib_qp_side side, enum ib_wc_status status,
					     enum ib_cause cause, const char *detail, va_list args)
{
	union ib_qp_error error = {
		.source = source,
		.status = status,
		.cause = cause ?: implied_cause(status),
		.side = side,
	};

	if (status != IB_WC_SUCCESS && status != IB_WC_WR_FLUSH_ERR)
		record(qp, error, detail, args);
}

/**
 * ib_qp_failed() - record the error completion that breaks a QP
 * @qp: the QP. Only its first error since RESET is recorded.
 * @side: which half of it failed
 * @status: of the completion. A flush is ignored.
 * @cause: or IB_CAUSE_NONE for what @status implies
 * @detail: a format for the cause's keys, or NULL
 * @...: its arguments
 *
 * Call this before the consumer can see the completion.
 */
void ib_qp_failed(struct ib_qp *qp, enum ib_qp_side side, enum ib_wc_status status,
		  enum ib_cause cause, const char *detail, ...)
{
	va_list args;

	va_start(args, detail);
	record_completion(qp, FROM_COMPLETION, side, status, cause, detail, args);
	va_end(args);
}
EXPORT_SYMBOL(ib_qp_failed);

/**
 * ib_qp_failed_earlier() - record an error completion that went straight to user space
 * @qp: the QP. Only its first error since RESET is recorded.
 * @side: which half of it failed
 * @status: of the completion. A flush is ignored.
 * @cause: or IB_CAUSE_NONE for what @status implies
 * @detail: a format for the cause's keys, or NULL
 * @...: its arguments
 *
 * Its time is not known, so the present state of the port explains nothing.
 */
void ib_qp_failed_earlier(struct ib_qp *qp, enum ib_qp_side side, enum ib_wc_status status,
			  enum ib_cause cause, const char *detail, ...)
{
	va_list args;

	va_start(args, detail);
	record_completion(qp, FROM_OLD_COMPLETION, side, status, cause, detail, args);
	va_end(args);
}
EXPORT_SYMBOL(ib_qp_failed_earlier);

/**
 * ib_qp_failed_event() - record an error of a QP that has no completion
 * @qp: the QP. Only its first error since RESET is recorded.
 * @side: which half of it failed
 * @event: the asynchronous event that stands for the error
 * @cause: or IB_CAUSE_NONE
 * @detail: a format for the cause's keys, or NULL
 * @...: its arguments
 *
 * Call this before raising the event, which the core would record without a cause.
 */
void ib_qp_failed_event(struct ib_qp *qp, enum ib_qp_side side, enum ib_event_type event,
			enum ib_cause cause, const char *detail, ...)
{
	union ib_qp_error error = {
		.source = FROM_EVENT,
		.status = event,
		.cause = cause,
		.side = side,
	};
	va_list args;

	va_start(args, detail);
	record(qp, error, detail, args);
	va_end(args);
}
EXPORT_SYMBOL(ib_qp_failed_event);

/**
 * ib_qp_failed_silently() - record that a QP was found in error
 * @qp: the QP. Only its first error since RESET is recorded.
 * @side: which half of it failed
 * @cause: or IB_CAUSE_NONE
 * @detail: a format for the cause's keys, or NULL
 * @...: its arguments
 *
 * For an error of which neither a completion status nor an event is known.
 */
void ib_qp_failed_silently(struct ib_qp *qp, enum ib_qp_side side, enum ib_cause cause,
			   const char *detail, ...)
{
	union ib_qp_error error = { .source = FROM_STATE, .cause = cause, .side = side };
	va_list args;

	va_start(args, detail);
	record(qp, error, detail, args);
	va_end(args);
}
EXPORT_SYMBOL(ib_qp_failed_silently);

/**
 * ib_qp_presumed_healthy() - would an error of this QP be news?
 * @qp: the QP
 *
 * Return: true from RTR until the first error, or until the provider's
 * modify_qp() has returned from a move to ERR or RESET.
 */
bool ib_qp_presumed_healthy(struct ib_qp *qp)
{
	struct ib_qp_history *history = qp->history;

	return history && READ_ONCE(history->in_service) && !atomic64_read(&history->error);
}
EXPORT_SYMBOL(ib_qp_presumed_healthy);

/**
 * ib_qp_closed() - a QP's connection has ended in order
 * @qp: the QP
 *
 * Its events are then no errors, as after a requested move to ERR.
 */
void ib_qp_closed(struct ib_qp *qp)
{
	if (qp->history)
		WRITE_ONCE(qp->history->stopping, true);
}
EXPORT_SYMBOL(ib_qp_closed);

void ib_record_qp_event(const struct ib_event *event)
{
	struct ib_qp *qp = event->element.qp;

	if (!qp->history || READ_ONCE(qp->history->stopping))
		return;

	if (event->event == IB_EVENT_QP_FATAL)
		ib_qp_failed_event(qp, IB_SIDE_UNKNOWN, event->event, IB_CAUSE_NONE, NULL);
	else if (event->event == IB_EVENT_QP_REQ_ERR || event->event == IB_EVENT_QP_ACCESS_ERR)
		ib_qp_failed_event(qp, IB_SIDE_RESPONDER, event->event, IB_CAUSE_NONE, NULL);
}

void ib_qp_put_error(struct sk_buff *msg, struct ib_qp *qp)
{
	union ib_qp_error error = { .word = qp->history ? atomic64_read(&qp->history->error) : 0 };

	if (!error.word)
		return;

	rdma_table_string(msg, "error", status_name(error) ?: "-");
	rdma_table_string(msg, "error_cause", ib_cause_name(error.cause) ?: "-");
	rdma_table_u32(msg, "error_age", (u32)ktime_get_seconds() - error.seconds);
}
