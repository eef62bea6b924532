// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cm_conn.h"
#include "kselftest.h"

const struct cm_link cm_rxe = {
	.driver = "rxe",
	.link_type = "RoCE",
	.dev = "cm_rxe",
	.file = "cm_rxe_rdma_id",
	.ndev = "cmnet_rxe",
	.ip = "198.18.61.1",
	.second_ip = "198.18.61.2",
	.absent_ip = "198.18.61.9",
	.ip6 = "2001:db8:61::1",
	.link_local = "fe80::61",
};

const struct cm_link cm_siw = {
	.driver = "siw",
	.link_type = "iWARP",
	.dev = "cm_siw",
	.file = "cm_siw_rdma_id",
	.ndev = "cmnet_siw",
	.ip = "198.18.62.1",
	.second_ip = "198.18.62.2",
	.absent_ip = "198.18.62.9",
	.ip6 = "2001:db8:62::1",
	.link_local = "fe80::62",
};

const struct cm_link cm_plain = {
	.ndev = "cmnet_plain",
	.ip = "198.18.63.1",
	.second_ip = "198.18.63.2",
	.absent_ip = "198.18.63.9",
	.ip6 = "2001:db8:63::1",
	.link_local = "fe80::63",
};

static pid_t links_owner;

void cm_require_files(void)
{
	if (geteuid())
		ksft_exit_skip("needs root\n");
	if (rt_run("modprobe -qa rdma_ucm rdma_rxe siw && modprobe -q dummy numdummies=0"))
		ksft_exit_skip("needs rdma_ucm, rdma_rxe, siw and dummy\n");
	if (access(CM_DIR, R_OK))
		ksft_exit_skip("needs CONFIG_INFINIBAND_ADDR_TRANS_DEBUGFS and debugfs mounted\n");
}

/* The addresses come first, so that the device has its GIDs from the start. */
void cm_add_link(const struct cm_link *link)
{
	/* A test that was killed may have left it behind. */
	cm_del_link(link);
	if (rt_run("ip -batch - <<EOF\n"
		   "link add %1$s up arp on type dummy\n"
		   "address add %2$s/24 dev %1$s\n"
		   "address add %3$s/24 dev %1$s\n"
		   "address add %4$s/64 dev %1$s nodad\n"
		   "address add %5$s/64 dev %1$s nodad\n"
		   "EOF", link->ndev, link->ip, link->second_ip, link->ip6, link->link_local))
		errx(1, "cannot set up %s", link->ndev);
	if (link->driver &&
	    rt_run("rdma link add %s type %s netdev %s", link->dev, link->driver, link->ndev))
		errx(1, "cannot add %s", link->dev);
}

void cm_del_link(const struct cm_link *link)
{
	if (!if_nametoindex(link->ndev))
		return;
	/* Deleting the netdev would remove the device too, but not at once. */
	if (link->driver)
		rt_run("rdma link delete %s 2>/dev/null", link->dev);
	rt_run("ip link delete %s", link->ndev);
}

static void del_links(void)
{
	if (getpid() != links_owner)
		return;
	cm_del_link(&cm_rxe);
	cm_del_link(&cm_siw);
	cm_del_link(&cm_plain);
}

void cm_add_links_until_exit(void)
{
	links_owner = getpid();
	atexit(del_links);
	cm_add_link(&cm_rxe);
	cm_add_link(&cm_siw);
	cm_add_link(&cm_plain);
}

/* Makes absent_ip resolve, as a silent peer would. 0 undoes that. */
void cm_set_absent_mac(const struct cm_link *link, int last_byte)
{
	if (!last_byte)
		rt_run("ip neighbour flush dev %s nud all", link->ndev);
	else if (rt_run("ip neighbour replace %s dev %s lladdr 02:00:00:00:00:%02x",
			link->absent_ip, link->ndev, last_byte))
		errx(1, "cannot set a neighbour on %s", link->ndev);
}

unsigned long cm_netns(void)
{
	struct stat st;

	if (stat("/proc/self/ns/net", &st))
		err(1, "/proc/self/ns/net");
	return st.st_ino;
}

