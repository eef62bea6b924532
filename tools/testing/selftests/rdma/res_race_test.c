// SPDX-License-Identifier: GPL-2.0
/*
 * Dump the tables while their objects are resized, modified and destroyed, and
 * while connections fail. Most useful with KASAN and lockdep. The rdma tool
 * starts too slowly to meet these events, so a thread dumps over netlink.
 */
#include <linux/netlink.h>
#include <pthread.h>
#include <rdma/rdma_netlink.h>
#include <stdatomic.h>

#include "../kselftest_harness.h"
#include "res_helpers.h"

/* A test goes on until it has done this many rounds and met this many tables. */
#define ROUNDS 50
#define TABLES 100

struct race {
	struct ibv_context *ctx;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	const int *commands;
	pthread_t dumper;
	bool running;
	atomic_bool stop;
	atomic_int tables;
	atomic_bool failed;
	int rounds;
};

static void fail(struct race *race, const char *why)
{
	fprintf(stderr, "# %s\n", why);
	race->failed = true;
}

static void *payload(struct nlattr *attr)
{
	return (char *)attr + NLA_HDRLEN;
}

static int attr_type(const struct nlattr *attr)
{
	return attr->nla_type & NLA_TYPE_MASK;
}

/* The attribute after @attr in the @length bytes at @start, or the first one */
static struct nlattr *next_attr(void *start, size_t length, struct nlattr *attr)
{
	void *next = attr ? (void *)attr + NLA_ALIGN(attr->nla_len) : start;

	return next < start + length ? next : NULL;
}

static struct nlattr *next_nested(struct nlattr *nest, struct nlattr *attr)
{
	return next_attr(payload(nest), nest->nla_len - NLA_HDRLEN, attr);
}

/* Each "*used" key follows the "*depth" key of its queue. */
static void check_table(struct race *race, struct nlattr *table)
{
	struct nlattr *attr = NULL;
	const char *key = NULL;
	uint32_t depth = 0;

	while ((attr = next_nested(table, attr))) {
		uint32_t *value = payload(attr);

		if (attr_type(attr) == RDMA_NLDEV_ATTR_PAD ||
		    attr_type(attr) == RDMA_NLDEV_ATTR_DRIVER_PRINT_TYPE)
			continue;
		if (!key) {
			key = payload(attr);
			continue;
		}

		if (strstr(key, "depth"))
			depth = *value;
		else if (strstr(key, "used") && *value > depth)
			fail(race, "a queue is fuller than it is deep");
		else if (!strcmp(key, "table_errno"))
			fail(race, "a provider's callback failed");
		key = NULL;
	}
	race->tables++;
}

static void check_entries(struct race *race, struct nlattr *list)
{
	struct nlattr *entry = NULL, *attr = NULL;

	while ((entry = next_nested(list, entry)))
		while ((attr = next_nested(entry, attr)))
			if (attr_type(attr) == RDMA_NLDEV_ATTR_DRIVER)
				check_table(race, attr);
}

static void check_message(struct race *race, struct nlmsghdr *message)
{
	struct nlattr *attr = NULL;

	while ((attr = next_attr(NLMSG_DATA(message), NLMSG_PAYLOAD(message, 0), attr)))
		if (attr_type(attr) != RDMA_NLDEV_ATTR_DEV_INDEX &&
		    attr_type(attr) != RDMA_NLDEV_ATTR_DEV_NAME)
			check_entries(race, attr);
}

static int dump(struct race *race, int fd, int command)
{
	static uint32_t buffer[8192];
	struct {
		struct nlmsghdr header;
		struct nlattr attr;
		uint32_t index;
	} request = {
		.header.nlmsg_len = sizeof(request),
		.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP,
		.attr = { NLA_HDRLEN + sizeof(uint32_t), RDMA_NLDEV_ATTR_DEV_INDEX },
		.index = ibv_get_device_index(race->ctx->device),
	};

	if (send(fd, &request, sizeof(request), 0) < 0)
		return -1;

	for (;;) {
		int length = recv(fd, buffer, sizeof(buffer), 0);
		struct nlmsghdr *message = (void *)buffer;

		if (length <= 0)
			return -1;
		for (; NLMSG_OK(message, length); message = NLMSG_NEXT(message, length)) {
			if (message->nlmsg_type == NLMSG_DONE ||
			    message->nlmsg_type == NLMSG_ERROR)
				return *(int *)NLMSG_DATA(message);
			check_message(race, message);
		}
	}
}

static void *dump_until_stopped(void *data)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
	struct race *race = data;

	while (!race->stop && !race->failed)
		for (const int *command = race->commands; *command; command++)
			if (dump(race, fd, *command))
				fail(race, "a dump failed");
	close(fd);
	return NULL;
}

