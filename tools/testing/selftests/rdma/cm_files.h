/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads and searches the files of /sys/kernel/debug/rdma_cm.
 *
 * A filter is a list such as "ST=LISTEN PID=42 AGE>1"; a row matches if it meets
 * every term. A file that is unreadable or malformed ends the test as a failure.
 */
#ifndef CM_FILES_H
#define CM_FILES_H

#include <stdbool.h>
#include <stddef.h>

#include "rdma_test.h"

#define CM_DIR "/sys/kernel/debug/rdma_cm/"

struct cm_table {
	char *text;
	char *words;
	char **fields;	/* the header, then each row */
	int columns;
	int rows;
};

int cm_open(const char *file);
struct cm_table *cm_read_fd(int fd, size_t chunk, void (*between)(void *), void *arg);
struct cm_table *cm_read(const char *file);
void cm_free(struct cm_table *table);

const char *cm_field(const struct cm_table *table, int row, const char *column);
long cm_number(const struct cm_table *table, int row, const char *column);
int __printf(2, 3) cm_matches(const struct cm_table *table, const char *filter, ...);
bool cm_is_aligned(const struct cm_table *table);

/* These wait for exactly @rows matches, and print the file if they give up. */
bool __printf(3, 4) cm_has_rows(int rows, const char *file, const char *filter, ...);
bool __printf(2, 3) cm_has_failures(int rows, const char *filter, ...);

/* cm_has_failures() and cm_new_events() see only what follows cm_mark(). */
void cm_mark(void);
long cm_new_events(const char *dev, const char *event, const char *status);

/* Pauses, then tells whether to poll again. @start begins as 0. */
bool cm_keep_waiting(double *start);

#endif /* CM_FILES_H */
