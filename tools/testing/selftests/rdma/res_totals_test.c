// SPDX-License-Identifier: GPL-2.0
/* The core's keys on rxe and siw: context totals, MR backing, and their form. */
#include <ctype.h>
#include <rdma/ib_user_verbs.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../kselftest_harness.h"
#include "res_helpers.h"

#define BUFFER_PAGES 32
#define MAX_MAPPINGS 32
#define SPARE_UNIT 3
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups"

static const char * const types[] = { "ctx", "pd", "cq", "qp", "srq", "mr", "cm_id" };

struct totals {
	int pds, cqs, qps, srqs, mrs;
	long pinned_pages;
};

/* Each test starts with one PD in a new context. Its exit frees everything. */
FIXTURE(totals) {
	struct ibv_context *ctx;
	struct ibv_pd *pd;
	struct res_rows row;
	char *buffer;
	size_t page;
};

FIXTURE_VARIANT(totals) {
	const struct rt_dev *dev;
	const char *type;
};

FIXTURE_VARIANT_ADD(totals, rxe) { &res_rxe, "rxe" };
FIXTURE_VARIANT_ADD(totals, siw) { &res_siw, "siw" };

FIXTURE_SETUP(totals)
{
	self->page = getpagesize();
	self->buffer = mmap(NULL, BUFFER_PAGES * self->page, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, self->buffer);
	self->ctx = rt_open(variant->dev->name);
	ASSERT_NE(NULL, self->ctx);
	self->pd = ibv_alloc_pd(self->ctx);
	ASSERT_NE(NULL, self->pd);
	self->row = res_select(variant->dev, "ctx", "pid %d", getpid());
}

FIXTURE_TEARDOWN(totals) {}

static bool has_totals(struct res_rows row, struct totals want)
{
	return res_shows(row,
			 "drv_pds %d drv_cqs %d drv_qps %d drv_srqs %d drv_mrs %d drv_pinned_pages %ld drv_peer_pages 0",
			 want.pds, want.cqs, want.qps, want.srqs, want.mrs,
			 want.pinned_pages);
}

#define EXPECT_TOTALS(row, ...) \
	EXPECT_TRUE(has_totals(row, (struct totals){ __VA_ARGS__ }))

static struct res_rows mr_row(const struct rt_dev *dev, const struct ibv_mr *mr)
{
	return res_select(dev, "mr", "lkey %#x", mr->lkey);
}

static struct ibv_mr *reg_pages(struct ibv_pd *pd, char *buffer, int pages)
{
	return ibv_reg_mr(pd, buffer, pages * getpagesize(), RES_ACCESS);
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq, int depth)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { depth, depth, 1, 1 },
	};

	return ibv_create_qp(pd, &init);
}

static struct ibv_srq *create_srq(struct ibv_pd *pd, int depth)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = 1 } };

	return ibv_create_srq(pd, &init);
}

/* One CQ, QP and SRQ, and an MR of @pages */
static bool create_one_of_each(struct ibv_pd *pd, char *buffer, int pages)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 1, NULL, NULL, 0);

	return cq && create_qp(pd, cq, 1) && create_srq(pd, 1) &&
	       reg_pages(pd, buffer, pages);
}

static long mapped_queue_pages(void)
{
	struct res_mapping maps[MAX_MAPPINGS];
	long pages = 0;

	for (int i = res_queue_mappings(maps, MAX_MAPPINGS); i > 0; i--)
		pages += maps[i - 1].length / getpagesize();
	return pages;
}