/* Start to dump the resources of @commands, a list that ends with 0. */
static void start(struct __test_metadata *_metadata, struct race *race,
		  const struct rt_dev *dev, const int *commands)
{
	race->commands = commands;
	race->ctx = rt_open(dev->name);
	ASSERT_NE(NULL, race->ctx);
	race->pd = ibv_alloc_pd(race->ctx);
	ASSERT_NE(NULL, race->pd);
	race->cq = ibv_create_cq(race->ctx, 64, NULL, NULL, 0);
	ASSERT_NE(NULL, race->cq);
	ASSERT_EQ(0, pthread_create(&race->dumper, NULL, dump_until_stopped, race));
	race->running = true;
}

static bool another_round(struct race *race)
{
	return !race->failed && (race->rounds++ < ROUNDS || race->tables < TABLES);
}

FIXTURE(race) {
	struct race race;
};

FIXTURE_SETUP(race) {}

FIXTURE_TEARDOWN(race)
{
	struct race *race = &self->race;

	race->stop = true;
	if (race->running)
		pthread_join(race->dumper, NULL);
	EXPECT_EQ(0, (int)race->failed);
}

static const int queue_commands[] = {
	RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_CMD_RES_SRQ_GET, 0
};

static const int verbs_commands[] = {
	RDMA_NLDEV_CMD_RES_CTX_GET, RDMA_NLDEV_CMD_RES_PD_GET,
	RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_CMD_RES_QP_GET,
	RDMA_NLDEV_CMD_RES_SRQ_GET, RDMA_NLDEV_CMD_RES_MR_GET, 0
};

static const int id_commands[] = { RDMA_NLDEV_CMD_RES_CM_ID_GET, 0 };

static const int connection_commands[] = {
	RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_CMD_RES_QP_GET, 0
};

static struct ibv_srq *create_srq(struct ibv_pd *pd)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 7, .max_sge = 1 } };

	return ibv_create_srq(pd, &init);
}

static struct ibv_qp_init_attr qp_attr(struct ibv_cq *cq, struct ibv_srq *srq)
{
	return (struct ibv_qp_init_attr){
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = srq,
		.cap = { 4, 4, 1, 1 },
	};
}

/* siw resizes nothing. */
TEST_F_TIMEOUT(race, rxe_resize, RES_TIMEOUT)
{
	struct race *race = &self->race;
	struct ibv_recv_wr *bad, wr = {};
	struct ibv_srq *srq;
	int depth = 0;

	start(_metadata, race, &res_rxe, queue_commands);
	srq = create_srq(race->pd);
	ASSERT_NE(NULL, srq);
	for (int i = 0; i < 5; i++)
		ASSERT_EQ(0, ibv_post_srq_recv(srq, &wr, &bad));

	while (another_round(race)) {
		struct ibv_srq_attr attr = {};

		depth = (8 << race->rounds % 5) - 1;
		attr.max_wr = depth;
		ASSERT_EQ(0, ibv_resize_cq(race->cq, depth));
		ASSERT_EQ(0, ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR));
	}

	EXPECT_TRUE(res_shows(res_select(&res_rxe, "cq", "pid %d", getpid()),
			      "drv_depth %d", depth));
	EXPECT_TRUE(res_shows(res_select(&res_rxe, "srq", "pid %d", getpid()),
			      "drv_depth %d drv_used 5", depth));
}

TEST_F_TIMEOUT(race, rxe_modify, RES_TIMEOUT)
{
	struct race *race = &self->race;
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };
	struct ibv_qp_init_attr init;
	static char buffer[64];
	struct ibv_pd *other;
	struct ibv_qp *qp;
	struct ibv_mr *mr;

	start(_metadata, race, &res_rxe, verbs_commands);
	init = qp_attr(race->cq, NULL);
	qp = ibv_create_qp(race->pd, &init);
	mr = ibv_reg_mr(race->pd, buffer, sizeof(buffer), RES_ACCESS);
	ASSERT_TRUE(qp && mr);

	while (another_round(race)) {
		ASSERT_EQ(0, rt_connect(&res_rxe, qp, qp->qp_num));
		ASSERT_EQ(0, rt_post_send(qp, IBV_WR_RDMA_WRITE, buffer, 8, mr->lkey,
					  buffer + 8, mr->rkey));
		ASSERT_EQ(IBV_WC_SUCCESS, rt_poll(race->cq));
		ASSERT_EQ(0, ibv_modify_qp(qp, &reset, IBV_QP_STATE));

		other = ibv_alloc_pd(race->ctx);
		ASSERT_NE(NULL, other);
		ASSERT_EQ(0, rt_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, 0, 0));
		ASSERT_EQ(0, rt_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, race->pd, 0, 0));
		ASSERT_EQ(0, ibv_dealloc_pd(other));
	}
}

static void create_and_destroy(struct __test_metadata *_metadata,
			       struct race *race)
{
	static char buffer[64];

