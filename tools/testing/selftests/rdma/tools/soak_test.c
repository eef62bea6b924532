// SPDX-License-Identifier: GPL-2.0
/*
 * soak_test [SECONDS [SEED]]: everything at once, for a debug kernel to judge.
 *
 * A round keeps a process of each job running. Then it kills them all, checks
 * that every gauge is back at zero, and unloads the RDMA modules. However few
 * the seconds, the soak goes on until it has done each kind of work. From then
 * on the seed fixes each job's choices, but never how the jobs interleave.
 *
 * RDMA_TEST_SOAK_JOB may name one more job: a program that takes a seed, a number
 * of steps, and 1 if it should let its allocations fail. It exits with 0 if it did
 * its work, 2 if errors kept it from that, and 1 after a wrong answer.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cm/cm_rig.h"
#include "../dmabuf/dmabuf_rig.h"
#include "../hns-dca/hns_model.h"
#include "../lib/failslab.h"
#include "../lib/main.h"
#include "../lib/module.h"
#include "../peer/peer_module.h"
#include "kselftest.h"
#include "soak_jobs.h"

#define ROUND_SECONDS	60
/* How long a slow machine may go on, until it has done each deed once */
#define GRACE_SECONDS	600
#define JOB_SECONDS	20

static const char * const deed_names[SOAK_NR_DEEDS] = {
	[OBJECT_CYCLED] = "objects_made_and_destroyed",
	[OBJECT_CYCLED_ON_DEVICE] = "objects_made_and_destroyed_on_device",
	[VERB_REFUSED] = "wrong_verbs_refused",
	[VERB_REFUSED_ON_DEVICE] = "wrong_verbs_refused_on_device",
	[ODP_FAULTED] = "odp_transfers_on_rxe",
	[ODP_FAULTED_ON_DEVICE] = "odp_transfers_on_device",
	[IMPLICIT_ODP_FAULTED] = "implicit_odp_transfers_on_device",
	[PEER_WRITTEN] = "peer_transfers_on_rxe",
	[PEER_WRITTEN_ON_DEVICE] = "peer_transfers_on_device",
	[PEER_INVALIDATED] = "peer_invalidations",
	[DMABUF_WRITTEN] = "dmabuf_transfers_on_device",
	[EXTRA_JOB_DONE] = "runs_of_the_extra_job",
	[RXE_CONNECTED] = "connections_on_rxe",
	[SIW_CONNECTED] = "connections_on_siw",
	[CONNECT_FAILED] = "failed_connections",
	[DCA_ATTACHED] = "dca_buffers_attached",
	[DCA_REFUSED] = "malformed_dca_requests_refused",
	[NLDEV_REFUSED] = "malformed_nldev_requests_refused",
	[RES_READ] = "dumps_with_driver_keys",
	[STAT_READ] = "dumps_of_odp_counters",
	[PEERS_READ] = "reads_of_memory_peers",
	[CM_READ] = "reads_of_rdma_cm_rows",
	[INSIGHT_RAN] = "runs_of_rdma_insight",
	[FAILURES_READ] = "reads_of_rdma_verbs_rows",
	[LINK_DELETED] = "links_deleted",
	[LINK_ADDED] = "links_added",
	[LINK_RENAMED] = "links_renamed",
	[LINK_MOVED] = "moves_to_another_namespace",
	[MODULE_UNLOADED] = "modules_unloaded_under_load",
	[JOB_KILLED] = "jobs_killed",
	[OUT_OF_MEMORY] = "calls_that_met_a_failed_allocation",
};

static void extra_job(void);

static struct job {
	void (*run)(void);
	unsigned int max_steps;
	/* The deeds that it is there for */
	enum soak_deed first, last;
	unsigned int started;
	pid_t pid;
	double kill_time;
} jobs[] = {
	{ soak_objects_job, 300, OBJECT_CYCLED, VERB_REFUSED_ON_DEVICE },
	{ soak_odp_job, 100, ODP_FAULTED, IMPLICIT_ODP_FAULTED },
	{ soak_peer_job, 100, PEER_WRITTEN, PEER_INVALIDATED },
	{ soak_dmabuf_job, 100, DMABUF_WRITTEN, DMABUF_WRITTEN },
	{ extra_job, 100, EXTRA_JOB_DONE, EXTRA_JOB_DONE },
	{ soak_cm_job, 300, RXE_CONNECTED, CONNECT_FAILED },
	{ soak_dca_job, 300, DCA_ATTACHED, DCA_REFUSED },
	{ soak_nldev_job, 200, NLDEV_REFUSED, NLDEV_REFUSED },
	{ soak_views_job, 50, RES_READ, FAILURES_READ },
	{ soak_links_job, 1, LINK_DELETED, MODULE_UNLOADED },
};

