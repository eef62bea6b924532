// SPDX-License-Identifier: GPL-2.0
/*
 * What /sys/kernel/debug/rdma_cm costs: to read, per connection and per ID.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"
#include "cm/cm_rig.h"
#include "lib/trace.h"

#define LISTEN_PORT 7471
#define FIRST_PORT 10000
#define CONNECTIONS 501

static void check(int ret, const char *what)
{
	if (ret)
		err(1, "%s", what);
}

/* The size that the kernel asks kmalloc for, and the size that it gets. */
static void measure_id_size(void)
{
	long asked = 0, given = 0;
	char *trace, *line;

	rt_trace_set_up();
	rt_cm_destroy(rt_cm_create(RDMA_PS_TCP));
	rt_trace_start("kmem/kmalloc");
	rt_cm_destroy(rt_cm_create(RDMA_PS_TCP));
	rt_trace_stop();

	trace = rt_trace_text();
	line = strstr(trace, "call_site=__rdma_create_id");
	if (line)
		check(sscanf(strstr(line, "bytes_req="), "bytes_req=%ld bytes_alloc=%ld",
			     &asked, &given) != 2, "parse the trace");
	free(trace);
	if (!asked)
		errx(1, "the trace shows no ID being allocated");
	printf("id_bytes %ld\nid_slab_bytes %ld\n", asked, given);
}

/* Creates no QPs, whose cost would dilute that of the connection manager. */
static long long connect_and_disconnect(struct rdma_cm_id *listener, unsigned int qp_num)
{
	struct rdma_conn_param param = { .qp_num = qp_num };
	struct rdma_cm_id *client, *server;
	long long start = now();

	client = rt_cm_resolve(RDMA_PS_TCP, cm_rxe.ip, LISTEN_PORT);
	check(rdma_connect(client, &param), "rdma_connect");
	server = rt_cm_expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	param.qp_num++;
	check(rdma_accept(server, &param), "rdma_accept");
	rt_cm_expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE);
	check(rdma_establish(client), "rdma_establish");
	rt_cm_expect(server, RDMA_CM_EVENT_ESTABLISHED);

	check(rdma_disconnect(client), "rdma_disconnect");
	rt_cm_expect(server, RDMA_CM_EVENT_DISCONNECTED);
	check(rdma_disconnect(server), "rdma_disconnect");
	rt_cm_expect(client, RDMA_CM_EVENT_DISCONNECTED);
	rdma_destroy_id(server);
	rt_cm_destroy(client);
	return now() - start;
}

static void measure_connection(void)
{
	struct rdma_cm_id *listener = rt_cm_listen(cm_rxe.ip, LISTEN_PORT, 1);
	static long long costs[CONNECTIONS];

	for (int i = 0; i < CONNECTIONS; i++)
		costs[i] = connect_and_disconnect(listener, 1000 + 2 * i);
	printf("connect_disconnect %lld\n", typical(costs, CONNECTIONS));
	rt_cm_destroy(listener);
}

/* The least of three runs, since the first reads the program from disk. */
static long long command_cost(const char *command)
{
	long long least = 0;

	for (int i = 0; i < 3; i++) {
		long long cost = -now();

		check(rt_run("%s >/dev/null", command), command);
		cost += now();
		if (!least || cost < least)
			least = cost;
	}
	return least;
}

/* Without the cost of starting a program, which would flatter the growth. */
static long long read_cost(int ids)
{
	static char buf[131072];
	long long cost = -now();
	int fd = open(CM_RXE_IDS, O_RDONLY);

	while (read(fd, buf, sizeof(buf)) > 0)
		;
	cost += now();
	close(fd);
	if (rt_table_read(CM_RXE_IDS)->rows != ids)
		errx(1, "%s does not have %d rows", CM_RXE_IDS, ids);
	return cost;
}

static void measure_listing(int ids)
{
	static struct rdma_event_channel *channel;
	static int created;

	channel = channel ?: rdma_create_event_channel();
	for (; created < ids; created++) {
		struct rdma_cm_id *id;

		check(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP), "rdma_create_id");
		check(rdma_bind_addr(id, rt_addr(cm_rxe.ip, FIRST_PORT + created)), "bind");
	}

	printf("rdma_tool_%d %lld\n", ids, command_cost("rdma res show cm_id"));
	if (access(CM_DIR, F_OK))
		return;
	printf("cat_%d %lld\n", ids, command_cost("cat " CM_RXE_IDS));
	printf("read_%d %lld\n", ids, read_cost(ids));
}

int main(void)
{
	check(rt_run("modprobe -a rdma_ucm rdma_rxe"), "modprobe");
	require_device(&cm_rxe);
	measure_connection();
	measure_id_size();
	measure_listing(2000);
	measure_listing(20000);
	return 0;
}
