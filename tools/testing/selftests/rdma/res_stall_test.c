// SPDX-License-Identifier: GPL-2.0
/* Stall the queues of rxe and siw in each way, and read why from their tables. */
#include <arpa/inet.h>
#include <endian.h>
#include <linux/filter.h>
#include <sys/mman.h>

#include "../kselftest_harness.h"
#include "res_helpers.h"

/* More than the buffers of a TCP connection that was never read can hold */
#define LARGE (16 << 20)
#define SMALL 64
#define READ_LIMIT 4
#define RXE_MTU 1024
#define MAX_MAPPINGS 16

enum { SENDER, RECEIVER };

/* Two QPs of one device. Only the sender's CQ is small. */
struct link {
	const struct rt_dev *dev;
	struct rdma_cm_id *id[2];
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq[2];
	struct ibv_qp *qp[2];
	struct ibv_srq *srq;
	struct ibv_qp_cap cap;
};

static struct rdma_conn_param conn_param = {
	.responder_resources = READ_LIMIT,
	.initiator_depth = READ_LIMIT,
};

static struct res_rows qp_row(const struct link *link, int side)
{
	return res_select(link->dev, "qp", "lqpn %u", link->qp[side]->qp_num);
}

static struct res_rows cq_row(const struct link *link, int side)
{
	return res_select(link->dev, "cq", "cqe %d", link->cq[side]->cqe);
}

static struct res_rows srq_row(const struct link *link)
{
	return res_select(link->dev, "srq", "pid %d", getpid());
}

static struct res_rows id_row(const struct link *link, int side)
{
	return res_select(link->dev, "cm_id", "lqpn %u", link->qp[side]->qp_num);
}

static void open_link(struct __test_metadata *_metadata, struct link *link,
		      struct ibv_context *ctx, size_t length)
{
	void *buffer = mmap(NULL, length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(NULL, ctx);
	ASSERT_NE(MAP_FAILED, buffer);
	link->pd = ibv_alloc_pd(ctx);
	ASSERT_NE(NULL, link->pd);
	link->mr = ibv_reg_mr(link->pd, buffer, length,
			      RES_ACCESS | (link->dev == &res_rxe ?
					    IBV_ACCESS_MW_BIND : 0));
	ASSERT_NE(NULL, link->mr);
	link->cq[SENDER] = ibv_create_cq(ctx, 3, NULL, NULL, 0);
	ASSERT_NE(NULL, link->cq[SENDER]);
	link->cq[RECEIVER] = ibv_create_cq(ctx, 31, NULL, NULL, 0);
	ASSERT_NE(NULL, link->cq[RECEIVER]);
}

static void add_qp(struct __test_metadata *_metadata, struct link *link,
		   int side)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = link->cq[side],
		.recv_cq = link->cq[RECEIVER],
		.srq = side == RECEIVER ? link->srq : NULL,
		.cap = { 15, 7, 1, 1 },
	};

	if (link->id[side]) {
		ASSERT_EQ(0, rdma_create_qp(link->id[side], link->pd, &init));
		link->qp[side] = link->id[side]->qp;
	} else {
		link->qp[side] = ibv_create_qp(link->pd, &init);
		ASSERT_NE(NULL, link->qp[side]);
	}

	if (side == SENDER) {
		struct ibv_qp_attr attr;

		ASSERT_EQ(0, ibv_query_qp(link->qp[side], &attr, IBV_QP_CAP, &init));
		link->cap = attr.cap;
	}
}

static void add_srq(struct __test_metadata *_metadata, struct link *link)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 7, .max_sge = 1 } };

	link->srq = ibv_create_srq(link->pd, &init);
	ASSERT_NE(NULL, link->srq);
}

static void connect_rxe(struct __test_metadata *_metadata, struct link *link,
			bool srq)
{
	link->dev = &res_rxe;
	open_link(_metadata, link, rt_open(res_rxe.name), 512 * RXE_MTU);
	if (srq)
		add_srq(_metadata, link);
	add_qp(_metadata, link, SENDER);
	add_qp(_metadata, link, RECEIVER);
	for (int side = SENDER; side <= RECEIVER; side++)
		ASSERT_EQ(0, rt_connect(&res_rxe, link->qp[side],
					link->qp[!side]->qp_num));
}

