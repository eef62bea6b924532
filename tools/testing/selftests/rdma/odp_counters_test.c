// SPDX-License-Identifier: GPL-2.0
/*
 * The ODP counters of "rdma stat show mr" on rxe, against counts that follow
 * from the access pattern.
 */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "kselftest_harness.h"
#include "odp_verbs.h"

#define NR_PAGES	16
#define WORD		sizeof(uint64_t)
#define SYNC		IBV_ADVISE_MR_FLAG_FLUSH

/* In an expectation, the counts that are left out must be zero. */
struct counts {
	unsigned long long faults, handled, failed;
	unsigned long long invalidated, invalidations;
	unsigned long long prefetched;
	unsigned long long total_us, max_us;
};

/* The mrn of the MR whose line in "rdma res show mr" holds @needle, or -1 */
static int find_mrn_by(const char *needle)
{
	char *text = rt_output("exec rdma res show mr dev %s", odp_dev.name);
	char *line, *rest = text;
	int mrn = -1;

	while ((line = strsep(&rest, "\n")))
		if (strstr(line, needle))
			mrn = rt_num(line, "mrn");
	free(text);
	return mrn;
}

static int find_mrn(struct ibv_mr *mr)
{
	char needle[32];

	snprintf(needle, sizeof(needle), " lkey %#x ", mr->lkey);
	return find_mrn_by(needle);
}

/*
 * Returns how many counters have the right name and place, or -1. This uses
 * popen(), which unlike fork() leaves our pages as they are.
 */
static int read_counts(int mrn, struct counts *c)
{
	char *text = rt_output("exec rdma stat show mr");
	char heading[64], *entry;
	int found = -1;

	snprintf(heading, sizeof(heading), " %s mrn %d ", odp_dev.name, mrn);
	entry = text ? strstr(text, heading) : NULL;
	if (entry) {
		found = sscanf(entry + strlen(heading),
			       " page_faults %llu page_faults_handled %llu page_invalidations %llu page_invalidations_handled %llu page_prefetch %llu page_faults_failed %llu page_fault_total_us %llu page_fault_max_us %llu",
			       &c->faults, &c->handled, &c->invalidated,
			       &c->invalidations, &c->prefetched, &c->failed,
			       &c->total_us, &c->max_us);
		if (found == EOF)
			found = 0;
	}
	free(text);
	return found;
}

static void expect_counts(struct __test_metadata *_metadata, int line, int mrn,
			  struct counts want)
{
	struct counts got = {};

	ASSERT_EQ(8, read_counts(mrn, &got));
	EXPECT_EQ(want.faults, got.faults);
	EXPECT_EQ(want.handled, got.handled);
	EXPECT_EQ(want.failed, got.failed);
	EXPECT_EQ(want.invalidated, got.invalidated);
	EXPECT_EQ(want.invalidations, got.invalidations);
	EXPECT_EQ(want.prefetched, got.prefetched);

	/* Each time is rounded down to a microsecond. */
	EXPECT_LE(got.max_us, got.total_us);
	EXPECT_LE(got.total_us, (got.max_us + 1) * (got.handled + got.failed));

	ASSERT_TRUE(__test_passed(_metadata))
		TH_LOG("wrong counts at line %d", line);
}

#define EXPECT_COUNTS_OF(mrn, ...) \
	expect_counts(_metadata, __LINE__, mrn, (struct counts){ __VA_ARGS__ })
#define EXPECT_COUNTS(...) EXPECT_COUNTS_OF(self->r.mrn, __VA_ARGS__)

struct region {
	struct odp_link link;
	struct ibv_mr *mr;
	char *buf;
	int mrn;
};

/* Make @buf the memory that the test accesses and whose counts it reads. */
static void use_buffer(struct __test_metadata *_metadata, struct region *r,
		       char *buf, size_t length)
{
	ASSERT_NE(NULL, buf);
	r->buf = buf;
	r->mr = ibv_reg_mr(r->link.pd, buf, length, ODP_ACCESS);
	ASSERT_NE(NULL, r->mr);
	r->mrn = find_mrn(r->mr);
	ASSERT_LE(0, r->mrn);
}

static int access_pages(struct region *r, enum odp_role role, size_t first,
			size_t count)
{
	return odp_access(&r->link, role, r->mr, first * PAGE, count * PAGE);
}

