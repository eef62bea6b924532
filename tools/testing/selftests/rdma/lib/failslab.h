/* SPDX-License-Identifier: GPL-2.0 */
/* Slab allocations that fail: one that is picked, or many at random */
#ifndef RT_FAILSLAB_H
#define RT_FAILSLAB_H

#include "sys.h"

#define RT_FAILSLAB_NEEDS "needs CONFIG_FAILSLAB and CONFIG_FAULT_INJECTION_DEBUG_FS"
#define RT_FILTER_NEEDS "needs CONFIG_FAILSLAB and CONFIG_FAULT_INJECTION_STACKTRACE_FILTER"

/* Call this first, in the program's set-up. False if the kernel cannot do it. */
bool rt_failslab_set_up(void);

/* Prepare this thread for rt_fail_nth(). False if the kernel cannot do it. */
bool rt_fail_nth_open(void);
/* Fail the @nth allocation from now, or none for 0. True if none was pending. */
bool rt_fail_nth(unsigned int nth);

/* After the set-up: can the kernel pick allocations by their callers? The rest needs that. */
bool rt_failslab_has_filter(void);

/* Fail @percent of the allocations of threads that are marked. False if the kernel cannot. */
bool rt_fail_marked(unsigned int percent);
void rt_fail_mark(bool marked);

/* Until the program ends, spare what the kernel's @function does not allocate. */
bool rt_fail_only_within(const char *function);

#endif /* RT_FAILSLAB_H */
