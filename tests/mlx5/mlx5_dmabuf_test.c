// SPDX-License-Identifier: GPL-2.0
/* MRs on buffers that move, are revoked and fail. The last case reloads ib_core. */
#include <glob.h>
#include <libgen.h>

#include "exporter.h"
#include "failures/failure_log.h"
#include "lib/child.h"
#include "lib/failslab.h"
#include "lib/harness.h"
#include "lib/job.h"
#include "lib/module.h"
#include "lib/uverbs.h"
#include "model.h"
#include "peer/peer_module.h"

#define SUMMARY		PEER_SYSFS "/summary"
#define MAX_NAMES	32

struct rig {
	struct rt_loop loop;
	struct buffer buffer;
	struct dmabuf_books books;
	atomic_bool stop;
};

FIXTURE(dmabuf) {
	struct rig rig;
};

/* It exports as most GPU drivers do, and so goes by its module's name. */
FIXTURE_SETUP(dmabuf)
{
	struct rig *rig = &self->rig;

	model_await_device();
	ASSERT_EQ(0, rt_loop_open(&rig->loop, &mlx5, BUFFER_PAGES));
	rig->buffer = buffer_create("drm", 0);
	rig->books = dmabuf_books_open(EXPORTER);
	fl_mark();
}

FIXTURE_TEARDOWN(dmabuf)
{
	struct rig *rig = &self->rig;
	struct test_dmabuf_state state = buffer_state(&rig->buffer);

	EXPECT_EQ(0, state.attachments);
	EXPECT_EQ(0, state.stale_bytes);
	EXPECT_EQ(0, dmabuf_stat(EXPORTER, "live_mrs"));
	EXPECT_EQ(0, dmabuf_stat(EXPORTER, "live_bytes"));
}

static struct ibv_mr *reg(struct rig *rig)
{
	return dmabuf_reg(rig->loop.pd, rig->buffer.fd, 0, BUFFER_SIZE);
}

static bool works(struct rig *rig, struct ibv_mr *mr)
{
	return dmabuf_carries_data(&rig->loop, mr, rig->buffer.data);
}

static bool is_refused(struct rig *rig, struct ibv_mr *mr)
{
	return rt_transfer(&rig->loop, RT_WRITE_TARGET, mr, 0, mr->length) ==
	       IBV_WC_REM_ACCESS_ERR && !rt_pair_reconnect(&rig->loop.pair);
}

static bool shows_revoked(struct ibv_mr *mr, bool revoked)
{
	return rt_shows_exactly(rt_res_mr(&mlx5, mr),
				"drv_backing dmabuf drv_pages %d drv_exporter %s drv_revoked %d",
				BUFFER_PAGES, EXPORTER, revoked);
}

static bool context_has_pages(int pages)
{
	return rt_shows(rt_res_own(&mlx5, "ctx"), "drv_dmabuf_pages %d drv_pinned_pages %d", pages,
			BUFFER_PAGES);
}

static bool is_in_summary(const struct dmabuf_books *books)
{
	return rt_table_awaits(1, SUMMARY,
			       "NAME=%s KIND=dmabuf LIVE_MRS=%ld LIVE_BYTES=%ld PEAK_BYTES=%ld MRS=%ld REVOKED=%ld ERRORS=%ld",
			       books->exporter, books->made - books->ended, books->live_bytes,
			       books->peak_bytes, books->made, books->revoked, books->errors);
}

TEST_F(dmabuf, a_move_is_no_revocation)
{
	struct rig *rig = &self->rig;
	struct ibv_mr *mr = reg(rig);

	ASSERT_NE(NULL, mr);
	EXPECT_TRUE(works(rig, mr));
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .made = 1));

	/* The page size grows, stays and shrinks. */
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, buffer_move(&rig->buffer, i < 2 ? 2 : 0));
		EXPECT_TRUE(dmabuf_unchanged(&rig->books));
		EXPECT_TRUE(works(rig, mr));
		EXPECT_TRUE(dmabuf_changed(&rig->books, .moves = 1));
	}
	EXPECT_TRUE(shows_revoked(mr, false));

	/* An MR that goes while it is unmapped is only deregistered. */
	ASSERT_EQ(0, buffer_move(&rig->buffer, 0));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .ended = 1));
	EXPECT_TRUE(fl_has(0, "PID=%d", getpid()));
}

/* A revocation reads the MR's PD, under no lock that a re-registration takes. */
TEST_F(dmabuf, pd_cannot_change)
{
	struct rig *rig = &self->rig;
	struct ibv_pd *other = ibv_alloc_pd(rig->loop.pd->context);
	struct ibv_mr *mr = reg(rig);

	ASSERT_TRUE(other && mr);
	EXPECT_EQ(EOPNOTSUPP, rt_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, 0, 0));
	EXPECT_TRUE(works(rig, mr));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

