/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _CMA_FORMAT_H
#define _CMA_FORMAT_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/seq_buf.h>
#include <rdma/ib.h>
#include <rdma/rdma_cm.h>

#include "cma_priv.h"

/* Extends enum rdma_cm_event_type with outcomes that no handler is told of. */
enum {
	CMA_EVENT_BIND_ERROR = RDMA_CM_EVENT_INTERNAL + 1,
	CMA_EVENT_LISTEN_ERROR,
	CMA_EVENT_ACCEPT_ERROR,
	CMA_EVENT_NO_LISTENER,
	CMA_EVENT_BACKLOG_DROP,
	CMA_EVENT_REJECT_SENT,
	CMA_EVENT_DISCONNECT_SENT,
	CMA_EVENT_COUNT,
	CMA_EVENT_NONE = CMA_EVENT_COUNT,
};

union cma_sockaddr {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_ib ib;
};

const char *cma_event_name(unsigned int event);
const char *cma_status_name(unsigned int event, int status);
const char *cma_state_name(enum rdma_cm_state state);
const char *cma_ps_name(enum rdma_ucm_port_space ps);

/*
 * A row is a sequence of fields, each followed by one space. Each of these
 * appends exactly one field, whatever its input, and "-" for no value.
 */
void cma_put_word(struct seq_buf *row, const char *word);
void cma_put_name(struct seq_buf *row, const char *name);
void cma_put_number(struct seq_buf *row, bool known, s64 number);
void cma_put_addr(struct seq_buf *row, const union cma_sockaddr *addr);
void cma_put_status(struct seq_buf *row, unsigned int event, int status);

#endif /* _CMA_FORMAT_H */
