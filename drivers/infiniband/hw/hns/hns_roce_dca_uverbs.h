/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef _HNS_ROCE_DCA_UVERBS_H
#define _HNS_ROCE_DCA_UVERBS_H

#include <rdma/uverbs_ioctl.h>

extern const struct uapi_definition hns_roce_dca_uapi_defs[];

#endif /* _HNS_ROCE_DCA_UVERBS_H */
