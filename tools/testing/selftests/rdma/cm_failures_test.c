// SPDX-License-Identifier: GPL-2.0
/*
 * Makes connections fail, and reads the cause from /sys/kernel/debug/rdma_cm.
 * Each failure happens in a child, so that it can be looked up after that has gone.
 */
#include <net/if.h>
#include <sched.h>

#include "cm_conn.h"
#include "kselftest_harness.h"

#define PORT 17571
#define TIMEOUT (3 * RT_DEADLINE)
#define RING_SIZE 256

struct outcome {
	const char *event;
	const char *status;
	int code;
};

FIXTURE(fail) {
	const struct cm_link *link;
	bool iwarp;
};

FIXTURE_VARIANT(fail) {
	const struct cm_link *link;
	struct outcome nobody_listens;
	struct outcome rejected;
	const char *reject_sent;
};

FIXTURE_VARIANT_ADD(fail, rxe) {
	.link = &cm_rxe,
	.nobody_listens = { "REJECTED", "INVALID_SERVICE_ID", 8 },
	.rejected = { "REJECTED", "CONSUMER_DEFINED", 28 },
	.reject_sent = "CONSUMER_DEFINED",
};

FIXTURE_VARIANT_ADD(fail, siw) {
	.link = &cm_siw,
	.nobody_listens = { "CONNECT_ERROR", "ECONNREFUSED", -ECONNREFUSED },
	.rejected = { "REJECTED", "ECONNRESET", -ECONNRESET },
	.reject_sent = "-",
};

FIXTURE_SETUP(fail)
{
	self->link = variant->link;
	self->iwarp = variant->link == &cm_siw;
	cm_mark();
}

FIXTURE_TEARDOWN(fail) {}

/* The one failure of @pid towards @ip is in the ring and in the counts. */
static void expect_on_record(struct __test_metadata *_metadata, const char *dev, pid_t pid,
			     const char *ip, struct outcome what)
{
	EXPECT_TRUE(cm_has_failures(1, "DEV=%s DST=%s:%d EVENT=%s STATUS=%s CODE=%d PID=%d %s",
				    dev, ip, PORT, what.event, what.status, what.code, pid,
				    "COMM=cm_failures_tes"));
	EXPECT_EQ(1, cm_new_events(dev, what.event, what.status));
}

static bool has_live_row(const char *file, struct outcome what)
{
	return cm_has_rows(1, file, "PID=%d EVENT=%s STATUS=%s", getpid(), what.event,
			   what.status);
}

TEST_F_TIMEOUT(fail, nobody_listens, TIMEOUT)
{
	const struct cm_link *link = self->link;
	pid_t pid;

	if (cm_in_child(&pid)) {
		struct rdma_cm_id *id = cm_resolve(RDMA_PS_TCP, link->ip, PORT);

		/* siw learns of it within the call, the IB CM by an event. */
		EXPECT_EQ(self->iwarp ? -1 : 0, cm_try_connect(id));
		EXPECT_TRUE(has_live_row(link->file, variant->nobody_listens));
		_exit(0);
	}
	expect_on_record(_metadata, link->dev, pid, link->ip, variant->nobody_listens);
}

TEST_F_TIMEOUT(fail, server_rejects, TIMEOUT)
{
	const struct cm_link *link = self->link;
	pid_t pid;

	if (cm_in_child(&pid)) {
		struct rdma_cm_id *listener = cm_listen(link->ip, PORT, 1);
		struct rdma_cm_id *client = cm_connect(link->ip, PORT);

		ASSERT_EQ(0, rdma_reject(cm_expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST),
					 "no", 2));
		cm_expect(client, RDMA_CM_EVENT_REJECTED);
		EXPECT_TRUE(has_live_row(link->file, variant->rejected));
		_exit(0);
	}
	expect_on_record(_metadata, link->dev, pid, link->ip, variant->rejected);
	EXPECT_TRUE(cm_has_failures(1, "SRC=%s:%d EVENT=REJECT_SENT STATUS=%s PID=%d", link->ip,
				    PORT, variant->reject_sent, pid));
}

