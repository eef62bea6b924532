// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Revoking and destroying the mkey of an MR on peer memory.
 *
 * Such an mkey never comes from a pool: revoking can end with destroying it.
 * The core serializes the two callbacks below.
 */
#include <rdma/mr_backing.h>

#include "mlx5_ib.h"
#include "peer.h"
#include "umr.h"

static int destroy_mkey_once(void *priv)
{
	struct mlx5_ib_mr *mr = priv;
	int err;

	/* Firmware may have given its index to another MR since. */
	if (mr->peer_mkey_destroyed)
		return 0;

	err = mlx5_core_destroy_mkey(mr_to_mdev(mr)->mdev, mr->mmkey.key);
	if (!err)
		mr->peer_mkey_destroyed = true;
	return err;
}

static int revoke_mkey(void *priv)
{
	struct mlx5_ib_mr *mr = priv;
	int err;

	err = mlx5r_umr_revoke_mr(mr);
	if (err) {
		/*
		 * The client is about to reuse the memory, so stopping DMA
		 * matters more than keeping the key reserved.
		 */
		mlx5_ib_warn(mr_to_mdev(mr),
			     "UMR failed to revoke a peer MR (%d), destroying its mkey\n",
			     err);
		err = destroy_mkey_once(mr);
		if (err)
			return err;
	}

	ib_mr_set_revoked(&mr->ibmr);
	return 0;
}

/* Invalidation waits for this. Nothing may enable the mkey afterwards. */
void mlx5r_peer_arm_mr(struct mlx5_ib_mr *mr)
{
	ib_umem_peer_arm(mr->umem, revoke_mkey, mr);
}

/* On failure the MR lives on, and can still be revoked. */
int mlx5r_peer_destroy_mkey(struct mlx5_ib_mr *mr)
{
	return ib_umem_peer_disarm(mr->umem, destroy_mkey_once, mr);
}