TEST_F_TIMEOUT(totals, follow_objects, RES_TIMEOUT)
{
	struct res_rows pd = res_select(variant->dev, "pd", "pid %d", getpid());
	bool siw = variant->dev == &res_siw;
	struct ibv_srq *srq[4];
	struct ibv_cq *cq[2];
	struct ibv_qp *qp[3];
	struct ibv_mr *mr[5];

	EXPECT_TOTALS(self->row, .pds = 1);

	for (int i = 0; i < ARRAY_SIZE(cq); i++)
		ASSERT_NE(NULL, (cq[i] = ibv_create_cq(self->ctx, 500, NULL, NULL, 0)));
	for (int i = 0; i < ARRAY_SIZE(qp); i++)
		ASSERT_NE(NULL, (qp[i] = create_qp(self->pd, cq[0], 100)));
	for (int i = 0; i < ARRAY_SIZE(srq); i++)
		ASSERT_NE(NULL, (srq[i] = create_srq(self->pd, 1)));
	for (int i = 0; i < ARRAY_SIZE(mr); i++)
		ASSERT_NE(NULL, (mr[i] = reg_pages(self->pd, self->buffer, 2)));
	EXPECT_TOTALS(self->row, .pds = 1, .cqs = 2, .qps = 3, .srqs = 4,
		      .mrs = 5, .pinned_pages = 10);
	if (siw) {
		EXPECT_TRUE(res_shows(self->row, "drv_queue_pages %ld", mapped_queue_pages()));
		EXPECT_TRUE(res_shows(pd, "drv_qps 3 drv_mrs 5"));
	}

	for (int i = 0; i < ARRAY_SIZE(mr); i++)
		ASSERT_EQ(0, ibv_dereg_mr(mr[i]));
	for (int i = 0; i < ARRAY_SIZE(srq); i++)
		ASSERT_EQ(0, ibv_destroy_srq(srq[i]));
	for (int i = 0; i < ARRAY_SIZE(qp); i++)
		ASSERT_EQ(0, ibv_destroy_qp(qp[i]));
	for (int i = 0; i < ARRAY_SIZE(cq); i++)
		ASSERT_EQ(0, ibv_destroy_cq(cq[i]));
	if (siw) {
		EXPECT_TRUE(res_shows(self->row, "drv_queue_pages 0"));
		EXPECT_TRUE(res_shows(pd, "drv_qps 0 drv_mrs 0"));
	}

	ASSERT_EQ(0, ibv_dealloc_pd(self->pd));
	EXPECT_TOTALS(self->row, .pds = 0);
}

TEST_F_TIMEOUT(totals, pinned_pages_match_vmpin, RES_TIMEOUT)
{
	const struct {
		size_t offset, length;
		int pages;
	} ranges[] = {
		{ 0, 1, 1 },
		{ self->page - 1, 2, 2 },
		{ 1, 4 * self->page, 5 },
		{ 0, BUFFER_PAGES * self->page, BUFFER_PAGES },
	};
	long before = rt_pinned_pages(), sum = 0;
	struct ibv_mr *mr;

	for (int i = 0; i < ARRAY_SIZE(ranges); i++) {
		mr = ibv_reg_mr(self->pd, self->buffer + ranges[i].offset,
				ranges[i].length, RES_ACCESS);
		ASSERT_NE(NULL, mr);
		EXPECT_TRUE(res_shows(mr_row(variant->dev, mr),
				      "drv_backing pinned drv_pages %d drv_state valid drv_access %#x drv_peer -",
				      ranges[i].pages, RES_ACCESS));
		sum += ranges[i].pages;
	}
	EXPECT_EQ(sum, rt_pinned_pages() - before);
	EXPECT_TOTALS(self->row, .pds = 1, .mrs = ARRAY_SIZE(ranges), .pinned_pages = sum);

	/* The pages stay pinned when their mapping goes. */
	ASSERT_EQ(0, munmap(self->buffer, BUFFER_PAGES * self->page));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	EXPECT_EQ(sum - BUFFER_PAGES, rt_pinned_pages() - before);
	EXPECT_TOTALS(self->row, .pds = 1, .mrs = ARRAY_SIZE(ranges) - 1,
		      .pinned_pages = sum - BUFFER_PAGES);
}

TEST_F_TIMEOUT(totals, odp_pins_nothing, RES_TIMEOUT)
{
	long before = rt_pinned_pages();
	struct ibv_mr *mr = ibv_reg_mr(self->pd, self->buffer + 1, 4 * self->page,
				       RES_ACCESS | IBV_ACCESS_ON_DEMAND);

	if (variant->dev == &res_rxe) {
		ASSERT_NE(NULL, mr);
		EXPECT_TRUE(res_shows(mr_row(variant->dev, mr), "drv_backing odp drv_pages 5"));
	} else {
		/* siw has no ODP, and must not pin the range instead. */
		ASSERT_EQ(NULL, mr);
	}
	EXPECT_TOTALS(self->row, .pds = 1, .mrs = !!mr);
	EXPECT_EQ(before, rt_pinned_pages());
}

/*
 * Send a command whose core response lies at the end of @readonly, a page that
 * cannot be written. The provider's response follows it and can. So the object
 * is complete by the time that the command fails. Returns the errno.
 */
static int create_without_response(struct ibv_context *ctx, int command,
				   void *request, size_t size,
				   size_t response_size, char *readonly)
{
	return res_command(ctx, command, request, size,
			   readonly + getpagesize() - response_size, response_size);
}

