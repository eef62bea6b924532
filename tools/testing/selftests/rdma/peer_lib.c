// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "kselftest.h"
#include "peer_lib.h"

#define UNIT		40
#define FAILSLAB	"/sys/kernel/debug/failslab/"
#define TRACEFS		"/sys/kernel/tracing"
#define TRACE		TRACEFS "/instances/rdma_peer_test"
#define TEXT_MAX	256

const char * const peer_callback_names[] = {
	[TEST_PEER_ACQUIRE] = "acquire",
	[TEST_PEER_GET_PAGES] = "get_pages",
	[TEST_PEER_DMA_MAP] = "dma_map",
	[TEST_PEER_GET_PAGE_SIZE] = "get_page_size",
	[TEST_PEER_DMA_UNMAP] = "dma_unmap",
	[TEST_PEER_PUT_PAGES] = "put_pages",
	[TEST_PEER_RELEASE] = "release",
};

static struct rt_dev dev;
static int control = -1;
static int fail_nth = -1;
/* What this test has registered in each slot. */
static char names[TEST_PEER_SLOTS][64];

static void need(bool ok, const char *what)
{
	if (ok)
		return;
	ksft_print_msg("cannot %s: %s\n", what, strerror(errno));
	fflush(stdout);
	_exit(KSFT_FAIL);
}

static bool read_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len;

	if (fd < 0)
		return false;
	len = read(fd, text, size - 1);
	close(fd);
	text[MAX(len, 0)] = 0;
	return len > 0;
}

static bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool ok = write(fd, text, strlen(text)) > 0;

	close(fd);
	return ok;
}

int peer_unload(const char *module)
{
	return syscall(SYS_delete_module, module, O_NONBLOCK) ? errno : 0;
}

const char *peer_device_name(void)
{
	return dev.name;
}

/* What peer_main() changes on the machine, and the process that undoes it. */
static struct {
	pid_t pid;
	bool mounted_tracefs, has_failslab;
	char verbose[16], ignore_wait[16];
} saved;

static void restore(void)
{
	if (getpid() != saved.pid)
		return;

	if (saved.has_failslab) {
		write_file(FAILSLAB "verbose", saved.verbose);
		write_file(FAILSLAB "ignore-gfp-wait", saved.ignore_wait);
	}
	rmdir(TRACE);
	if (saved.mounted_tracefs)
		umount(TRACEFS);

	need(!rt_dev_del(&dev), "remove the device");
	errno = peer_unload("ib_peer_mem_test");
	need(!errno || errno == ENOENT, "unload the test client");
	/* Another client may be using this one. */
	peer_unload("ib_peer_mem");
}

int peer_main(int (*run)(int argc, char **argv), int argc, char **argv)
{
	if (geteuid())
		ksft_exit_skip("needs root\n");
	if (rt_run("modprobe ib_peer_mem_test"))
		ksft_exit_skip("needs CONFIG_INFINIBAND_PEER_MEM_TEST\n");
	if (rt_dev_add(&dev, "rxe", UNIT))
		ksft_exit_fail_msg("cannot make an rxe device\n");

	/* Each test is a process, with a context of its own. */
	ibv_close_device(dev.ctx);
	dev.ctx = NULL;

	saved.pid = getpid();
	saved.mounted_tracefs = access(TRACEFS "/instances", F_OK) &&
				!mount("tracefs", TRACEFS, "tracefs", 0, NULL);
	saved.has_failslab =
		read_file(FAILSLAB "verbose", saved.verbose, sizeof(saved.verbose)) &&
		read_file(FAILSLAB "ignore-gfp-wait", saved.ignore_wait,
			  sizeof(saved.ignore_wait));

	/* The harness ends with exit(). */
	atexit(restore);
	return run(argc, argv);
}

static int command(unsigned long request, const void *arg)
{
	return ioctl(control, request, arg) ? errno : 0;
}

int peer_register_raw(const struct test_peer_register *cmd)
{
	int err = command(TEST_PEER_REGISTER, cmd);

	if (!err)
		memcpy(names[cmd->slot], cmd->name, sizeof(cmd->name));
	return err;
}

int peer_register(unsigned int slot, const char *name, unsigned int flags)
{
	struct test_peer_register cmd = { .slot = slot, .flags = flags, .version = "1.0" };

	snprintf(cmd.name, sizeof(cmd.name), "%s", name);
	return peer_register_raw(&cmd);
}