TEST_F(dmabuf, a_revocation_is_no_move)
{
	struct rig *rig = &self->rig;
	struct ibv_mr *mr = reg(rig), *idle = reg(rig);

	ASSERT_TRUE(mr && idle);
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .made = 2));
	ASSERT_EQ(0, buffer_revoke(&rig->buffer));

	rt_fill(rig->loop.buffer, BUFFER_SIZE, 1);
	EXPECT_TRUE(is_refused(rig, mr));
	EXPECT_TRUE(is_refused(rig, mr));
	EXPECT_TRUE(rt_all_bytes(rig->buffer.data, BUFFER_SIZE, 0));
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .ended = 1, .revoked = 1));
	EXPECT_TRUE(is_in_summary(&rig->books));
	EXPECT_TRUE(shows_revoked(mr, true));
	EXPECT_TRUE(shows_revoked(idle, false));
	EXPECT_TRUE(context_has_pages(2 * BUFFER_PAGES));
	EXPECT_TRUE(fl_is(fl_find("WHAT=mr_revoked"),
			  "DEV=mlx5_0 CAUSE=revoked PID=%d mrn=%ld length=%zu", getpid(),
			  rt_row_num(rt_res_mr(&mlx5, mr), "mrn"), BUFFER_SIZE));

	ASSERT_EQ(0, ibv_dereg_mr(mr));
	EXPECT_TRUE(dmabuf_unchanged(&rig->books));
	EXPECT_TRUE(context_has_pages(BUFFER_PAGES));
	ASSERT_EQ(0, ibv_dereg_mr(idle));
	EXPECT_TRUE(context_has_pages(0));
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .ended = 1));
	EXPECT_TRUE(fl_has(1, "WHAT=mr_revoked"));
}

TEST_F(dmabuf, refusals_that_do_not_last)
{
	struct rig *rig = &self->rig;
	struct ibv_mr *mr = reg(rig);

	ASSERT_NE(NULL, mr);
	ASSERT_EQ(0, buffer_move(&rig->buffer, 0));
	ASSERT_EQ(0, buffer_fail(&rig->buffer, 0, ENOSPC));
	EXPECT_TRUE(is_refused(rig, mr));
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .made = 1, .errors = 1));
	EXPECT_TRUE(fl_has(0, "WHAT=mr_revoked"));

	ASSERT_EQ(0, buffer_fail(&rig->buffer, 0, ENODEV));
	EXPECT_TRUE(is_refused(rig, mr));
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .ended = 1, .revoked = 1));

	ASSERT_EQ(0, buffer_fail(&rig->buffer, 0, 0));
	EXPECT_TRUE(works(rig, mr));
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .made = 1));
	EXPECT_TRUE(shows_revoked(mr, false));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .ended = 1));
}

static bool fails_with(struct rig *rig, const char *terms)
{
	fl_mark();
	return !reg(rig) && fl_is(fl_find("WHAT=reg_dmabuf_mr PID=%d", getpid()), "%s", terms) &&
	       dmabuf_changed(&rig->books, .errors = 1) && fl_has(0, "WHAT=mr_revoked");
}

TEST_F(dmabuf, exporter_refuses)
{
	struct rig *rig = &self->rig;

	ASSERT_EQ(0, buffer_fail(&rig->buffer, EOPNOTSUPP, 0));
	EXPECT_TRUE(fails_with(rig, "STATUS=EOPNOTSUPP CAUSE=exporter step=attach"));
	ASSERT_EQ(0, buffer_fail(&rig->buffer, 0, ENOSPC));
	EXPECT_TRUE(fails_with(rig, "STATUS=ENOSPC CAUSE=exporter step=map exporter=" EXPORTER));
	ASSERT_EQ(0, buffer_fail(&rig->buffer, 0, ENODEV));
	EXPECT_TRUE(fails_with(rig, "STATUS=ENODEV CAUSE=exporter step=map"));
	EXPECT_TRUE(is_in_summary(&rig->books));
}

