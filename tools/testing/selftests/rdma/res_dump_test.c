// SPDX-License-Identifier: GPL-2.0
/* A resource dump ends, and lists each lasting object exactly once. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "nldev_dump.h"
#include "res_objects.h"

#define UNIT 10
#define TIMEOUT 600
#define SMALL_BUFFER 4096
#define MAX_IDS 4096

/* Read the IDs of a whole dump, calling @between after each message. */
static int dump_ids(struct res_parents *parents, int command, int id_attr,
		    int64_t *ids, void (*between)(void *arg), void *arg)
{
	struct nldev_dump dump;
	int count = 0;

	if (nldev_dump_start(&dump, parents->dev.ctx, command, SMALL_BUFFER))
		return -1;
	while (nldev_dump_next(&dump)) {
		for (struct nlattr *entry = NULL; (entry = nla_step(dump.table, entry));) {
			if (count == MAX_IDS)
				return -1;
			ids[count++] = nla_find_u32(entry, id_attr);
		}
		if (between)
			between(arg);
	}
	return dump.status ?: count;
}

FIXTURE(churn) {
	struct res_parents parents;
	void *objects[1000];
	int command, destroyed, errors;
};

FIXTURE_VARIANT(churn) {
	int command, id_attr;
	/* Enough to fill several messages */
	int count;
};

FIXTURE_VARIANT_ADD(churn, ctx) {
	RDMA_NLDEV_CMD_RES_CTX_GET, RDMA_NLDEV_ATTR_RES_CTXN, 400
};

FIXTURE_VARIANT_ADD(churn, pd) {
	RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PDN, 300
};

FIXTURE_VARIANT_ADD(churn, cq) {
	RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_ATTR_RES_CQN, 300
};

FIXTURE_VARIANT_ADD(churn, qp) {
	RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_LQPN, 200
};

FIXTURE_VARIANT_ADD(churn, srq) {
	RDMA_NLDEV_CMD_RES_SRQ_GET, RDMA_NLDEV_ATTR_RES_SRQN, 300
};

FIXTURE_VARIANT_ADD(churn, mr) {
	RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MRN, 300
};

FIXTURE_VARIANT_ADD(churn, cm_id) {
	RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_IDN, 100
};

FIXTURE_VARIANT_ADD(churn, stat_mr) {
	RDMA_NLDEV_CMD_STAT_GET, RDMA_NLDEV_ATTR_RES_MRN, 1000
};

FIXTURE_SETUP(churn)
{
	struct rlimit files = { 4096, 4096 };

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	ASSERT_EQ(0, res_parents_init(&self->parents, UNIT));
	self->command = variant->command;
	for (int i = 0; i < variant->count; i++) {
		self->objects[i] = res_create(&self->parents, self->command);
		ASSERT_NE(NULL, self->objects[i]);
	}
}

FIXTURE_TEARDOWN(churn)
{
	/* An ID would hold up the removal of its device. */
	if (self->command == RDMA_NLDEV_CMD_RES_CM_ID_GET)
		for (int i = self->destroyed; i < variant->count; i++)
			res_destroy(self->objects[i], self->command);
	EXPECT_EQ(0, rt_dev_del(&self->parents.dev));
}

static void destroy_oldest(void *arg)
{
	FIXTURE_DATA(churn) * self = arg;

	self->errors += !!res_destroy(self->objects[self->destroyed++],
				      self->command);
}

TEST_F_TIMEOUT(churn, destroying_sent_objects_hides_none, TIMEOUT)
{
	static int64_t quiet[MAX_IDS], busy[MAX_IDS];
	int count;

	count = dump_ids(&self->parents, self->command, variant->id_attr, quiet,
			 NULL, NULL);
	ASSERT_GE(count, variant->count);
	for (int i = 0; i < count; i++)
		for (int j = 0; j < i; j++)
			ASSERT_NE(quiet[j], quiet[i]);

	ASSERT_EQ(count, dump_ids(&self->parents, self->command,
				  variant->id_attr, busy, destroy_oldest, self));
	EXPECT_EQ(0, memcmp(quiet, busy, sizeof(quiet)));
	EXPECT_GE(self->destroyed, 3);
	EXPECT_EQ(0, self->errors);
}