	while (another_round(race)) {
		struct ibv_context *ctx = ibv_open_device(race->ctx->device);
		struct ibv_qp_init_attr init;
		struct ibv_srq *srq;
		struct ibv_pd *pd;
		struct ibv_cq *cq;
		struct ibv_qp *qp;

		ASSERT_NE(NULL, ctx);
		pd = ibv_alloc_pd(ctx);
		cq = ibv_create_cq(ctx, 4, NULL, NULL, 0);
		ASSERT_TRUE(pd && cq);
		srq = create_srq(pd);
		ASSERT_NE(NULL, srq);
		init = qp_attr(cq, race->rounds % 2 ? srq : NULL);
		qp = ibv_create_qp(pd, &init);
		ASSERT_NE(NULL, qp);
		ASSERT_NE(NULL, ibv_reg_mr(pd, buffer, sizeof(buffer), RES_ACCESS));

		ASSERT_EQ(0, ibv_destroy_qp(qp));
		ASSERT_EQ(0, ibv_destroy_srq(srq));
		ASSERT_EQ(0, ibv_destroy_cq(cq));
		/* The MR and the PD go with their context. */
		ASSERT_EQ(0, ibv_close_device(ctx));
	}
}

TEST_F_TIMEOUT(race, rxe_destroy, RES_TIMEOUT)
{
	struct race *race = &self->race;

	start(_metadata, race, &res_rxe, verbs_commands);
	create_and_destroy(_metadata, race);
}

TEST_F_TIMEOUT(race, siw_destroy, RES_TIMEOUT)
{
	struct race *race = &self->race;

	start(_metadata, race, &res_siw, verbs_commands);
	create_and_destroy(_metadata, race);
}

static struct rdma_cm_id *with_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = qp_attr(NULL, NULL);

	return id && !rdma_create_qp(id, NULL, &init) ? id : NULL;
}

/* Each failure frees the iw_cm_id of an ID that stays in the dump. */
TEST_F_TIMEOUT(race, siw_failed_connect_and_listen, RES_TIMEOUT)
{
	struct race *race = &self->race;
	struct rdma_conn_param param = {};
	struct rdma_cm_id *client, *server;
	struct sockaddr_in closed;

	/* This port is taken, and nothing listens on it. */
	ASSERT_GE(res_tcp_socket(&res_siw, &closed), 0);
	server = res_cm_create();
	ASSERT_NE(NULL, server);
	ASSERT_EQ(0, rdma_bind_addr(server, (struct sockaddr *)&closed));
	client = with_qp(res_cm_resolve(&closed));
	ASSERT_NE(NULL, client);
	/* This ID has a table, for the dumper to count. */
	ASSERT_NE(NULL, res_cm_listen(&res_siw, 1));

	start(_metadata, race, &res_siw, id_commands);
	while (another_round(race)) {
		for (int i = 0; i < 5; i++) {
			ASSERT_NE(0, rdma_connect(client, &param));
			ASSERT_EQ(ECONNREFUSED, errno);
			ASSERT_NE(0, rdma_listen(server, 1));
			ASSERT_EQ(EADDRINUSE, errno);
		}
	}
}

TEST_F_TIMEOUT(race, siw_reject_and_disconnect, RES_TIMEOUT)
{
	struct race *race = &self->race;
	struct rdma_conn_param param = { .responder_resources = 1, .initiator_depth = 1 };

	start(_metadata, race, &res_siw, connection_commands);
	while (another_round(race)) {
		struct rdma_cm_id *listener = res_cm_listen(&res_siw, 1);
		struct rdma_cm_id *client, *server;

		ASSERT_NE(NULL, listener);
		client = with_qp(res_cm_resolve(&listener->route.addr.src_sin));
		ASSERT_NE(NULL, client);
		ASSERT_EQ(0, rdma_connect(client, &param));
		server = res_cm_request(listener);
		ASSERT_NE(NULL, server);

		if (race->rounds % 2) {
			ASSERT_EQ(0, rdma_reject(server, NULL, 0));
			ASSERT_TRUE(res_cm_event(client, RDMA_CM_EVENT_REJECTED));
		} else {
			ASSERT_NE(NULL, with_qp(server));
			ASSERT_EQ(0, rdma_accept(server, &param));
			ASSERT_TRUE(res_cm_event(server, RDMA_CM_EVENT_ESTABLISHED));
			ASSERT_TRUE(res_cm_event(client, RDMA_CM_EVENT_ESTABLISHED));
			ASSERT_EQ(0, rdma_disconnect(client));
			ASSERT_TRUE(res_cm_event(server, RDMA_CM_EVENT_DISCONNECTED));
		}
		res_cm_destroy(server);
		res_cm_destroy(client);
		res_cm_destroy(listener);
	}
}

int main(int argc, char **argv)
{
	return res_main(test_harness_run, argc, argv);
}