/* The name is new, so the allocations of its directory fail too. */
TEST_F(dmabuf, each_allocation_fails)
{
	struct rig *rig = &self->rig;
	struct buffer buffer = buffer_create("short_of_memory", 0);
	struct dmabuf_books books = dmabuf_books_open("short_of_memory");
	unsigned int nth = 0, sweeps = 0, maps = 0;
	long errors_before = books.errors;

	ASSERT_TRUE(rt_fail_nth_open());
	while (sweeps < 2) {
		long made, errors;
		struct ibv_mr *mr;
		bool injected;

		fl_mark();
		rt_fail_nth(++nth);
		mr = dmabuf_reg(rig->loop.pd, buffer.fd, 0, BUFFER_SIZE);
		injected = rt_fail_nth(0);
		ASSERT_TRUE(mr || injected);
		if (mr)
			ASSERT_EQ(0, ibv_dereg_mr(mr));

		/* The exporter knows whether it mapped, and the row whether it was asked. */
		made = buffer_state(&buffer).maps - maps;
		maps += made;
		errors = dmabuf_stat(books.exporter, "num_errors") - books.errors;
		ASSERT_TRUE(!errors || (errors == 1 && !made));
		ASSERT_TRUE(errors || fl_has(0, "CAUSE=exporter"));
		ASSERT_TRUE(fl_has(!mr, "WHAT=reg_dmabuf_mr PID=%d", getpid()));
		ASSERT_TRUE(dmabuf_changed(&books, BUFFER_SIZE, made, made, .errors = errors));
		ASSERT_EQ(0, buffer_state(&buffer).attachments);
		if (!injected) {
			TH_LOG("%u allocations", nth - 1);
			sweeps++;
			nth = 0;
		}
	}
	/* The umem, the attachment, the MR and the exporter's table */
	EXPECT_LE(4, books.errors - errors_before);
}

static int keep_moving(void *arg)
{
	struct rig *rig = arg;
	int err = 0;

	while (!err && !rig->stop) {
		err = buffer_move(&rig->buffer, random() % 3);
		usleep(random() % 100000);
	}
	return err;
}

TEST_F(dmabuf, moves_under_traffic)
{
	struct rig *rig = &self->rig;
	const int rounds = 10;
	struct rt_job mover;
	long moves;

	rt_job_start(&mover, keep_moving, rig);
	for (int i = 0; i < rounds; i++) {
		struct ibv_mr *mr = reg(rig);

		ASSERT_NE(NULL, mr);
		/* The first stays in use until a move has met it. */
		do {
			ASSERT_TRUE(works(rig, mr));
		} while (!i && buffer_state(&rig->buffer).maps < 2);
		ASSERT_EQ(0, ibv_dereg_mr(mr));
	}
	rig->stop = true;
	EXPECT_EQ(0, rt_job_finish(&mover));

	moves = buffer_state(&rig->buffer).maps - rounds;
	TH_LOG("%ld moves met an MR in use", moves);
	rig->books.made += rounds - 1;
	rig->books.ended += rounds - 1;
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .made = 1, .ended = 1,
				   .moves = moves));
}

/* A process with one MR that is mapped, one that has moved and one that is revoked */
static pid_t start_holder(struct rig *rig)
{
	pid_t pid = rt_fork_until_ready();
	struct buffer moved, revoked;
	struct ibv_mr *mr;

	if (pid)
		return pid;

	moved = buffer_create("drm", 0);
	revoked = buffer_create("drm", 0);
	rt_need(!rt_loop_open(&rig->loop, &mlx5, BUFFER_PAGES), "connect two QPs");
	mr = dmabuf_reg(rig->loop.pd, revoked.fd, 0, BUFFER_SIZE);
	rt_child_rests(mr && reg(rig) && dmabuf_reg(rig->loop.pd, moved.fd, 0, BUFFER_SIZE) &&
		       !buffer_move(&moved, 0) && !buffer_revoke(&revoked) && is_refused(rig, mr));
}

TEST_F(dmabuf, process_is_killed)
{
	struct rig *rig = &self->rig;
	pid_t pid = start_holder(rig);

	ASSERT_LT(0, pid);
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .made = 3, .ended = 1, .revoked = 1));
	ASSERT_TRUE(rt_kill(pid));
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .ended = 2));
	EXPECT_TRUE(fl_has(1, "WHAT=mr_revoked PID=%d", pid));
}

TEST_F(dmabuf, device_is_removed)
{
	struct rig *rig = &self->rig;
	pid_t pid = start_holder(rig);

	ASSERT_LT(0, pid);
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .made = 3, .ended = 1, .revoked = 1));
	model_write("plugged", "0");
	EXPECT_TRUE(dmabuf_changed(&rig->books, BUFFER_SIZE, .ended = 2));
	EXPECT_EQ(0, buffer_move(&rig->buffer, 0));

	ASSERT_TRUE(rt_kill(pid));
	EXPECT_TRUE(dmabuf_unchanged(&rig->books));
	EXPECT_TRUE(fl_has(1, "WHAT=mr_revoked"));
	model_write("plugged", "1");
}

/* Whether a buffer of that name is counted in @directory, and shown so if @look */
static bool goes_by(struct ibv_pd *pd, const char *name, unsigned int flags, const char *directory,
		    bool look)
{
	struct dmabuf_books books = dmabuf_books_open(directory);
	struct buffer buffer = buffer_create(name, flags);
	struct ibv_mr *mr = dmabuf_reg(pd, buffer.fd, 0, BUFFER_SIZE);

	buffer_close(&buffer);
	return mr && (!look || rt_shows(rt_res_mr(&mlx5, mr), "drv_exporter %s", directory)) &&
	       !ibv_dereg_mr(mr) && dmabuf_changed(&books, BUFFER_SIZE, .made = 1, .ended = 1);
}

