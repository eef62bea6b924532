// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <poll.h>
#include <rdma/ib_user_verbs.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../kselftest.h"
#include "res_helpers.h"

#define PAIRS_MAX 512
#define DEADLINE_MS (RT_DEADLINE * 1000)

struct rt_dev res_rxe, res_siw;

static int add_closed_dev(struct rt_dev *dev, const char *type, int unit)
{
	if (rt_dev_add(dev, type, unit))
		return -1;
	ibv_close_device(dev->ctx);
	dev->ctx = NULL;
	return 0;
}

int res_main(int (*harness)(int argc, char **argv), int argc, char **argv)
{
	int status = KSFT_FAIL;
	pid_t child;

	if (geteuid())
		ksft_exit_skip("Making devices needs root\n");

	if (add_closed_dev(&res_rxe, "rxe", 1) ||
	    add_closed_dev(&res_siw, "siw", 2)) {
		ksft_print_msg("Cannot make an rxe and a siw device\n");
	} else {
		/* The harness leaves through exit(). */
		child = fork();
		if (!child)
			exit(harness(argc, argv));
		if (waitpid(child, &status, 0) == child && WIFEXITED(status))
			status = WEXITSTATUS(status);
		else
			status = KSFT_FAIL;
	}

	if (rt_dev_del(&res_rxe) | rt_dev_del(&res_siw))
		return KSFT_FAIL;
	return status;
}

struct res_rows res_select(const struct rt_dev *dev, const char *type,
			   const char *match, ...)
{
	struct res_rows rows = { .dev = dev, .type = type };
	va_list args;

	va_start(args, match);
	vsnprintf(rows.match, sizeof(rows.match), match, args);
	va_end(args);
	return rows;
}

char *res_text(struct res_rows rows)
{
	char *text = rt_output("exec rdma -o -dd resource show %s", rows.type);
	char name[sizeof(rows.dev->name) + 2], words[sizeof(rows.match) + 2];
	char *kept, *line, *rest = text;

	if (!text)
		return NULL;

	/* QPs and CM IDs have "link NAME/PORT" where others have "dev NAME". */
	snprintf(name, sizeof(name), " %s%c", rows.dev->name,
		 strcmp(rows.type, "qp") && strcmp(rows.type, "cm_id") ? ' ' : '/');
	snprintf(words, sizeof(words), rows.match[0] ? " %s " : "%s", rows.match);

	kept = calloc(1, strlen(text) + 2);
	while (kept && (line = strsep(&rest, "\n")))
		if (strstr(line, name) && strstr(line, words))
			strcat(strcat(kept, line), "\n");
	free(text);
	return kept;
}

static int count_lines(const char *text)
{
	int lines = 0;

	if (!text)
		return -1;
	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}

int res_count(struct res_rows rows)
{
	char *text = res_text(rows);
	int count = count_lines(text);

	free(text);
	return count;
}

int64_t res_num(struct res_rows rows, const char *key)
{
	char *text = res_text(rows);
	int64_t value = count_lines(text) == 1 ? rt_num(text, key) : RT_ABSENT;

	free(text);
	return value;
}

static bool has_pair(const char *row, const char *key, const char *value)
{
	const char *word = rt_word(row, key);

	if (!strcmp(value, "-"))
		return !word;
	if (!strcmp(value, "+"))
		return rt_num(row, key) > 0;
	return word && !strcmp(word, value);
}

static bool has_pairs(const char *row, const char *pairs)
{
	char key[64], value[64];
	int used;

	if (count_lines(row) != 1)
		return false;
	for (; sscanf(pairs, "%63s %63s%n", key, value, &used) == 2; pairs += used)
		if (!has_pair(row, key, value))
			return false;
	return !*pairs;
}

static bool look_for(struct res_rows rows, const char *pairs, double seconds)
{
	double deadline = rt_now() + seconds;

	for (;;) {
		char *text = res_text(rows);
		bool found = has_pairs(text, pairs);
		bool done = found || rt_now() >= deadline;

		if (done && !found)
			fprintf(stderr, "# wanted %s with \"%s\": %s\n# got: %s\n",
				rows.type, rows.match, pairs, text ?: "an error");
		free(text);
		if (done)
			return found;
	}
}