TEST_F_TIMEOUT(totals, failed_create, RES_TIMEOUT)
{
	char *readonly = self->buffer + 8 * self->page;
	struct ib_uverbs_alloc_pd alloc_pd = {};
	struct ib_uverbs_reg_mr reg_mr = {
		.start = (uintptr_t)self->buffer,
		.hca_va = (uintptr_t)self->buffer,
		.length = 4 * self->page,
		.pd_handle = self->pd->handle,
	};
	struct ibv_cq *cq = ibv_create_cq(self->ctx, 1, NULL, NULL, 0);
	long before = rt_pinned_pages();

	ASSERT_NE(NULL, cq);
	ASSERT_EQ(0, mprotect(readonly, self->page, PROT_READ));

	EXPECT_EQ(NULL, ibv_create_cq(self->ctx, INT32_MAX, NULL, NULL, 0));
	EXPECT_EQ(NULL, create_qp(self->pd, cq, INT32_MAX));
	EXPECT_EQ(NULL, create_srq(self->pd, INT32_MAX));
	/* This one fails after it has pinned the first eight pages. */
	EXPECT_EQ(NULL, reg_pages(self->pd, self->buffer, BUFFER_PAGES));
	EXPECT_TOTALS(self->row, .pds = 1, .cqs = 1);

	EXPECT_EQ(EFAULT, create_without_response(self->ctx, IB_USER_VERBS_CMD_ALLOC_PD,
						  &alloc_pd, sizeof(alloc_pd),
						  sizeof(struct ib_uverbs_alloc_pd_resp),
						  readonly));
	EXPECT_EQ(EFAULT, create_without_response(self->ctx, IB_USER_VERBS_CMD_REG_MR,
						  &reg_mr, sizeof(reg_mr),
						  sizeof(struct ib_uverbs_reg_mr_resp),
						  readonly));
	EXPECT_TOTALS(self->row, .pds = 1, .cqs = 1);
	EXPECT_EQ(before, rt_pinned_pages());
}

TEST_F_TIMEOUT(totals, failed_destroy, RES_TIMEOUT)
{
	struct ibv_cq *cq = ibv_create_cq(self->ctx, 1, NULL, NULL, 0);

	ASSERT_NE(NULL, cq);
	ASSERT_NE(NULL, create_qp(self->pd, cq, 1));
	EXPECT_EQ(EBUSY, ibv_destroy_cq(cq));
	EXPECT_EQ(EBUSY, ibv_dealloc_pd(self->pd));
	EXPECT_TOTALS(self->row, .pds = 1, .cqs = 1, .qps = 1);
}

/* rxe can change an MR's PD and access but not its range; siw, none of them. */
TEST_F_TIMEOUT(totals, reregistration, RES_TIMEOUT)
{
	long before = rt_pinned_pages();
	struct ibv_mr *mr = reg_pages(self->pd, self->buffer, 3);
	struct ibv_pd *other = ibv_alloc_pd(self->ctx);
	bool rxe = variant->dev == &res_rxe;
	int err;

	ASSERT_NE(NULL, mr);
	ASSERT_NE(NULL, other);

	err = rt_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS,
			  other, 0, IBV_ACCESS_LOCAL_WRITE);
	EXPECT_EQ(rxe ? 0 : EOPNOTSUPP, err);
	EXPECT_EQ(EOPNOTSUPP, rt_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION,
					  other, 7 * self->page, 0));

	EXPECT_TRUE(res_shows(mr_row(variant->dev, mr),
			      "drv_backing pinned drv_pages 3 drv_access %#x",
			      rxe ? IBV_ACCESS_LOCAL_WRITE : RES_ACCESS));
	EXPECT_TOTALS(self->row, .pds = 2, .mrs = 1, .pinned_pages = 3);
	EXPECT_EQ(3, rt_pinned_pages() - before);

	ASSERT_EQ(0, ibv_dereg_mr(mr));
	EXPECT_TOTALS(self->row, .pds = 2);
}

/* fork(), except that the parent returns only after the child's child_ready() */
static pid_t start_child(int *ready)
{
	int fds[2];
	pid_t child;
	char byte;

	if (pipe(fds))
		return -1;
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		*ready = fds[1];
		return 0;
	}

	close(fds[1]);
	if (read(fds[0], &byte, 1) != 1)
		child = -1;
	close(fds[0]);
	return child;
}

static void child_ready(int ready, bool ok)
{
	if (!ok || write(ready, "", 1) != 1)
		_exit(1);
}

static void __noreturn child_rests(int ready, bool ok)
{
	child_ready(ready, ok);
	for (;;)
		pause();
}

static bool kill_child(pid_t child)
{
	int status;

	return !kill(child, SIGKILL) && waitpid(child, &status, 0) == child &&
	       WIFSIGNALED(status);
}

