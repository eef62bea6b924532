// SPDX-License-Identifier: GPL-2.0
/*
 * Dump the ODP counters while MRs fault, are invalidated, re-registered and
 * deregistered. Counters must never go backwards, and a debug kernel must stay
 * quiet. The dumps use netlink directly, as rdma(8) is too slow to race.
 */
#include <linux/netlink.h>
#include <pthread.h>
#include <rdma/rdma_netlink.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "kselftest_harness.h"
#include "odp_verbs.h"

#define NR_PAGES	8
#define MIN_WRITES	1000
#define MIN_CHURNS	100
#define MIN_DUMPS	500
#define MAX_MRS		65536

enum {
	FAULTS, HANDLED, INVALIDATED, INVALIDATIONS, PREFETCHED, FAILED,
	TOTAL_US, MAX_US, NR_COUNTERS
};

struct race {
	struct odp_link link;
	struct ibv_mr *mr;
	int netlink;
	atomic_bool stop;
	atomic_uint writes, churns, errors;
	/* By mrn, counted from that of the MR under traffic */
	uint64_t (*seen)[NR_COUNTERS];
	int first_mrn;
};

static void *write_pages(void *arg)
{
	struct race *race = arg;

	while (!race->stop && !race->errors) {
		if (odp_access(&race->link, WRITE_TARGET, race->mr,
			       race->writes % NR_PAGES * PAGE, 1))
			race->errors++;
		race->writes++;
	}
	return NULL;
}

/* At most once a write: a fault that is always overtaken would time out. */
static void *drop_pages(void *arg)
{
	struct race *race = arg;
	unsigned int writes;

	while (!race->stop) {
		writes = race->writes;
		if (madvise(race->mr->addr, NR_PAGES * PAGE, MADV_DONTNEED))
			race->errors++;
		while (race->writes == writes && !race->stop)
			sched_yield();
	}
	return NULL;
}

static int churn_once(struct race *race, struct ibv_pd *other_pd, char *buf)
{
	struct ibv_mr *mr;

	mr = ibv_reg_mr(race->link.pd, buf, NR_PAGES * PAGE, ODP_ACCESS);
	if (!mr)
		return -1;

	/* The second prefetch may still be queued at deregistration. */
	return odp_advise(mr, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
			  IBV_ADVISE_MR_FLAG_FLUSH, 0, NR_PAGES * PAGE) ||
	       odp_rereg(mr, other_pd, ODP_ACCESS) ||
	       odp_rereg(race->mr, race->link.pd, ODP_ACCESS) ||
	       madvise(buf, NR_PAGES * PAGE, MADV_DONTNEED) ||
	       odp_advise(mr, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, 0, PAGE) ||
	       ibv_dereg_mr(mr);
}

static void *churn_mrs(void *arg)
{
	struct race *race = arg;
	struct ibv_pd *other_pd = ibv_alloc_pd(race->link.pd->context);
	char *buf = odp_map(NR_PAGES * PAGE);

	while (!race->stop && !race->errors && race->churns < MAX_MRS - 1) {
		if (!other_pd || !buf || churn_once(race, other_pd, buf))
			race->errors++;
		race->churns++;
	}
	return NULL;
}

static void *nla_data(struct nlattr *attr)
{
	return (char *)attr + NLA_HDRLEN;
}

static void *nla_end(struct nlattr *attr)
{
	return (char *)attr + NLA_ALIGN(attr->nla_len);
}

static struct nlattr *find_attr(void *start, void *end, int type)
{
	for (struct nlattr *attr = start; (void *)attr < end; attr = nla_end(attr))
		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			return attr;
	return NULL;
}

static struct nlattr *find_nested(struct nlattr *nest, int type)
{
	return find_attr(nla_data(nest), nla_end(nest), type);
}

/* Returns true for the MR under traffic. */
static bool check_mr(struct __test_metadata *_metadata, struct race *race,
		     struct nlattr *mr)
{
	struct nlattr *counters, *attr;
	uint64_t *seen, value;
	int mrn, i = 0;

	counters = find_nested(mr, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!counters)
		return false;

	attr = find_nested(mr, RDMA_NLDEV_ATTR_RES_MRN);
	ASSERT_NE(NULL, attr);
	mrn = *(uint32_t *)nla_data(attr);
	if (race->first_mrn < 0)
		race->first_mrn = mrn;
	ASSERT_GT(MAX_MRS, (unsigned int)(mrn - race->first_mrn));
	seen = race->seen[mrn - race->first_mrn];

	for (void *entry = nla_data(counters); entry < nla_end(counters);
	     entry = nla_end(entry)) {
		attr = find_nested(entry,
				   RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE);
		ASSERT_NE(NULL, attr);
		ASSERT_GT(NR_COUNTERS, i);
		memcpy(&value, nla_data(attr), sizeof(value));
		ASSERT_LE(seen[i], value)
			TH_LOG("counter %d of MR %d went backwards", i, mrn);
		seen[i++] = value;
	}
	ASSERT_EQ(NR_COUNTERS, i);
	ASSERT_LE(seen[MAX_US], seen[TOTAL_US]);
	return mrn == race->first_mrn;
}

