/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _IB_FAILURE_MODIFY_H
#define _IB_FAILURE_MODIFY_H

#include <rdma/ib_failure.h>

struct ib_uverbs_modify_qp;

#ifdef CONFIG_INFINIBAND_VERBS_DEBUGFS
void ib_explain_modify_qp(int err, struct ib_qp *qp, const struct ib_qp_attr *attr, int mask);
void ib_explain_modify_command(int err, struct ib_qp *qp, const struct ib_uverbs_modify_qp *cmd);
bool ib_refuse_transition(enum ib_qp_state from);
bool ib_refuse_mask(enum ib_qp_state from, u32 missing, u32 extra);
int ib_explain_sgid(int err, struct ib_device *device, const struct rdma_ah_attr *ah_attr);
void ib_explain_destination(int err, const struct ib_global_route *grh);
#else
static inline void ib_explain_modify_qp(int err, struct ib_qp *qp,
					const struct ib_qp_attr *attr, int mask)
{
}

static inline void ib_explain_modify_command(int err, struct ib_qp *qp,
					     const struct ib_uverbs_modify_qp *cmd)
{
}

static inline bool ib_refuse_transition(enum ib_qp_state from)
{
	return false;
}

static inline bool ib_refuse_mask(enum ib_qp_state from, u32 missing, u32 extra)
{
	return false;
}

static inline int ib_explain_sgid(int err, struct ib_device *device,
				  const struct rdma_ah_attr *ah_attr)
{
	return err;
}

static inline void ib_explain_destination(int err, const struct ib_global_route *grh)
{
}
#endif

#endif
