// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Why a QP could not be modified, or an address not be used */

#include <linux/export.h>
#include <net/ip_fib.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_user_verbs.h>

#include "call.h"
#include "limits.h"
#include "modify.h"

enum { SUBJECT_QPN, SUBJECT_PORT };

static const char *state_name(enum ib_qp_state state)
{
	static const char * const names[] = {
		[IB_QPS_RESET] = "RESET",
		[IB_QPS_INIT] = "INIT",
		[IB_QPS_RTR] = "RTR",
		[IB_QPS_RTS] = "RTS",
		[IB_QPS_SQD] = "SQD",
		[IB_QPS_SQE] = "SQE",
		[IB_QPS_ERR] = "ERR",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "invalid";
}

static void describe_subject(const struct ib_note *note, struct ib_failure *failure)
{
	failure->has_qpn = true;
	failure->qpn = note->args[SUBJECT_QPN];
	failure->port = note->args[SUBJECT_PORT];
	ib_failure_add(failure, "%s", note->detail);
}

static void suspect_port(int err, u32 port)
{
	struct ib_note note = { .err = err, .cause = IB_CAUSE_BAD_PORT };

	snprintf(note.detail, sizeof(note.detail), "port=%u", port);
	ib_take_note(IB_NOTE_SUSPICION, &note);
}

void ib_explain_modify_qp(int err, struct ib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	u32 port = mask & IB_QP_PORT ? attr->port_num : qp->real_qp->port;
	struct ib_device *device = qp->device;
	bool valid_port = rdma_is_port_valid(device, port);
	struct ib_note subject = {
		.describe = describe_subject,
		.args = { [SUBJECT_QPN] = qp->qp_num, [SUBJECT_PORT] = valid_port ? port : 0 },
	};

	if (mask & IB_QP_STATE)
		snprintf(subject.detail, sizeof(subject.detail), "to=%s",
			 state_name(attr->qp_state));
	ib_take_note(IB_NOTE_SUBJECT, &subject);

	if (err != -EINVAL)
		return;

	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		ib_explain_limit(err, "max_rd_atomic", attr->max_rd_atomic,
				 device->attrs.max_qp_init_rd_atom);
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		ib_explain_limit(err, "max_dest_rd_atomic", attr->max_dest_rd_atomic,
				 device->attrs.max_qp_rd_atom);
	if (mask & IB_QP_PKEY_INDEX && valid_port)
		ib_suspect_limit(err, "pkey_index", attr->pkey_index,
				 device->port_data[port].immutable.pkey_tbl_len - 1);

	if (mask & IB_QP_PORT && !valid_port)
		suspect_port(err, port);
	else if (mask & IB_QP_AV && valid_port && attr->ah_attr.port_num != port)
		suspect_port(err, attr->ah_attr.port_num);
	else if (mask & IB_QP_AV && !port && mask & IB_QP_STATE && attr->qp_state == IB_QPS_RTR)
		/* Only INIT gives a QP its port, and uverbs compares ports first. */
		ib_refuse_transition(IB_QPS_RESET);
}

/* uverbs refuses some commands before it has made attributes of them. */
void ib_explain_modify_command(int err, struct ib_qp *qp, const struct ib_uverbs_modify_qp *cmd)
{
	struct ib_qp_attr attr = {
		.qp_state = cmd->qp_state,
		.port_num = cmd->port_num,
		.pkey_index = cmd->pkey_index,
		.max_rd_atomic = cmd->max_rd_atomic,
		.max_dest_rd_atomic = cmd->max_dest_rd_atomic,
		.ah_attr.port_num = cmd->dest.port_num,
	};

	ib_explain_modify_qp(err, qp, &attr, cmd->attr_mask);
}
EXPORT_SYMBOL_FOR_MODULES(ib_explain_modify_command, "ib_uverbs");

/* This and the next return false, for ib_modify_qp_is_ok(). */
bool ib_refuse_transition(enum ib_qp_state from)
{
	ib_set_cause(-EINVAL, IB_CAUSE_BAD_TRANSITION, "from=%s", state_name(from));
	return false;
}

bool ib_refuse_mask(enum ib_qp_state from, u32 missing, u32 extra)
{
	ib_set_cause(-EINVAL, IB_CAUSE_BAD_MASK, "from=%s,missing=0x%x,extra=0x%x",
		     state_name(from), missing, extra);
	return false;
}

/* @err is that of rdma_get_gid_attr() on a valid port, and is returned. */
int ib_explain_sgid(int err, struct ib_device *device, const struct rdma_ah_attr *ah_attr)
{
	int entries = device->port_data[ah_attr->port_num].immutable.gid_tbl_len;
	u8 index = ah_attr->grh.sgid_index;

	if (index >= entries && entries)
		return ib_fail_over_limit(err, "sgid_index", index, entries - 1);
	return ib_fail(err, IB_CAUSE_GID_EMPTY, "sgid_index=%u", index);
}

/*
 * Bound to a netdev, IPv4 takes an address without a route to be on the link,
 * and so it times out as for a silent neighbour. Only the FIB tells them apart.
 */
static bool has_ipv4_route(struct net_device *ndev, const struct in6_addr *src,
			   const struct in6_addr *dst)
{
	struct flowi4 flow = {
		.flowi4_oif = ndev->ifindex,
		.flowi4_iif = LOOPBACK_IFINDEX,
		.saddr = src->s6_addr32[3],
		.daddr = dst->s6_addr32[3],
	};
	struct fib_result result;

	return !fib_lookup(dev_net(ndev), &flow, &result, 0);
}

static enum ib_cause destination_cause(int err, struct net_device *ndev,
				       const struct in6_addr *src, const struct in6_addr *dst)
{
	if (ipv6_addr_v4mapped(src) != ipv6_addr_v4mapped(dst))
		return IB_CAUSE_GID_MISMATCH;
	if (err == -ENETUNREACH || err == -EHOSTUNREACH)
		return IB_CAUSE_NO_ROUTE;
	if (err != -ETIMEDOUT || !ndev)
		return IB_CAUSE_NONE;
	if (ipv6_addr_v4mapped(dst) && !has_ipv4_route(ndev, src, dst))
		return IB_CAUSE_NO_ROUTE;
	return IB_CAUSE_NO_NEIGHBOUR;
}

/* The MAC address behind a RoCE destination could not be found. */
void ib_explain_destination(int err, const struct ib_global_route *grh)
{
	const struct ib_gid_attr *sgid = grh->sgid_attr;
	struct ib_failure scratch = {};
	struct net_device *ndev;
	enum ib_cause cause;

	ib_failure_add(&scratch, "sgid_index=%u,dgid=%pI6c", sgid->index, grh->dgid.raw);
	scoped_guard(rcu) {
		ndev = rcu_dereference(sgid->ndev);
		cause = destination_cause(err, ndev, (const struct in6_addr *)sgid->gid.raw,
					  (const struct in6_addr *)grh->dgid.raw);
		if (ndev)
			ib_failure_add_name(&scratch, "netdev", ndev->name);
	}
	ib_set_cause(err, cause, "%s,sgid=%pI6c", scratch.detail, sgid->gid.raw);
}