int peer_unregister(unsigned int slot)
{
	names[slot][0] = 0;
	return command(TEST_PEER_UNREGISTER, (void *)(uintptr_t)slot);
}

uint8_t *peer_map(unsigned int slot, size_t page_size, size_t size, uint64_t *offset)
{
	struct test_peer_alloc cmd = { .slot = slot, .page_size = page_size, .size = size };
	void *buf;

	need(!command(TEST_PEER_ALLOC, &cmd), "allocate peer memory");
	buf = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, control, cmd.offset);
	need(buf != MAP_FAILED, "map peer memory");
	if (offset)
		*offset = cmd.offset;
	return buf;
}

void peer_set_faults(const struct test_peer_faults *faults)
{
	need(!command(TEST_PEER_SET_FAULTS, faults), "set faults");
}

int peer_invalidate(unsigned int slot)
{
	return command(TEST_PEER_INVALIDATE, &(struct test_peer_invalidate){ .slot = slot });
}

int peer_invalidate_raw(unsigned int slot, uint64_t core_context)
{
	struct test_peer_invalidate cmd = { .slot = slot, .raw = 1, .core_context = core_context };

	return command(TEST_PEER_INVALIDATE, &cmd);
}

struct test_peer_state peer_state(unsigned int slot)
{
	struct test_peer_state state = { .slot = slot };

	need(!command(TEST_PEER_GET_STATE, &state), "read the client's state");
	return state;
}

const char *peer_calls(unsigned int slot, unsigned int from)
{
	struct test_peer_state state = peer_state(slot);
	static char text[TEST_PEER_LOG_SIZE * 16];
	unsigned int n;
	int len = 0;

	if (state.logged - from > TEST_PEER_LOG_SIZE)
		return "(not in the log)";

	text[0] = 0;
	for (n = from; n < state.logged; n++)
		len += sprintf(text + len, "%s%s", len ? " " : "",
			       peer_callback_names[state.log[n % TEST_PEER_LOG_SIZE].callback]);
	return text;
}

void peer_control_close(void)
{
	close(control);
	control = -1;
	memset(names, 0, sizeof(names));
}

long long peer_stat(const char *client, const char *file)
{
	char path[TEXT_MAX], text[32];

	snprintf(path, sizeof(path), PEER_SYSFS "/%.64s/%s", client, file);
	need(read_file(path, text, sizeof(text)), "read a counter");
	return atoll(text);
}

/* rt_pinned_pages() starts a shell, which is too slow for the loops here. */
long peer_pinned_bytes(void)
{
	char text[4096];

	need(read_file("/proc/self/status", text, sizeof(text)), "read VmPin");
	return rt_num(text, "VmPin:") * 1024;
}

static bool equal(const char *what, long long a, long long b)
{
	if (a != b)
		ksft_print_msg("out of balance: %s: %lld and %lld\n", what, a, b);
	return a == b;
}

static bool client_balanced(unsigned int slot)
{
	struct test_peer_state state = peer_state(slot);
	const char *name = names[slot];
	long long made = peer_stat(name, "num_alloc_mrs");

	return equal("MRs", made, peer_stat(name, "num_dealloc_mrs")) &&
	       equal("pages", peer_stat(name, "num_reg_pages"),
		     peer_stat(name, "num_dereg_pages")) &&
	       equal("bytes", peer_stat(name, "num_reg_bytes"),
		     peer_stat(name, "num_dereg_bytes")) &&
	       equal("live MRs", peer_stat(name, "live_mrs"), 0) &&
	       equal("live bytes", peer_stat(name, "live_bytes"), 0) &&
	       equal("claims and outcomes", state.claimed,
		     made + peer_stat(name, "num_get_pages_errors") +
		     peer_stat(name, "num_dma_map_errors")) &&
	       equal("claims and releases", state.claimed, state.calls[TEST_PEER_RELEASE]) &&
	       equal("invalidations", state.invalidations,
		     peer_stat(name, "num_free_callbacks")) &&
	       equal("client's claims", state.claims, 0) &&
	       equal("client's pins", state.pins, 0) &&
	       equal("client's mappings", state.mappings, 0) &&
	       equal("violations", state.violations, 0);
}

bool peer_balanced(const struct peer_rig *rig)
{
	unsigned int slot;

	for (slot = 0; slot < TEST_PEER_SLOTS; slot++)
		if (names[slot][0] && !client_balanced(slot))
			return false;
	return equal("VmPin", rig->pinned_bytes, peer_pinned_bytes());
}

