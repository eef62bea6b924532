/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * ib_core's side of <rdma/peer_mem.h>, for the ib_peer_mem module and for unit
 * tests. The symbols are in the namespace IB_PEER_MEM_INTERNAL.
 */
#ifndef RDMA_PEER_CLIENT_H
#define RDMA_PEER_CLIENT_H

#include <rdma/peer_mem.h>

struct ib_peer_client;

struct ib_peer_client *ib_peer_client_add(const struct peer_memory_client *ops,
					  bool invalidates);
void ib_peer_client_remove(struct ib_peer_client *client);
int ib_peer_client_invalidate(void *reg_handle, u64 core_context);

#endif /* RDMA_PEER_CLIENT_H */