static int write_pages(struct region *r, size_t first, size_t count)
{
	return access_pages(r, WRITE_TARGET, first, count);
}

static int read_pages(struct region *r, size_t first, size_t count)
{
	return access_pages(r, READ_SOURCE, first, count);
}

static int prefetch_pages(struct region *r, uint32_t advice, uint32_t flags,
			  size_t first, size_t count)
{
	return odp_advise(r->mr, advice, flags, first * PAGE, count * PAGE);
}

static int drop_pages(struct region *r, size_t first, size_t count)
{
	return madvise(r->buf + first * PAGE, count * PAGE, MADV_DONTNEED);
}

static void region_setup(struct __test_metadata *_metadata, struct region *r)
{
	ASSERT_EQ(0, odp_link_open(&r->link));
	use_buffer(_metadata, r, odp_map(NR_PAGES * PAGE), NR_PAGES * PAGE);
}

FIXTURE(path) {
	struct region r;
};

FIXTURE_VARIANT(path) {
	enum odp_role role;
	bool one_word;
};

FIXTURE_VARIANT_ADD(path, send) { SEND_SOURCE };
FIXTURE_VARIANT_ADD(path, recv) { RECV_TARGET };
FIXTURE_VARIANT_ADD(path, write_source) { WRITE_SOURCE };
FIXTURE_VARIANT_ADD(path, write_target) { WRITE_TARGET };
FIXTURE_VARIANT_ADD(path, read_source) { READ_SOURCE };
FIXTURE_VARIANT_ADD(path, read_target) { READ_TARGET };
FIXTURE_VARIANT_ADD(path, fetch_add) { FETCH_ADD_TARGET, true };
FIXTURE_VARIANT_ADD(path, cmp_swap) { CMP_SWAP_TARGET, true };
FIXTURE_VARIANT_ADD(path, atomic_result) { ATOMIC_RESULT, true };
FIXTURE_VARIANT_ADD(path, atomic_write) { ATOMIC_WRITE_TARGET, true };
FIXTURE_VARIANT_ADD(path, flush) { FLUSH_TARGET };

FIXTURE_SETUP(path)
{
	region_setup(_metadata, &self->r);
}

FIXTURE_TEARDOWN(path)
{
	odp_link_close(&self->r.link);
}

TEST_F_TIMEOUT(path, first_touch_second_touch_and_hole, ODP_TIMEOUT_S)
{
	size_t length = variant->one_word ? WORD : 3 * PAGE;
	unsigned int pages = variant->one_word ? 1 : 3;
	/* A flush is a single packet, whatever its length. */
	unsigned int events = variant->role == FLUSH_TARGET ? 1 : pages;
	struct region *r = &self->r;

	ASSERT_EQ(0, odp_access(&r->link, variant->role, r->mr, 0, length));
	EXPECT_COUNTS(.faults = pages, .handled = events);

	ASSERT_EQ(0, odp_access(&r->link, variant->role, r->mr, 0, length));
	ASSERT_EQ(0, munmap(r->buf + 8 * PAGE, PAGE));
	EXPECT_LT(IBV_WC_SUCCESS,
		  odp_access(&r->link, variant->role, r->mr, 8 * PAGE, length));
	EXPECT_COUNTS(.faults = pages, .handled = events, .failed = 1);
}

FIXTURE(odp) {
	struct region r;
};

FIXTURE_SETUP(odp)
{
	region_setup(_metadata, &self->r);
}

FIXTURE_TEARDOWN(odp)
{
	odp_link_close(&self->r.link);
}

#define ODP_TEST(name) TEST_F_TIMEOUT(odp, name, ODP_TIMEOUT_S)

ODP_TEST(pinned_mr_has_no_counters)
{
	struct counts c;

	EXPECT_EQ(0, read_counts(find_mrn(self->r.link.bounce), &c));
	EXPECT_COUNTS();
}

