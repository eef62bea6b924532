/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _MLX5_IB_PEER_H
#define _MLX5_IB_PEER_H

#include <rdma/ib_umem_peer.h>

struct mlx5_ib_mr;

/* Only for an MR whose umem ib_umem_is_peer(), so these need no stubs. */
void mlx5r_peer_arm_mr(struct mlx5_ib_mr *mr);
int mlx5r_peer_destroy_mkey(struct mlx5_ib_mr *mr);

#endif /* _MLX5_IB_PEER_H */