/* Returns the exit status, or -1 after a signal. */
int cm_reap(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) != pid)
		err(1, "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* True in a new child, which must _exit(0). False in the parent, once it has. */
bool cm_in_child(pid_t *pid)
{
	*pid = fork();
	if (*pid < 0)
		err(1, "fork");
	if (*pid && cm_reap(*pid))
		errx(1, "child failed");
	return !*pid;
}

struct sockaddr *cm_addr(const char *ip, int port)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV }, *info;
	static struct sockaddr_storage addrs[4];
	static unsigned int next;
	void *addr = &addrs[next++ % ARRAY_SIZE(addrs)];
	char service[16];

	sprintf(service, "%d", port);
	if (getaddrinfo(ip, service, &hints, &info))
		errx(1, "bad address %s", ip);
	memcpy(addr, info->ai_addr, info->ai_addrlen);
	freeaddrinfo(info);
	return addr;
}

struct rdma_cm_id *cm_new_id(enum rdma_port_space ps)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	if (!channel || rdma_create_id(channel, &id, NULL, ps))
		err(1, "rdma_create_id");
	return id;
}

void cm_destroy_id(struct rdma_cm_id *id)
{
	struct rdma_event_channel *channel = id->channel;

	if (id->qp)
		rdma_destroy_qp(id);
	rdma_destroy_id(id);
	rdma_destroy_event_channel(channel);
}

struct rdma_cm_id *cm_bind(const char *ip, int port)
{
	struct rdma_cm_id *id = cm_new_id(RDMA_PS_TCP);

	if (rdma_bind_addr(id, cm_addr(ip, port)))
		err(1, "bind to %s port %d", ip, port);
	return id;
}

struct rdma_cm_id *cm_listen(const char *ip, int port, int backlog)
{
	struct rdma_cm_id *id = cm_bind(ip, port);

	if (rdma_listen(id, backlog))
		err(1, "rdma_listen");
	return id;
}

/* Takes the next event from the channel of @id, and returns the ID it is for. */
struct rdma_cm_id *cm_expect(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct pollfd pfd = { .fd = id->channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;

	if (poll(&pfd, 1, RT_DEADLINE * 1000) != 1 || rdma_get_cm_event(id->channel, &event))
		errx(1, "no %s", rdma_event_str(type));
	if (event->event != type)
		errx(1, "%s with status %d, not %s", rdma_event_str(event->event),
		     event->status, rdma_event_str(type));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

struct rdma_cm_id *cm_resolve(enum rdma_port_space ps, const char *ip, int port)
{
	struct rdma_cm_id *id = cm_new_id(ps);

	if (rdma_resolve_addr(id, NULL, cm_addr(ip, port), RT_DEADLINE * 1000))
		err(1, "rdma_resolve_addr");
	cm_expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	if (rdma_resolve_route(id, RT_DEADLINE * 1000))
		err(1, "rdma_resolve_route");
	return cm_expect(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = id->qp_type,
	};

	if (rdma_create_qp(id, NULL, &attr))
		err(1, "rdma_create_qp");
}

int cm_try_connect(struct rdma_cm_id *id)
{
	struct rdma_conn_param param = {};

	add_qp(id);
	return rdma_connect(id, &param);
}

/* Sends the request, and does not wait for the answer. */
struct rdma_cm_id *cm_connect(const char *ip, int port)
{
	struct rdma_cm_id *id = cm_resolve(RDMA_PS_TCP, ip, port);

	if (cm_try_connect(id))
		err(1, "rdma_connect");
	return id;
}

/* Returns the server's end, which shares the listener's channel. */
struct rdma_cm_id *cm_accept(struct rdma_cm_id *listener, struct rdma_cm_id *client)
{
	struct rdma_cm_id *server = cm_expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	struct rdma_conn_param param = {};

	add_qp(server);
	if (rdma_accept(server, &param))
		err(1, "rdma_accept");
	cm_expect(client, RDMA_CM_EVENT_ESTABLISHED);
	return cm_expect(server, RDMA_CM_EVENT_ESTABLISHED);
}

int cm_src_port(struct rdma_cm_id *id)
{
	return ntohs(rdma_get_src_port(id));
}

bool cm_have_nvme(void)
{
	return !rt_run("modprobe -q nvme-rdma");
}

/* The child exits with 0 when the attempt has failed, as it must with no target. */
pid_t cm_start_nvme_connect(const char *ip, int port)
{
	int fd = open("/dev/nvme-fabrics", O_RDWR);
	pid_t pid = fork();

	if (fd < 0 || pid < 0)
		err(1, "cannot start an NVMe connection");
	if (!pid)
		_exit(dprintf(fd, "transport=rdma,traddr=%s,trsvcid=%d,nqn=cm", ip, port) >= 0);
	close(fd);
	return pid;
}