/* An NVMe host has made its MRs by the time that it asks to connect. */
ODP_TEST(kernel_mr_has_no_counters)
{
	bool was_loaded = !access("/sys/module/nvme_rdma", F_OK);
	struct sockaddr_in addr = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = inet_addr(odp_dev.ip),
	};
	struct rdma_cm_id *listener, *request;
	char command[256];
	struct counts c;
	FILE *host;

	if (rt_run("modprobe nvme_rdma"))
		SKIP(return, "no nvme_rdma");

	ASSERT_EQ(0, rdma_create_id(NULL, &listener, NULL, RDMA_PS_TCP));
	ASSERT_EQ(0, rdma_bind_addr(listener, (struct sockaddr *)&addr));
	ASSERT_EQ(0, rdma_listen(listener, 1));
	snprintf(command, sizeof(command),
		 "echo transport=rdma,traddr=%s,trsvcid=%u,nqn=test 2>&1 >/dev/nvme-fabrics",
		 odp_dev.ip, ntohs(rdma_get_src_port(listener)));
	host = popen(command, "r");
	ASSERT_NE(NULL, host);
	ASSERT_EQ(0, rdma_get_request(listener, &request));

	EXPECT_EQ(0, read_counts(find_mrn_by("[nvme_rdma]"), &c));

	rdma_reject(request, NULL, 0);
	pclose(host);
	if (!was_loaded)
		rt_run("rmmod nvme_rdma");
}

ODP_TEST(registration_is_not_a_fault)
{
	struct region *r = &self->r;

	memset(r->buf, 1, 5 * PAGE);
	use_buffer(_metadata, r, r->buf, NR_PAGES * PAGE);
	ASSERT_EQ(0, write_pages(r, 0, 5));
	EXPECT_COUNTS();

	ASSERT_EQ(0, drop_pages(r, 0, NR_PAGES));
	EXPECT_COUNTS(.invalidated = 5, .invalidations = 1);
}

ODP_TEST(packet_across_two_pages)
{
	struct region *r = &self->r;

	ASSERT_EQ(0, odp_access(&r->link, WRITE_TARGET, r->mr, PAGE - 1, 2));
	EXPECT_COUNTS(.faults = 2, .handled = 1);

	/* The page that was already mapped is part of the range. */
	ASSERT_EQ(0, odp_access(&r->link, WRITE_TARGET, r->mr, 2 * PAGE - 1, 2));
	EXPECT_COUNTS(.faults = 4, .handled = 2);
}

ODP_TEST(read_then_write_of_untouched_page)
{
	ASSERT_EQ(0, read_pages(&self->r, 0, 1));
	EXPECT_COUNTS(.faults = 1, .handled = 1);

	/* The write replaces the zero page that the read mapped. */
	ASSERT_EQ(0, write_pages(&self->r, 0, 1));
	EXPECT_COUNTS(.faults = 2, .handled = 2,
		      .invalidated = 1, .invalidations = 1);
}

ODP_TEST(read_then_write_of_resident_page)
{
	self->r.buf[0] = 1;
	ASSERT_EQ(0, read_pages(&self->r, 0, 1));
	ASSERT_EQ(0, write_pages(&self->r, 0, 1));
	EXPECT_COUNTS(.faults = 1, .handled = 1);
}

ODP_TEST(dontneed_counts_only_mapped_pages)
{
	struct region *r = &self->r;

	ASSERT_EQ(0, write_pages(r, 0, 3));
	ASSERT_EQ(0, write_pages(r, 6, 4));
	ASSERT_EQ(0, drop_pages(r, 1, 7));
	EXPECT_COUNTS(.faults = 7, .handled = 7,
		      .invalidated = 4, .invalidations = 1);

	ASSERT_EQ(0, write_pages(r, 0, 3));
	EXPECT_COUNTS(.faults = 9, .handled = 9,
		      .invalidated = 4, .invalidations = 1);
}

ODP_TEST(dropping_pages_that_were_never_mapped)
{
	struct region *r = &self->r;

	ASSERT_EQ(0, write_pages(r, 0, 1));
	memset(r->buf + PAGE, 1, 4 * PAGE);
	ASSERT_EQ(0, drop_pages(r, 1, NR_PAGES - 1));
	EXPECT_COUNTS(.faults = 1, .handled = 1);
}

ODP_TEST(unmap)
{
	struct region *r = &self->r;

	ASSERT_EQ(0, write_pages(r, 0, 8));
	ASSERT_EQ(0, munmap(r->buf + 2 * PAGE, 3 * PAGE));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, write_pages(r, 0, 8));
	EXPECT_COUNTS(.faults = 8, .handled = 8, .failed = 1,
		      .invalidated = 3, .invalidations = 1);
}

