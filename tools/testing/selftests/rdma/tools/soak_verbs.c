// SPDX-License-Identifier: GPL-2.0
/* The soak's jobs that use verbs: objects of each type, ODP and peer memory. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../failures/failing_calls.h"
#include "../lib/loop.h"
#include "../lib/memory.h"
#include "../lib/objects.h"
#include "../lib/uverbs.h"
#include "../peer/peer_module.h"
#include "kselftest.h"
#include "soak_jobs.h"

#define REGION_PAGES	16
#define REGION		(REGION_PAGES * RT_PAGE)
#define PATIENCE_S	3
/* A fault in an implicit MR makes an MR of a gigabyte first. */
#define IMPLICIT_PATIENCE_S 12

/* Make a wrong call. Each has its cause found in another way, while the device may be going. */
static bool is_refused(struct rt_parents *parents, struct ibv_qp *qp, unsigned int call)
{
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT, .port_num = UINT8_MAX };
	struct ibv_ah_attr path = fc_path(parents->dev, "2001:db8::9");

	switch (call) {
	case 0:
		return fc_bad_access(parents->pd);
	case 1:
		return fc_unexplained(parents->pd);
	case 2:
		return fc_register(parents->pd, NULL, RT_PAGE, RT_ACCESS);
	case 3:
		/* InfiniBand looks up no route, so any destination would do. */
		if (parents->dev->link_layer == IBV_LINK_LAYER_INFINIBAND)
			path.port_num = UINT8_MAX;
		return !ibv_create_ah(parents->pd, &path);
	case 4:
		return !rt_create_qp(parents->pd, parents->cq, NULL, INT32_MAX);
	case 5:
		return ibv_modify_qp(qp, &init, IBV_QP_STATE | IBV_QP_PORT);
	default:
		return ibv_dealloc_pd(parents->pd);
	}
}

/* Removal destroys a context's objects, and after it any destroy succeeds. */
static bool was_removed(struct rt_parents *parents)
{
	soak_fail_allocations(false);
	return ibv_query_port(parents->ctx, parents->dev->port, &(struct ibv_port_attr){}) == EIO;
}

/* The device of RDMA_TEST_DEVICE, if there is one, takes a share of the work. */
static bool find_device(struct rt_dev *dev, enum soak_link link)
{
	const char *name = soak_device_name();

	if (name && soak_one_in(2))
		return !rt_dev_adopt(dev, name);
	return soak_find(dev, link);
}

/* mlx5 allocates to send a destroy command, and loses the object if it cannot. */
static void fail_allocations_for(const struct rt_dev *dev)
{
	soak_fail_allocations(dev->provider != RDMA_DRIVER_MLX5);
}

void soak_objects_job(void)
{
	static const int types[] = {
		RDMA_NLDEV_CMD_RES_CTX_GET, RDMA_NLDEV_CMD_RES_PD_GET,
		RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_CMD_RES_QP_GET,
		RDMA_NLDEV_CMD_RES_SRQ_GET, RDMA_NLDEV_CMD_RES_MR_GET,
	};
	void *objects[4 * ARRAY_SIZE(types)] = {};
	enum soak_deed cycled, refused;
	struct rt_parents parents;
	struct rt_dev dev;

	if (!find_device(&dev, soak_below(SOAK_NR_LINKS)) || rt_parents_open(&parents, &dev))
		return;
	cycled = dev.adopted ? OBJECT_CYCLED_ON_DEVICE : OBJECT_CYCLED;
	refused = dev.adopted ? VERB_REFUSED_ON_DEVICE : VERB_REFUSED;
	fail_allocations_for(&dev);

	while (soak_next_step()) {
		unsigned int slot = soak_below(ARRAY_SIZE(objects));
		int type = types[slot % ARRAY_SIZE(types)];

		if (soak_one_in(4)) {
			void *qp = type == RDMA_NLDEV_CMD_RES_QP_GET ? objects[slot] : NULL;
			unsigned int call = soak_below(qp ? 7 : 5);

			if (soak_did(refused, is_refused(&parents, qp, call)))
				continue;
			if (!was_removed(&parents))
				soak_wrong("wrong call %u succeeded on %s", call, dev.name);
			return;
		} else if (!objects[slot]) {
			/* The slot after a QP's is an SRQ's. */
			objects[slot] = type == RDMA_NLDEV_CMD_RES_QP_GET ?
					rt_create_qp(parents.pd, parents.cq, objects[slot + 1], 1) :
					rt_create(&parents, type);
			soak_did(OUT_OF_MEMORY, !objects[slot] && errno == ENOMEM);
		} else if (soak_did(cycled, !rt_destroy(objects[slot], type))) {
			objects[slot] = NULL;
		}
	}
}

/* A region under test, and the means to write to it */
struct rig {
	struct rt_dev dev;
	struct ibv_pd *pd;
	struct rt_pair pair;
	struct ibv_mr *source;
	struct ibv_mr *mr;
	char *region;
	int access;
	/* The MR covers the whole address space. */
	bool implicit;
	/* Takes the region's pages from the device. */
	void (*invalidate)(struct rig *rig);
	enum soak_deed deed;
};