/* Leaves the sender waiting for the MPA reply from @addr */
static void start_siw(struct __test_metadata *_metadata, struct link *link,
		      struct sockaddr_in *addr, size_t length)
{
	link->dev = &res_siw;
	link->id[SENDER] = res_cm_resolve(addr);
	ASSERT_NE(NULL, link->id[SENDER]);
	open_link(_metadata, link, link->id[SENDER]->verbs, length);
	add_qp(_metadata, link, SENDER);
	ASSERT_EQ(0, rdma_connect(link->id[SENDER], &conn_param));
}

static void connect_siw(struct __test_metadata *_metadata, struct link *link,
			bool srq)
{
	struct rdma_cm_id *listener = res_cm_listen(&res_siw, 1);

	ASSERT_NE(NULL, listener);
	start_siw(_metadata, link, &listener->route.addr.src_sin, SMALL);
	link->id[RECEIVER] = res_cm_request(listener);
	ASSERT_NE(NULL, link->id[RECEIVER]);
	if (srq)
		add_srq(_metadata, link);
	add_qp(_metadata, link, RECEIVER);
	ASSERT_EQ(0, rdma_accept(link->id[RECEIVER], &conn_param));
	for (int side = SENDER; side <= RECEIVER; side++)
		ASSERT_TRUE(res_cm_event(link->id[side], RDMA_CM_EVENT_ESTABLISHED));
	res_cm_destroy(listener);
}

static int post(const struct link *link, enum ibv_wr_opcode opcode,
		uint32_t length)
{
	return rt_post_send(link->qp[SENDER], opcode, link->mr->addr, length,
			    link->mr->lkey, link->mr->addr, link->mr->rkey);
}

static int post_fenced(const struct link *link)
{
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_FENCE,
	};

	return ibv_post_send(link->qp[SENDER], &wr, &bad);
}

static int post_recv(const struct link *link)
{
	struct ibv_sge sge = { (uintptr_t)link->mr->addr, SMALL, link->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	return link->srq ? ibv_post_srq_recv(link->srq, &wr, &bad) :
			   ibv_post_recv(link->qp[RECEIVER], &wr, &bad);
}

/* Use up one receive. */
static int send_message(const struct link *link)
{
	return post(link, IBV_WR_SEND, SMALL) ?: rt_poll(link->cq[SENDER]) ?:
	       rt_poll(link->cq[RECEIVER]);
}

FIXTURE(queues) {
	struct link link;
};

FIXTURE_VARIANT(queues) {
	void (*connect)(struct __test_metadata *_metadata, struct link *link,
			bool srq);
};

FIXTURE_VARIANT_ADD(queues, rxe) { .connect = connect_rxe };
FIXTURE_VARIANT_ADD(queues, siw) { .connect = connect_siw };

/* Here and below, the end of the test's process frees its objects. */
FIXTURE_SETUP(queues) {}
FIXTURE_TEARDOWN(queues) {}

TEST_F_TIMEOUT(queues, full_cq, RES_TIMEOUT)
{
	struct link *link = &self->link;
	int depth;

	variant->connect(_metadata, link, false);
	depth = link->cq[SENDER]->cqe;

	/* Start in the middle of the ring, so that it wraps. */
	ASSERT_EQ(0, post(link, IBV_WR_RDMA_WRITE, SMALL));
	ASSERT_EQ(IBV_WC_SUCCESS, rt_poll(link->cq[SENDER]));
	EXPECT_TRUE(res_shows(cq_row(link, SENDER),
			      "drv_depth %d drv_used 0 drv_overflows 0", depth));

	for (int i = 0; i < depth + 2; i++)
		ASSERT_EQ(0, post(link, IBV_WR_RDMA_WRITE, SMALL));
	ASSERT_TRUE(res_awaits(cq_row(link, SENDER),
			       "drv_used %d drv_overflows 2 drv_armed no", depth));

	ASSERT_EQ(IBV_WC_SUCCESS, rt_poll(link->cq[SENDER]));
	ASSERT_EQ(0, ibv_req_notify_cq(link->cq[SENDER], 1));
	EXPECT_TRUE(res_shows(cq_row(link, SENDER),
			      "drv_used %d drv_overflows 2 drv_armed solicited",
			      depth - 1));
	ASSERT_EQ(0, ibv_req_notify_cq(link->cq[SENDER], 0));
	EXPECT_TRUE(res_shows(cq_row(link, SENDER), "drv_armed next"));

	EXPECT_TRUE(res_shows(qp_row(link, SENDER),
			      "drv_send_cqn %lld drv_recv_cqn %lld",
			      (long long)res_num(cq_row(link, SENDER), "cqn"),
			      (long long)res_num(cq_row(link, RECEIVER), "cqn")));
}

TEST_F_TIMEOUT(queues, receive_queue_level, RES_TIMEOUT)
{
	struct link *link = &self->link;

	variant->connect(_metadata, link, false);
	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, post_recv(link));
		ASSERT_EQ(0, send_message(link));
	}

	EXPECT_TRUE(res_shows(qp_row(link, RECEIVER),
			      "drv_sq_depth %u drv_rq_depth %u drv_rq_used 0 drv_srqn -",
			      link->cap.max_send_wr, link->cap.max_recv_wr));
	for (unsigned int used = 1; used <= link->cap.max_recv_wr; used++) {
		ASSERT_EQ(0, post_recv(link));
		EXPECT_TRUE(res_shows(qp_row(link, RECEIVER), "drv_rq_used %u", used));
	}
	EXPECT_NE(0, post_recv(link));
}

