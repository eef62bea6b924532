/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Peer memory for providers that can revoke access to an MR. Those that cannot
 * need only ib_umem_get_va_or_peer().
 */
#ifndef IB_UMEM_PEER_H
#define IB_UMEM_PEER_H

#include <rdma/ib_umem.h>

#ifdef CONFIG_INFINIBAND_PEER_MEM

static inline bool ib_umem_is_peer(const struct ib_umem *umem)
{
	return umem && umem->is_peer;
}

struct ib_umem *ib_umem_get_va_or_revocable_peer(struct ib_device *device,
						 unsigned long addr,
						 size_t size, int access);

#else

static inline bool ib_umem_is_peer(const struct ib_umem *umem)
{
	return false;
}

static inline struct ib_umem *
ib_umem_get_va_or_revocable_peer(struct ib_device *device, unsigned long addr,
				 size_t size, int access)
{
	return ib_umem_get_va(device, addr, size, access);
}

#endif /* CONFIG_INFINIBAND_PEER_MEM */

/* Only for a umem that ib_umem_is_peer(), so these need no stubs. */
void ib_umem_peer_arm(struct ib_umem *umem, int (*revoke)(void *priv),
		      void *priv);
int ib_umem_peer_disarm(struct ib_umem *umem, int (*stop)(void *priv),
			void *priv);
const char *ib_umem_peer_name(struct ib_umem *umem);
void ib_umem_peer_release(struct ib_umem *umem);

#endif /* IB_UMEM_PEER_H */