TEST_F_TIMEOUT(fail, backlog_overflows, TIMEOUT)
{
	const struct cm_link *link = self->link;
	struct cm_table *failures;
	double start = 0;
	pid_t pid;

	if (cm_in_child(&pid)) {
		struct rdma_cm_id *late;

		cm_listen(link->ip, PORT, 1);
		cm_connect(link->ip, PORT);
		EXPECT_TRUE(cm_has_rows(1, link->file, "PID=%d EVENT=CONNECT_REQUEST", getpid()));
		EXPECT_EQ(0, cm_new_events(link->dev, "BACKLOG_DROP", "-"));

		late = cm_connect(link->ip, PORT);
		while (!cm_new_events(link->dev, "BACKLOG_DROP", "-"))
			ASSERT_TRUE(cm_keep_waiting(&start));
		EXPECT_LE(1, cm_matches(cm_read("failures"), "EVENT=BACKLOG_DROP DST=%s:%d",
					link->ip, cm_src_port(late)));
		_exit(0);
	}

	/* The IB CM sends the request again, so there may be more than one drop. */
	failures = cm_read("failures");
	EXPECT_LE(1, cm_new_events(link->dev, "BACKLOG_DROP", "-"));
	EXPECT_EQ(cm_new_events(link->dev, "BACKLOG_DROP", "-"),
		  cm_matches(failures, "EVENT=BACKLOG_DROP SRC=%s:%d PID=%d", link->ip, PORT, pid));
}

TEST_F_TIMEOUT(fail, peer_does_not_answer_arp, TIMEOUT)
{
	const struct outcome what = { "ADDR_ERROR", "ETIMEDOUT", -ETIMEDOUT };
	const struct cm_link *link = self->link;
	pid_t pid;

	cm_set_absent_mac(link, 0);
	if (cm_in_child(&pid)) {
		struct rdma_cm_id *id = cm_bind(link->ip, 0);

		ASSERT_EQ(0, rdma_resolve_addr(id, NULL, cm_addr(link->absent_ip, PORT), 100));
		cm_expect(id, RDMA_CM_EVENT_ADDR_ERROR);
		EXPECT_TRUE(has_live_row(link->file, what));
		_exit(0);
	}
	expect_on_record(_metadata, link->dev, pid, link->absent_ip, what);
}

/* The peer takes the TCP connection, and never answers the MPA request. */
static struct rdma_cm_id *connect_to_plain_tcp(struct __test_metadata *_metadata, const char *ip)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;
	struct rdma_cm_id *id;

	ASSERT_EQ(0, setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	ASSERT_EQ(0, bind(fd, cm_addr(ip, PORT), sizeof(struct sockaddr_in)));
	ASSERT_EQ(0, listen(fd, 1));
	id = cm_connect(ip, PORT);
	ASSERT_LE(0, accept(fd, NULL, NULL));
	return id;
}

TEST_F_TIMEOUT(fail, peer_is_unreachable, TIMEOUT)
{
	const struct outcome what = { "UNREACHABLE", "ETIMEDOUT", -ETIMEDOUT };
	const struct cm_link *link = self->link;
	const char *peer = self->iwarp ? link->ip : link->absent_ip;
	pid_t pid;

	if (cm_in_child(&pid)) {
		struct rdma_cm_id *id;

		if (self->iwarp) {
			id = connect_to_plain_tcp(_metadata, peer);
		} else {
			/* Retries take over a minute; a new MAC ends them the same way. */
			cm_set_absent_mac(link, 1);
			id = cm_connect(peer, PORT);
			cm_set_absent_mac(link, 2);
		}
		cm_expect(id, RDMA_CM_EVENT_UNREACHABLE);
		EXPECT_TRUE(has_live_row(link->file, what));
		_exit(0);
	}
	expect_on_record(_metadata, link->dev, pid, peer, what);
}

