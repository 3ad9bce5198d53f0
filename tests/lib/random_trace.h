/* A seeded trace with some of everything: merges, flushes, unknowns, marks and slow requests. */
#pragma once

#include "store/writer.h"

struct random_trace {
	uint64_t seed;
	int64_t io_count;
	uint32_t file_count;
	bool has_calls; /* about one for each I/O */
	bool has_waits; /* about one for every two I/Os, of every reason and state, with stacks */
	bool is_steady; /* few contexts and few merges, as under fio, so that segments have totals
			 */
};

/* Fills the trace and commits it, but leaves it unfinished. */
MUST_CHECK struct error *fill_random_trace(struct store_writer *store,
					   const struct random_trace *recipe);
MUST_CHECK struct error *make_random_trace(const char *path, const struct random_trace *recipe);