static int wait_for_completion(struct rig *rig)
{
	int seconds = rig->implicit ? IMPLICIT_PATIENCE_S : PATIENCE_S;
	struct ibv_wc wc;

	return RT_WAIT_FOR(seconds, ibv_poll_cq(rig->pair.cq[0], 1, &wc) == 1) ? wc.status : -1;
}

/* Returns false if the QPs are no longer of use. */
static bool write_and_compare(struct rig *rig)
{
	size_t offset = soak_below(REGION), length = 1 + soak_below(REGION - offset) / 4;
	char *from = rig->source->addr, *to = rig->region + offset;
	bool race = soak_one_in(4);

	rt_fill(from, length, random());
	if (rig->access & IBV_ACCESS_ON_DEMAND)
		rig->invalidate(rig);
	if (rt_post_send(rig->pair.qp[0], IBV_WR_RDMA_WRITE, from, length, rig->source->lkey,
			 to, rig->mr->rkey))
		return false;
	if (race)
		rig->invalidate(rig);
	if (wait_for_completion(rig) != IBV_WC_SUCCESS)
		return false;
	if (soak_did(rig->deed, !race) && memcmp(from, to, length))
		soak_wrong("%zu bytes at %zu of an MR with access %#x differ from those written",
			   length, offset, rig->access);
	return true;
}

/* Deregistration fails while a window is bound. */
static bool deregister_under_window(struct rig *rig)
{
	struct ibv_mw *mw = rt_post_bind(rig->pair.qp[0], rig->mr, IBV_ACCESS_REMOTE_READ);
	bool bound = mw && !wait_for_completion(rig);

	if (bound && !ibv_dereg_mr(rig->mr))
		rig->mr = NULL;
	if (mw)
		ibv_dealloc_mw(mw);
	return bound;
}

static bool find_rig_device(struct rig *rig)
{
	return find_device(&rig->dev, soak_one_in(2) ? SOAK_RXE_A : SOAK_RXE_B);
}

static void exercise(struct rig *rig)
{
	struct ibv_context *ctx = rt_open(&rig->dev);
	char *source = rt_map_untouched(REGION_PAGES);
	bool connected = false;

	rig->pd = ctx ? ibv_alloc_pd(ctx) : NULL;
	rig->source = rig->pd ? ibv_reg_mr(rig->pd, source, REGION, RT_LOOP_ACCESS) : NULL;
	fail_allocations_for(&rig->dev);

	while (rig->source && soak_next_step()) {
		unsigned int choice = soak_below(16);

		if (!rig->mr) {
			rig->mr = ibv_reg_mr(rig->pd, rig->implicit ? NULL : rig->region,
					     rig->implicit ? SIZE_MAX : REGION, rig->access);
			soak_did(OUT_OF_MEMORY, !rig->mr && errno == ENOMEM);
		} else if (!connected) {
			rt_pair_destroy(&rig->pair);
			connected = !rt_pair_create(&rig->pair, &rig->dev, rig->pd);
		} else if (choice == 0) {
			rig->invalidate(rig);
		} else if (choice == 1) {
			rt_advise_mr(&rig->dev, rig->mr, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				     soak_one_in(2) ? IBV_ADVISE_MR_FLAG_FLUSH : 0,
				     rig->implicit ? (uintptr_t)rig->region : 0, REGION);
		} else if (choice == 2) {
			rt_move_mr(rig->mr, rig->pd,
				   rig->access ^ (soak_one_in(2) ? IBV_ACCESS_ON_DEMAND : 0));
		} else if (choice == 3 && !rig->implicit) {
			connected = deregister_under_window(rig);
		} else {
			connected = choice == 4 || write_and_compare(rig);
			/* A revoked MR is of no more use either. */
			if ((choice == 4 || !connected) && !ibv_dereg_mr(rig->mr))
				rig->mr = NULL;
		}
	}
}

static void drop_pages(struct rig *rig)
{
	madvise(rig->region, REGION, MADV_DONTNEED);
}

void soak_odp_job(void)
{
	struct rig rig = {
		.region = rt_map_untouched(REGION_PAGES),
		.access = RT_LOOP_ACCESS | IBV_ACCESS_MW_BIND | IBV_ACCESS_ON_DEMAND,
		.invalidate = drop_pages,
		.deed = ODP_FAULTED,
	};

	if (!find_rig_device(&rig) || !rig.dev.odp)
		return;
	if (rig.dev.adopted) {
		rig.implicit = rig.dev.implicit_odp && soak_one_in(2);
		rig.deed = rig.implicit ? IMPLICIT_ODP_FAULTED : ODP_FAULTED_ON_DEVICE;
	}
	exercise(&rig);
}

static void revoke_pages(struct rig *rig)
{
	soak_did(PEER_INVALIDATED, !rt_write(PEER_DEVICE, "invalidate"));
}

void soak_peer_job(void)
{
	struct rig rig = {
		.region = peer_map_default(REGION),
		.access = RT_LOOP_ACCESS | IBV_ACCESS_MW_BIND,
		.invalidate = revoke_pages,
	};

	if (!rig.region || !find_rig_device(&rig))
		return;
	rig.deed = rig.dev.adopted ? PEER_WRITTEN_ON_DEVICE : PEER_WRITTEN;
	exercise(&rig);
}