TEST_F_TIMEOUT(fail, another_id_holds_the_port, TIMEOUT)
{
	const struct outcome what = { "BIND_ERROR", "EADDRINUSE" };
	const struct cm_link *link = self->link;
	pid_t pid;

	cm_bind(link->ip, PORT);
	if (cm_in_child(&pid)) {
		ASSERT_EQ(-1, rdma_bind_addr(cm_new_id(RDMA_PS_TCP), cm_addr(link->ip, PORT)));
		EXPECT_EQ(EADDRINUSE, errno);
		EXPECT_TRUE(has_live_row("unbound", what));
		_exit(0);
	}
	EXPECT_TRUE(cm_has_failures(1, "DEV=%s SRC=%s:%d EVENT=%s STATUS=%s PID=%d", link->dev,
				    link->ip, PORT, what.event, what.status, pid));
	EXPECT_EQ(1, cm_new_events(link->dev, what.event, what.status));
	EXPECT_TRUE(cm_has_rows(1, link->file, "SRC=%s:%d PID=%d", link->ip, PORT, getpid()));
}

TEST_F_TIMEOUT(fail, one_side_disconnects, TIMEOUT)
{
	const struct cm_link *link = self->link;
	pid_t pid;

	if (cm_in_child(&pid)) {
		struct rdma_cm_id *listener = cm_listen(link->ip, PORT, 1);
		struct rdma_cm_id *client = cm_connect(link->ip, PORT);
		struct rdma_cm_id *server = cm_accept(listener, client);

		ASSERT_EQ(0, rdma_disconnect(client));
		EXPECT_TRUE(cm_has_rows(1, link->file, "QPN=%u EVENT=DISCONNECTED STATUS=-",
					server->qp->qp_num));
		if (!self->iwarp) {
			EXPECT_TRUE(cm_has_rows(1, link->file, "QPN=%u EVENT=DISCONNECT_SENT",
						client->qp->qp_num));
			ASSERT_EQ(0, rdma_disconnect(server));
		}
		EXPECT_TRUE(cm_has_rows(2, link->file, "PID=%d EVENT=DISCONNECTED", getpid()));
		_exit(0);
	}
	EXPECT_EQ(2, cm_new_events(link->dev, "ESTABLISHED", "-"));
	EXPECT_EQ(2, cm_new_events(link->dev, "DISCONNECTED", "-"));
	EXPECT_EQ(!self->iwarp, cm_new_events(link->dev, "DISCONNECT_SENT", "-"));
	EXPECT_TRUE(cm_has_failures(0, "PID=%d", pid));
}

TEST_F_TIMEOUT(fail, nvme_finds_no_target, TIMEOUT)
{
	const struct outcome *what = &variant->nobody_listens;
	const struct cm_link *link = self->link;

	if (!cm_have_nvme())
		SKIP(return, "needs nvme-rdma");

	EXPECT_EQ(0, cm_reap(cm_start_nvme_connect(link->ip, PORT)));
	EXPECT_TRUE(cm_has_failures(1, "DEV=%s DST=%s:%d EVENT=%s STATUS=%s PID=- COMM=[nvme_rdma]",
				    link->dev, link->ip, PORT, what->event, what->status));
	EXPECT_EQ(1, cm_new_events(link->dev, what->event, what->status));
}

FIXTURE(cause) {};

FIXTURE_SETUP(cause)
{
	cm_mark();
}

FIXTURE_TEARDOWN(cause) {}