TEST_F_TIMEOUT(queues, srq_runs_dry, RES_TIMEOUT)
{
	struct ibv_srq_attr attr = { .srq_limit = 2 };
	struct link *link = &self->link;

	variant->connect(_metadata, link, true);
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, post_recv(link));
	ASSERT_EQ(0, ibv_modify_srq(link->srq, &attr, IBV_SRQ_LIMIT));
	/* The SRQ was asked to be as deep as the sender's receive queue. */
	EXPECT_TRUE(res_shows(srq_row(link),
			      "drv_depth %u drv_used 3 drv_limit 2 drv_qps 1",
			      link->cap.max_recv_wr));
	EXPECT_TRUE(res_shows(qp_row(link, RECEIVER), "drv_srqn %lld drv_rq_used -",
			      (long long)res_num(srq_row(link), "srqn")));

	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, send_message(link));
	EXPECT_TRUE(res_shows(srq_row(link), "drv_used 0 drv_limit 0"));

	ASSERT_EQ(0, post(link, IBV_WR_SEND, SMALL));
	EXPECT_TRUE(res_awaits(qp_row(link, RECEIVER), "%s",
			       link->dev == &res_rxe ? "drv_rq_empty +" :
						       "drv_term_code 2"));
}

TEST_F_TIMEOUT(queues, overwritten_rings, RES_TIMEOUT)
{
	struct res_mapping maps[MAX_MAPPINGS];
	struct link *link = &self->link;
	char *saved[MAX_MAPPINGS];
	struct {
		struct res_rows row;
		const char *depth_key, *used_key;
		int64_t depth;
	} rings[4];
	int count;

	variant->connect(_metadata, link, true);
	rings[0] = (typeof(rings[0])){ cq_row(link, SENDER), "drv_depth", "drv_used" };
	rings[1] = (typeof(rings[0])){ srq_row(link), "drv_depth", "drv_used" };
	rings[2] = (typeof(rings[0])){ qp_row(link, SENDER), "drv_sq_depth", "drv_sq_used" };
	rings[3] = (typeof(rings[0])){ qp_row(link, SENDER), "drv_rq_depth", "drv_rq_used" };
	for (int i = 0; i < ARRAY_SIZE(rings); i++)
		rings[i].depth = res_num(rings[i].row, rings[i].depth_key);

	/* The link is idle, so only the dumps read these. */
	count = res_queue_mappings(maps, MAX_MAPPINGS);
	for (int i = 0; i < count; i++) {
		saved[i] = malloc(maps[i].length);
		ASSERT_NE(NULL, saved[i]);
		memcpy(saved[i], maps[i].start, maps[i].length);
		memset(maps[i].start, 0x7d, maps[i].length);
	}

	for (int i = 0; i < ARRAY_SIZE(rings); i++) {
		char *row = res_text(rings[i].row);

		EXPECT_EQ(rings[i].depth, rt_num(row, rings[i].depth_key));
		EXPECT_GT(rt_num(row, rings[i].used_key), 0);
		EXPECT_LE(rt_num(row, rings[i].used_key), rings[i].depth);
		free(row);
	}

	for (int i = 0; i < count; i++) {
		memcpy(maps[i].start, saved[i], maps[i].length);
		free(saved[i]);
	}
}