struct ibv_pd *peer_open_pd(void)
{
	struct ibv_context *ctx = rt_open(dev.name);
	struct ibv_pd *pd = ctx ? ibv_alloc_pd(ctx) : NULL;

	need(pd, "open the device");
	return pd;
}

static bool open_control(void)
{
	control = open(PEER_DEVICE, O_RDWR | O_CLOEXEC);
	return control >= 0;
}

void peer_open(struct peer_rig *rig)
{
	unsigned int slot;

	/* An earlier test may have unloaded the module, or died in a stall. */
	need(open_control() ||
	     (!rt_run("modprobe ib_peer_mem_test") && PEER_WAIT(open_control())),
	     "open " PEER_DEVICE);
	for (slot = 0; slot < TEST_PEER_SLOTS; slot++) {
		peer_set_faults(&(struct test_peer_faults){ .slot = slot });
		peer_unregister(slot);
	}

	rig->pd = peer_open_pd();
	need(!rt_pair_create(&rig->pair, &dev, rig->pd), "connect QPs");
	rig->host = mmap(NULL, PEER_SIZE, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	need(rig->host != MAP_FAILED, "map memory");
	rig->host_mr = peer_reg(rig, rig->host, PEER_SIZE);
	need(rig->host_mr, "register ordinary memory");
	rig->pinned_bytes = peer_pinned_bytes();
}

/* The rest goes when the test's process exits. */
bool peer_close(struct peer_rig *rig)
{
	rmdir(TRACE);
	return peer_balanced(rig);
}

/* Whether the row that has @selector also has @words, however it is wrapped. */
static bool row_shows(const char *resource, const char *selector, const char *words)
{
	char *text = rt_output("rdma -o -dd resource show %s dev %s", resource, dev.name);
	char *in, *out, *row, *rest, padded[TEXT_MAX + 2];
	bool found = false;

	need(text, "run rdma");
	for (in = text, out = text; *in; in++) {
		if (*in == '\\' || isblank(*in))
			*in = ' ';
		if (*in != ' ' || (out > text && out[-1] != ' '))
			*out++ = *in;
	}
	*out = 0;

	snprintf(padded, sizeof(padded), " %s ", words);
	for (rest = text; (row = strsep(&rest, "\n")) && !found;) {
		char *spaced;

		need(asprintf(&spaced, "%s ", row) > 0, "allocate");
		if (strstr(spaced, selector)) {
			found = strstr(spaced, padded);
			if (!found)
				ksft_print_msg("no \"%s\" in: %s\n", words, row);
		}
		free(spaced);
	}
	free(text);
	return found;
}

bool peer_mr_shows(const struct ibv_mr *mr, const char *fmt, ...)
{
	char selector[32], words[TEXT_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(words, sizeof(words), fmt, args);
	va_end(args);

	snprintf(selector, sizeof(selector), " lkey 0x%x ", mr->lkey);
	return row_shows("mr", selector, words);
}

bool peer_ctx_shows(const char *fmt, ...)
{
	char selector[32], words[TEXT_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(words, sizeof(words), fmt, args);
	va_end(args);

	snprintf(selector, sizeof(selector), " pid %d ", getpid());
	return row_shows("ctx", selector, words);
}

void peer_trace_start(void)
{
	rmdir(TRACE);
	need(!mkdir(TRACE, 0700) && write_file(TRACE "/events/rdma_peer/enable", "1"),
	     "enable the trace events");
}

bool peer_traced(const char *fmt, ...)
{
	FILE *trace = fopen(TRACE "/trace", "re");
	char text[TEXT_MAX], line[2 * TEXT_MAX];
	bool found = false;
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);

	need(trace, "read the trace");
	while (!found && fgets(line, sizeof(line), trace))
		found = strstr(line, text);
	fclose(trace);
	return found;
}

struct ibv_mr *peer_reg(struct peer_rig *rig, void *addr, size_t length)
{
	return ibv_reg_mr(rig->pd, addr, length,
			  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			  IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
			  IBV_ACCESS_MW_BIND);
}

int peer_reg_errno(struct peer_rig *rig, void *addr, size_t length)
{
	struct ibv_mr *mr = peer_reg(rig, addr, length);

	if (!mr)
		return errno;
	need(!ibv_dereg_mr(mr), "deregister");
	return 0;
}

struct ibv_mw *peer_bind_window(struct peer_rig *rig, struct ibv_mr *mr)
{
	struct ibv_mw *mw = ibv_alloc_mw(rig->pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = {
			.mr = mr,
			.addr = (uintptr_t)mr->addr,
			.length = mr->length,
			.mw_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
					   IBV_ACCESS_REMOTE_ATOMIC,
		},
	};

	need(mw && !ibv_bind_mw(rig->pair.qp[1], mw, &bind) &&
	     rt_poll(rig->pair.cq[1]) == IBV_WC_SUCCESS, "bind a window");
	return mw;
}

void peer_post(struct peer_rig *rig, enum ibv_wr_opcode opcode, void *remote,
	       uint32_t rkey, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)rig->host, length, rig->host_mr->lkey };
	struct ibv_send_wr *bad, atomic = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.atomic = { .remote_addr = (uintptr_t)remote, .compare_add = 1, .rkey = rkey },
	};
	struct ibv_qp *qp = rig->pair.qp[0];

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		need(!ibv_post_send(qp, &atomic, &bad), "post");
	else
		need(!rt_post_send(qp, opcode, rig->host, length, sge.lkey, remote, rkey), "post");
}