static int count_paths(const char *pattern)
{
	glob_t found;

	return glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;
}

static int unload_with_users(const char *module)
{
	char pattern[128];
	glob_t users;

	snprintf(pattern, sizeof(pattern), "/sys/module/%s/holders/*", module);
	while (!glob(pattern, 0, NULL, &users))
		if (unload_with_users(basename(users.gl_pathv[0])))
			return -1;
	if (RT_WAIT(!rt_module_unload(module)))
		return 0;
	rt_log("cannot unload %s", module);
	return -1;
}

FIXTURE(names) {};
FIXTURE_SETUP(names) {}
FIXTURE_TEARDOWN(names) {}

/* Names are for ever, so this ends with a new ib_core for the programs that follow. */
TEST_F_TIMEOUT(names, are_harmless_bounded_and_lasting, MODEL_PLUG_TIMEOUT)
{
	int signs = dmabuf_signs_of_peers(), left_out = 0;
	char name[256] = {}, cut[64] = {}, *text, *note;
	struct dmabuf_books other;
	struct ibv_context *ctx;
	struct rt_table *table;
	struct ibv_pd *pd;

	model_await_device();
	ctx = rt_open(&mlx5);
	pd = ibv_alloc_pd(ctx);
	EXPECT_TRUE(goes_by(pd, "drm", TEST_DMABUF_NO_OWNER, "drm", false));
	EXPECT_TRUE(goes_by(pd, "", 0, EXPORTER, false));
	EXPECT_TRUE(goes_by(pd, "../a b\n%s", 0, "_.._a_b__s", true));
	EXPECT_TRUE(goes_by(pd, "nv_mem", 0, "_nv_mem", false));
	EXPECT_TRUE(goes_by(pd, "nv_mem_nc", 0, "_nv_mem_nc", false));
	EXPECT_TRUE(goes_by(pd, "version", 0, "_version", false));
	EXPECT_TRUE(goes_by(pd, "other", 0, "_other", false));
	EXPECT_TRUE(goes_by(pd, memset(name, 'x', sizeof(name) - 1), 0,
			    memset(cut, 'x', sizeof(cut) - 1), false));
	EXPECT_EQ(signs, dmabuf_signs_of_peers());

	for (int i = count_paths(DMABUF_SYSFS "/*"); i < MAX_NAMES; i++) {
		sprintf(name, "gpu%d", i);
		EXPECT_TRUE(goes_by(pd, name, 0, name, false));
	}
	EXPECT_TRUE(goes_by(pd, "late", 0, "other", true));
	EXPECT_TRUE(goes_by(pd, "later", 0, "other", false));
	EXPECT_TRUE(goes_by(pd, "drm", 0, EXPORTER, false));
	EXPECT_EQ(MAX_NAMES + 1, count_paths(DMABUF_SYSFS "/*"));
	ibv_close_device(ctx);

	other = dmabuf_books_open("other");
	EXPECT_EQ(0, unload_with_users(EXPORTER));
	EXPECT_EQ(2, other.made);
	EXPECT_TRUE(dmabuf_unchanged(&other));

	/* The longest name makes every row wide. A client comes first, and is a real sign. */
	EXPECT_EQ(0, rt_module_load(PEER_MODULE));
	EXPECT_LT(0, dmabuf_signs_of_peers());
	text = rt_read(SUMMARY);
	note = strstr(text, "\n... and ");
	EXPECT_TRUE(note && sscanf(note, "\n... and %d more that did not fit", &left_out) == 1);
	if (note)
		note[1] = '\0';
	table = rt_table_parse(text);
	EXPECT_TRUE(!table->flaw && rt_table_is_aligned(table) &&
		    !strcmp(rt_table_field(table, 0, "NAME"), PEER_NAME));
	EXPECT_EQ(1 + MAX_NAMES + 1, table->rows + left_out);

	ASSERT_EQ(0, unload_with_users("ib_core"));
	EXPECT_NE(0, access(DMABUF_SYSFS, F_OK));
	ASSERT_EQ(0, rt_module_load("ib_core"));
	EXPECT_EQ(0, count_paths(DMABUF_SYSFS "/*"));
	EXPECT_STREQ("NAME KIND LIVE_MRS LIVE_BYTES PEAK_BYTES MRS REVOKED ERRORS\n",
		     rt_read(SUMMARY));
}

static void set_up(void)
{
	model_set_up();
	rt_module_require(EXPORTER);
	fl_require();
	rt_failslab_set_up();
}

RT_MAIN(set_up)