TEST_F_TIMEOUT(totals, fork_shares_the_context, RES_TIMEOUT)
{
	long before = rt_pinned_pages();
	pid_t child;
	int ready;

	ASSERT_NE(NULL, reg_pages(self->pd, self->buffer, 2));
	child = start_child(&ready);
	if (!child)
		child_rests(ready, create_one_of_each(self->pd, self->buffer, 5));
	ASSERT_GT(child, 0);

	/* There is still one row, and each process is charged for its own MR. */
	EXPECT_EQ(1, res_count(res_select(variant->dev, "ctx", "%s", "")));
	EXPECT_TOTALS(self->row, 1, 1, 1, 1, .mrs = 2, .pinned_pages = 7);
	EXPECT_EQ(2, rt_pinned_pages() - before);
	EXPECT_EQ(5 * self->page / 1024, rt_query("VmPin:", "cat /proc/%d/status", child));

	/* What the child made belongs to the context, and outlives it. */
	ASSERT_TRUE(kill_child(child));
	EXPECT_TOTALS(self->row, 1, 1, 1, 1, .mrs = 2, .pinned_pages = 7);
}

/* As after ibv_import_device(), which the libraries of rxe and siw lack */
TEST_F_TIMEOUT(totals, last_descriptor_keeps_the_context, RES_TIMEOUT)
{
	int second = dup(self->ctx->cmd_fd);

	ASSERT_GE(second, 0);
	ASSERT_NE(NULL, reg_pages(self->pd, self->buffer, 3));
	ASSERT_EQ(0, ibv_close_device(self->ctx));
	EXPECT_TOTALS(self->row, .pds = 1, .mrs = 1, .pinned_pages = 3);

	ASSERT_EQ(0, close(second));
	EXPECT_EQ(0, res_count(self->row));
	EXPECT_EQ(0, rt_pinned_pages());
}

TEST_F_TIMEOUT(totals, sigkill_of_the_owner, RES_TIMEOUT)
{
	struct res_rows row;
	pid_t child;
	int ready;

	ASSERT_NE(NULL, reg_pages(self->pd, self->buffer, 2));
	child = start_child(&ready);
	if (!child) {
		struct ibv_context *ctx = rt_open(variant->dev->name);
		struct ibv_pd *pd = ctx ? ibv_alloc_pd(ctx) : NULL;

		child_rests(ready, pd && create_one_of_each(pd, self->buffer, 5));
	}
	ASSERT_GT(child, 0);

	row = res_select(variant->dev, "ctx", "pid %d", child);
	EXPECT_TOTALS(row, 1, 1, 1, 1, .mrs = 1, .pinned_pages = 5);

	ASSERT_TRUE(kill_child(child));
	EXPECT_TOTALS(res_select(variant->dev, "ctx", "%s", ""), .pds = 1, .mrs = 1,
		      .pinned_pages = 2);
}

TEST_F_TIMEOUT(totals, sigkill_of_a_busy_sharer, RES_TIMEOUT)
{
	int ready, mrs;

	for (int i = 0; i < 10; i++) {
		pid_t child = start_child(&ready);

		if (!child) {
			child_ready(ready, reg_pages(self->pd, self->buffer, 3));
			for (;;) {
				struct ibv_mr *mr = reg_pages(self->pd, self->buffer, 3);

				if (mr)
					ibv_dereg_mr(mr);
			}
		}
		ASSERT_GT(child, 0);
		ASSERT_TRUE(kill_child(child));
	}

	mrs = res_count(res_select(variant->dev, "mr", "mrlen %zu", 3 * self->page));
	EXPECT_GE(mrs, 10);
	EXPECT_TOTALS(self->row, .pds = 1, .mrs = mrs, .pinned_pages = 3 * mrs);
}

TEST_F_TIMEOUT(totals, device_removal, RES_TIMEOUT)
{
	double deadline = rt_now() + RT_DEADLINE;
	struct rt_dev spare;
	struct res_rows row;
	struct ibv_pd *pd;
	FILE *removal;
	char command[64];

	ASSERT_NE(NULL, reg_pages(self->pd, self->buffer, 2));
	ASSERT_EQ(0, rt_dev_add(&spare, variant->type, SPARE_UNIT));
	row = res_select(&spare, "ctx", "pid %d", getpid());
	pd = ibv_alloc_pd(spare.ctx);
	EXPECT_TRUE(pd && reg_pages(pd, self->buffer, 5));
	EXPECT_TOTALS(row, .pds = 1, .mrs = 1, .pinned_pages = 5);

	snprintf(command, sizeof(command), "rdma link del %s", spare.name);
	removal = popen(command, "r");
	ASSERT_NE(NULL, removal);
	while (res_count(row) && rt_now() < deadline)
		;
	EXPECT_EQ(0, res_count(row));

	/* rxe takes a context from its process. siw waits for it to be closed. */
	if (variant->dev == &res_siw) {
		EXPECT_EQ(7, rt_pinned_pages());
		ibv_close_device(spare.ctx);
	}
	EXPECT_EQ(0, pclose(removal));
	EXPECT_EQ(2, rt_pinned_pages());
	EXPECT_TOTALS(self->row, .pds = 1, .mrs = 1, .pinned_pages = 2);
	EXPECT_EQ(0, rt_run("ip link del %s", spare.netdev));
}

