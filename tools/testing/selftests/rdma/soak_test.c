// SPDX-License-Identifier: GPL-2.0
/*
 * soak_test [SECONDS [SEED]]: everything at once, for a debug kernel to judge.
 *
 * A round keeps a process of each job running. Then it kills them all, checks
 * that every gauge is back at zero, and unloads the RDMA modules. The seed
 * fixes each job's choices, but not how the jobs interleave.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kselftest.h"
#include "soak.h"

#define FAILSLAB	"/sys/kernel/debug/failslab/"
#define ROUND_SECONDS	60
/* How long a slow machine may go on, until it has done each deed once */
#define GRACE_SECONDS	600
#define JOB_SECONDS	20

static const char * const deed_texts[SOAK_NR_DEEDS] = {
	[OBJECT_CYCLED] = "objects created and destroyed",
	[ODP_FAULTED] = "transfers that faulted ODP pages in",
	[PEER_WRITTEN] = "transfers to peer memory",
	[PEER_INVALIDATED] = "peer invalidations",
	[RXE_CONNECTED] = "connections on rxe",
	[SIW_CONNECTED] = "connections on siw",
	[CONNECT_FAILED] = "failed connections",
	[DCA_ATTACHED] = "DCA buffers attached",
	[DCA_REFUSED] = "malformed DCA requests refused",
	[NLDEV_REFUSED] = "malformed nldev requests refused",
	[RES_READ] = "resource dumps with driver keys",
	[STAT_READ] = "dumps of ODP counters",
	[PEERS_READ] = "reads of memory_peers",
	[CM_READ] = "reads of rdma_cm tables with rows",
	[LINK_DELETED] = "links deleted",
	[LINK_ADDED] = "links added",
	[LINK_RENAMED] = "links renamed",
	[LINK_MOVED] = "moves to another namespace",
	[MODULE_UNLOADED] = "modules unloaded under load",
	[JOB_KILLED] = "jobs killed",
	[OUT_OF_MEMORY] = "calls that met a failed allocation",
};

static struct job {
	void (*run)(void);
	unsigned int max_steps;
	unsigned int started;
	pid_t pid;
	double kill_time;
} jobs[] = {
	{ soak_objects_job, 300 },
	{ soak_odp_job, 100 },
	{ soak_peer_job, 100 },
	{ soak_cm_job, 300 },
	{ soak_dca_job, 300 },
	{ soak_nldev_job, 200 },
	{ soak_views_job, 50 },
	{ soak_links_job, 1 },
};

static struct {
	unsigned long deeds[SOAK_NR_DEEDS];
	bool wrong;
} *shared;

static unsigned int seed;

/* Of the job that this process is */
static unsigned int turn, steps_left;
static bool short_of_memory;

bool soak_did(enum soak_deed deed, bool happened)
{
	__atomic_add_fetch(&shared->deeds[deed], happened, __ATOMIC_RELAXED);
	return happened;
}

void soak_wrong(const char *fmt, ...)
{
	char text[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	shared->wrong = true;
	soak_fail_allocations(false);
	ksft_print_msg("wrong: %s\n", text);
}

static bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool taken = write(fd, text, strlen(text)) > 0;

	close(fd);
	return taken;
}

void soak_fail_allocations(bool on)
{
	int saved = errno;

	/* This can meet a failure too. */
	while (short_of_memory && !write_file("/proc/self/make-it-fail", on ? "1" : "0"))
		;
	errno = saved;
}

bool soak_next_step(void)
{
	errno = 0;
	return steps_left--;
}

unsigned int soak_turn(void)
{
	return turn;
}

uint64_t soak_wild(void)
{
	return soak_one_in(2) ? soak_below(8) : (1ULL << soak_below(64)) - soak_below(3);
}

static void start(struct job *job)
{
	turn = job->started++;
	srandom(seed * 1000003 + turn * ARRAY_SIZE(jobs) + (job - jobs));
	job->kill_time = rt_now() + (soak_one_in(3) ? soak_below(3000) / 1000.0 : JOB_SECONDS);

	job->pid = fork();
	if (job->pid < 0)
		ksft_exit_fail_perror("fork");
	if (job->pid) {
		setpgid(job->pid, 0);
		return;
	}
	steps_left = 1 + soak_below(job->max_steps);
	short_of_memory = soak_one_in(3);
	/* The libraries complain of each error. */
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	job->run();
	_exit(0);
}

