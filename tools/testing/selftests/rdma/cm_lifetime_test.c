// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/debug/rdma_cm follows devices and the module as they come and go. */
#include <fcntl.h>
#include <glob.h>
#include <sys/syscall.h>

#include "cm_conn.h"
#include "kselftest_harness.h"

#define PORT 17671
#define TIMEOUT (3 * RT_DEADLINE)
#define NETNS "cm_lifetime"

static bool file_exists(const char *file)
{
	int fd = cm_open(file);

	return fd >= 0 && !close(fd);
}

static bool shell_succeeds_in_time(const char *command)
{
	double start = 0;

	while (rt_run("%s >/dev/null 2>&1", command))
		if (!cm_keep_waiting(&start))
			return false;
	return true;
}

static int device_index(const char *dev)
{
	return rt_query("index", "printf 'index '; rdma dev show %s", dev);
}

FIXTURE(device) {};

FIXTURE_SETUP(device)
{
	cm_add_link(&cm_rxe);
	cm_mark();
}

FIXTURE_TEARDOWN_PARENT(device)
{
	cm_del_link(&cm_rxe);
}

TEST_F_TIMEOUT(device, file_follows_a_rename, TIMEOUT)
{
	static const char name[] = "cm a\n\033[x", shown[] = "cm\\x20a\\x0a\\x1b\\x5bx";
	int fd = cm_open(cm_rxe.file);
	struct rdma_cm_id *second;
	char file[64];

	cm_listen(cm_rxe.ip, PORT, 1);
	second = cm_new_id(RDMA_PS_TCP);
	ASSERT_EQ(0, rt_run("rdma dev set %s name '%s'", cm_rxe.dev, name));

	sprintf(file, "%s_rdma_id", name);
	EXPECT_FALSE(file_exists(cm_rxe.file));
	EXPECT_TRUE(cm_has_rows(1, file, "DEV=%s PID=%d", shown, getpid()));
	EXPECT_EQ(1, cm_matches(cm_read_fd(fd, 4096, NULL, NULL), "DEV=%s PID=%d", shown,
				getpid()));

	EXPECT_EQ(-1, rdma_bind_addr(second, cm_addr(cm_rxe.ip, PORT)));
	EXPECT_TRUE(cm_has_failures(1, "DEV=%s", shown));
	EXPECT_EQ(1, cm_new_events(shown, "BIND_ERROR", "EADDRINUSE"));

	ASSERT_EQ(0, rt_run("rdma dev set '%s' name %s", name, cm_rxe.dev));
	EXPECT_FALSE(file_exists(file));
	EXPECT_TRUE(file_exists(cm_rxe.file));
}

TEST_F_TIMEOUT(device, name_cannot_imitate_another_namespace, TIMEOUT)
{
	char file[64];

	sprintf(file, "cm@1@%d_rdma_id", device_index(cm_rxe.dev));
	ASSERT_EQ(0, rt_run("rdma dev set %s name cm@1", cm_rxe.dev));
	EXPECT_TRUE(file_exists(file));
	EXPECT_EQ(0, rt_run("rdma dev set cm@1 name %s", cm_rxe.dev));
}

/* Exits with 0 if the file's removal is what ends the reading. */
static void read_until_removed(int fd)
{
	char buf[512];

	while (lseek(fd, 0, SEEK_SET) == 0) {
		ssize_t got;

		do
			got = read(fd, buf, sizeof(buf));
		while (got > 0);
		if (got)
			break;
	}
	_exit(errno != EIO);
}

TEST_F_TIMEOUT(device, removal_while_open_and_being_read, TIMEOUT)
{
	int paused = cm_open(cm_rxe.file), busy = cm_open(cm_rxe.file);
	pid_t reader;
	char byte;

	/* Wildcard listeners put IDs on the device without opening it. */
	for (int i = 0; i < 50; i++)
		cm_listen("0.0.0.0", PORT + i, 1);
	ASSERT_EQ(1, read(paused, &byte, 1));

	reader = fork();
	ASSERT_GE(reader, 0);
	if (!reader)
		read_until_removed(busy);

	ASSERT_EQ(0, rt_run("rdma link delete %s", cm_rxe.dev));
	EXPECT_EQ(0, cm_reap(reader));
	EXPECT_EQ(-1, read(paused, &byte, 1));
	EXPECT_EQ(EIO, errno);
	EXPECT_FALSE(file_exists(cm_rxe.file));
	EXPECT_TRUE(cm_has_rows(0, "events", "DEV=%s", cm_rxe.dev));
	EXPECT_TRUE(cm_has_failures(50, "DEV=%s EVENT=DEVICE_REMOVAL PID=%d", cm_rxe.dev,
				    getpid()));
}

FIXTURE(netns) {
	bool was_shared;
};

FIXTURE_SETUP(netns)
{
	self->was_shared = !rt_run("rdma system show | grep -q 'netns shared'");

	/* The mode cannot change until other namespaces, if any, have died. */
	if (!shell_succeeds_in_time("rdma system set netns exclusive"))
		SKIP(return, "cannot switch to exclusive namespace mode");
	cm_add_link(&cm_rxe);
	ASSERT_EQ(0, rt_run("ip netns add " NETNS));
}

FIXTURE_TEARDOWN_PARENT(netns)
{
	rt_run("ip netns exec " NETNS " rdma link delete %s 2>/dev/null", cm_rxe.dev);
	rt_run("ip netns delete " NETNS " 2>/dev/null");
	cm_del_link(&cm_rxe);
	cm_del_link(&cm_plain);
	if (self->was_shared)
		EXPECT_TRUE(shell_succeeds_in_time("rdma system set netns shared"));
}

