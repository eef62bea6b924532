// SPDX-License-Identifier: GPL-2.0
/* Every ID has a true row in /sys/kernel/debug/rdma_cm. */
#include <arpa/inet.h>
#include <dirent.h>
#include <infiniband/ib.h>
#include <net/if.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "cm_conn.h"
#include "kselftest_harness.h"

#define PORT 17471
#define TIMEOUT (3 * RT_DEADLINE)

FIXTURE(ids) {};
FIXTURE_SETUP(ids) {}
FIXTURE_TEARDOWN(ids) {}

TEST_F_TIMEOUT(ids, directory_holds_aligned_read_only_tables, TIMEOUT)
{
	DIR *dir = opendir(CM_DIR);
	struct dirent *entry;
	int files = 0;

	/* Rows of very different lengths */
	cm_bind(cm_rxe.ip, PORT);
	cm_listen(cm_rxe.ip6, PORT, 1);

	ASSERT_NE(NULL, dir);
	while ((entry = readdir(dir))) {
		struct stat st;

		if (entry->d_name[0] == '.')
			continue;
		ASSERT_EQ(0, fstatat(dirfd(dir), entry->d_name, &st, 0));
		EXPECT_EQ(S_IFREG | 0400, st.st_mode);
		EXPECT_TRUE(cm_is_aligned(cm_read(entry->d_name)));
		files++;
	}
	EXPECT_GE(files, 5);
}

TEST_F_TIMEOUT(ids, id_moves_from_unbound_to_its_device, TIMEOUT)
{
	struct rdma_cm_id *id = cm_new_id(RDMA_PS_TCP);
	pid_t pid = getpid();

	EXPECT_TRUE(cm_has_rows(1, "unbound", "PID=%d", pid));
	EXPECT_TRUE(cm_has_rows(1, "unbound", "PID=%d NETNS=%lu COMM=cm_ids_test %s", pid,
				cm_netns(),
				"TP=- DEV=- PO=- NDEV=- SRC=- DST=- PS=TCP ST=IDLE QPN=- ID=-"));

	ASSERT_EQ(0, rdma_bind_addr(id, cm_addr(cm_rxe.ip, PORT)));
	EXPECT_TRUE(cm_has_rows(0, "unbound", "PID=%d", pid));
	EXPECT_TRUE(cm_has_rows(1, cm_rxe.file, "PID=%d ST=ADDR_BOUND EVENT=- BACKLOG=-", pid));

	cm_destroy_id(id);
	EXPECT_TRUE(cm_has_rows(0, cm_rxe.file, "PID=%d", pid));
	EXPECT_TRUE(cm_has_rows(0, "unbound", "PID=%d", pid));
}

TEST_F_TIMEOUT(ids, wildcard_listener_is_on_no_device_and_on_each, TIMEOUT)
{
	const char * const files[] = { "unbound", cm_rxe.file, cm_siw.file };

	cm_listen("0.0.0.0", PORT, 7);
	cm_listen("::", PORT + 1, 9);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		EXPECT_TRUE(cm_has_rows(1, files[i], "SRC=0.0.0.0:%d ST=LISTEN PO=- BACKLOG=7",
					PORT));
		EXPECT_TRUE(cm_has_rows(1, files[i], "SRC=[::]:%d BACKLOG=9 PID=%d", PORT + 1,
					getpid()));
	}
}

TEST_F_TIMEOUT(ids, port_spaces_are_named, TIMEOUT)
{
	ASSERT_EQ(0, rdma_bind_addr(cm_new_id(RDMA_PS_UDP), cm_addr(cm_rxe.ip, PORT)));
	ASSERT_EQ(0, rdma_bind_addr(cm_new_id(RDMA_PS_IB), cm_addr(cm_rxe.ip, PORT + 1)));
	cm_new_id(RDMA_PS_IPOIB);

	EXPECT_TRUE(cm_has_rows(1, cm_rxe.file, "PS=UDP SRC=%s:%d", cm_rxe.ip, PORT));
	EXPECT_TRUE(cm_has_rows(1, cm_rxe.file, "PS=IB SRC=%s:%d", cm_rxe.ip, PORT + 1));
	EXPECT_TRUE(cm_has_rows(1, "unbound", "PS=IPoIB PID=%d", getpid()));
}