FIXTURE(dump) {
	struct res_parents parents;
	struct ibv_mr *mr;
	atomic_bool stop;
	atomic_int rounds;
	int errors;
};

FIXTURE_SETUP(dump)
{
	ASSERT_EQ(0, res_parents_init(&self->parents, UNIT));
}

FIXTURE_TEARDOWN(dump)
{
	EXPECT_EQ(0, rt_dev_del(&self->parents.dev));
}

static void create_many_pds(void *parents)
{
	for (int i = 0; i < 200; i++)
		res_create(parents, RDMA_NLDEV_CMD_RES_PD_GET);
}

TEST_F_TIMEOUT(dump, does_not_chase_a_faster_creator, TIMEOUT)
{
	static int64_t ids[MAX_IDS];

	create_many_pds(&self->parents);
	/* The fixture and the device's MAD agent have one PD each. */
	EXPECT_EQ(202, dump_ids(&self->parents, RDMA_NLDEV_CMD_RES_PD_GET,
				RDMA_NLDEV_ATTR_RES_PDN, ids, create_many_pds,
				&self->parents));
}

/* rxe refuses to deregister an MR while a window is bound to it. */
static struct ibv_mr *mr_with_window(struct res_parents *parents,
				     struct ibv_mw **window)
{
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED };
	static char memory[123];
	struct rt_pair pair;
	struct ibv_mr *mr;

	mr = ibv_reg_mr(parents->pd, memory, sizeof(memory),
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	*window = ibv_alloc_mw(parents->pd, IBV_MW_TYPE_1);
	bind.bind_info = (struct ibv_mw_bind_info) {
		mr, (uintptr_t)memory, sizeof(memory), IBV_ACCESS_REMOTE_READ
	};
	if (!mr || !*window || rt_pair_create(&pair, &parents->dev, parents->pd) ||
	    ibv_bind_mw(pair.qp[0], *window, &bind) || rt_poll(pair.cq[0]))
		return NULL;
	return mr;
}

TEST_F_TIMEOUT(dump, keeps_an_mr_whose_deregistration_failed, TIMEOUT)
{
	const char *name = self->parents.dev.name;
	struct ibv_mw *window;
	struct ibv_mr *mr = mr_with_window(&self->parents, &window);
	int64_t mrn = rt_query("mrn", "rdma res show mr dev %s", name);

	ASSERT_NE(NULL, mr);
	ASSERT_NE(RT_ABSENT, mrn);
	ASSERT_NE(0, ibv_dereg_mr(mr));
	EXPECT_EQ(mrn, rt_query("mrn", "rdma res show mr dev %s", name));
	EXPECT_EQ(getpid(), rt_query("pid", "rdma res show mr dev %s", name));

	ASSERT_EQ(0, ibv_dealloc_mw(window));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	EXPECT_EQ(0, rt_query("mr", "rdma res show %s", name));
}

static void *move_between_pds(void *arg)
{
	FIXTURE_DATA(dump) * self = arg;
	struct ibv_pd *pds[] = { ibv_alloc_pd(self->parents.dev.ctx),
				 self->parents.pd };

	while (!self->stop)
		self->errors += !!rt_rereg_mr(self->mr, IBV_REREG_MR_CHANGE_PD,
					      pds[self->rounds++ % 2], 0, 0);
	return NULL;
}

/* Each change of PD takes the MR out of the table for a moment. */
TEST_F_TIMEOUT(dump, never_misses_a_fenced_mr, TIMEOUT)
{
	static int64_t ids[MAX_IDS];
	pthread_t thread;
	int missed = 0;

	self->mr = res_create(&self->parents, RDMA_NLDEV_CMD_RES_MR_GET);
	ASSERT_NE(NULL, self->mr);
	ASSERT_EQ(0, pthread_create(&thread, NULL, move_between_pds, self));
	for (int i = 0; i < 1000 || self->rounds < 1000; i++)
		missed += dump_ids(&self->parents, RDMA_NLDEV_CMD_RES_MR_GET,
				   RDMA_NLDEV_ATTR_RES_MRN, ids, NULL, NULL) != 1;
	self->stop = true;
	pthread_join(thread, NULL);
	EXPECT_EQ(0, self->errors);
	EXPECT_EQ(0, missed);
}

