// SPDX-License-Identifier: GPL-2.0
/* The soak's job that reads the four views, as an operator does. */
#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "kselftest.h"
#include "soak.h"

static bool shows(const char *word, const char *command, const char *argument)
{
	char *text = rt_output("%s %s || true", command, argument);
	bool found = text && strstr(text, word);

	free(text);
	return found;
}

/* In small pieces, so that the file changes meanwhile. NULL after an error. */
static char *read_slowly(const char *path)
{
	static char text[1 << 18];
	int fd = open(path, O_RDONLY);
	size_t used = 0;
	ssize_t got;

	soak_fail_allocations(true);
	while ((got = read(fd, text + used, 1 + soak_below(512))) > 0 &&
	       used < sizeof(text) - 1024)
		used += got;
	soak_fail_allocations(false);
	close(fd);
	text[used] = 0;
	return got ? NULL : text;
}

static int count_fields(const char *line)
{
	int count = 0;

	for (; *line; line++)
		count += !isspace(line[0]) && (!line[1] || isspace(line[1]));
	return count;
}

static void check_cm_file(const char *path, char *text)
{
	int columns = count_fields(strsep(&text, "\n"));

	soak_did(CM_READ, text && *text && strstr(path, "_rdma_id"));
	while (text && *text) {
		const char *row = strsep(&text, "\n");

		if (count_fields(row) != columns)
			soak_wrong("%s has %d columns and the row '%s'", path, columns, row);
	}
}

/* A gauge that went below zero is huge. */
static void check_peer_file(const char *path, char *text)
{
	char *end;

	if (strtoull(text, &end, 10) >> 48 || end == text || strcmp(end, "\n"))
		soak_wrong("%s holds '%s'", path, text);
	soak_did(PEERS_READ, true);
}

static void read_files(const char *pattern, void (*check)(const char *path, char *text))
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return;
	for (char **path = found.gl_pathv; *path; path++) {
		char *text = read_slowly(*path);

		if (text)
			check(*path, text);
	}
	globfree(&found);
}

void soak_views_job(void)
{
	static const char * const types[] = { "ctx", "pd", "cq", "qp", "srq", "mr", "cm_id" };

	while (soak_next_step()) {
		switch (soak_below(5)) {
		case 0:
			soak_did(STAT_READ, shows("page_faults", "rdma statistic show", "mr"));
			break;
		case 1:
			read_files(SOAK_PEERS "/*/*_*", check_peer_file);
			break;
		case 2:
			read_files(SOAK_CM "/*", check_cm_file);
			break;
		default:
			soak_did(RES_READ, shows("drv_", "rdma -dd resource show",
						 types[soak_below(ARRAY_SIZE(types))]));
		}
	}
}
