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

static inline void total_add(struct total *total, const struct total *change)
{
	total->count += change->count;
	total->merged += change->merged;
	total->timed += change->timed;
	total->size_bytes = sum_of_known(total->size_bytes, change->size_bytes);
	total->io_time_ns = sum_of_known(total->io_time_ns, change->io_time_ns);
	total->io_time_max_ns = MAX(total->io_time_max_ns, change->io_time_max_ns);
	total->service_ns = sum_of_known(total->service_ns, change->service_ns);
	total->busy_ns = sum_of_known(total->busy_ns, change->busy_ns);
}

/* Every table of totals has these columns, in this order. */
#define TOTAL_COLUMNS 8
#define SQL_TOTAL(total)                                                                     \
	SQL_NUMBER((total)->count), SQL_NUMBER((total)->merged), SQL_NUMBER((total)->timed), \
		SQL_NUMBER((total)->size_bytes), SQL_NUMBER((total)->io_time_ns),            \
		SQL_NUMBER((total)->io_time_max_ns), SQL_NUMBER((total)->service_ns),        \
		SQL_NUMBER((total)->busy_ns)

struct total total_of_row(sqlite3_stmt *row, int first_column);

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