/* The QP numbers of the first SRQ, or -1 unless the dump has @srqs entries */
static int first_srq_qps(struct res_parents *parents, size_t buffer_size,
			 int srqs, int64_t *qpns, int *omitted)
{
	int count = 0, entries = 0, messages = 0;
	struct nldev_dump dump;

	*omitted = 0;
	nldev_dump_start(&dump, parents->dev.ctx, RDMA_NLDEV_CMD_RES_SRQ_GET,
			 buffer_size);
	while (messages++ <= srqs && nldev_dump_next(&dump)) {
		for (struct nlattr *entry = NULL; (entry = nla_step(dump.table, entry));) {
			struct nlattr *table = nla_find(entry, RDMA_NLDEV_ATTR_DRIVER);
			struct nlattr *list = nla_find(entry, RDMA_NLDEV_ATTR_RES_QP);

			if (entries++)
				continue;
			for (struct nlattr *qp = NULL; (qp = nla_step(list, qp));)
				qpns[count++] = nla_find_u32(qp, RDMA_NLDEV_ATTR_RES_LQPN);
			if (!table)
				continue;
			for (struct nlattr *key = NULL; (key = nla_step(table, key));)
				if (key->nla_type == RDMA_NLDEV_ATTR_DRIVER_STRING &&
				    !strcmp(nla_data(key), "qps_omitted"))
					*omitted = *(int *)nla_data(nla_next(key));
		}
	}
	return entries == srqs && !dump.status ? count : -1;
}

TEST_F_TIMEOUT(dump, lists_an_srq_with_very_many_qps, TIMEOUT)
{
	static int64_t made[5000], listed[MAX_IDS];
	const int sizes[] = { 100, 400, ARRAY_SIZE(made) };
	const char *name = self->parents.dev.name;
	int count = 0, shown, omitted;
	struct ibv_srq *srq;
	char *text;

	srq = res_create(&self->parents, RDMA_NLDEV_CMD_RES_SRQ_GET);
	ASSERT_NE(NULL, srq);
	ASSERT_NE(NULL, res_create(&self->parents, RDMA_NLDEV_CMD_RES_SRQ_GET));

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		while (count < sizes[i]) {
			struct ibv_qp *gap = res_create_qp(&self->parents, srq);
			struct ibv_qp *qp = res_create_qp(&self->parents, srq);

			ASSERT_TRUE(gap && qp);
			ASSERT_EQ(0, ibv_destroy_qp(gap));
			made[count++] = qp->qp_num;
		}

		shown = first_srq_qps(&self->parents, SMALL_BUFFER, 2, listed,
				      &omitted);
		ASSERT_GE(shown, 100);
		EXPECT_EQ(count, shown + omitted);
		EXPECT_EQ(0, memcmp(made, listed, shown * sizeof(*made)));

		text = rt_output("timeout %d rdma -o -dd res show srq dev %s",
				 RT_DEADLINE, name);
		ASSERT_NE(NULL, text);
		EXPECT_NE(NULL, strstr(text, "srqn 1 "));
		if (omitted)
			EXPECT_EQ(count, rt_num(text, "drv_qps"));
		free(text);
	}
	EXPECT_EQ(ARRAY_SIZE(made),
		  rt_query("drv_qps", "rdma -dd res show srq dev %s srqn 0", name));
}

TEST_F_TIMEOUT(dump, merges_adjacent_qps_of_an_srq, TIMEOUT)
{
	struct ibv_srq *srq = res_create(&self->parents, RDMA_NLDEV_CMD_RES_SRQ_GET);
	struct ibv_qp *qps[5];
	char expected[64], *text;

	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		qps[i] = res_create_qp(&self->parents, i == 3 ? NULL : srq);
		ASSERT_NE(NULL, qps[i]);
	}
	snprintf(expected, sizeof(expected), "%u-%u,%u", qps[0]->qp_num,
		 qps[2]->qp_num, qps[4]->qp_num);
	text = rt_output("rdma res show srq dev %s", self->parents.dev.name);
	EXPECT_STREQ(expected, rt_word(text, "lqpn") ?: "");
	free(text);
}

TEST_HARNESS_MAIN