/* Returns whether the job still runs. */
static bool supervise(struct job *job, bool stop)
{
	int status;

	if (!job->pid)
		return false;
	/* That job has to put back what it takes away. */
	if (job->run != soak_links_job && (stop || rt_now() > job->kill_time))
		kill(-job->pid, SIGKILL);
	if (!waitpid(job->pid, &status, WNOHANG))
		return true;
	soak_did(JOB_KILLED, WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	job->pid = 0;
	return false;
}

static const char *undone_deed(void)
{
	for (int deed = 0; deed < SOAK_NR_DEEDS; deed++)
		if (!shared->deeds[deed])
			return deed_texts[deed];
	return NULL;
}

static void run_jobs(double end, bool overtime)
{
	bool stop, running;

	do {
		usleep(50000);
		stop = rt_now() > end || shared->wrong || (overtime && !undone_deed());
		running = false;
		for (struct job *job = jobs; job < jobs + ARRAY_SIZE(jobs); job++) {
			if (supervise(job, stop))
				running = true;
			else if (!stop)
				start(job);
		}
	} while (running || !stop);
}

/* Much is freed by work items, so wait for @command to fall silent. */
static void expect_nothing(const char *what, const char *command)
{
	double deadline = rt_now() + RT_DEADLINE;
	char *text = NULL;

	do {
		free(text);
		text = rt_output("%s", command);
	} while ((!text || *text) && rt_now() < deadline);
	if (!text || *text)
		soak_wrong("%s: %s", what, text ?: "cannot be read");
	free(text);
}

static long pinned_pages(void)
{
	/* Each CPU holds back a few counts. */
	write_file("/proc/sys/vm/stat_refresh", "1");
	return rt_query("nr_foll_pin_acquired", "cat /proc/vmstat") -
	       rt_query("nr_foll_pin_released", "cat /proc/vmstat");
}

static void check_gauges(long pinned_before)
{
	expect_nothing("contexts are left", "rdma resource show ctx");
	expect_nothing("ODP counters are left", "rdma statistic show mr");
	/* The kernel's own objects have a name in brackets. */
	expect_nothing("objects are left",
		       "for type in pd cq qp srq mr cm_id; do\n"
		       "	rdma resource show $type || echo $type\n"
		       "done | awk '!/ comm \\[/'");
	expect_nothing("connection IDs are left",
		       "awk 'FNR > 1' " SOAK_CM "/unbound " SOAK_CM "/*_rdma_id");
	expect_nothing("peer memory is left",
		       "cd " SOAK_PEERS "/test_peer &&\n"
		       "awk '$1 { print FILENAME, $1 }' live_* &&\n"
		       "diff num_alloc_mrs num_dealloc_mrs &&\n"
		       "diff num_reg_pages num_dereg_pages &&\n"
		       "diff num_reg_bytes num_dereg_bytes");
	if (pinned_pages() != pinned_before)
		soak_wrong("%ld pages are still pinned", pinned_pages() - pinned_before);
}

/* With no time @left, go on only until each deed is done. */
static void run_round(unsigned int number, double left)
{
	/* Rare failures reach deep into a call, and frequent ones its error paths. */
	static const char * const percents[] = { "1", "3", "8" };
	long pinned = pinned_pages();

	if (!write_file(FAILSLAB "probability", percents[number % ARRAY_SIZE(percents)]))
		soak_wrong("cannot make allocations fail");
	if (soak_links_create())
		soak_wrong("cannot make the devices");
	run_jobs(rt_now() + (left > 0 && left < ROUND_SECONDS ? left : ROUND_SECONDS), left <= 0);
	check_gauges(pinned);
	if (soak_links_destroy())
		soak_wrong("cannot remove the devices and the modules");
}

/* vmalloc() is spared, because it prints a backtrace that would pass for a report. */
static int set_up_failslab(void)
{
	return rt_run("set -e; cd " FAILSLAB "\n"
		      "set -- $(sort /proc/kallsyms | grep -A1 ' __vmalloc_node_range_noprof$')\n"
		      "echo 0x$1 >reject-start; echo 0x$4 >reject-end\n"
		      "echo Y >task-filter; echo N >ignore-gfp-wait; echo 0 >verbose\n"
		      "echo -1 >times");
}

static void reset_failslab(void)
{
	rt_run("cd " FAILSLAB " || exit\n"
	       "echo 0 | tee probability reject-start >reject-end\n"
	       "echo N >task-filter; echo Y >ignore-gfp-wait");
}

static unsigned int argument(const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (!*text || *end || value > INT32_MAX)
		ksft_exit_fail_msg("usage: soak_test [SECONDS [SEED]]\n");
	return value;
}

int main(int argc, char **argv)
{
	unsigned int seconds = argument(argc > 1 ? argv[1] : "60"), rounds = 0;
	double begin = rt_now(), left;

	seed = argument(argc > 2 ? argv[2] : "1");
	ksft_print_header();
	if (geteuid() || rt_run("modprobe -qa ib_peer_mem_test " SOAK_HNS) ||
	    access(FAILSLAB "reject-start", F_OK))
		ksft_exit_skip("needs root and the options of config.diagnostics\n");
	if (set_up_failslab())
		ksft_exit_fail_msg("cannot inject allocation failures\n");
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		ksft_exit_fail_perror("mmap");

	ksft_set_plan(SOAK_NR_DEEDS + 1);
	ksft_print_msg("%u seconds with seed %u\n", seconds, seed);
	for (left = seconds; !shared->wrong; left = begin + seconds - rt_now()) {
		if (left <= 0 && (!undone_deed() || left < -GRACE_SECONDS))
			break;
		run_round(rounds, left);
		ksft_print_msg("round %u ended after %.0f seconds; still to do: %s\n", ++rounds,
			       rt_now() - begin, undone_deed() ?: "nothing");
	}
	reset_failslab();

	for (int deed = 0; deed < SOAK_NR_DEEDS; deed++)
		ksft_test_result(shared->deeds[deed], "%s: %lu\n", deed_texts[deed],
				 shared->deeds[deed]);
	ksft_test_result(!shared->wrong, "no wrong answer, and every gauge back at zero\n");
	ksft_finished();
}