FIXTURE(rxe) {
	struct link link;
};

FIXTURE_SETUP(rxe)
{
	connect_rxe(_metadata, &self->link, false);
}

FIXTURE_TEARDOWN(rxe) {}

static int set_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	return ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state },
			     IBV_QP_STATE);
}

/* Retry limits can change only while the send queue is drained. */
static int limit_retries(struct ibv_qp *qp, struct ibv_qp_attr *limits, int mask)
{
	double deadline = rt_now() + RT_DEADLINE;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	if (set_state(qp, IBV_QPS_SQD))
		return -1;
	do {
		if (ibv_query_qp(qp, &attr, IBV_QP_STATE, &init))
			return -1;
	} while (attr.sq_draining && rt_now() < deadline);
	return ibv_modify_qp(qp, limits, mask) ?: set_state(qp, IBV_QPS_RTS);
}

static int64_t port_counter(const char *name)
{
	return rt_query(name, "rdma statistic show link %s/1", res_rxe.name);
}

TEST_F_TIMEOUT(rxe, rnr_until_a_receive_is_posted, RES_TIMEOUT)
{
	/* 0 is the longest delay, 655 ms. */
	struct ibv_qp_attr attr = { .min_rnr_timer = 0 };
	int64_t naks = port_counter("rcvd_rnr_err");
	struct link *link = &self->link;

	ASSERT_EQ(0, ibv_modify_qp(link->qp[RECEIVER], &attr, IBV_QP_MIN_RNR_TIMER));
	ASSERT_EQ(0, post(link, IBV_WR_SEND, SMALL));
	EXPECT_TRUE(res_awaits(qp_row(link, SENDER),
			       "drv_sq_wait rnr drv_rnr_naks + drv_rnr_retries_left 7"));
	EXPECT_TRUE(res_shows(qp_row(link, RECEIVER), "drv_rq_used 0 drv_rq_empty +"));

	ASSERT_EQ(0, post_recv(link));
	ASSERT_EQ(IBV_WC_SUCCESS, rt_poll(link->cq[SENDER]));
	naks = port_counter("rcvd_rnr_err") - naks;
	EXPECT_TRUE(res_shows(qp_row(link, SENDER),
			      "drv_sq_used 0 drv_sq_wait none drv_unacked 0 drv_rnr_naks %lld",
			      (long long)naks));
}

TEST_F_TIMEOUT(rxe, rnr_retries_run_out, RES_TIMEOUT)
{
	/* With no timeout, only an RNR NAK makes the sender try again. */
	struct ibv_qp_attr limits = { .rnr_retry = 2, .timeout = 0 };
	struct link *link = &self->link;

	ASSERT_EQ(0, limit_retries(link->qp[SENDER], &limits,
				   IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT));
	EXPECT_TRUE(res_shows(qp_row(link, SENDER),
			      "drv_rnr_naks 0 drv_rnr_retries_left 2"));

	ASSERT_EQ(0, post(link, IBV_WR_SEND, SMALL));
	ASSERT_EQ(IBV_WC_RNR_RETRY_EXC_ERR, rt_poll(link->cq[SENDER]));
	EXPECT_TRUE(res_shows(qp_row(link, SENDER),
			      "drv_rnr_naks 3 drv_rnr_retries_left 0 drv_retransmits 0"));
	EXPECT_TRUE(res_shows(qp_row(link, RECEIVER), "drv_rq_empty 3"));
}