bool res_shows(struct res_rows rows, const char *fmt, ...)
{
	char pairs[PAIRS_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(pairs, sizeof(pairs), fmt, args);
	va_end(args);
	return look_for(rows, pairs, 0);
}

bool res_awaits(struct res_rows rows, const char *fmt, ...)
{
	char pairs[PAIRS_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(pairs, sizeof(pairs), fmt, args);
	va_end(args);
	return look_for(rows, pairs, RT_DEADLINE);
}

int res_queue_mappings(struct res_mapping *maps, int max)
{
	FILE *file = fopen("/proc/self/maps", "r");
	unsigned long start, end;
	char line[512];
	int count = 0;

	if (!file)
		return -1;
	while (count < max && fgets(line, sizeof(line), file))
		if (strstr(line, "/infiniband/uverbs") &&
		    sscanf(line, "%lx-%lx", &start, &end) == 2)
			maps[count++] = (struct res_mapping){ (char *)start,
							      end - start };
	fclose(file);
	return count;
}

int res_command(struct ibv_context *ctx, int command, const void *request,
		size_t size, void *response, size_t response_size)
{
	uint64_t address = (uintptr_t)response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		char body[128];
	} message = {
		.header.command = command,
		.header.out_words = (response_size + RES_PROVIDER_BYTES) / 4,
	};
	size_t length = sizeof(message.header) + size + RES_PROVIDER_BYTES;

	message.header.in_words = length / 4;
	memcpy(message.body, request, size);
	/* Each request starts with the address of its response. */
	memcpy(message.body, &address, sizeof(address));
	return write(ctx->cmd_fd, &message, length) < 0 ? errno : 0;
}

static struct sockaddr_in any_port(const struct rt_dev *dev)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_addr.s_addr = inet_addr(dev->ip) };
}

int res_tcp_socket(const struct rt_dev *dev, struct sockaddr_in *addr)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t length = sizeof(*addr);

	*addr = any_port(dev);
	if (fd >= 0 && (bind(fd, (struct sockaddr *)addr, length) ||
			getsockname(fd, (struct sockaddr *)addr, &length))) {
		close(fd);
		return -1;
	}
	return fd;
}

struct rdma_cm_id *res_cm_create(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	if (!channel)
		return NULL;
	if (!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP))
		return id;
	rdma_destroy_event_channel(channel);
	return NULL;
}

void res_cm_destroy(struct rdma_cm_id *id)
{
	struct rdma_event_channel *channel = id->channel;

	if (id->qp)
		rdma_destroy_qp(id);
	rdma_destroy_id(id);
	rdma_destroy_event_channel(channel);
}

struct rdma_cm_id *res_cm_listen(const struct rt_dev *dev, int backlog)
{
	struct rdma_cm_id *id = res_cm_create();
	struct sockaddr_in addr;
	int fd;

	if (!id)
		return NULL;

	/* rdma_cm would pick a port without asking TCP, which siw also needs. */
	fd = res_tcp_socket(dev, &addr);
	if (fd < 0 || close(fd) || rdma_bind_addr(id, (struct sockaddr *)&addr) ||
	    rdma_listen(id, backlog)) {
		res_cm_destroy(id);
		return NULL;
	}
	return id;
}

/* The ID that the next event on the channel of @id is about, if it is a @type */
static struct rdma_cm_id *next_event(struct rdma_cm_id *id,
				     enum rdma_cm_event_type type)
{
	struct pollfd ready = { .fd = id->channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;

	if (poll(&ready, 1, DEADLINE_MS) != 1 ||
	    rdma_get_cm_event(id->channel, &event))
		return NULL;

	id = event->event == type ? event->id : NULL;
	if (!id)
		fprintf(stderr, "# wanted %s, got %s with status %d\n",
			rdma_event_str(type), rdma_event_str(event->event),
			event->status);
	rdma_ack_cm_event(event);
	return id;
}

bool res_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	return next_event(id, type);
}

struct rdma_cm_id *res_cm_resolve(struct sockaddr_in *addr)
{
	struct rdma_cm_id *id = res_cm_create();

	if (!id)
		return NULL;
	if (rdma_resolve_addr(id, NULL, (struct sockaddr *)addr, DEADLINE_MS) ||
	    !res_cm_event(id, RDMA_CM_EVENT_ADDR_RESOLVED) ||
	    rdma_resolve_route(id, DEADLINE_MS) ||
	    !res_cm_event(id, RDMA_CM_EVENT_ROUTE_RESOLVED)) {
		res_cm_destroy(id);
		return NULL;
	}
	return id;
}

struct rdma_cm_id *res_cm_request(struct rdma_cm_id *listener)
{
	struct rdma_cm_id *id = next_event(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	struct rdma_event_channel *channel;

	if (!id)
		return NULL;
	channel = rdma_create_event_channel();
	return channel && !rdma_migrate_id(id, channel) ? id : NULL;
}
