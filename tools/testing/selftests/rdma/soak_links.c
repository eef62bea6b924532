// SPDX-License-Identifier: GPL-2.0
/* The soak's devices, and the job that takes them away from under the others. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hns_model.h"
#include "kselftest.h"
#include "soak.h"

#define NETNS "rdma_soak"

/* The name of an RDMA device may have more at its end. */
static const struct link {
	const char *name;
	const char *type;
	const char *ip;
} links[] = {
	[SOAK_RXE_A] = { "soak_a", "rxe", "198.18.71.1" },
	[SOAK_RXE_B] = { "soak_b", "rxe", "198.18.72.1" },
	[SOAK_SIW] = { "soak_c", "siw", "198.18.73.1" },
};

static const char * const modules[] = {
	"rdma_rxe", "siw", SOAK_HNS, "ib_peer_mem_test", "rdma_ucm",
};

static bool was_shared, added_link;

void soak_open(struct rt_dev *dev, enum soak_link which)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	const struct link *link = &links[which];
	in_addr_t ip = inet_addr(link->ip);

	memset(dev, 0, sizeof(*dev));
	strcpy(dev->ip, link->ip);
	for (; list && *list && !dev->ctx; list++)
		if (!strncmp((*list)->name, link->name, strlen(link->name)))
			dev->ctx = ibv_open_device(*list);
	while (dev->ctx && !ibv_query_gid(dev->ctx, 1, dev->gid_index, &dev->gid) &&
	       memcmp(&dev->gid.raw[12], &ip, sizeof(ip)))
		dev->gid_index++;
}

static void put_string(struct soak_request *request, int type, const char *text)
{
	soak_request_put(request, type, text, strlen(text) + 1);
}

/* Not through the tool, which is slow to start on a loaded debug kernel */
static bool change(struct soak_request *request)
{
	return !soak_request_send(request, 1);
}

static void start_change(struct soak_request *request, int command, const char *name)
{
	uint32_t index = soak_device_index(name);

	soak_request_start(request, command, NLM_F_ACK);
	soak_request_put(request, RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof(index));
}

static bool add_link(const struct link *link)
{
	struct soak_request request;

	soak_request_start(&request, RDMA_NLDEV_CMD_NEWLINK, NLM_F_ACK);
	put_string(&request, RDMA_NLDEV_ATTR_DEV_NAME, link->name);
	put_string(&request, RDMA_NLDEV_ATTR_LINK_TYPE, link->type);
	put_string(&request, RDMA_NLDEV_ATTR_NDEV_NAME, link->name);
	return change(&request);
}

static bool delete_link(const struct link *link)
{
	struct soak_request request;

	start_change(&request, RDMA_NLDEV_CMD_DELLINK, link->name);
	return change(&request);
}

static bool rename_link(const struct link *link)
{
	static const char * const endings[] = { "", "_renamed", "@1", " \\n\"" };
	struct soak_request request;
	char name[32];

	sprintf(name, "%s%s", link->name, endings[soak_below(ARRAY_SIZE(endings))]);
	start_change(&request, RDMA_NLDEV_CMD_SET, link->name);
	put_string(&request, RDMA_NLDEV_ATTR_DEV_NAME, name);
	return change(&request);
}

/* The namespace's end sends the device back, or removes it. */
static bool move_device(const char *name)
{
	struct soak_request request;
	bool moved;
	int fd;

	rt_run("ip netns add " NETNS);
	fd = open("/run/netns/" NETNS, O_RDONLY | O_CLOEXEC);
	start_change(&request, RDMA_NLDEV_CMD_SET, name);
	soak_request_put(&request, RDMA_NLDEV_NET_NS_FD, &fd, sizeof(fd));
	moved = change(&request);
	close(fd);
	rt_run("ip netns delete " NETNS);
	return moved;
}

static bool load(const char *module)
{
	char path[64];

	sprintf(path, "/sys/module/%s", module);
	return !access(path, F_OK) || !rt_run("modprobe %s", module);
}

static bool restore_link(const struct link *link)
{
	if (!if_nametoindex(link->name))
		rt_run("ip link add %1$s up type dummy && ip address add %2$s/24 dev %1$s",
		       link->name, link->ip);
	if (soak_device_index(link->name) >= 0)
		return true;
	added_link = add_link(link);
	return added_link;
}

/* Make whatever is missing. Removals may still be under way, so insist. */
static int restore(void)
{
	double deadline = rt_now() + 2 * RT_DEADLINE;
	bool whole;

	do {
		whole = true;
		for (int i = 0; i < ARRAY_SIZE(modules); i++)
			whole &= load(modules[i]);
		for (int i = 0; i < SOAK_NR_LINKS; i++)
			whole &= restore_link(&links[i]);
		if (!*hns_model_name())
			whole &= !hns_model_plug("dca") && !hns_model_control("reclaim_ms 20");
	} while (!whole && rt_now() < deadline && !usleep(100000));
	return whole ? 0 : -1;
}

/* Some cannot go while they are in use. */
static bool unload_any(void)
{
	unsigned int first = soak_below(ARRAY_SIZE(modules));

	for (int i = 0; i < ARRAY_SIZE(modules); i++)
		if (!syscall(SYS_delete_module, modules[(first + i) % ARRAY_SIZE(modules)],
			     O_NONBLOCK))
			return true;
	return false;
}

void soak_links_job(void)
{
	const struct link *link = &links[soak_below(SOAK_NR_LINKS)];

	added_link = false;
	/* Let the others get something done. */
	usleep(soak_below(2000000));
	switch (soak_turn() % 7) {
	case 0:
		soak_did(LINK_RENAMED, rename_link(link));
		break;
	case 1:
		soak_did(LINK_MOVED, move_device(soak_one_in(3) ? "hns_" : link->name));
		break;
	case 2:
		soak_did(LINK_DELETED, delete_link(link));
		break;
	case 3:
		soak_did(MODULE_UNLOADED, unload_any());
		break;
	case 4:
		soak_did(LINK_DELETED, !rt_run("ip link delete %s", link->name));
		break;
	case 5:
		rt_run("ip link set %1$s down; ip link set %1$s up", link->name);
		break;
	default:
		hns_model_control("unplug");
	}
	if (restore())
		soak_wrong("cannot bring the devices back");
	soak_did(LINK_ADDED, added_link);
}

/* This is refused until the last deleted namespace is quite gone. */
static int set_netns_mode(const char *mode)
{
	double deadline = rt_now() + RT_DEADLINE;

	while (rt_run("rdma system set netns %s 2>/dev/null", mode))
		if (rt_now() > deadline)
			return -1;
	return 0;
}

int soak_links_create(void)
{
	if (rt_run("modprobe ib_uverbs && modprobe dummy numdummies=0"))
		return -1;
	was_shared = !rt_run("rdma system show | grep -q 'netns shared'");
	return set_netns_mode("exclusive") ?: restore();
}

/* A module that cannot be unloaded has lost a reference. */
int soak_links_destroy(void)
{
	int ret = 0;

	for (int i = 0; i < SOAK_NR_LINKS; i++)
		ret |= rt_run("ip link delete %s", links[i].name);
	if (was_shared)
		ret |= set_netns_mode("shared");
	return ret | rt_run("modprobe -ra rdma_rxe siw " SOAK_HNS " ib_peer_mem_test rdma_ucm");
}