/* In the next tests the receiver is reset, so it drops every packet. */
TEST_F_TIMEOUT(rxe, unacknowledged_work, RES_TIMEOUT)
{
	struct link *link = &self->link;

	ASSERT_EQ(0, set_state(link->qp[RECEIVER], IBV_QPS_RESET));
	ASSERT_EQ(0, post(link, IBV_WR_RDMA_WRITE, SMALL));
	ASSERT_EQ(0, post(link, IBV_WR_RDMA_WRITE, 4 * RXE_MTU));
	EXPECT_TRUE(res_awaits(qp_row(link, SENDER),
			       "drv_sq_used 2 drv_sq_wait ack drv_unacked 5"));

	ASSERT_EQ(0, post(link, IBV_WR_RDMA_WRITE, link->mr->length));
	EXPECT_TRUE(res_awaits(qp_row(link, SENDER), "drv_sq_used 3 drv_sq_wait window"));

	ASSERT_EQ(0, set_state(link->qp[SENDER], IBV_QPS_ERR));
	EXPECT_TRUE(res_awaits(qp_row(link, SENDER),
			       "drv_sq_used 0 drv_sq_wait none drv_unacked 0"));
}

TEST_F_TIMEOUT(rxe, retries_run_out, RES_TIMEOUT)
{
	struct ibv_qp_attr limits = { .retry_cnt = 3, .timeout = 14 };
	struct link *link = &self->link;

	ASSERT_EQ(0, limit_retries(link->qp[SENDER], &limits,
				   IBV_QP_RETRY_CNT | IBV_QP_TIMEOUT));
	EXPECT_TRUE(res_shows(qp_row(link, SENDER),
			      "drv_retransmits 0 drv_retries_left 3"));

	ASSERT_EQ(0, set_state(link->qp[RECEIVER], IBV_QPS_RESET));
	ASSERT_EQ(0, post(link, IBV_WR_RDMA_WRITE, SMALL));
	ASSERT_EQ(IBV_WC_RETRY_EXC_ERR, rt_poll(link->cq[SENDER]));
	EXPECT_TRUE(res_shows(qp_row(link, SENDER),
			      "drv_retransmits 3 drv_retries_left 0 drv_rnr_naks 0"));
}

TEST_F_TIMEOUT(rxe, unanswered_reads, RES_TIMEOUT)
{
	struct link *link = &self->link;

	ASSERT_EQ(0, set_state(link->qp[RECEIVER], IBV_QPS_RESET));
	for (int i = 0; i <= READ_LIMIT; i++)
		ASSERT_EQ(0, post(link, IBV_WR_RDMA_READ, SMALL));
	EXPECT_TRUE(res_awaits(qp_row(link, SENDER),
			       "drv_sq_used %d drv_sq_wait rd_atomic drv_unacked %d",
			       READ_LIMIT + 1, READ_LIMIT));
}

TEST_F_TIMEOUT(rxe, fence, RES_TIMEOUT)
{
	struct link *link = &self->link;

	ASSERT_EQ(0, set_state(link->qp[RECEIVER], IBV_QPS_RESET));
	ASSERT_EQ(0, post(link, IBV_WR_RDMA_READ, SMALL));
	ASSERT_EQ(0, post_fenced(link));
	EXPECT_TRUE(res_awaits(qp_row(link, SENDER),
			       "drv_sq_used 2 drv_sq_wait fence drv_unacked 1"));
}

TEST_F_TIMEOUT(rxe, window_holds_an_mr, RES_TIMEOUT)
{
	struct res_rows mr = res_select(&res_rxe, "mr", "pid %d", getpid());
	struct res_rows ctx = res_select(&res_rxe, "ctx", "pid %d", getpid());
	struct link *link = &self->link;
	struct ibv_mw *mw = ibv_alloc_mw(link->pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { link->mr, (uintptr_t)link->mr->addr, SMALL,
			       IBV_ACCESS_REMOTE_READ },
	};

	ASSERT_NE(NULL, mw);
	ASSERT_EQ(0, ibv_bind_mw(link->qp[SENDER], mw, &bind));
	ASSERT_EQ(IBV_WC_SUCCESS, rt_poll(link->cq[SENDER]));

	ASSERT_NE(0, ibv_dereg_mr(link->mr));
	EXPECT_TRUE(res_shows(mr, "drv_state valid drv_mws 1"));
	EXPECT_TRUE(res_shows(ctx, "drv_mrs 1 drv_pinned_pages %ld", rt_pinned_pages()));

	ASSERT_EQ(0, ibv_dealloc_mw(mw));
	EXPECT_TRUE(res_shows(mr, "drv_mws 0"));
}