TEST_F_TIMEOUT(cause, address_has_no_rdma_device, TIMEOUT)
{
	const struct outcome what = { "ADDR_ERROR", "ENODEV", -ENODEV };
	pid_t pid;

	if (cm_in_child(&pid)) {
		struct rdma_cm_id *id = cm_new_id(RDMA_PS_TCP);

		ASSERT_EQ(0, rdma_resolve_addr(id, NULL, cm_addr(cm_plain.ip, PORT),
					       RT_DEADLINE * 1000));
		cm_expect(id, RDMA_CM_EVENT_ADDR_ERROR);
		EXPECT_TRUE(has_live_row("unbound", what));
		EXPECT_TRUE(cm_has_rows(1, "unbound", "PID=%d NDEV=%s", getpid(), cm_plain.ndev));

		ASSERT_EQ(-1, rdma_bind_addr(cm_new_id(RDMA_PS_TCP), cm_addr(cm_plain.ip, PORT)));
		_exit(0);
	}
	expect_on_record(_metadata, "-", pid, cm_plain.ip, what);
	EXPECT_TRUE(cm_has_failures(1, "DEV=- SRC=%s:%d EVENT=BIND_ERROR STATUS=ENODEV",
				    cm_plain.ip, PORT));
}

TEST_F_TIMEOUT(cause, namespace_has_no_route, TIMEOUT)
{
	const struct outcome what = { "ADDR_ERROR", "ENETUNREACH", -ENETUNREACH };
	pid_t pid;

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	if (cm_in_child(&pid)) {
		ASSERT_EQ(-1, rdma_resolve_addr(cm_new_id(RDMA_PS_TCP), NULL,
						cm_addr(cm_rxe.ip, PORT), 1000));
		EXPECT_TRUE(cm_has_rows(1, "unbound", "PID=%d NETNS=%lu", getpid(), cm_netns()));
		_exit(0);
	}
	expect_on_record(_metadata, "-", pid, cm_rxe.ip, what);
	EXPECT_TRUE(cm_has_failures(1, "PID=%d NETNS=%lu", pid, cm_netns()));
}

TEST_F_TIMEOUT(cause, client_gives_up_on_a_silent_peer, TIMEOUT)
{
	const struct outcome what = { "CONNECT_ERROR", "ECANCELED", -ECANCELED };
	pid_t pid;

	cm_set_absent_mac(&cm_rxe, 1);
	if (cm_in_child(&pid)) {
		cm_connect(cm_rxe.absent_ip, PORT);
		_exit(0);
	}
	expect_on_record(_metadata, cm_rxe.dev, pid, cm_rxe.absent_ip, what);
}

TEST_F_TIMEOUT(cause, server_listens_on_another_address, TIMEOUT)
{
	cm_listen(cm_rxe.second_ip, PORT, 1);
	cm_expect(cm_connect(cm_rxe.ip, PORT), RDMA_CM_EVENT_REJECTED);

	EXPECT_TRUE(cm_has_failures(1, "DEV=%s SRC=%s:%d PS=TCP EVENT=NO_LISTENER PID=- COMM=-",
				    cm_rxe.dev, cm_rxe.ip, PORT));
	EXPECT_EQ(1, cm_new_events(cm_rxe.dev, "NO_LISTENER", "EINVAL"));
}

/* The server looks up its address with no scope, and finds the older netdev. */
TEST_F_TIMEOUT(cause, request_leads_to_no_iwarp_device, TIMEOUT)
{
	char ip[32];

	sprintf(ip, "%s%%%u", cm_siw.link_local, if_nametoindex(cm_siw.ndev));
	ASSERT_EQ(0, rt_run("ip address add %s/64 dev %s nodad", cm_siw.link_local, cm_rxe.ndev));
	cm_listen(ip, PORT, 1);
	cm_expect(cm_connect(ip, PORT), RDMA_CM_EVENT_REJECTED);

	EXPECT_TRUE(cm_has_failures(1, "DEV=%s SRC=[%s]:%d EVENT=NO_LISTENER STATUS=ENODEV",
				    cm_siw.dev, ip, PORT));
	EXPECT_EQ(0, rt_run("ip address del %s/64 dev %s", cm_siw.link_local, cm_rxe.ndev));
}

TEST_F_TIMEOUT(cause, no_datagram_service, TIMEOUT)
{
	const struct outcome what = { "UNREACHABLE", "SIDR_UNSUPPORTED", 1 };
	struct rdma_cm_id *id = cm_resolve(RDMA_PS_UDP, cm_rxe.ip, PORT);

	ASSERT_EQ(0, cm_try_connect(id));
	cm_expect(id, RDMA_CM_EVENT_UNREACHABLE);
	expect_on_record(_metadata, cm_rxe.dev, getpid(), cm_rxe.ip, what);
}

