// SPDX-License-Identifier: GPL-2.0
/* The soak's job for dma-buf MRs, which only the device of RDMA_TEST_DEVICE can have. */
#include <errno.h>
#include <string.h>

#include "../dmabuf/dmabuf_rig.h"
#include "../lib/memory.h"
#include "soak_jobs.h"

#define PAGES		16
#define SIZE		(PAGES * RT_PAGE)
#define PATIENCE_S	3

static bool open_loop(struct rt_dev *dev, struct rt_loop *loop)
{
	const char *name = soak_device_name();

	return name && !rt_dev_adopt(dev, name) && !rt_loop_open(loop, dev, PAGES);
}

bool soak_has_dmabuf(void)
{
	struct rt_loop loop;
	struct rt_dev dev = {};
	bool supported;

	if (!open_loop(&dev, &loop))
		return false;
	supported = dmabuf_supported(loop.pd);
	rt_loop_close(&loop);
	return supported;
}

/* Returns false if the QPs are no longer of use. */
static bool write_and_compare(struct rt_loop *loop, struct ibv_mr *mr, const char *data)
{
	struct ibv_wc wc;

	rt_fill(loop->buffer, mr->length, random());
	if (rt_transfer_post(loop, RT_WRITE_TARGET, mr, 0, mr->length) ||
	    !RT_WAIT_FOR(PATIENCE_S, ibv_poll_cq(loop->pair.cq[0], 1, &wc) == 1) ||
	    !soak_did(DMABUF_WRITTEN, wc.status == IBV_WC_SUCCESS))
		return false;
	if (memcmp(loop->buffer, data + (uintptr_t)mr->addr, mr->length))
		soak_wrong("%zu bytes of a dma-buf differ from those written", mr->length);
	return true;
}

void soak_dmabuf_job(void)
{
	struct ibv_mr *mrs[4] = {};
	struct rt_dev dev = {};
	struct rt_loop loop;
	char *data;
	int fd = dmabuf_from_udmabuf(SIZE, &data);

	if (fd < 0 || !open_loop(&dev, &loop))
		return;

	while (soak_next_step()) {
		struct ibv_mr **mr = &mrs[soak_below(4)];
		size_t offset = soak_below(SIZE);

		if (!*mr) {
			/* Half of these leave the buffer. */
			*mr = dmabuf_reg(loop.pd, fd, offset, 1 + soak_below(SIZE));
			if (*mr && offset + (*mr)->length > SIZE)
				soak_wrong("an MR reaches beyond its dma-buf");
		} else if (soak_one_in(2)) {
			if (!write_and_compare(&loop, *mr, data))
				return;
		} else if (!ibv_dereg_mr(*mr)) {
			*mr = NULL;
		}
	}
}
