/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The soak's jobs. Each is a process that may be killed at any moment, whose
 * devices may vanish and whose allocations may fail. So an error from the
 * kernel is never a failure here; only a wrong answer is.
 */
#ifndef SOAK_JOBS_H
#define SOAK_JOBS_H

#include <stdlib.h>

#include "../lib/dev.h"

/*
 * What must have happened for the soak to mean anything. The device of
 * RDMA_TEST_DEVICE has deeds of its own, or rxe would hide that it never works.
 */
enum soak_deed {
	OBJECT_CYCLED,
	OBJECT_CYCLED_ON_DEVICE,
	VERB_REFUSED,
	VERB_REFUSED_ON_DEVICE,
	ODP_FAULTED,
	ODP_FAULTED_ON_DEVICE,
	IMPLICIT_ODP_FAULTED,
	PEER_WRITTEN,
	PEER_WRITTEN_ON_DEVICE,
	PEER_INVALIDATED,
	DMABUF_WRITTEN,
	EXTRA_JOB_DONE,
	RXE_CONNECTED,
	SIW_CONNECTED,
	CONNECT_FAILED,
	DCA_ATTACHED,
	DCA_REFUSED,
	NLDEV_REFUSED,
	RES_READ,
	STAT_READ,
	PEERS_READ,
	CM_READ,
	INSIGHT_RAN,
	FAILURES_READ,
	LINK_DELETED,
	LINK_ADDED,
	LINK_RENAMED,
	LINK_MOVED,
	MODULE_UNLOADED,
	JOB_KILLED,
	OUT_OF_MEMORY,
	SOAK_NR_DEEDS
};

/* Count @deed if it @happened, and return that. */
bool soak_did(enum soak_deed deed, bool happened);
/* Whether each deed of a range has been done, or cannot be done on this machine */
bool soak_has_done(enum soak_deed first, enum soak_deed last);
/* Fail the soak. */
__printf(1, 2) void soak_wrong(const char *fmt, ...);
/* In some jobs, allocations fail at random while this is on. */
void soak_fail_allocations(bool on);
/* Call once before each step of a job: false when it is time to stop. */
bool soak_next_step(void);
/* How many processes have run this job before */
unsigned int soak_turn(void);

static inline unsigned int soak_below(unsigned int limit)
{
	return random() % limit;
}

static inline bool soak_one_in(unsigned int n)
{
	return !soak_below(n);
}

/* A number of the kind that range checks get wrong */
uint64_t soak_wild(void);

/* soak_links.c, whose job makes one of so many kinds of change in each turn */
#define SOAK_LINK_CHANGES 7

enum soak_link { SOAK_RXE_A, SOAK_RXE_B, SOAK_SIW, SOAK_NR_LINKS };

int soak_links_create(void);
int soak_links_destroy(void);
/* Fills in @dev as far as it can. False if the device is not there now. */
bool soak_find(struct rt_dev *dev, enum soak_link link);

static inline const char *soak_device_name(void)
{
	const char *name = getenv("RDMA_TEST_DEVICE");

	return name && *name ? name : NULL;
}

bool soak_has_dmabuf(void);

void soak_links_job(void);
void soak_nldev_job(void);
void soak_objects_job(void);
void soak_odp_job(void);
void soak_peer_job(void);
void soak_dmabuf_job(void);
void soak_cm_job(void);
void soak_dca_job(void);
void soak_views_job(void);

#endif /* SOAK_JOBS_H */