/* Only siw has a table for CM IDs. */
static bool has_table(const struct rt_dev *dev, const char *type)
{
	return dev == &res_siw || strcmp(type, "cm_id");
}

/* For jq. A parser keeps only one of two equal keys, but a stream has both. */
#define COUNT_KEYS							\
	"[inputs | select(length == 2)[0]] | "				\
	"\"keys \\(length) unique \\(unique | length) ours "		\
	"\\(map(select(.[1] | startswith(\"drv_\"))) | length)\""

TEST_F_TIMEOUT(totals, json_has_no_duplicate_keys, RES_TIMEOUT)
{
	ASSERT_TRUE(create_one_of_each(self->pd, self->buffer, 1));
	ASSERT_NE(NULL, res_cm_listen(variant->dev, 1));

	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		char *counts = rt_output("rdma -j -dd resource show %s | jq -rn --stream '%s'",
					 types[i], COUNT_KEYS);

		ASSERT_NE(NULL, counts) TH_LOG("%s is not valid JSON", types[i]);
		EXPECT_GT(rt_num(counts, "keys"), 0) TH_LOG("%s", types[i]);
		EXPECT_EQ(rt_num(counts, "keys"), rt_num(counts, "unique")) TH_LOG("%s", types[i]);
		if (has_table(variant->dev, types[i]))
			EXPECT_GT(rt_num(counts, "ours"), 0) TH_LOG("%s", types[i]);
		free(counts);
	}
}

static char *show_to_nobody(const struct rt_dev *dev, const char *type)
{
	return rt_output(AS_NOBODY " rdma -o -dd resource show %s | grep ' %s[ /]'",
			 type, dev->name);
}

TEST_F_TIMEOUT(totals, nobody_sees_no_key_or_address, RES_TIMEOUT)
{
	struct ibv_mr *mr = reg_pages(self->pd, self->buffer + self->page, 1);
	char *text, *first, *second;

	ASSERT_NE(NULL, mr);
	ASSERT_TRUE(create_one_of_each(self->pd, self->buffer, 1));
	ASSERT_NE(NULL, res_cm_listen(variant->dev, 1));

	/* Two MRs that differ only in keys and address have the same table. */
	text = show_to_nobody(variant->dev, "mr");
	ASSERT_NE(NULL, text);
	EXPECT_EQ(NULL, rt_word(text, "rkey"));
	first = strstr(strtok(text, "\n"), "drv_");
	second = strstr(strtok(NULL, "\n") ?: "", "drv_");
	ASSERT_TRUE(first && second);
	EXPECT_STREQ(first, second);
	free(text);

	/* These objects are small. An address, or half of one, is not. */
	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		int numbers = 0;

		text = show_to_nobody(variant->dev, types[i]);
		ASSERT_NE(NULL, text);
		for (char *at = text; (at = strstr(at, "drv_")); ) {
			at = strchr(at, ' ') + 1;
			if (!isdigit(*at))
				continue;
			numbers++;
			EXPECT_LT(strtoull(at, NULL, 0), 1 << 20) TH_LOG("%s", text);
		}
		EXPECT_EQ(has_table(variant->dev, types[i]), numbers > 0);
		free(text);
	}
}

/* siw has none of these attributes, and once left stack contents in them. */
TEST_F_TIMEOUT(totals, new_qp_has_no_peer, RES_TIMEOUT)
{
	struct ibv_cq *cq = ibv_create_cq(self->ctx, 1, NULL, NULL, 0);

	ASSERT_TRUE(cq && create_qp(self->pd, cq, 1));
	EXPECT_TRUE(res_shows(res_select(variant->dev, "qp", "pid %d", getpid()),
			      "rqpn 0 rq-psn 0 sq-psn 0"));
}

int main(int argc, char **argv)
{
	return res_main(test_harness_run, argc, argv);
}
