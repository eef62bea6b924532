/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The life of a peer memory registration. Client and id together name a claim.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdma_peer

#if !defined(_TRACE_RDMA_PEER_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_RDMA_PEER_H

#include <linux/tracepoint.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>

TRACE_EVENT(rdma_peer_unclaimed,
	    TP_PROTO(const struct ib_umem *umem, unsigned int declined,
		     unsigned int skipped),

	    TP_ARGS(umem, declined, skipped),

	    TP_STRUCT__entry(__array(char, dev, IB_DEVICE_NAME_MAX)
			     __field(unsigned long, addr)
			     __field(size_t, length)
			     __field(unsigned int, declined)
			     __field(unsigned int, skipped)),

	    TP_fast_assign(strscpy_pad(__entry->dev, umem->ibdev->name);
			   __entry->addr = umem->address;
			   __entry->length = umem->length;
			   __entry->declined = declined;
			   __entry->skipped = skipped;),

	    TP_printk("dev=%s addr=0x%lx length=%zu declined=%u skipped=%u",
		      __entry->dev, __entry->addr, __entry->length,
		      __entry->declined, __entry->skipped)
);

TRACE_EVENT(rdma_peer_claim,
	    TP_PROTO(const char *client, u32 id, const struct ib_umem *umem),

	    TP_ARGS(client, id, umem),

	    TP_STRUCT__entry(__string(client, client)
			     __field(u32, id)
			     __array(char, dev, IB_DEVICE_NAME_MAX)
			     __field(unsigned long, addr)
			     __field(size_t, length)),

	    TP_fast_assign(__assign_str(client);
			   __entry->id = id;
			   strscpy_pad(__entry->dev, umem->ibdev->name);
			   __entry->addr = umem->address;
			   __entry->length = umem->length;),

	    TP_printk("client=%s id=%u dev=%s addr=0x%lx length=%zu",
		      __get_str(client), __entry->id, __entry->dev, __entry->addr,
		      __entry->length)
);

TRACE_EVENT(rdma_peer_failure,
	    TP_PROTO(const char *client, u32 id, const char *cause, int err),

	    TP_ARGS(client, id, cause, err),

	    TP_STRUCT__entry(__string(client, client)
			     __field(u32, id)
			     __string(cause, cause)
			     __field(int, err)),

	    TP_fast_assign(__assign_str(client);
			   __entry->id = id;
			   __assign_str(cause);
			   __entry->err = err;),

	    TP_printk("client=%s id=%u cause=%s err=%d", __get_str(client),
		      __entry->id, __get_str(cause), __entry->err)
);

TRACE_EVENT(rdma_peer_invalidate,
	    TP_PROTO(const char *client, u64 id, bool stale, int err),

	    TP_ARGS(client, id, stale, err),

	    TP_STRUCT__entry(__string(client, client)
			     __field(int, err)
			     __field(u64, id)
			     __field(bool, stale)),

	    TP_fast_assign(__assign_str(client);
			   __entry->err = err;
			   __entry->id = id;
			   __entry->stale = stale;),

	    TP_printk("client=%s id=%llu stale=%d err=%d", __get_str(client),
		      __entry->id, __entry->stale, __entry->err)
);

TRACE_EVENT(rdma_peer_release,
	    TP_PROTO(const char *client, u32 id, size_t length),

	    TP_ARGS(client, id, length),

	    TP_STRUCT__entry(__string(client, client)
			     __field(u32, id)
			     __field(size_t, length)),

	    TP_fast_assign(__assign_str(client);
			   __entry->id = id;
			   __entry->length = length;),

	    TP_printk("client=%s id=%u length=%zu", __get_str(client), __entry->id,
		      __entry->length)
);

#endif /* _TRACE_RDMA_PEER_H */

#include <trace/define_trace.h>