TEST_F_TIMEOUT(netns, move_and_equal_names, TIMEOUT)
{
	int fd = cm_open(cm_rxe.file);
	char moved[64], byte;
	double start = 0;
	pid_t pid;

	sprintf(moved, "%s@%d_rdma_id", cm_rxe.dev, device_index(cm_rxe.dev));
	ASSERT_EQ(0, rt_run("rdma dev set %s netns " NETNS, cm_rxe.dev));
	EXPECT_FALSE(file_exists(cm_rxe.file));
	EXPECT_TRUE(file_exists(moved));
	EXPECT_EQ(-1, read(fd, &byte, 1));

	cm_add_link(&cm_plain);
	ASSERT_EQ(0, rt_run("rdma link add %s type rxe netdev %s", cm_rxe.dev, cm_plain.ndev));
	if (cm_in_child(&pid)) {
		cm_bind(cm_plain.ip, PORT);
		EXPECT_TRUE(cm_has_rows(1, cm_rxe.file, "DEV=%s PID=%d", cm_rxe.dev, getpid()));
		EXPECT_TRUE(cm_has_rows(0, moved, "PID=%d", getpid()));
		_exit(0);
	}

	ASSERT_EQ(0, rt_run("rdma link delete %s", cm_rxe.dev));
	EXPECT_TRUE(file_exists(moved));

	/* The device comes back when its namespace dies. */
	ASSERT_EQ(0, rt_run("ip netns delete " NETNS));
	while (!file_exists(cm_rxe.file))
		ASSERT_TRUE(cm_keep_waiting(&start));
	EXPECT_FALSE(file_exists(moved));
}

/* Unloads the users of rdma_cm, and loads them again afterwards. */
FIXTURE(module) {
	char users[512];
};

static bool reload(const char *users)
{
	return !rt_run("modprobe -a rdma_cm %s", users);
}

FIXTURE_SETUP(module)
{
	glob_t holders;

	/* Some users are drivers, and would take their devices with them. */
	if (!glob("/sys/class/infiniband/*", 0, NULL, &holders))
		SKIP(return, "this machine has RDMA devices");
	if (glob("/sys/module/rdma_cm/holders/*", 0, NULL, &holders))
		SKIP(return, "rdma_cm is not a module");
	for (size_t i = 0; i < holders.gl_pathc; i++)
		snprintf(strchr(self->users, 0), sizeof(self->users) - strlen(self->users), " %s",
			 strrchr(holders.gl_pathv[i], '/') + 1);
	if (rt_run("rmmod %s", self->users)) {
		reload(self->users);
		SKIP(return, "rdma_cm is in use");
	}
}

FIXTURE_TEARDOWN_PARENT(module)
{
	cm_del_link(&cm_rxe);
	cm_del_link(&cm_siw);
	EXPECT_TRUE(reload(self->users));
}

static int unload_rdma_cm(void)
{
	return syscall(SYS_delete_module, "rdma_cm", O_NONBLOCK);
}

TEST_F_TIMEOUT(module, unload_and_reload, TIMEOUT)
{
	int fd;

	cm_add_link(&cm_rxe);
	fd = cm_open(cm_rxe.file);
	EXPECT_EQ(-1, unload_rdma_cm());
	EXPECT_EQ(0, cm_read_fd(fd, 4096, NULL, NULL)->rows);
	close(fd);

	ASSERT_EQ(0, unload_rdma_cm());
	EXPECT_EQ(-1, access(CM_DIR, F_OK));

	ASSERT_TRUE(reload(self->users));
	EXPECT_TRUE(file_exists(cm_rxe.file));
	EXPECT_EQ(0, cm_read("failures")->rows);
	EXPECT_EQ(0, cm_read("events")->rows);
}

/*
 * siw connects with a blocking TCP connect, under the ID's handler_mutex. Removal
 * needs that mutex, and so would a reader that took it.
 */
TEST_F_TIMEOUT(module, stuck_removal_shows_who_holds_it_up, TIMEOUT)
{
	pid_t holder, remover;

	/* The client loaded last is removed first: make that rdma_cm, not uverbs. */
	ASSERT_EQ(0, unload_rdma_cm());
	ASSERT_TRUE(reload(self->users));
	cm_add_link(&cm_siw);
	cm_set_absent_mac(&cm_siw, 1);
	cm_mark();

	holder = fork();
	ASSERT_GE(holder, 0);
	if (!holder) {
		cm_bind(cm_siw.ip, PORT);
		cm_connect(cm_siw.absent_ip, PORT);
		_exit(1);
	}
	EXPECT_TRUE(cm_has_rows(1, cm_siw.file, "PID=%d ST=CONNECT", holder));

	remover = fork();
	if (!remover)
		_exit(!!rt_run("rdma link delete %s", cm_siw.dev));

	/* The idle ID is told and goes. The connecting one is left. */
	EXPECT_TRUE(cm_has_failures(1, "EVENT=DEVICE_REMOVAL SRC=%s:%d", cm_siw.ip, PORT));
	EXPECT_TRUE(cm_has_rows(1, cm_siw.file, "PID=%d", holder));
	EXPECT_TRUE(cm_has_rows(1, cm_siw.file, "PID=%d COMM=cm_lifetime_tes DST=%s:%d", holder,
				cm_siw.absent_ip, PORT));
	EXPECT_EQ(0, waitpid(remover, NULL, WNOHANG));

	kill(holder, SIGKILL);
	EXPECT_EQ(-1, cm_reap(holder));
	EXPECT_EQ(0, cm_reap(remover));
	EXPECT_FALSE(file_exists(cm_siw.file));
}

int main(int argc, char **argv)
{
	cm_require_files();
	return test_harness_run(argc, argv);
}
