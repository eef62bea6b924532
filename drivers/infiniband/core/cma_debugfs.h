/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _CMA_DEBUGFS_H
#define _CMA_DEBUGFS_H

struct cma_track_dev;

#ifdef CONFIG_INFINIBAND_ADDR_TRANS_DEBUGFS
void cma_debugfs_init(void);
void cma_debugfs_exit(void);
void cma_debugfs_add_dev(struct cma_track_dev *dev);
void cma_debugfs_rename_dev(struct cma_track_dev *dev);
void cma_debugfs_del_dev(struct cma_track_dev *dev);
#else
static inline void cma_debugfs_init(void) {}
static inline void cma_debugfs_exit(void) {}
static inline void cma_debugfs_add_dev(struct cma_track_dev *dev) {}
static inline void cma_debugfs_rename_dev(struct cma_track_dev *dev) {}
static inline void cma_debugfs_del_dev(struct cma_track_dev *dev) {}
#endif

#endif /* _CMA_DEBUGFS_H */
