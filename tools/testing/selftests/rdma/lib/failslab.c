// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "failslab.h"
#include "kselftest.h"
#include "main.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"

static struct {
	const char *path;
	char *saved;
} knobs[] = {
	{ FAILSLAB "probability" }, { FAILSLAB "times" }, { FAILSLAB "task-filter" },
	{ FAILSLAB "reject-start" }, { FAILSLAB "reject-end" },
	{ FAILSLAB "require-start" }, { FAILSLAB "require-end" },
	{ FAILSLAB "ignore-gfp-wait" }, { FAILSLAB "verbose" },
};

static bool available;
static __thread int nth_fd = -1;

static int restore(void *unused)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(knobs); i++)
		if (knobs[i].saved)
			err |= rt_write(knobs[i].path, "%s", knobs[i].saved);
	return err;
}

bool rt_failslab_set_up(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(knobs); i++)
		knobs[i].saved = rt_read(knobs[i].path);
	rt_defer(restore, NULL);

	available = !rt_write(FAILSLAB "verbose", "0") &&
		    !rt_write(FAILSLAB "ignore-gfp-wait", "N");
	return available;
}

/* The file stays open, because opening it allocates. */
bool rt_fail_nth_open(void)
{
	nth_fd = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	return available && nth_fd >= 0;
}

bool rt_fail_nth(unsigned int nth)
{
	char text[16] = {};
	bool spent;

	rt_need(pread(nth_fd, text, sizeof(text) - 1, 0) > 0, "read fail-nth");
	spent = !atoi(text);
	rt_need(pwrite(nth_fd, text, sprintf(text, "%u", nth), 0) > 0, "write fail-nth");
	return spent;
}

bool rt_failslab_has_filter(void)
{
	return available && !access(FAILSLAB "require-start", W_OK);
}

/* The address of @function in the text of /proc/kallsyms, or 0 */
static unsigned long long address_of(const char *symbols, const char *function)
{
	size_t length = strlen(function);

	for (const char *at = symbols; (at = strstr(at, function)); at += length) {
		/* A module's name follows a tab. */
		if (at[-1] != ' ' || !isspace(at[length]))
			continue;
		while (at > symbols && at[-1] != '\n')
			at--;
		return strtoull(at, NULL, 16);
	}
	return 0;
}

static bool filter_stack(const char *start_knob, const char *end_knob, const char *function)
{
	char *symbols = rt_read("/proc/kallsyms"), *rest = symbols, *line;
	unsigned long long start = symbols ? address_of(symbols, function) : 0, end = ULLONG_MAX;

	/* The symbols of a module are in no order. */
	while ((line = strsep(&rest, "\n"))) {
		unsigned long long address = strtoull(line, NULL, 16);

		if (start < address && address < end)
			end = address;
	}
	free(symbols);
	return start && !rt_write(start_knob, "%#llx", start) && !rt_write(end_knob, "%#llx", end);
}

bool rt_fail_only_within(const char *function)
{
	return rt_failslab_has_filter() &&
	       filter_stack(FAILSLAB "require-start", FAILSLAB "require-end", function);
}

/* A failed vmalloc() prints a backtrace, which would pass for a bug report. */
static bool spare_vmalloc(void)
{
	return filter_stack(FAILSLAB "reject-start", FAILSLAB "reject-end",
			    "__vmalloc_node_range_noprof");
}

bool rt_fail_marked(unsigned int percent)
{
	static bool filtered;

	filtered = filtered || (rt_failslab_has_filter() && spare_vmalloc() &&
				!rt_write(FAILSLAB "task-filter", "Y") &&
				!rt_write(FAILSLAB "times", "-1"));
	return filtered && !rt_write(FAILSLAB "probability", "%u", percent);
}

void rt_fail_mark(bool marked)
{
	int saved = errno;

	/* This can meet a failure too. */
	while (rt_write("/proc/thread-self/make-it-fail", "%d", marked))
		;
	errno = saved;
}
