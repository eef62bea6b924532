/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The interface for peer memory clients: drivers that lend the memory of their
 * device to RDMA. See Documentation/driver-api/rdma/peer_memory.rst.
 *
 * GPU drivers carry private copies of these declarations, so neither the names
 * nor the layouts can change.
 */
#ifndef RDMA_PEER_MEM_H
#define RDMA_PEER_MEM_H

#include <linux/scatterlist.h>
#include <linux/types.h>

struct device;

#define IB_PEER_MEMORY_NAME_MAX	64
#define IB_PEER_MEMORY_VER_MAX	16

/* Clients test for this to learn that core_context is a u64. */
#define PEER_MEM_U64_CORE_CONTEXT

/**
 * struct peer_memory_client - a driver that owns memory which cannot be pinned
 * @name: Names the sysfs directory. Unique, NUL-terminated, printable ASCII
 *	without spaces or slashes, and not starting with a dot.
 * @version: Shown in sysfs. The last byte is not part of the string: if it is
 *	not zero, this structure begins a &struct peer_memory_client_ex.
 * @acquire: Return a positive value and set *@context to claim the range of
 *	the current process. @private_data and @name are NULL.
 * @get_pages: Pin the range. @write is 1, and @force is 1 if the device will
 *	only read. @core_context names the claim when invalidating it.
 *	Return 0 or a negative errno.
 * @dma_map: Map the range, rounded outwards to the client's page size, for
 *	@dma_device. Fill @sgt and store the number of entries in *@nmap.
 *	@dmasync is 0. Return 0 or a negative errno.
 * @dma_unmap: Undo @dma_map. The result is ignored.
 * @put_pages: Undo @get_pages.
 * @get_page_size: Return the page size of a mapped range: a power of two, at
 *	least PAGE_SIZE.
 * @release: Undo @acquire. The last call for every claim. Optional.
 *
 * Every callback may sleep.
 */
struct peer_memory_client {
	char name[IB_PEER_MEMORY_NAME_MAX];
	char version[IB_PEER_MEMORY_VER_MAX];
	int (*acquire)(unsigned long addr, size_t size, void *private_data,
		       char *name, void **context);
	int (*get_pages)(unsigned long addr, size_t size, int write, int force,
			 struct sg_table *sgt, void *context, u64 core_context);
	int (*dma_map)(struct sg_table *sgt, void *context,
		       struct device *dma_device, int dmasync, int *nmap);
	int (*dma_unmap)(struct sg_table *sgt, void *context,
			 struct device *dma_device);
	void (*put_pages)(struct sg_table *sgt, void *context);
	unsigned long (*get_page_size)(void *context);
	void (*release)(void *context);
};

/**
 * enum peer_memory_client_flags - what a client declares about itself
 * @PEER_MEM_INVALIDATE_UNMAPS: The client unmaps and unpins what it
 *	invalidates, so the core calls neither dma_unmap nor put_pages for it.
 * @PEER_MEM_VIRT_DMA: The client can serve a software device: given a NULL
 *	dma_device, dma_map returns addresses in the kernel's linear map.
 */
enum peer_memory_client_flags {
	PEER_MEM_INVALIDATE_UNMAPS = 1 << 0,
	/* Far from the bits that vendor stacks may assign next. */
	PEER_MEM_VIRT_DMA = 1 << 30,
};

/**
 * struct peer_memory_client_ex - a client with flags
 * @client: The client, with the last byte of its version set to 1.
 * @ex_size: The size of this structure. If it ends before @flags does, the
 *	client has no flags.
 * @flags: &enum peer_memory_client_flags. Unknown bits are ignored.
 */
struct peer_memory_client_ex {
	struct peer_memory_client client;
	size_t ex_size;
	u32 flags;
};

/**
 * typedef invalidate_peer_memory - take a claimed range back
 * @reg_handle: The result of ib_register_peer_memory_client().
 * @core_context: The value that get_pages received.
 *
 * Context: Sleeps. Waits for a registration of that claim which is under way.
 * Return: 0 once the device no longer accesses the range, also if the claim is
 * unknown or has ended. A negative errno if a broken device could not be
 * stopped.
 */
typedef int (*invalidate_peer_memory)(void *reg_handle, u64 core_context);

/* Drivers find out whether the kernel has peer memory by compiling a call. */
#ifdef CONFIG_INFINIBAND_PEER_MEM
void ib_unregister_peer_memory_client(void *reg_handle);
void *ib_register_peer_memory_client(const struct peer_memory_client *client,
				     invalidate_peer_memory *invalidate);
#endif

#endif /* RDMA_PEER_MEM_H */
