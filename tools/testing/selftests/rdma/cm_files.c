// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cm_files.h"

#define FILTER_MAX 1024

static struct cm_table *marked_events;
static long marked_failure;

static void *must(void *mem)
{
	if (!mem)
		err(1, "out of memory");
	return mem;
}

int cm_open(const char *file)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), CM_DIR "%s", file);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static void split_fields(struct cm_table *table)
{
	char *rest = must(strdup(table->text));
	int total = 0;

	table->words = rest;
	table->fields = must(calloc(strlen(rest), sizeof(*table->fields)));
	for (const char *c = rest; *c; c++)
		if (*c != '\n' && (*c < ' ' || *c > '~'))
			errx(1, "unprintable byte in:\n%s", table->text);

	for (table->rows = -1; *rest; table->rows++) {
		char *line = strsep(&rest, "\n"), *save;
		int first = total;

		if (!rest)
			errx(1, "last line is cut short:\n%s", table->text);
		for (char *f = strtok_r(line, " ", &save); f; f = strtok_r(NULL, " ", &save))
			table->fields[total++] = f;
		if (!first)
			table->columns = total;
		if (total - first != table->columns)
			errx(1, "row %d does not fit the header:\n%s", table->rows + 1,
			     table->text);
	}
}

/* Reads to the end, @chunk bytes at a time, and calls @between after each. */
struct cm_table *cm_read_fd(int fd, size_t chunk, void (*between)(void *), void *arg)
{
	struct cm_table *table = must(calloc(1, sizeof(*table)));
	size_t len = 0, size = 0;
	ssize_t got;

	do {
		if (size <= len + chunk) {
			size = 2 * (len + chunk);
			table->text = must(realloc(table->text, size));
		}
		got = read(fd, table->text + len, chunk);
		if (got < 0)
			err(1, "read");
		len += got;
		if (between)
			between(arg);
	} while (got);

	table->text[len] = '\0';
	if (!len)
		errx(1, "file is empty");
	split_fields(table);
	return table;
}

struct cm_table *cm_read(const char *file)
{
	struct cm_table *table;
	int fd = cm_open(file);

	if (fd < 0)
		err(1, CM_DIR "%s", file);
	table = cm_read_fd(fd, 65536, NULL, NULL);
	close(fd);
	return table;
}

void cm_free(struct cm_table *table)
{
	free(table->text);
	free(table->words);
	free(table->fields);
	free(table);
}

const char *cm_field(const struct cm_table *table, int row, const char *column)
{
	if (row < 0 || row >= table->rows)
		errx(1, "no row %d in:\n%s", row, table->text);
	for (int i = 0; i < table->columns; i++)
		if (!strcmp(table->fields[i], column))
			return table->fields[(row + 1) * table->columns + i];
	errx(1, "no column %s", column);
}

long cm_number(const struct cm_table *table, int row, const char *column)
{
	return atol(cm_field(table, row, column));
}

static bool row_matches(const struct cm_table *table, int row, const char *filter)
{
	char copy[FILTER_MAX], *rest = copy, *term;

	snprintf(copy, sizeof(copy), "%s", filter);
	while ((term = strsep(&rest, " "))) {
		size_t len = strcspn(term, "=>");
		const char *value = term + len + 1;
		char op = term[len];

		if (!op)
			errx(1, "bad filter: %s", filter);
		term[len] = '\0';
		if (op == '=' && strcmp(cm_field(table, row, term), value))
			return false;
		if (op == '>' && cm_number(table, row, term) <= atol(value))
			return false;
	}
	return true;
}

static int count_matches(const struct cm_table *table, const char *filter)
{
	int matches = 0;

	for (int row = 0; row < table->rows; row++)
		matches += row_matches(table, row, filter);
	return matches;
}

int cm_matches(const struct cm_table *table, const char *filter, ...)
{
	char terms[FILTER_MAX];
	va_list args;

	va_start(args, filter);
	vsnprintf(terms, sizeof(terms), filter, args);
	va_end(args);
	return count_matches(table, terms);
}

static long offset_in_line(const struct cm_table *table, int line, int column)
{
	char **fields = &table->fields[line * table->columns];

	return fields[column] - fields[0];
}

bool cm_is_aligned(const struct cm_table *table)
{
	for (int line = 1; line <= table->rows; line++)
		for (int i = 0; i < table->columns; i++)
			if (offset_in_line(table, line, i) != offset_in_line(table, 0, i))
				return false;
	return true;
}

bool cm_keep_waiting(double *start)
{
	usleep(20000);
	if (!*start)
		*start = rt_now();
	return rt_now() - *start < RT_DEADLINE;
}

static bool wait_for_rows(int rows, const char *file, const char *filter)
{
	double start = 0;

	for (;;) {
		struct cm_table *table = cm_read(file);
		int found = count_matches(table, filter);
		bool again = found != rows && cm_keep_waiting(&start);

		if (found != rows && !again)
			warnx("%d rows, not %d, have %s in:\n%s", found, rows, filter,
			      table->text);
		cm_free(table);
		if (!again)
			return found == rows;
	}
}

bool cm_has_rows(int rows, const char *file, const char *filter, ...)
{
	char terms[FILTER_MAX];
	va_list args;

	va_start(args, filter);
	vsnprintf(terms, sizeof(terms), filter, args);
	va_end(args);
	return wait_for_rows(rows, file, terms);
}

bool cm_has_failures(int rows, const char *filter, ...)
{
	char terms[FILTER_MAX];
	va_list args;
	int len;

	len = sprintf(terms, "SEQ>%ld ", marked_failure);
	va_start(args, filter);
	vsnprintf(terms + len, sizeof(terms) - len, filter, args);
	va_end(args);
	return wait_for_rows(rows, "failures", terms);
}

void cm_mark(void)
{
	struct cm_table *failures = cm_read("failures");

	marked_failure = failures->rows ? cm_number(failures, failures->rows - 1, "SEQ") : 0;
	cm_free(failures);
	if (marked_events)
		cm_free(marked_events);
	marked_events = cm_read("events");
}

static long count_of(const struct cm_table *events, const char *filter)
{
	for (int row = 0; row < events->rows; row++)
		if (row_matches(events, row, filter))
			return cm_number(events, row, "COUNT");
	return 0;
}

long cm_new_events(const char *dev, const char *event, const char *status)
{
	struct cm_table *events = cm_read("events");
	char filter[FILTER_MAX];
	long count;

	snprintf(filter, sizeof(filter), "DEV=%s EVENT=%s STATUS=%s", dev, event, status);
	count = count_of(events, filter) - count_of(marked_events, filter);
	cm_free(events);
	return count;
}
