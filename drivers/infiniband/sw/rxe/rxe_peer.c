// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * MRs on the memory of a peer memory client.
 */
#include <rdma/iter.h>
#include <rdma/mr_backing.h>

#include "rxe_peer.h"

/*
 * This cannot wait for the MR's references, as a bound window holds one for as
 * long as the user likes. It waits only for the copies that are under way.
 */
static int rxe_peer_revoke(void *priv)
{
	struct rxe_mr *mr = priv;

	write_lock_bh(&mr->peer_lock);
	mr->state = RXE_MR_STATE_INVALID;
	write_unlock_bh(&mr->peer_lock);

	ib_mr_set_revoked(&mr->ibmr);
	return 0;
}

/*
 * Complete a user MR whose page_info is allocated and empty. On success the MR
 * owns @umem, and ib_umem_release() is the fence for rxe_peer_revoke().
 */
int rxe_peer_mr_init(struct rxe_mr *mr, struct ib_umem *umem)
{
	struct ib_block_iter biter;

	if (mr->access & IB_ACCESS_FLUSH_PERSISTENT) {
		rxe_dbg_mr(mr, "Peer memory can't be persistent\n");
		return -EINVAL;
	}

	/* There are no page pointers. This runs ib_umem_num_pages() times. */
	rdma_umem_for_each_dma_block(umem, &biter, PAGE_SIZE) {
		u64 addr = rdma_block_iter_dma_address(&biter);

		if (!virt_addr_valid(ib_virt_dma_to_ptr(addr))) {
			rxe_dbg_mr(mr, "Peer memory is not in the linear map\n");
			return -EINVAL;
		}
		mr->page_info[mr->nbuf++].page = ib_virt_dma_to_page(addr);
	}

	rwlock_init(&mr->peer_lock);
	mr->umem = umem;
	mr->ibmr.type = IB_MR_TYPE_USER;
	mr->state = RXE_MR_STATE_VALID;
	ib_mr_set_umem(&mr->ibmr, umem);

	ib_umem_peer_arm(umem, rxe_peer_revoke, mr);
	return 0;
}