int peer_poll(struct peer_rig *rig)
{
	int status = rt_poll(rig->pair.cq[0]);

	need(status >= 0, "get a completion");
	return status;
}

int peer_rdma(struct peer_rig *rig, enum ibv_wr_opcode opcode, void *remote,
	      uint32_t rkey, uint32_t length)
{
	peer_post(rig, opcode, remote, rkey, length);
	return peer_poll(rig);
}

int peer_send(struct peer_rig *rig, struct ibv_mr *from, struct ibv_mr *to,
	      uint32_t length)
{
	need(!rt_post_recv(rig->pair.qp[1], to->addr, length, to->lkey) &&
	     !rt_post_send(rig->pair.qp[0], IBV_WR_SEND, from->addr, length, from->lkey,
			   NULL, 0), "post");
	return peer_poll(rig) ?: rt_poll(rig->pair.cq[1]);
}

void peer_reconnect(struct peer_rig *rig)
{
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };
	struct rt_pair *pair = &rig->pair;
	struct ibv_wc wc;
	int i;

	/*
	 * A responder enters the error state after it has sent its NAK, which can
	 * be after the first reset has set the state. That reset waits for it.
	 */
	for (i = 0; i < 4; i++)
		need(!ibv_modify_qp(pair->qp[i % 2], &reset, IBV_QP_STATE), "reset a QP");
	for (i = 0; i < 2; i++) {
		while (ibv_poll_cq(pair->cq[i], 1, &wc) > 0)
			;
		need(!rt_connect(&dev, pair->qp[i], pair->qp[!i]->qp_num), "reconnect");
	}
}

void peer_fill(uint8_t *buf, size_t size, unsigned int seed)
{
	uint32_t state = seed;
	size_t i;

	for (i = 0; i < size; i++) {
		state = state * 1664525 + 1013904223;
		buf[i] = state >> 24 | 1;
	}
}

bool peer_fail_nth_begin(void)
{
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	return fail_nth >= 0 && write_file(FAILSLAB "verbose", "0") &&
	       write_file(FAILSLAB "ignore-gfp-wait", "N");
}

bool peer_fail_nth(unsigned int nth)
{
	char text[16] = {};
	bool spent;

	need(pread(fail_nth, text, sizeof(text) - 1, 0) > 0, "read fail-nth");
	spent = !atoi(text);
	need(pwrite(fail_nth, text, sprintf(text, "%u", nth), 0) > 0, "write fail-nth");
	return spent;
}

static void *run_job(void *arg)
{
	struct peer_job *job = arg;

	job->result = job->fn(job->arg);
	__atomic_store_n(&job->done, true, __ATOMIC_RELEASE);
	return NULL;
}

void peer_job_start(struct peer_job *job, int (*fn)(void *arg), void *arg)
{
	*job = (struct peer_job){ .fn = fn, .arg = arg };
	need(!pthread_create(&job->thread, NULL, run_job, job), "start a thread");
}

bool peer_job_done(struct peer_job *job)
{
	return __atomic_load_n(&job->done, __ATOMIC_ACQUIRE);
}

int peer_job_finish(struct peer_job *job)
{
	need(!pthread_join(job->thread, NULL), "join a thread");
	return job->result;
}