TEST_F_TIMEOUT(ids, af_ib_has_gid_service_and_pkey, TIMEOUT)
{
	struct rdma_cm_id *listener = cm_new_id(RDMA_PS_IB), *client = cm_new_id(RDMA_PS_IB);
	struct sockaddr_ib addr = {
		.sib_family = AF_IB,
		.sib_pkey = 0xffff,
		.sib_sid = htobe64(RDMA_IB_PS_IB | 0x4444),
		.sib_sid_mask = ~0ULL,
	};

	ASSERT_EQ(0, rdma_bind_addr(listener, (struct sockaddr *)&addr));
	ASSERT_EQ(0, rdma_listen(listener, 1));
	EXPECT_TRUE(cm_has_rows(1, "unbound", "SRC=[::]:0x13f4444/0xffff PS=IB ST=LISTEN"));
	EXPECT_TRUE(cm_has_rows(1, cm_rxe.file, "SRC=[::]:0x13f4444/0xffff PS=IB ST=LISTEN"));

	ASSERT_EQ(1, inet_pton(AF_INET6, cm_rxe.ip6, &addr.sib_addr));
	ASSERT_EQ(0, rdma_resolve_addr(client, NULL, (struct sockaddr *)&addr, 1000));
	EXPECT_TRUE(cm_has_rows(1, cm_rxe.file, "DST=[%s]:0x13f4444/0xffff EVENT=ADDR_RESOLVED",
				cm_rxe.ip6));
}

TEST_F_TIMEOUT(ids, age_counts_from_the_last_event, TIMEOUT)
{
	struct rdma_cm_id *id = cm_bind(cm_rxe.ip, PORT);
	struct timespec before, after;
	struct cm_table *table;

	EXPECT_TRUE(cm_has_rows(1, cm_rxe.file, "PID=%d AGE>2", getpid()));

	clock_gettime(CLOCK_MONOTONIC_COARSE, &before);
	ASSERT_EQ(0, rdma_resolve_addr(id, NULL, cm_addr(cm_rxe.ip, PORT + 1), 1000));
	cm_expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	table = cm_read(cm_rxe.file);
	clock_gettime(CLOCK_MONOTONIC_COARSE, &after);
	EXPECT_EQ(0, cm_matches(table, "PID=%d AGE>%ld", getpid(),
				(long)(after.tv_sec - before.tv_sec)));
}

TEST_F_TIMEOUT(ids, process_name_cannot_forge_a_row, TIMEOUT)
{
	static const char * const names[][2] = {
		{ "a b\nRoCE\t\033[2J", "a\\x20b\\x0aRoCE\\x09\\x1b\\x5b2J" },
		{ "[nvme_rdma]", "\\x5bnvme_rdma]" },
		{ "%s\\\xff", "%s\\x5c\\xff" },
		{ "-", "\\x2d" },
		{ "", "-" },
	};

	cm_bind(cm_rxe.ip, PORT);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		ASSERT_EQ(0, prctl(PR_SET_NAME, names[i][0]));
		EXPECT_TRUE(cm_has_rows(1, cm_rxe.file, "PID=%d COMM=%s", getpid(), names[i][1]));

		cm_mark();
		ASSERT_NE(0, rdma_bind_addr(cm_new_id(RDMA_PS_TCP), cm_addr(cm_rxe.ip, PORT)));
		EXPECT_TRUE(cm_has_failures(1, "PID=%d COMM=%s", getpid(), names[i][1]));
	}
}

TEST_F_TIMEOUT(ids, pids_are_in_the_readers_namespace, TIMEOUT)
{
	pid_t pid;

	cm_bind(cm_rxe.ip, PORT);
	cm_mark();
	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	if (cm_in_child(&pid)) {
		EXPECT_TRUE(cm_has_rows(1, cm_rxe.file, "SRC=%s:%d PID=-", cm_rxe.ip, PORT));
		ASSERT_NE(0, rdma_bind_addr(cm_new_id(RDMA_PS_TCP), cm_addr(cm_rxe.ip, PORT)));
		EXPECT_TRUE(cm_has_rows(1, "unbound", "EVENT=BIND_ERROR PID=1"));
		EXPECT_TRUE(cm_has_failures(1, "EVENT=BIND_ERROR PID=1"));
		_exit(0);
	}
	EXPECT_TRUE(cm_has_failures(1, "EVENT=BIND_ERROR PID=%d", pid));
}

