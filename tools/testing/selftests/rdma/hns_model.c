// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "kselftest.h"
#include "hns_model.h"
#include "rdma_test.h"

#define MODULE "hns_roce_hw_v2"
#define DEBUGFS "/sys/kernel/debug/hns_roce_model"
#define SYSFS "/sys/bus/faux/devices/hns_roce_model"

/* From enum ib_qp_attr_mask, which no uapi header has */
enum {
	QP_STATE = 1 << 0,
	QP_ACCESS_FLAGS = 1 << 3,
	QP_PKEY_INDEX = 1 << 4,
	QP_PORT = 1 << 5,
	QP_AV = 1 << 7,
	QP_PATH_MTU = 1 << 8,
	QP_TIMEOUT = 1 << 9,
	QP_RETRY_CNT = 1 << 10,
	QP_RNR_RETRY = 1 << 11,
	QP_RQ_PSN = 1 << 12,
	QP_MAX_QP_RD_ATOMIC = 1 << 13,
	QP_MIN_RNR_TIMER = 1 << 15,
	QP_SQ_PSN = 1 << 16,
	QP_MAX_DEST_RD_ATOMIC = 1 << 17,
	QP_DEST_QPN = 1 << 20,
};

#define MTU_1024 3
#define MR_REREG_TRANS 1
#define CQE_SIZE 64
#define LOG_WQE_SIZE 6

/* Call @run with the driver loaded, and unload it unless it was there before. */
int hns_model_main(int (*run)(int argc, char **argv), int argc, char **argv)
{
	bool was_loaded = !access("/sys/module/" MODULE, F_OK);
	int status;
	pid_t pid;

	if (rt_run("modprobe -qa ib_uverbs " MODULE) ||
	    access(DEBUGFS "/control", W_OK))
		ksft_exit_skip("needs root, debugfs and CONFIG_INFINIBAND_HNS_MODEL\n");

	/* The harness exits instead of returning. */
	pid = fork();
	if (!pid)
		exit(run(argc, argv));
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		ksft_exit_fail_perror("fork");

	if (!was_loaded && rt_run("rmmod " MODULE))
		return KSFT_FAIL;

	return WIFEXITED(status) ? WEXITSTATUS(status) : KSFT_FAIL;
}

int hns_model_control(const char *fmt, ...)
{
	int fd = open(DEBUGFS "/control", O_WRONLY | O_CLOEXEC);
	va_list args;
	int ret;

	if (fd < 0)
		return -errno;

	va_start(args, fmt);
	ret = vdprintf(fd, fmt, args) < 0 ? -errno : 0;
	va_end(args);
	close(fd);

	return ret;
}

static int only_entry(const char *pattern, char *name, size_t size)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return -ENODEV;

	snprintf(name, size, "%s", strrchr(found.gl_pathv[0], '/') + 1);
	globfree(&found);

	return 0;
}

int hns_model_plug(const char *profile)
{
	/* A test that was killed may have left its device behind. */
	hns_model_control("unplug");

	return hns_model_control("plug %s", profile);
}

const char *hns_model_name(void)
{
	static char name[NAME_MAX];

	return only_entry(SYSFS "/infiniband/*", name, sizeof(name)) ? "" : name;
}

const char *hns_show(const char *type, int row)
{
	static char *text;
	char *rest, *line;

	free(text);
	text = rt_output("rdma -o -dd resource show %s %s %s", type,
			 strcmp(type, "qp") ? "dev" : "link", hns_model_name());
	rest = text;
	do {
		line = strsep(&rest, "\n");
	} while (line && row--);

	return line;
}

int hns_model_read_qp(__u32 qpn, struct hns_model_qp *qp)
{
	FILE *file = fopen(DEBUGFS "/qps", "re");
	char line[4096], *pos;
	int i, ret = -ENOENT;

	if (!file)
		return -errno;

	while (ret && fgets(line, sizeof(line), file)) {
		if (strtoul(line, &pos, 10) != qpn)
			continue;

		for (i = 0; i < HNS_QPC_WORDS; i++)
			qp->context[i] = strtoul(pos, &pos, 16);
		for (i = 0; i < HNS_TABLE_ENTRIES; i++)
			qp->table[i] = strtoull(pos, &pos, 16);
		ret = 0;
	}
	fclose(file);

	return ret;
}

