/* SPDX-License-Identifier: GPL-2.0 */
/* The controls and tables of tests/mlx5-model. An error ends the test. */
#ifndef MLX5_TESTS_MODEL_H
#define MLX5_TESTS_MODEL_H

#include "lib/loop.h"
#include "lib/rows.h"
#include "lib/table.h"

#define MODEL_DIR "/sys/kernel/debug/mlx5_model/"

extern struct rt_dev mlx5;

/* A program's set-up. "on-mlx5" has loaded the model. */
void model_set_up(void);
/* The same, and give the port an address through IPoIB. */
void model_set_up_ipoib(void);
/* Wait until the device, and its address if it had one, are there again. */
void model_await_device(void);
/* For a case that does so after a plug: on 6.12 the driver first makes thousands of keys. */
#define MODEL_PLUG_TIMEOUT (10 * RT_DEADLINE)

#define model_write(file, ...) \
	rt_need(!rt_write(MODEL_DIR file, __VA_ARGS__), "write to a control of the model")

static inline long model_stat(const char *name)
{
	return rt_read_num(name, MODEL_DIR "stats");
}

/* The number in @column of the first row of @file that matches, or 0 */
__printf(3, 4) long model_number(const char *file, const char *column, const char *filter, ...);

#define model_calls(command) model_number("commands", "CALLS", "NAME=%s", command)
#define model_mkey(key, column) model_number("mkeys", column, "INDEX=%u", (__u32)(key) >> 8)

/* Whether the model has @key, in the state "valid" or "free" */
static inline bool model_has_key(__u32 key, const char *state)
{
	return model_number("mkeys", "INDEX", "KEY=0x%08x STATE=%s", key, state);
}

static inline bool model_holds(const char *what)
{
	return rt_table_awaits(1, MODEL_DIR "held", "WHAT=%s", what);
}

#endif /* MLX5_TESTS_MODEL_H */