static struct job * const links_job = &jobs[ARRAY_SIZE(jobs) - 1];

static struct {
	unsigned long deeds[SOAK_NR_DEEDS];
	bool wrong;
} *shared;

static unsigned int seed;
/* Why this machine cannot do a deed, if it cannot */
static const char *waived[SOAK_NR_DEEDS];

/* Of the job that this process is */
static unsigned int turn, steps_left;
static bool short_of_memory;

bool soak_did(enum soak_deed deed, bool happened)
{
	__atomic_add_fetch(&shared->deeds[deed], happened, __ATOMIC_RELAXED);
	return happened;
}

bool soak_has_done(enum soak_deed first, enum soak_deed last)
{
	while (first <= last && (shared->deeds[first] || waived[first]))
		first++;
	return first > last;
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

void soak_fail_allocations(bool on)
{
	if (short_of_memory)
		rt_fail_mark(on);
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

/* It is in the process group of this job, and so is killed with it. */
static void extra_job(void)
{
	const char *program = getenv("RDMA_TEST_SOAK_JOB");
	int status;

	setpgid(0, 0);
	status = rt_run("%s %ld %u %d", program, random(), steps_left, short_of_memory);
	if (!soak_did(EXTRA_JOB_DONE, !status) && status == 1)
		soak_wrong("%s has failed", program);
}

static const char *undone_deed(void)
{
	for (int deed = 0; deed < SOAK_NR_DEEDS; deed++)
		if (!soak_has_done(deed, deed))
			return deed_names[deed];
	return links_job->started < SOAK_LINK_CHANGES ? "more changes to links" : NULL;
}

/*
 * Left to chance, the rarest deed can take many minutes on a slow machine. So a
 * job is spared until it has done its deeds, and until then the others give way.
 */
static void start(struct job *job)
{
	bool spared = job == links_job || !soak_has_done(job->first, job->last);

	turn = job->started++;
	srandom(seed * 1000003 + turn * ARRAY_SIZE(jobs) + (job - jobs));
	job->kill_time = rt_now() +
			 (soak_one_in(3) && !spared ? soak_below(3000) / 1000.0 : JOB_SECONDS);

	job->pid = fork();
	if (job->pid < 0)
		ksft_exit_fail_perror("fork");
	if (job->pid) {
		setpgid(job->pid, 0);
		return;
	}
	steps_left = 1 + soak_below(job->max_steps);
	short_of_memory = (soak_one_in(3) || !shared->deeds[OUT_OF_MEMORY]) && !spared;
	if (!spared && undone_deed())
		setpriority(PRIO_PROCESS, 0, 10);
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
	if (job != links_job && (stop || rt_now() > job->kill_time))
		kill(-job->pid, SIGKILL);
	if (!waitpid(job->pid, &status, WNOHANG))
		return true;
	soak_did(JOB_KILLED, WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	job->pid = 0;
	return false;
}

static bool has_work(const struct job *job)
{
	for (int deed = job->first; deed <= job->last; deed++)
		if (!waived[deed])
			return true;
	return false;
}

/* Stop at @end, or at the soak's own @finish if by then each deed is done. */
static void run_jobs(double end, double finish)
{
	bool stop, running;

	do {
		usleep(50000);
		stop = rt_now() > end || shared->wrong || (rt_now() > finish && !undone_deed());
		running = false;
		for (struct job *job = jobs; job < jobs + ARRAY_SIZE(jobs); job++) {
			if (supervise(job, stop))
				running = true;
			else if (!stop && has_work(job))
				start(job);
		}
	} while (running || !stop);
}

static bool is_silent(const char *command, char **text)
{
	free(*text);
	*text = rt_output("%s", command);
	return *text && !**text;
}

/* Much is freed by work items, so wait for @command to fall silent. */
static void expect_nothing(const char *what, const char *command)
{
	char *text = NULL;

	if (!RT_WAIT(is_silent(command, &text)))
		soak_wrong("%s: %s", what, text ?: "cannot be read");
	free(text);
}

static long pinned_pages(void)
{
	/* Each CPU holds back a few counts. */
	rt_write("/proc/sys/vm/stat_refresh", "1");
	return rt_read_num("nr_foll_pin_acquired", "/proc/vmstat") -
	       rt_read_num("nr_foll_pin_released", "/proc/vmstat");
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
		       "awk 'FNR > 1' " CM_UNBOUND " " CM_DIR "*_rdma_id");
	expect_nothing("peer memory is left",
		       "cd " PEER_SYSFS "/" PEER_NAME " &&\n"
		       "awk '$1 { print FILENAME, $1 }' live_* &&\n"
		       "diff num_alloc_mrs num_dealloc_mrs &&\n"
		       "diff num_reg_pages num_dereg_pages &&\n"
		       "diff num_reg_bytes num_dereg_bytes");
	expect_nothing("dma-bufs are left",
		       "for exporter in $(ls " DMABUF_SYSFS "); do\n"
		       "	cd " DMABUF_SYSFS "/$exporter &&\n"
		       "	awk '$1 { print FILENAME, $1 }' live_* &&\n"
		       "	diff num_alloc_mrs num_dealloc_mrs || echo $exporter\n"
		       "done");
	if (pinned_pages() != pinned_before)
		soak_wrong("%ld pages are still pinned", pinned_pages() - pinned_before);
}

static void waive_what_rxe_lacks(void)
{
	struct rt_dev dev;

	if (!soak_find(&dev, SOAK_RXE_A) || dev.odp)
		return;
	waived[ODP_FAULTED] = "rxe has no ODP";
	if (waived[ODP_FAULTED_ON_DEVICE])
		waived[STAT_READ] = "no device has ODP";
}

static void run_round(unsigned int number, double left)
{
	/* Rare failures reach deep into a call, and frequent ones its error paths. */
	static const unsigned int percents[] = { 1, 3, 8 };
	long pinned = pinned_pages();

	if (!rt_fail_marked(percents[number % ARRAY_SIZE(percents)]))
		soak_wrong("cannot make allocations fail");
	if (soak_links_create())
		soak_wrong("cannot make the devices");
	else if (!number)
		waive_what_rxe_lacks();
	/* The last round may run over, since starting another takes long. */
	run_jobs(rt_now() + ROUND_SECONDS * (left > ROUND_SECONDS ? 1 : 3), rt_now() + left);
	check_gauges(pinned);
	if (soak_links_destroy())
		soak_wrong("cannot remove the devices and the modules");
}

static unsigned int argument(const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (!*text || *end || value > INT32_MAX)
		ksft_exit_fail_msg("usage: soak_test [SECONDS [SEED]]\n");
	return value;
}

static void waive_what_the_device_lacks(void)
{
	const char *name = soak_device_name();
	struct rt_dev dev = {};

	if (name && rt_dev_adopt(&dev, name))
		ksft_exit_fail_msg("cannot use RDMA_TEST_DEVICE=%s\n", name);
	if (!name) {
		waived[OBJECT_CYCLED_ON_DEVICE] = "needs RDMA_TEST_DEVICE";
		waived[VERB_REFUSED_ON_DEVICE] = "needs RDMA_TEST_DEVICE";
	}
	if (!dev.odp)
		waived[ODP_FAULTED_ON_DEVICE] = "needs an RDMA_TEST_DEVICE with ODP";
	if (!dev.implicit_odp)
		waived[IMPLICIT_ODP_FAULTED] = "needs an RDMA_TEST_DEVICE with implicit ODP";
	if (dev.provider != RDMA_DRIVER_MLX5 && dev.provider != RDMA_DRIVER_RXE)
		waived[PEER_WRITTEN_ON_DEVICE] = "needs an RDMA_TEST_DEVICE that revokes peer MRs";
	if (!soak_has_dmabuf())
		waived[DMABUF_WRITTEN] = "needs an RDMA_TEST_DEVICE with dma-buf MRs";
}

static void set_up(void)
{
	rt_module_require(PEER_MODULE " " HNS_MODULE);
	if (!rt_failslab_set_up() || !rt_fail_marked(0))
		ksft_exit_skip("needs the options of tools/config\n");
	waive_what_the_device_lacks();
	if (!getenv("RDMA_TEST_SOAK_JOB"))
		waived[EXTRA_JOB_DONE] = "needs RDMA_TEST_SOAK_JOB";
	if (rt_run("command -v rdma-insight >/dev/null"))
		waived[INSIGHT_RAN] = "needs rdma-insight";
}

static int soak(int argc, char **argv)
{
	unsigned int seconds = argc > 1 ? argument(argv[1]) : 6, rounds = 0;
	double begin = rt_now(), left;

	seed = argument(argc > 2 ? argv[2] : "1");
	ksft_print_header();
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

	for (int deed = 0; deed < SOAK_NR_DEEDS; deed++) {
		if (waived[deed])
			ksft_test_result_code(KSFT_SKIP, deed_names[deed], "%s", waived[deed]);
		else
			ksft_test_result(shared->deeds[deed], "%s %lu\n", deed_names[deed],
					 shared->deeds[deed]);
	}
	ksft_test_result(!shared->wrong, "no wrong answer, and every gauge back at zero\n");
	ksft_finished();
}

int main(int argc, char **argv)
{
	return rt_main(set_up, soak, argc, argv);
}