/* An MPA request or reply of revision 2 with no private data (RFC 6581) */
struct mpa_frame {
	char key[16];
	uint16_t flags, private_length, ird, ord;
};

/* A framed RDMA READ request (RFC 5040) */
struct read_request {
	uint16_t length, control;
	uint32_t reserved, queue, msn, offset, sink_stag;
	uint64_t sink_address;
	uint32_t size, source_stag;
	uint64_t source_address;
	uint32_t crc;
} __packed;

#define MPA_ENHANCED_REV2 0x1002
#define LAST_SEGMENT_OF_READ_REQUEST 0x4141
/* MPA length, tagged DDP header and CRC */
#define WRITE_OVERHEAD (2 + 14 + 4)
#define PEER_ORD 8

/* A siw QP whose peer is a plain socket that answers MPA and then reads nothing */
FIXTURE(siw_deaf_peer) {
	struct link link;
	int peer;
};

FIXTURE_SETUP(siw_deaf_peer)
{
	struct mpa_frame request, reply = {
		.flags = htons(MPA_ENHANCED_REV2),
		.private_length = htons(2 * sizeof(uint16_t)),
		.ird = htons(READ_LIMIT),
		.ord = htons(PEER_ORD),
	};
	struct sockaddr_in addr;
	int server = res_tcp_socket(&res_siw, &addr);
	int room = 4096;

	ASSERT_GE(server, 0);
	ASSERT_EQ(0, setsockopt(server, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room)));
	ASSERT_EQ(0, listen(server, 1));
	start_siw(_metadata, &self->link, &addr, LARGE);

	self->peer = accept(server, NULL, NULL);
	ASSERT_EQ(sizeof(request), recv(self->peer, &request, sizeof(request), MSG_WAITALL));
	memcpy(reply.key, "MPA ID Rep Frame", sizeof(reply.key));
	ASSERT_EQ(sizeof(reply), send(self->peer, &reply, sizeof(reply), 0));
	ASSERT_TRUE(res_cm_event(self->link.id[SENDER], RDMA_CM_EVENT_ESTABLISHED));
	close(server);
}

FIXTURE_TEARDOWN(siw_deaf_peer)
{
	/* Reset the connection, so that no socket lingers with unsent data. */
	struct linger reset = { .l_onoff = 1 };

	setsockopt(self->peer, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	close(self->peer);
	EXPECT_TRUE(res_cm_event(self->link.id[SENDER], RDMA_CM_EVENT_DISCONNECTED));
}

TEST_F_TIMEOUT(siw_deaf_peer, full_socket, RES_TIMEOUT)
{
	struct link *link = &self->link;

	EXPECT_TRUE(res_shows(id_row(link, SENDER),
			      "drv_tcp_send_bytes 0 drv_tcp_window_bytes +"));
	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, post(link, IBV_WR_RDMA_WRITE, LARGE));
	EXPECT_TRUE(res_awaits(qp_row(link, SENDER), "drv_sq_used 3 drv_sq_wait tcp"));
	EXPECT_TRUE(res_awaits(id_row(link, SENDER),
			       "drv_tcp_send_bytes + drv_tcp_window_bytes 0"));
}

TEST_F_TIMEOUT(siw_deaf_peer, unacknowledged_work, RES_TIMEOUT)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog filter = { 1, &drop };
	struct link *link = &self->link;

	ASSERT_EQ(0, setsockopt(self->peer, SOL_SOCKET, SO_ATTACH_FILTER,
				&filter, sizeof(filter)));
	ASSERT_EQ(0, post(link, IBV_WR_RDMA_WRITE, SMALL));
	EXPECT_TRUE(res_awaits(id_row(link, SENDER),
			       "drv_tcp_send_bytes %d drv_tcp_retransmits +",
			       SMALL + WRITE_OVERHEAD));
}