static void check_dump(struct __test_metadata *_metadata, struct race *race)
{
	struct {
		struct nlmsghdr hdr;
		struct {
			struct nlattr attr;
			uint32_t value;
		} attrs[2];
	} request = {
		.hdr = {
			.nlmsg_len = sizeof(request),
			.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV,
						       RDMA_NLDEV_CMD_STAT_GET),
			.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP,
		},
		.attrs = {
			{ { 8, RDMA_NLDEV_ATTR_DEV_INDEX },
			  ibv_get_device_index(race->mr->context->device) },
			{ { 8, RDMA_NLDEV_ATTR_STAT_RES }, RDMA_NLDEV_ATTR_RES_MR },
		},
	};
	static uint32_t reply[8192];
	struct nlmsghdr *msg = NULL;
	struct nlattr *table;
	int length = 0, found = 0;

	ASSERT_EQ(sizeof(request),
		  send(race->netlink, &request, sizeof(request), 0));
	for (;; msg = NLMSG_NEXT(msg, length)) {
		if (length <= 0) {
			msg = (struct nlmsghdr *)reply;
			length = recv(race->netlink, reply, sizeof(reply), 0);
			ASSERT_LT(0, length);
		}
		ASSERT_NE(NLMSG_ERROR, msg->nlmsg_type);
		if (msg->nlmsg_type == NLMSG_DONE)
			break;

		table = find_attr(NLMSG_DATA(msg), (char *)msg + msg->nlmsg_len,
				  RDMA_NLDEV_ATTR_RES_MR);
		if (!table)
			continue;
		for (void *mr = nla_data(table); mr < nla_end(table); mr = nla_end(mr))
			found += check_mr(_metadata, race, mr);
	}
	ASSERT_EQ(0, *(int *)NLMSG_DATA(msg));
	ASSERT_EQ(1, found);
}

static void race_init(struct __test_metadata *_metadata, struct race *race)
{
	char *buf = odp_map(NR_PAGES * PAGE);

	ASSERT_NE(NULL, buf);
	ASSERT_EQ(0, odp_link_open(&race->link));
	race->mr = ibv_reg_mr(race->link.pd, buf, NR_PAGES * PAGE, ODP_ACCESS);
	ASSERT_NE(NULL, race->mr);
	race->netlink = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
	ASSERT_LE(0, race->netlink);
	race->seen = calloc(MAX_MRS, sizeof(*race->seen));
	ASSERT_NE(NULL, race->seen);

	/* So far it is the only MR with counters. */
	race->first_mrn = -1;
	check_dump(_metadata, race);
}

FIXTURE(odp) {
	struct race race;
};

FIXTURE_SETUP(odp)
{
	race_init(_metadata, &self->race);
}

FIXTURE_TEARDOWN(odp)
{
	self->race.stop = true;
}

TEST_F_TIMEOUT(odp, dumps_race_with_everything, 10 * RT_DEADLINE)
{
	void *(*const jobs[])(void *) = { write_pages, drop_pages, churn_mrs };
	pthread_t threads[ARRAY_SIZE(jobs)];
	struct race *race = &self->race;
	uint64_t *last = race->seen[0];
	unsigned int dumps = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(jobs); i++) {
		int err = pthread_create(&threads[i], NULL, jobs[i], race);

		ASSERT_EQ(0, err);
	}

	while (!race->errors && (race->writes < MIN_WRITES ||
				 race->churns < MIN_CHURNS || dumps < MIN_DUMPS)) {
		check_dump(_metadata, race);
		dumps++;
		sched_yield();
	}

	race->stop = true;
	for (i = 0; i < ARRAY_SIZE(jobs); i++)
		pthread_join(threads[i], NULL);
	ASSERT_EQ(0, race->errors);

	ASSERT_EQ(0, madvise(race->mr->addr, NR_PAGES * PAGE, MADV_DONTNEED));
	check_dump(_metadata, race);
	TH_LOG("%u dumps, %u MRs, %u writes, %ju faults", dumps, race->churns,
	       race->writes, (uintmax_t)last[HANDLED]);

	/* Every write is one page, and each page that faulted is gone now. */
	EXPECT_LT(NR_PAGES, last[HANDLED]);
	EXPECT_GE(race->writes, last[HANDLED]);
	EXPECT_EQ(last[HANDLED], last[FAULTS]);
	EXPECT_LE(last[FAULTS], last[INVALIDATED]);
	EXPECT_EQ(0, last[FAILED]);
	EXPECT_EQ(0, last[PREFETCHED]);
}

int main(int argc, char **argv)
{
	odp_dev_add();
	return test_harness_run(argc, argv);
}
