/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _IB_FAILURE_QP_H
#define _IB_FAILURE_QP_H

#include <linux/inet.h>
#include <linux/slab.h>
#include <rdma/ib_failure.h>

#include "../core_priv.h"

/* rdma_cm makes most kernel QPs. The module that they are for has made the PD. */
static inline const struct rdma_restrack_entry *ib_qp_owner_res(const struct ib_qp *qp)
{
	return qp->res.kern_name && qp->pd ? &qp->pd->res : &qp->res;
}

void ib_qp_modified(struct ib_qp *qp, const struct ib_qp_attr *attr, int mask);
int ib_qp_stop(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);

/*
 * In place of ib_security_modify_qp(), if ib_qp_history_follows(). Inline,
 * because every connection comes here three times.
 */
static inline int ib_qp_modify_with_history(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
					    struct ib_udata *udata)
{
	int ret;

	if (mask & IB_QP_STATE && (attr->qp_state == IB_QPS_ERR || attr->qp_state == IB_QPS_RESET))
		return ib_qp_stop(qp, attr, mask, udata);

	ret = ib_security_modify_qp(qp, attr, mask, udata);
	if (!ret)
		ib_qp_modified(qp, attr, mask);
	return ret;
}

#ifdef CONFIG_INFINIBAND_VERBS_DEBUGFS
/* The attributes that say where a QP leads */
#define IB_QP_PATH_MASK (IB_QP_AV | IB_QP_DEST_QPN | IB_QP_PATH_MTU | IB_QP_TIMEOUT | \
			 IB_QP_RETRY_CNT | IB_QP_RNR_RETRY)

/*
 * As last set, because asking a device would take a command. No lock: a reader
 * that races with a modify may mix the old and the new.
 */
struct ib_qp_path {
	/* GIDs or, on iWARP, IP addresses in the same form */
	union ib_gid src;
	union ib_gid dst;
	union {
		struct {
			u32 rqpn;
			u16 dlid;
			u8 sgid_index;
			u8 mtu;
		};
		struct {
			__be16 src_port;
			__be16 dst_port;
		};
	};
	u8 timeout;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 traffic_class;
	/* Of IB_QP_PATH_MASK */
	u32 known:24;
	u32 sl:4;
	u32 gid_type:3;
	u32 has_grh:1;
};

#define IB_ENDPOINT_MAX (INET6_ADDRSTRLEN + sizeof("[]:65535"))

/* One end of an iWARP path. Returns @text. */
const char *ib_endpoint_text(char text[IB_ENDPOINT_MAX], const union ib_gid *ip, __be16 port);

/* Apart from the QP, which has no room left in its slab on some providers */
struct ib_qp_history {
	struct ib_qp_path path;
	/* A union ib_qp_error: the first since RESET, or 0 */
	atomic64_t error;
	/* It has left INIT, and has not been taken out of service since. */
	bool in_service;
	/* Its owner is moving it to ERR or RESET, or has. */
	bool stopping;
	bool is_iwarp;
};

static inline int ib_qp_history_alloc(struct ib_qp *qp)
{
	qp->history = kzalloc_obj(*qp->history);
	return qp->history ? 0 : -ENOMEM;
}

static inline void ib_qp_history_free(struct ib_qp *qp)
{
	kfree(qp->history);
}

static inline bool ib_qp_history_follows(const struct ib_qp_attr *attr, int mask)
{
	return mask & IB_QP_PATH_MASK || (mask & IB_QP_STATE && attr->qp_state != IB_QPS_RTS);
}

void ib_qp_connects(struct ib_qp *qp, const struct sockaddr_storage *src,
		    const struct sockaddr_storage *dst);
void ib_record_qp_event(const struct ib_event *event);
void ib_qp_put_error(struct sk_buff *msg, struct ib_qp *qp);
void ib_qp_put_path(struct sk_buff *msg, struct ib_qp *qp);
#else
static inline int ib_qp_history_alloc(struct ib_qp *qp)
{
	return 0;
}

static inline void ib_qp_history_free(struct ib_qp *qp)
{
}

static inline bool ib_qp_history_follows(const struct ib_qp_attr *attr, int mask)
{
	return false;
}

static inline void ib_qp_connects(struct ib_qp *qp, const struct sockaddr_storage *src,
				  const struct sockaddr_storage *dst)
{
}

static inline void ib_record_qp_event(const struct ib_event *event)
{
}

static inline void ib_qp_put_error(struct sk_buff *msg, struct ib_qp *qp)
{
}

static inline void ib_qp_put_path(struct sk_buff *msg, struct ib_qp *qp)
{
}
#endif

#endif
