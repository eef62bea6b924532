// SPDX-License-Identifier: GPL-2.0
/*
 * What /sys/kernel/debug/rdma_cm costs: to read, per connection and per ID.
 * Under ICOUNT=1 a nanosecond is an instruction.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Only rdma_test.c is linked in. */
#include "cm_conn.c"
#include "cm_files.c"

#define TRACEFS "/sys/kernel/tracing"
#define LISTEN_PORT 7471
#define FIRST_PORT 10000
#define CONNECTIONS 501

static long long now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000LL + ts.tv_nsec;
}

static void check(int ret, const char *what)
{
	if (ret)
		err(1, "%s", what);
}

/* The size that the kernel asks kmalloc for, and the size that it gets. */
static void measure_id_size(void)
{
	long asked = 0, given = 0;
	char line[512];
	FILE *trace;

	cm_destroy_id(cm_new_id(RDMA_PS_TCP));
	check(rt_run("echo 1 >" TRACEFS "/events/kmem/kmalloc/enable"), "start tracing");
	cm_destroy_id(cm_new_id(RDMA_PS_TCP));
	check(rt_run("echo 0 >" TRACEFS "/events/kmem/kmalloc/enable"), "stop tracing");

	trace = fopen(TRACEFS "/trace", "r");
	check(!trace, "open the trace");
	while (fgets(line, sizeof(line), trace))
		if (strstr(line, "call_site=__rdma_create_id"))
			check(sscanf(strstr(line, "bytes_req="), "bytes_req=%ld bytes_alloc=%ld",
				     &asked, &given) != 2, "parse the trace");
	fclose(trace);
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

	client = cm_resolve(RDMA_PS_TCP, cm_rxe.ip, LISTEN_PORT);
	check(rdma_connect(client, &param), "rdma_connect");
	server = cm_expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	param.qp_num++;
	check(rdma_accept(server, &param), "rdma_accept");
	cm_expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE);
	check(rdma_establish(client), "rdma_establish");
	cm_expect(server, RDMA_CM_EVENT_ESTABLISHED);

	check(rdma_disconnect(client), "rdma_disconnect");
	cm_expect(server, RDMA_CM_EVENT_DISCONNECTED);
	check(rdma_disconnect(server), "rdma_disconnect");
	cm_expect(client, RDMA_CM_EVENT_DISCONNECTED);
	rdma_destroy_id(server);
	cm_destroy_id(client);
	return now() - start;
}

static int compare_costs(const void *a, const void *b)
{
	const long long *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/* The median leaves out the rounds that met a timer or idled. */
static void measure_connection(void)
{
	struct rdma_cm_id *listener = cm_listen(cm_rxe.ip, LISTEN_PORT, 1);
	static long long costs[CONNECTIONS];

	for (int i = 0; i < CONNECTIONS; i++)
		costs[i] = connect_and_disconnect(listener, 1000 + 2 * i);
	qsort(costs, CONNECTIONS, sizeof(*costs), compare_costs);
	printf("connect_disconnect %lld\n", costs[CONNECTIONS / 2]);
	cm_destroy_id(listener);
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
	int fd = cm_open(cm_rxe.file);

	while (read(fd, buf, sizeof(buf)) > 0)
		;
	cost += now();
	close(fd);
	if (cm_read(cm_rxe.file)->rows != ids)
		errx(1, "%s does not have %d rows", cm_rxe.file, ids);
	return cost;
}

static void measure_listing(int ids)
{
	static struct rdma_event_channel *channel;
	static int created;
	char cat[128];

	channel = channel ?: rdma_create_event_channel();
	for (; created < ids; created++) {
		struct rdma_cm_id *id;

		check(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP), "rdma_create_id");
		check(rdma_bind_addr(id, cm_addr(cm_rxe.ip, FIRST_PORT + created)), "bind");
	}

	printf("rdma_tool_%d %lld\n", ids, command_cost("rdma res show cm_id"));
	if (access(CM_DIR, F_OK))
		return;
	sprintf(cat, "cat " CM_DIR "%s", cm_rxe.file);
	printf("cat_%d %lld\n", ids, command_cost(cat));
	printf("read_%d %lld\n", ids, read_cost(ids));
}

int main(void)
{
	check(rt_run("modprobe -a rdma_ucm rdma_rxe dummy"), "modprobe");
	cm_add_link(&cm_rxe);
	measure_connection();
	measure_id_size();
	measure_listing(2000);
	measure_listing(20000);
	return 0;
}