int hns_model_read_log(struct hns_model_command log[HNS_LOG_ENTRIES])
{
	FILE *file = fopen(DEBUGFS "/log", "re");
	char line[4096], how[5], *pos;
	int i, len, count = 0;

	if (!file)
		return -errno;

	while (count < HNS_LOG_ENTRIES && fgets(line, sizeof(line), file)) {
		struct hns_model_command *cmd = &log[count++];

		if (sscanf(line, "%lu %4s %x %u %d%n", &cmd->seq, how,
			   &cmd->opcode, &cmd->tag, &cmd->result, &len) != 5) {
			count = -EPROTO;
			break;
		}
		cmd->sync = !strcmp(how, "sync");
		for (pos = line + len, i = 0; i < 2 * HNS_QPC_WORDS; i++)
			cmd->input[i] = strtoul(pos, &pos, 16);
	}
	fclose(file);

	return count;
}

char *hns_alloc_pages(size_t npages)
{
	char *pages = mmap(NULL, npages * HNS_PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (pages == MAP_FAILED)
		ksft_exit_fail_perror("mmap");

	return pages;
}

/* Either part of a command or of its reply: the core's or the driver's */
struct part {
	void *data;
	size_t size;
};

#define PART(var) ((struct part){ &(var), sizeof(var) })
#define NO_PART ((struct part){ "", 0 })

static int command(struct hns_context *ctx, __u32 opcode, struct part in,
		   struct part drv_in, struct part out, struct part drv_out)
{
	size_t size = sizeof(struct ib_uverbs_cmd_hdr) + in.size + drv_in.size;
	struct {
		struct ib_uverbs_cmd_hdr hdr;
		char body[256];
	} request = {
		.hdr.command = opcode,
		.hdr.in_words = size / 4,
		.hdr.out_words = (out.size + drv_out.size) / 4,
	};
	char reply[128] = {};
	__u64 reply_addr = (uintptr_t)reply;

	memcpy(request.body, in.data, in.size);
	memcpy(request.body + in.size, drv_in.data, drv_in.size);
	/* A command that has a reply begins with its address. */
	if (out.size)
		memcpy(request.body, &reply_addr, sizeof(reply_addr));

	if (write(ctx->fd, &request, size) < 0)
		return -errno;

	memcpy(out.data, reply, out.size);
	memcpy(drv_out.data, reply + out.size, drv_out.size);

	return 0;
}

static int get_context(struct hns_context *ctx, __u32 config)
{
	struct hns_roce_ib_alloc_ucontext drv_in = { .config = config };
	struct hns_roce_ib_alloc_ucontext_resp drv_out;
	struct ib_uverbs_get_context_resp out;
	struct ib_uverbs_get_context in = {};
	int ret;

	ret = command(ctx, IB_USER_VERBS_CMD_GET_CONTEXT, PART(in), PART(drv_in),
		      PART(out), PART(drv_out));
	if (ret)
		return ret;

	close(out.async_fd);
	ctx->config = drv_out.config;

	return 0;
}

static int alloc_pd(struct hns_context *ctx)
{
	struct hns_roce_ib_alloc_pd_resp drv_out = {};
	struct ib_uverbs_alloc_pd_resp out = {};
	struct ib_uverbs_alloc_pd in = {};
	int ret;

	ret = command(ctx, IB_USER_VERBS_CMD_ALLOC_PD, PART(in), NO_PART,
		      PART(out), PART(drv_out));
	ctx->pd = out.pd_handle;
	ctx->pdn = drv_out.pdn;

	return ret;
}

static int create_cq(struct hns_context *ctx)
{
	struct ib_uverbs_create_cq in = { .cqe = HNS_CQ_DEPTH, .comp_channel = -1 };
	struct hns_roce_ib_create_cq drv_in = {
		.buf_addr = (uintptr_t)hns_alloc_pages(HNS_CQ_DEPTH * CQE_SIZE / HNS_PAGE),
		.db_addr = (uintptr_t)ctx->doorbells,
		.cqe_size = CQE_SIZE,
	};
	struct hns_roce_ib_create_cq_resp drv_out = {};
	struct ib_uverbs_create_cq_resp out = {};
	int ret;

	ret = command(ctx, IB_USER_VERBS_CMD_CREATE_CQ, PART(in), PART(drv_in),
		      PART(out), PART(drv_out));
	ctx->cq = out.cq_handle;
	ctx->cqn = drv_out.cqn;

	return ret;
}

int hns_open(struct hns_context *ctx, __u32 config)
{
	char name[NAME_MAX], path[PATH_MAX];
	int ret;

	ret = only_entry(SYSFS "/infiniband_verbs/*", name, sizeof(name));
	if (ret)
		return ret;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", name);
	ctx->fd = open(path, O_RDWR | O_CLOEXEC);
	if (ctx->fd < 0)
		return -errno;

	/* Nothing is ever posted, so all queues can share a record of 0. */
	ctx->doorbells = hns_alloc_pages(1);
	ret = get_context(ctx, config) ?: alloc_pd(ctx) ?: create_cq(ctx);
	if (ret)
		hns_close(ctx);

	return ret;
}

void hns_close(struct hns_context *ctx)
{
	close(ctx->fd);
	ctx->fd = -1;
}

static int open_xrcd(struct hns_context *ctx, __u32 *handle)
{
	struct ib_uverbs_open_xrcd in = { .fd = -1, .oflags = O_CREAT };

	return command(ctx, IB_USER_VERBS_CMD_OPEN_XRCD, PART(in), NO_PART,
		       PART(*handle), NO_PART);
}

int hns_create_qp(struct hns_context *ctx, const struct hns_qp_attr *attr,
		  struct hns_qp *qp)
{
	struct ib_uverbs_create_qp in = {
		.pd_handle = ctx->pd,
		.send_cq_handle = ctx->cq,
		.recv_cq_handle = ctx->cq,
		.max_send_wr = attr->sq_depth,
		.max_recv_wr = attr->rq_depth,
		.max_send_sge = attr->send_sges,
		.max_recv_sge = 1,
		.qp_type = attr->type,
	};
	struct hns_roce_ib_create_qp drv_in = {
		.buf_addr = (uintptr_t)attr->buf,
		.db_addr = (uintptr_t)ctx->doorbells,
		.sdb_addr = (uintptr_t)ctx->doorbells,
		.log_sq_bb_count = __builtin_ctz(attr->sq_depth),
		.log_sq_stride = LOG_WQE_SIZE,
	};
	struct hns_roce_ib_create_qp_resp drv_out = {};
	struct ib_uverbs_create_qp_resp out = {};
	int ret = 0;

	if (attr->type == IB_UVERBS_QPT_XRC_TGT)
		ret = open_xrcd(ctx, &in.pd_handle);

	ret = ret ?: command(ctx, IB_USER_VERBS_CMD_CREATE_QP, PART(in),
			     PART(drv_in), PART(out), PART(drv_out));
	*qp = (struct hns_qp){ ctx, out.qp_handle, out.qpn, drv_out.cap_flags };

	return ret;
}

int hns_modify_qp(struct hns_qp *qp, enum hns_qp_state state)
{
	static const __u32 masks[HNS_QP_ERR + 1] = {
		[HNS_QP_INIT] = QP_PKEY_INDEX | QP_PORT | QP_ACCESS_FLAGS,
		[HNS_QP_RTR] = QP_AV | QP_PATH_MTU | QP_DEST_QPN | QP_RQ_PSN |
			       QP_MAX_DEST_RD_ATOMIC | QP_MIN_RNR_TIMER,
		[HNS_QP_RTS] = QP_TIMEOUT | QP_RETRY_CNT | QP_RNR_RETRY |
			       QP_SQ_PSN | QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_uverbs_modify_qp in = {
		/* A link-local RoCE v1 peer needs no route and no neighbour. */
		.dest.dgid = { 0xfe, 0x80, [11] = 0xff, 0xfe, [15] = 1 },
		.dest.is_global = 1,
		.dest.hop_limit = 1,
		.dest.port_num = 1,
		.qp_handle = qp->handle,
		.attr_mask = QP_STATE | masks[state],
		.qp_state = state,
		.qp_access_flags = IB_UVERBS_ACCESS_REMOTE_WRITE,
		.port_num = 1,
		.path_mtu = MTU_1024,
		.dest_qp_num = 0x42,
		.rq_psn = 0x100,
		.sq_psn = 0x200,
		.max_rd_atomic = 2,
		.max_dest_rd_atomic = 2,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	return command(qp->ctx, IB_USER_VERBS_CMD_MODIFY_QP, PART(in), NO_PART,
		       NO_PART, NO_PART);
}

int hns_connect_qp(struct hns_qp *qp)
{
	return hns_modify_qp(qp, HNS_QP_INIT) ?: hns_modify_qp(qp, HNS_QP_RTR) ?:
	       hns_modify_qp(qp, HNS_QP_RTS);
}

int hns_destroy_qp(struct hns_qp *qp)
{
	struct ib_uverbs_destroy_qp in = { .qp_handle = qp->handle };
	struct ib_uverbs_destroy_qp_resp out;

	return command(qp->ctx, IB_USER_VERBS_CMD_DESTROY_QP, PART(in), NO_PART,
		       PART(out), NO_PART);
}

/* @depth is at most 256, which fills a page. */
int hns_create_srq(struct hns_context *ctx, __u32 depth, __u32 *srqn)
{
	struct ib_uverbs_create_srq in = {
		.pd_handle = ctx->pd,
		.max_wr = depth,
		.max_sge = 1,
	};
	struct hns_roce_ib_create_srq drv_in = {
		.buf_addr = (uintptr_t)hns_alloc_pages(1),
		.que_addr = (uintptr_t)hns_alloc_pages(1),
	};
	struct hns_roce_ib_create_srq_resp drv_out = {};
	struct ib_uverbs_create_srq_resp out;
	int ret;

	ret = command(ctx, IB_USER_VERBS_CMD_CREATE_SRQ, PART(in), PART(drv_in),
		      PART(out), PART(drv_out));
	*srqn = drv_out.srqn;

	return ret;
}

int hns_reg_mr(struct hns_context *ctx, void *addr, size_t len, __u32 *handle)
{
	struct ib_uverbs_reg_mr in = {
		.start = (uintptr_t)addr,
		.hca_va = (uintptr_t)addr,
		.length = len,
		.pd_handle = ctx->pd,
		.access_flags = IB_UVERBS_ACCESS_LOCAL_WRITE,
	};
	struct ib_uverbs_reg_mr_resp out = {};
	int ret;

	ret = command(ctx, IB_USER_VERBS_CMD_REG_MR, PART(in), NO_PART, PART(out),
		      NO_PART);
	*handle = out.mr_handle;

	return ret;
}

int hns_rereg_mr(struct hns_context *ctx, __u32 handle, void *addr, size_t len)
{
	struct ib_uverbs_rereg_mr in = {
		.mr_handle = handle,
		.flags = MR_REREG_TRANS,
		.start = (uintptr_t)addr,
		.hca_va = (uintptr_t)addr,
		.length = len,
	};
	struct ib_uverbs_rereg_mr_resp out;

	return command(ctx, IB_USER_VERBS_CMD_REREG_MR, PART(in), NO_PART,
		       PART(out), NO_PART);
}

int hns_dereg_mr(struct hns_context *ctx, __u32 handle)
{
	return command(ctx, IB_USER_VERBS_CMD_DEREG_MR, PART(handle), NO_PART,
		       NO_PART, NO_PART);
}

#define MAX_ATTRS 6

static struct ib_uverbs_attr attribute(__u16 id, __u16 len, __u64 data)
{
	return (struct ib_uverbs_attr){
		.attr_id = id,
		.len = len,
		.flags = UVERBS_ATTR_F_MANDATORY,
		.data = data,
	};
}

/* The model runs only on x86, where a short input is the low bytes of .data. */
#define ATTR_HANDLE(id, handle) attribute(HNS_IB_ATTR_DCA_MEM_##id, 0, handle)
#define ATTR_IN(id, val) attribute(HNS_IB_ATTR_DCA_MEM_##id, sizeof(val), val)
#define ATTR_OUT(id, type, ptr) attribute(HNS_IB_ATTR_DCA_MEM_##id, sizeof(type), (uintptr_t)(ptr))

static int dca_method(struct hns_context *ctx, __u16 method,
		      struct ib_uverbs_attr *attrs, size_t count)
{
	union {
		struct ib_uverbs_ioctl_hdr hdr;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) + MAX_ATTRS * sizeof(*attrs)];
	} request = {
		.hdr.length = sizeof(request.hdr) + count * sizeof(*attrs),
		.hdr.object_id = HNS_IB_OBJECT_DCA_MEM,
		.hdr.method_id = method,
		.hdr.num_attrs = count,
		.hdr.driver_id = RDMA_DRIVER_HNS,
	};

	memcpy(request.hdr.attrs, attrs, count * sizeof(*attrs));
	if (ioctl(ctx->fd, RDMA_VERBS_IOCTL, &request))
		return -errno;
	memcpy(attrs, request.hdr.attrs, count * sizeof(*attrs));

	return 0;
}

int hns_dca_reg(struct hns_context *ctx, const void *addr, __u32 len, __u64 key,
		__u32 *handle)
{
	struct ib_uverbs_attr attrs[] = {
		ATTR_HANDLE(REG_HANDLE, 0),
		ATTR_IN(REG_LEN, len),
		ATTR_IN(REG_ADDR, (__u64)(uintptr_t)addr),
		ATTR_IN(REG_KEY, key),
	};
	int ret = dca_method(ctx, HNS_IB_METHOD_DCA_MEM_REG, attrs, ARRAY_SIZE(attrs));

	*handle = attrs[0].data;

	return ret;
}

int hns_dca_dereg(struct hns_context *ctx, __u32 handle)
{
	struct ib_uverbs_attr attr = ATTR_HANDLE(DEREG_HANDLE, handle);

	return dca_method(ctx, HNS_IB_METHOD_DCA_MEM_DEREG, &attr, 1);
}

/* Returns OUT_FREE_MEMS. */
int hns_dca_shrink(struct hns_context *ctx, __u32 handle, __u64 reserved,
		   __u64 *key)
{
	__u32 count = ~0U;
	struct ib_uverbs_attr attrs[] = {
		ATTR_HANDLE(SHRINK_HANDLE, handle),
		ATTR_IN(SHRINK_RESERVED_SIZE, reserved),
		ATTR_OUT(SHRINK_OUT_FREE_KEY, __u64, key),
		ATTR_OUT(SHRINK_OUT_FREE_MEMS, __u32, &count),
	};

	return dca_method(ctx, HNS_IB_METHOD_DCA_MEM_SHRINK, attrs,
			  ARRAY_SIZE(attrs)) ?: (int)count;
}

/* Returns OUT_ALLOC_PAGES. */
int hns_dca_attach(struct hns_qp *qp, struct hns_dca_position pos, __u32 *flags)
{
	__u32 npages = ~0U;
	struct ib_uverbs_attr attrs[] = {
		ATTR_HANDLE(ATTACH_HANDLE, qp->handle),
		ATTR_IN(ATTACH_SQ_OFFSET, pos.sq),
		ATTR_IN(ATTACH_SGE_OFFSET, pos.sge),
		ATTR_IN(ATTACH_RQ_OFFSET, pos.rq),
		ATTR_OUT(ATTACH_OUT_ALLOC_FLAGS, __u32, flags),
		ATTR_OUT(ATTACH_OUT_ALLOC_PAGES, __u32, &npages),
	};

	return dca_method(qp->ctx, HNS_IB_METHOD_DCA_MEM_ATTACH, attrs,
			  ARRAY_SIZE(attrs)) ?: (int)npages;
}

int hns_dca_detach(struct hns_qp *qp, __u32 sq_index)
{
	struct ib_uverbs_attr attrs[] = {
		ATTR_HANDLE(DETACH_HANDLE, qp->handle),
		ATTR_IN(DETACH_SQ_INDEX, sq_index),
	};

	return dca_method(qp->ctx, HNS_IB_METHOD_DCA_MEM_DETACH, attrs,
			  ARRAY_SIZE(attrs));
}

int hns_dca_query(struct hns_qp *qp, __u32 page, struct hns_dca_run *run)
{
	struct ib_uverbs_attr attrs[] = {
		ATTR_HANDLE(QUERY_HANDLE, qp->handle),
		ATTR_IN(QUERY_PAGE_INDEX, page),
		ATTR_OUT(QUERY_OUT_KEY, __u64, &run->key),
		ATTR_OUT(QUERY_OUT_OFFSET, __u32, &run->offset),
		ATTR_OUT(QUERY_OUT_PAGE_COUNT, __u32, &run->npages),
	};

	return dca_method(qp->ctx, HNS_IB_METHOD_DCA_MEM_QUERY, attrs,
			  ARRAY_SIZE(attrs));
}

int hns_dca_sender(struct hns_context *ctx, __u32 npages, struct hns_qp *qp)
{
	const struct hns_qp_attr attr = {
		.type = IB_UVERBS_QPT_RC,
		.sq_depth = npages * HNS_PAGE >> LOG_WQE_SIZE,
		.send_sges = 1,
	};

	return hns_create_qp(ctx, &attr, qp) ?: hns_connect_qp(qp);
}
