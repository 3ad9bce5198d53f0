/* Shares the scanning of a trace among the CPUs. */
#pragma once

#include "store/reader.h"

#define MAX_THREADS 8

size_t threads_for_rows(int64_t row_count);

/*
 * Runs `work` on each of at most MAX_THREADS items, and gives the first error. An item that cannot
 * have a connection or a thread of its own takes its turn on the caller's.
 */
MUST_CHECK struct error *run_in_parallel(struct trace *trace, void *items, size_t item_size,
					 size_t count,
					 struct error *(*work)(void *item, struct trace *trace));

/* The first id of the index-th of `count` equal shares of the ids from first_id to last_id. */
static inline int64_t share_start(int64_t first_id, int64_t last_id, int64_t index, int64_t count)
{
	return first_id + (last_id - first_id + 1) * index / count;
}
