/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef RXE_PEER_H
#define RXE_PEER_H

#include <rdma/ib_umem_peer.h>

#include "rxe.h"

/* Only for a umem that ib_umem_is_peer(), so this needs no stub. */
int rxe_peer_mr_init(struct rxe_mr *mr, struct ib_umem *umem);

/*
 * Every access to a page in mr->page_info goes between these two, and must not
 * sleep. Looking the MR up is not enough: that tests its state long before the
 * access, and not at all for a write through a memory window.
 *
 * Returns false, with nothing to end, if the memory has been revoked.
 */
static inline bool rxe_mr_begin_access(struct rxe_mr *mr)
{
	if (likely(!ib_umem_is_peer(mr->umem)))
		return true;

	read_lock(&mr->peer_lock);
	if (likely(mr->state == RXE_MR_STATE_VALID))
		return true;

	read_unlock(&mr->peer_lock);
	return false;
}

static inline void rxe_mr_end_access(struct rxe_mr *mr)
{
	if (unlikely(ib_umem_is_peer(mr->umem)))
		read_unlock(&mr->peer_lock);
}

#endif /* RXE_PEER_H */
