/*
 * Keeps sums of the rows of disk_io_part as they are written, so that a summary of a whole trace
 * need not read the rows: for each context, and for each context and file.
 *
 * The sums by file are worth having only while files are used again and again. Where they would
 * grow nearly as fast as the rows, stretches of rows are left out of them, and queries read those.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "store/database.h"

struct total_key {
	uint32_t context, file;
};

/* Each sum is UNKNOWN while all of its terms are. */
struct total {
	int64_t count, merged;
	int64_t timed; /* rows that have an io_time */
	int64_t size_bytes, io_time_ns, io_time_max_ns, service_ns, busy_ns;
};

static const struct total empty_total = { 0, 0, 0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };

/* What is yet to be added to one of the two tables. */
struct total_cache {
	sqlite3_stmt *add;
	struct map changes; /* struct total_key to struct total */
	int64_t miss_count;
	/* Runs of one key are the rule. */
	struct total_key recent_key;
	struct total *recent;
};

struct totals {
	struct total_cache by_context, by_file;
	sqlite3_stmt *put_gap;
	VECTOR(bool) is_gap; /* for each stretch of rows */
	int64_t gap_first_id;
};

MUST_CHECK struct error *totals_open(struct totals *totals, sqlite3 *db);
void totals_close(struct totals *totals);

/* Adds a new row, in order of id, or the correction of an earlier one. */
MUST_CHECK struct error *totals_add(struct totals *totals, int64_t io_id, struct total_key key,
				    const struct total *change);
/* Must come before each commit. */
MUST_CHECK struct error *totals_write(struct totals *totals);