#define LASTING 64

struct churn {
	const char *ip;
	struct rdma_cm_id *fleeting[LASTING];
	size_t chunk;
	size_t bytes;
	unsigned int next;
};

/* About once a row, replaces IDs on either side of the paused reader. */
static void churn_between_reads(void *arg)
{
	struct churn *churn = arg;
	struct rdma_cm_id **id;

	churn->bytes += churn->chunk;
	if (churn->bytes < 128)
		return;
	churn->bytes = 0;
	id = &churn->fleeting[churn->next++ * 27 % LASTING];
	cm_destroy_id(*id);
	*id = cm_bind(churn->ip, 0);
}

static void expect_once_each(struct __test_metadata *_metadata, const char *file,
			     const char *ip, size_t chunk)
{
	struct churn churn = { .ip = ip, .chunk = chunk };
	struct rdma_cm_id *lasting[LASTING];
	struct cm_table *table;
	int fd = cm_open(file);

	for (int i = 0; i < LASTING; i++) {
		churn.fleeting[i] = cm_bind(ip, 0);
		lasting[i] = cm_bind(ip, PORT + i);
	}

	table = cm_read_fd(fd, chunk, churn_between_reads, &churn);
	for (int i = 0; i < LASTING; i++) {
		EXPECT_EQ(1, cm_matches(table, "SRC=%s:%d", ip, PORT + i))
			TH_LOG("ID %d of %s, reading %zu bytes at a time", i, file, chunk);
		cm_destroy_id(lasting[i]);
		cm_destroy_id(churn.fleeting[i]);
	}
	close(fd);
}

TEST_F_TIMEOUT(ids, lasting_ids_appear_once_under_churn, TIMEOUT)
{
	static const size_t chunks[] = { 1, 61, 4096, 1 << 20 };
	pid_t racer = fork();

	ASSERT_GE(racer, 0);
	if (!racer) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			cm_destroy_id(cm_bind(cm_rxe.ip, 0));
	}

	for (size_t i = 0; i < ARRAY_SIZE(chunks); i++)
		expect_once_each(_metadata, cm_rxe.file, cm_rxe.ip, chunks[i]);
	expect_once_each(_metadata, "unbound", "0.0.0.0", 61);

	kill(racer, SIGKILL);
	EXPECT_EQ(-1, cm_reap(racer));
}

FIXTURE(conn) {};
FIXTURE_SETUP(conn) {}
FIXTURE_TEARDOWN(conn) {}

FIXTURE_VARIANT(conn) {
	const struct cm_link *link;
};

FIXTURE_VARIANT_ADD(conn, rxe) { &cm_rxe };
FIXTURE_VARIANT_ADD(conn, siw) { &cm_siw };

static void expect_connection(struct __test_metadata *_metadata, const struct cm_link *link,
			      const char *ip, const char *shown)
{
	struct rdma_cm_id *listener = cm_listen(ip, PORT, 3);
	struct rdma_cm_id *client = cm_connect(ip, PORT), *server;
	char common[256];

	sprintf(common, "TP=%s DEV=%s PO=1 NDEV=%s PS=TCP STATUS=- NETNS=%lu PID=%d",
		link->link_type, link->dev, link->ndev, cm_netns(), getpid());
	EXPECT_TRUE(cm_has_rows(1, link->file, "%s SRC=%s:%d ST=LISTEN BACKLOG=3", common,
				shown, PORT));
	EXPECT_TRUE(cm_has_rows(1, link->file, "%s ST=CONNECT EVENT=ROUTE_RESOLVED", common));
	EXPECT_TRUE(cm_has_rows(1, link->file, "%s ST=CONNECT EVENT=CONNECT_REQUEST", common));

	server = cm_accept(listener, client);
	EXPECT_TRUE(cm_has_rows(1, link->file, "%s DST=%s:%d QPN=%u EVENT=ESTABLISHED", common,
				shown, PORT, client->qp->qp_num));
	EXPECT_TRUE(cm_has_rows(1, link->file, "%s QPN=%u ST=CONNECT EVENT=ESTABLISHED", common,
				server->qp->qp_num));
}