TEST_F_TIMEOUT(siw_deaf_peer, unanswered_reads, RES_TIMEOUT)
{
	struct link *link = &self->link;

	EXPECT_TRUE(res_shows(qp_row(link, SENDER),
			      "drv_sq_wait none drv_orq_depth %d drv_orq_used 0",
			      READ_LIMIT));

	/* One more READ has left the send queue, and waits for the ORQ. */
	for (int i = 0; i < READ_LIMIT + 3; i++)
		ASSERT_EQ(0, post(link, IBV_WR_RDMA_READ, SMALL));
	EXPECT_TRUE(res_awaits(qp_row(link, SENDER),
			       "drv_sq_used 2 drv_sq_wait read drv_orq_used %d",
			       READ_LIMIT));
}

TEST_F_TIMEOUT(siw_deaf_peer, unread_responses, RES_TIMEOUT)
{
	struct link *link = &self->link;
	struct read_request request = {
		.length = htons(offsetof(struct read_request, crc) - sizeof(uint16_t)),
		.control = htons(LAST_SEGMENT_OF_READ_REQUEST),
		.queue = htonl(1),
		.size = htonl(LARGE),
		.source_stag = htonl(link->mr->rkey),
		.source_address = htobe64((uintptr_t)link->mr->addr),
	};

	for (int msn = 1; msn <= 3; msn++) {
		request.msn = htonl(msn);
		ASSERT_EQ(sizeof(request), send(self->peer, &request, sizeof(request), 0));
	}
	EXPECT_TRUE(res_awaits(qp_row(link, SENDER),
			       "drv_sq_wait tcp drv_irq_depth %d drv_irq_used 2",
			       PEER_ORD));
	EXPECT_TRUE(res_shows(id_row(link, SENDER), "drv_ord %d drv_ird %d",
			      READ_LIMIT, PEER_ORD));
}

FIXTURE(siw) {
	struct link link;
};

FIXTURE_SETUP(siw) {}
FIXTURE_TEARDOWN(siw) {}

TEST_F_TIMEOUT(siw, no_receive_ends_the_connection, RES_TIMEOUT)
{
	struct link *link = &self->link;

	connect_siw(_metadata, link, false);
	EXPECT_TRUE(res_shows(qp_row(link, RECEIVER), "drv_rq_used 0 drv_term_code -"));
	EXPECT_TRUE(res_shows(id_row(link, RECEIVER),
			      "drv_mpa_state RDMA_MODE drv_mpa_rev 2 drv_mpa_crc 0"));

	ASSERT_EQ(0, post(link, IBV_WR_SEND, SMALL));
	/* DDP layer, untagged buffer error, no buffer available */
	EXPECT_TRUE(res_awaits(qp_row(link, RECEIVER),
			       "state ERR drv_term_layer 1 drv_term_type 2 drv_term_code 2"));
	EXPECT_TRUE(res_awaits(id_row(link, RECEIVER), "drv_mpa_state -"));
}

TEST_F_TIMEOUT(siw, server_does_not_accept, RES_TIMEOUT)
{
	struct rdma_cm_id *listener = res_cm_listen(&res_siw, 5);
	struct link *link = &self->link;
	struct res_rows request;

	ASSERT_NE(NULL, listener);
	EXPECT_TRUE(res_shows(res_select(&res_siw, "cm_id", "drv_mpa_state LISTENING"),
			      "drv_tcp_state LISTEN drv_tcp_backlog 5 drv_tcp_pending 0"));

	start_siw(_metadata, link, &listener->route.addr.src_sin, SMALL);
	EXPECT_TRUE(res_shows(id_row(link, SENDER),
			      "drv_mpa_state AWAIT_MPAREP drv_tcp_state ESTABLISHED"));

	link->id[RECEIVER] = res_cm_request(listener);
	ASSERT_NE(NULL, link->id[RECEIVER]);
	request = res_select(&res_siw, "cm_id", "dst-addr %s:%u", res_siw.ip,
			     ntohs(rdma_get_dst_port(link->id[RECEIVER])));
	EXPECT_TRUE(res_shows(request, "drv_mpa_state RECVD_MPAREQ drv_ord %d", READ_LIMIT));

	ASSERT_EQ(0, rdma_reject(link->id[RECEIVER], NULL, 0));
	EXPECT_TRUE(res_shows(request, "drv_mpa_state -"));
	EXPECT_TRUE(res_awaits(id_row(link, SENDER), "drv_mpa_state -"));
}

int main(int argc, char **argv)
{
	return res_main(test_harness_run, argc, argv);
}