ODP_TEST(write_protect)
{
	struct region *r = &self->r;

	ASSERT_EQ(0, write_pages(r, 0, 8));
	ASSERT_EQ(0, mprotect(r->buf + 2 * PAGE, 3 * PAGE, PROT_READ));
	ASSERT_EQ(0, read_pages(r, 0, 8));
	EXPECT_COUNTS(.faults = 11, .handled = 11,
		      .invalidated = 3, .invalidations = 1);

	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, write_pages(r, 2, 1));
	EXPECT_COUNTS(.faults = 11, .handled = 11, .failed = 1,
		      .invalidated = 3, .invalidations = 1);
}

ODP_TEST(fork_and_copy_on_write)
{
	struct region *r = &self->r;
	int gate[2], status;
	pid_t child;
	char byte;

	ASSERT_EQ(0, write_pages(r, 0, 4));
	ASSERT_EQ(0, pipe(gate));
	child = fork();
	ASSERT_LE(0, child);
	if (!child) {
		close(gate[1]);
		_exit(read(gate[0], &byte, 1) || r->buf[0] || r->buf[PAGE]);
	}
	EXPECT_COUNTS(.faults = 4, .handled = 4,
		      .invalidated = 4, .invalidations = 1);

	/* Only the page that was read is mapped when its copy is made. */
	ASSERT_EQ(0, read_pages(r, 0, 1));
	memset(r->link.bounce->addr, 7, 2 * PAGE);
	ASSERT_EQ(0, write_pages(r, 0, 2));
	EXPECT_COUNTS(.faults = 7, .handled = 7,
		      .invalidated = 5, .invalidations = 2);

	EXPECT_EQ(7, r->buf[0]);
	close(gate[1]);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

/* rxe maps and counts a huge page in PAGE_SIZE pieces. */
static void check_huge_page(struct __test_metadata *_metadata, struct region *r,
			    size_t pages)
{
	ASSERT_EQ(0, write_pages(r, 0, 3));
	ASSERT_EQ(0, prefetch_pages(r, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				    SYNC, 0, pages));
	ASSERT_EQ(0, write_pages(r, pages - 3, 3));
	ASSERT_EQ(0, drop_pages(r, 0, pages));
	EXPECT_COUNTS_OF(r->mrn, .faults = 3, .handled = 3, .prefetched = pages,
			 .invalidated = pages, .invalidations = 1);
}

ODP_TEST(transparent_huge_page)
{
	struct region *r = &self->r;

	use_buffer(_metadata, r, odp_map(ODP_ALIGN), ODP_ALIGN);
	madvise(r->buf, ODP_ALIGN, MADV_HUGEPAGE);
	r->buf[0] = 1;
	if (rt_query("AnonHugePages:", "cat /proc/%d/smaps_rollup", getpid()) <= 0)
		SKIP(return, "no 2 MiB transparent huge page");

	check_huge_page(_metadata, r, ODP_ALIGN / PAGE);
}

ODP_TEST(hugetlb_page)
{
	const char *limit = "/proc/sys/vm/nr_overcommit_hugepages";
	int64_t size = rt_query("Hugepagesize:", "cat /proc/meminfo");
	long old_limit = rt_query("limit", "echo limit $(cat %s)", limit);
	char *buf;

	if (size == RT_ABSENT)
		SKIP(return, "no hugetlb support");
	size *= 1024;

	/* mmap() reserves the page, so the limit can be put back at once. */
	rt_run("echo %ld >%s", old_limit + 1, limit);
	buf = mmap(NULL, size, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	rt_run("echo %ld >%s", old_limit, limit);
	if (buf == MAP_FAILED)
		SKIP(return, "no hugetlb page");

	use_buffer(_metadata, &self->r, buf, size);
	check_huge_page(_metadata, &self->r, size / PAGE);
}

ODP_TEST(prefetch_then_access)
{
	struct region *r = &self->r;

	ASSERT_EQ(0, prefetch_pages(r, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				    SYNC, 2, 5));
	ASSERT_EQ(0, write_pages(r, 2, 5));
	EXPECT_COUNTS(.prefetched = 5);

	ASSERT_EQ(0, write_pages(r, 1, 7));
	EXPECT_COUNTS(.prefetched = 5, .faults = 2, .handled = 2);
}

ODP_TEST(async_prefetch_then_access)
{
	double deadline = rt_now() + RT_DEADLINE;
	struct region *r = &self->r;
	struct counts c = {};

	ASSERT_EQ(0, prefetch_pages(r, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0,
				    2, 5));
	do {
		ASSERT_EQ(8, read_counts(r->mrn, &c));
	} while (!c.prefetched && rt_now() < deadline);

	ASSERT_EQ(0, write_pages(r, 2, 5));
	EXPECT_COUNTS(.prefetched = 5);
}

ODP_TEST(read_prefetch_does_not_help_a_write)
{
	struct region *r = &self->r;

	ASSERT_EQ(0, prefetch_pages(r, IBV_ADVISE_MR_ADVICE_PREFETCH, SYNC,
				    0, 4));
	ASSERT_EQ(0, read_pages(r, 0, 4));
	EXPECT_COUNTS(.prefetched = 4);

	ASSERT_EQ(0, write_pages(r, 0, 4));
	EXPECT_COUNTS(.prefetched = 4, .faults = 4, .handled = 4,
		      .invalidated = 4, .invalidations = 4);
}

ODP_TEST(no_fault_prefetch_maps_only_resident_pages)
{
	struct region *r = &self->r;

	memset(r->buf, 1, 3 * PAGE);
	ASSERT_EQ(0, prefetch_pages(r, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT,
				    SYNC, 0, 5));
	ASSERT_EQ(0, write_pages(r, 0, 5));
	EXPECT_COUNTS(.prefetched = 5, .faults = 2, .handled = 2);
}

ODP_TEST(failed_prefetch_counts_nothing)
{
	struct region *r = &self->r;

	ASSERT_EQ(0, munmap(r->buf + 2 * PAGE, PAGE));
	EXPECT_EQ(EFAULT, prefetch_pages(r, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
					 SYNC, 0, 4));
	EXPECT_EQ(EFAULT, prefetch_pages(r, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
					 SYNC, NR_PAGES - 1, 2));
	EXPECT_COUNTS();
}

ODP_TEST(access_past_the_end_is_not_a_fault)
{
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, write_pages(&self->r, NR_PAGES, 1));
	EXPECT_COUNTS();
}

ODP_TEST(two_mrs_over_one_range)
{
	struct region *r = &self->r;
	int first = r->mrn;

	ASSERT_EQ(0, write_pages(r, 0, 2));
	use_buffer(_metadata, r, r->buf + PAGE, 8 * PAGE);
	/* Registration found the first of these resident. */
	ASSERT_EQ(0, write_pages(r, 0, 5));
	ASSERT_EQ(0, drop_pages(r, 0, NR_PAGES - 1));

	EXPECT_COUNTS_OF(first, .faults = 2, .handled = 2,
			 .invalidated = 1, .invalidations = 1);
	EXPECT_COUNTS(.faults = 4, .handled = 4,
		      .invalidated = 5, .invalidations = 1);
}

ODP_TEST(reregistration_keeps_the_counters)
{
	struct region *r = &self->r;

	ASSERT_EQ(0, write_pages(r, 0, 2));
	ASSERT_EQ(0, odp_rereg(r->mr, r->link.pd,
			       ODP_ACCESS & ~IBV_ACCESS_REMOTE_ATOMIC));
	ASSERT_EQ(0, write_pages(r, 0, 3));
	EXPECT_COUNTS(.faults = 3, .handled = 3);
}

/* One QP's faults do not overlap, so they fit in the time of the transfer. */
ODP_TEST(fault_time_is_part_of_the_transfer)
{
	struct region *r = &self->r;
	double start = rt_now();
	unsigned long long elapsed_us;
	struct counts c;

	ASSERT_EQ(0, write_pages(r, 0, NR_PAGES));
	elapsed_us = (rt_now() - start) * 1e6;

	ASSERT_EQ(8, read_counts(r->mrn, &c));
	EXPECT_LT(0, c.total_us);
	EXPECT_GE(elapsed_us, c.total_us);
}

int main(int argc, char **argv)
{
	odp_dev_add();
	return test_harness_run(argc, argv);
}