TEST_F_TIMEOUT(conn, ipv4, TIMEOUT)
{
	expect_connection(_metadata, variant->link, variant->link->ip, variant->link->ip);
}

TEST_F_TIMEOUT(conn, ipv6, TIMEOUT)
{
	char shown[64];

	sprintf(shown, "[%s]", variant->link->ip6);
	expect_connection(_metadata, variant->link, variant->link->ip6, shown);
}

TEST_F_TIMEOUT(conn, ipv6_link_local, TIMEOUT)
{
	char ip[32], shown[64];

	sprintf(ip, "%s%%%u", variant->link->link_local, if_nametoindex(variant->link->ndev));
	sprintf(shown, "[%s]", ip);
	expect_connection(_metadata, variant->link, ip, shown);
}

/* Turns a line of "rdma res show cm_id" into a filter for the same ID. */
static void filter_from_tool(char *filter, const char *line)
{
	static const char * const columns[][2] = {
		{ "cm-idn", "ID" }, { "lqpn", "QPN" }, { "state", "ST" }, { "ps", "PS" },
		{ "pid", "PID" }, { "comm", "COMM" }, { "src-addr", "SRC" }, { "dst-addr", "DST" },
	};
	const char *link = rt_word(line, "link");
	int len = strcspn(link, "/");

	filter += sprintf(filter, "DEV=%.*s PO=%s", len, link, link + len + 1);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		filter += sprintf(filter, " %s=%s", columns[i][1],
				  rt_word(line, columns[i][0]) ?: "-");
}

TEST_F_TIMEOUT(conn, rows_agree_with_the_rdma_tool, TIMEOUT)
{
	const struct cm_link *link = variant->link;
	struct rdma_cm_id *listener;
	struct cm_table *table;
	char filter[512], *tool;
	int lines = 0;

	listener = cm_listen(link->ip, PORT, 1);
	cm_accept(listener, cm_connect(link->ip, PORT));
	cm_listen("0.0.0.0", PORT + 1, 1);
	cm_bind(link->second_ip, PORT + 2);
	cm_resolve(RDMA_PS_TCP, link->ip, PORT + 3);

	table = cm_read(link->file);
	tool = rt_output("rdma res show cm_id pid %d | grep '^link %s/'", getpid(), link->dev);
	ASSERT_NE(NULL, tool);
	for (char *line = strtok(tool, "\n"); line; line = strtok(NULL, "\n"), lines++) {
		filter_from_tool(filter, line);
		EXPECT_EQ(1, cm_matches(table, "%s", filter))
			TH_LOG("%s in:\n%s", filter, table->text);
	}
	EXPECT_EQ(6, lines);
	EXPECT_EQ(6, cm_matches(table, "PID=%d", getpid()));
}

TEST_F_TIMEOUT(conn, kernel_id_shows_its_module, TIMEOUT)
{
	const struct cm_link *link = variant->link;
	struct rdma_cm_id *listener, *request;
	pid_t nvme;

	if (!cm_have_nvme())
		SKIP(return, "needs nvme-rdma");

	listener = cm_listen(link->ip, PORT, 1);
	nvme = cm_start_nvme_connect(link->ip, PORT);
	request = cm_expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	EXPECT_TRUE(cm_has_rows(1, link->file, "COMM=[nvme_rdma] PID=- DST=%s:%d ST=CONNECT QPN>0",
				link->ip, PORT));

	EXPECT_EQ(0, rdma_reject(request, NULL, 0));
	EXPECT_EQ(0, cm_reap(nvme));
	EXPECT_TRUE(cm_has_rows(0, link->file, "COMM=[nvme_rdma]"));
}

int main(int argc, char **argv)
{
	cm_require_files();
	cm_add_links_until_exit();
	return test_harness_run(argc, argv);
}
