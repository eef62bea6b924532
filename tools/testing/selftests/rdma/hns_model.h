/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A client for the hns device model. libhns neither binds to the model nor
 * knows DCA, so this sends the uverbs commands itself.
 *
 * Functions that return int give 0, or a count, or a negative errno.
 */
#ifndef HNS_MODEL_H
#define HNS_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/compiler.h>
#include <linux/types.h>
#include <rdma/hns-abi.h>
#include <rdma/ib_user_ioctl_verbs.h>

#define HNS_PAGE 4096UL

/* The model */

enum hns_opcode {
	HNS_CREATE_MPT = 0x0d,
	HNS_DESTROY_MPT = 0x0f,
	HNS_CREATE_CQC = 0x16,
	HNS_DESTROY_CQC = 0x17,
	HNS_MODIFY_QPC = 0x41,
	HNS_QUERY_QPC = 0x42,
};

#define HNS_QPC_WORDS 128
#define HNS_TABLE_ENTRIES 16
#define HNS_LOG_ENTRIES 64

struct hns_model_qp {
	__u32 context[HNS_QPC_WORDS];
	__u64 table[HNS_TABLE_ENTRIES];
};

struct hns_model_command {
	unsigned long seq;
	bool sync;
	unsigned int opcode;
	unsigned int tag;
	int result;
	__u32 input[2 * HNS_QPC_WORDS];
};

int hns_model_main(int (*run)(int argc, char **argv), int argc, char **argv);
int __printf(1, 2) hns_model_control(const char *fmt, ...);
int hns_model_plug(const char *profile);
/* The name of the RDMA device, or "" if there is none */
const char *hns_model_name(void);
int hns_model_read_qp(__u32 qpn, struct hns_model_qp *qp);
int hns_model_read_log(struct hns_model_command log[HNS_LOG_ENTRIES]);

/*
 * What "rdma -o -dd resource show @type" prints for the model's @row'th object,
 * or NULL. Valid until the next call.
 */
const char *hns_show(const char *type, int row);

/* Zeroed pages of anonymous memory, which stay mapped until the process ends */
char *hns_alloc_pages(size_t npages);

/* Verbs */

enum hns_qp_state {
	HNS_QP_RESET,
	HNS_QP_INIT,
	HNS_QP_RTR,
	HNS_QP_RTS,
	HNS_QP_ERR = 6,
};

/* A context with a PD and a CQ of HNS_CQ_DEPTH entries */
#define HNS_CQ_DEPTH 64

struct hns_context {
	int fd;
	__u32 config;
	__u32 pd;
	__u32 pdn;
	__u32 cq;
	__u32 cqn;
	char *doorbells;
};

struct hns_qp_attr {
	enum ib_uverbs_qp_type type;
	__u32 sq_depth; /* a power of two; a WQE takes 64 bytes */
	__u32 send_sges; /* each beyond 2 takes 16 more, in a part of their own */
	__u32 rq_depth; /* a WQE takes 16 bytes */
	void *buf; /* NULL asks for DCA */
};

struct hns_qp {
	struct hns_context *ctx;
	__u32 handle;
	__u32 qpn;
	__u64 cap_flags;
};

int hns_open(struct hns_context *ctx, __u32 config);
void hns_close(struct hns_context *ctx);
int hns_create_qp(struct hns_context *ctx, const struct hns_qp_attr *attr,
		  struct hns_qp *qp);
int hns_modify_qp(struct hns_qp *qp, enum hns_qp_state state);
int hns_connect_qp(struct hns_qp *qp);
int hns_destroy_qp(struct hns_qp *qp);
int hns_create_srq(struct hns_context *ctx, __u32 depth, __u32 *srqn);
int hns_reg_mr(struct hns_context *ctx, void *addr, size_t len, __u32 *handle);
int hns_rereg_mr(struct hns_context *ctx, __u32 handle, void *addr, size_t len);
int hns_dereg_mr(struct hns_context *ctx, __u32 handle);

/* DCA */

struct hns_dca_position {
	__u32 sq;
	__u32 sge;
	__u32 rq;
};

struct hns_dca_run {
	__u64 key;
	__u32 offset;
	__u32 npages;
};

int hns_dca_reg(struct hns_context *ctx, const void *addr, __u32 len, __u64 key,
		__u32 *handle);
int hns_dca_dereg(struct hns_context *ctx, __u32 handle);
int hns_dca_shrink(struct hns_context *ctx, __u32 handle, __u64 reserved,
		   __u64 *key);
int hns_dca_attach(struct hns_qp *qp, struct hns_dca_position pos, __u32 *flags);
int hns_dca_detach(struct hns_qp *qp, __u32 sq_index);
int hns_dca_query(struct hns_qp *qp, __u32 page, struct hns_dca_run *run);

/* A connected DCA QP that only sends, from a buffer of @npages (a power of two) */
int hns_dca_sender(struct hns_context *ctx, __u32 npages, struct hns_qp *qp);

#endif /* HNS_MODEL_H */