TEST_F_TIMEOUT(cause, listen_on_a_shared_port, TIMEOUT)
{
	struct rdma_cm_id *id;
	int on = 1;

	for (int i = 0; i < 2; i++) {
		id = cm_new_id(RDMA_PS_TCP);
		ASSERT_EQ(0, rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on,
					     sizeof(on)));
		ASSERT_EQ(0, rdma_bind_addr(id, cm_addr(cm_rxe.ip, PORT)));
	}
	ASSERT_EQ(-1, rdma_listen(id, 1));
	EXPECT_TRUE(cm_has_failures(1, "SRC=%s:%d EVENT=LISTEN_ERROR STATUS=EADDRINUSE",
				    cm_rxe.ip, PORT));
}

TEST_F_TIMEOUT(cause, accept_fails, TIMEOUT)
{
	struct rdma_cm_id *listener = cm_listen(cm_siw.ip, PORT, 1);
	struct rdma_conn_param no_such_qp = { .qp_num = 0xffffff };

	cm_connect(cm_siw.ip, PORT);
	ASSERT_EQ(-1, rdma_accept(cm_expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST), &no_such_qp));
	EXPECT_TRUE(cm_has_failures(1, "SRC=%s:%d EVENT=ACCEPT_ERROR STATUS=EINVAL", cm_siw.ip,
				    PORT));
}

static void overwrite_ring(void *id)
{
	for (int i = 0; i < RING_SIZE + 1; i++)
		rdma_bind_addr(id, cm_addr(cm_plain.ip, PORT));
}

static long newest_failure(const struct cm_table *failures)
{
	return failures->rows ? cm_number(failures, failures->rows - 1, "SEQ") : 0;
}

TEST_F_TIMEOUT(cause, flood_overwrites_the_oldest, TIMEOUT)
{
	long before = newest_failure(cm_read("failures"));
	struct rdma_cm_id *id = cm_new_id(RDMA_PS_TCP);
	time_t start = time(NULL);
	struct cm_table *failures;
	struct tm tm = {};

	for (int i = 0; i < 4; i++)
		overwrite_ring(id);

	failures = cm_read("failures");
	ASSERT_EQ(RING_SIZE, failures->rows);
	for (int row = 0; row < RING_SIZE; row++)
		EXPECT_EQ(before + 4 * (RING_SIZE + 1) - RING_SIZE + 1 + row,
			  cm_number(failures, row, "SEQ"));
	EXPECT_EQ(4 * (RING_SIZE + 1), cm_new_events("-", "BIND_ERROR", "ENODEV"));

	ASSERT_NE(NULL, strptime(cm_field(failures, 0, "TIME"), "%Y-%m-%dT%H:%M:%S.", &tm));
	EXPECT_LE(start, timegm(&tm));
	/* time() lags by up to a tick. */
	EXPECT_GE(time(NULL) + 1, timegm(&tm));
}

TEST_F_TIMEOUT(cause, read_ends_during_a_flood, TIMEOUT)
{
	struct rdma_cm_id *id = cm_new_id(RDMA_PS_TCP);
	struct cm_table *failures;

	overwrite_ring(id);
	failures = cm_read_fd(cm_open("failures"), 4096, overwrite_ring, id);
	ASSERT_EQ(RING_SIZE, failures->rows);
	for (int row = 1; row < RING_SIZE; row++)
		EXPECT_LT(cm_number(failures, row - 1, "SEQ"), cm_number(failures, row, "SEQ"));
	EXPECT_GT(newest_failure(failures) - cm_number(failures, 0, "SEQ"), RING_SIZE);
}

int main(int argc, char **argv)
{
	cm_require_files();
	cm_add_links_until_exit();
	return test_harness_run(argc, argv);
}
