/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _RDMA_PEER_MEM_TEST_PRIV_H
#define _RDMA_PEER_MEM_TEST_PRIV_H

#include <linux/kref.h>
#include <linux/mm_types.h>

#include "peer_mem_test.h"

/* Stands in for device memory: blocks of one client page each, scattered. */
struct test_buffer {
	struct kref kref;
	unsigned int slot;
	unsigned int order;
	unsigned long nr_blocks;
	struct page *blocks[] __counted_by(nr_blocks);
};

static inline unsigned long test_buffer_page_size(const struct test_buffer *buf)
{
	return PAGE_SIZE << buf->order;
}

struct test_buffer *test_buffer_find(unsigned long addr, size_t size,
				     unsigned long *start);
void test_buffer_put(struct test_buffer *buf);

void test_clients_init(void);
int test_client_register(const struct test_peer_register *cmd);
int test_client_unregister(unsigned long slot);
int test_client_set_faults(const struct test_peer_faults *cmd);
int test_client_invalidate(const struct test_peer_invalidate *cmd);
int test_client_get_state(struct test_peer_state *state);

#endif /* _RDMA_PEER_MEM_TEST_PRIV_H */
