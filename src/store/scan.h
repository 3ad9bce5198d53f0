/* Walks a trace's I/Os or calls, reading only the numbers that are asked for. */
#pragma once

#include "store/labels.h"
#include "store/totals.h"

struct io_part {
	int64_t context, file, before_bytes, size_bytes, offset_bytes, file_offset_bytes;
	int64_t note; /* its own, where the parts do not agree; read only with IO_NOTE */
};

/* A row of disk_io, disk_io_part or file_io. */
struct io_row {
	/* IO_CONTEXT and IO_FILE are always read. The file is given by its number, not its id. */
	int64_t field[IO_FIELD_COUNT];
	int64_t before_bytes; /* of a part that is a row; UNKNOWN for a whole request */
	bool merged;	      /* a part other than the earliest */
	bool meets_condition;
	double weight;		      /* its share of the request's bytes */
	const struct io_row *request; /* of a part that is a row; else NULL */
	/* Of a whole request that has several, under PARTS_LISTED. */
	const struct io_part *parts;
	size_t part_count;
};

static inline const struct io_row *whole_row(const struct io_row *row)
{
	return row->request ? row->request : row;
}

/* One whose beginning was not seen counts as an instant. */
static inline bool row_begins_before(const struct io_row *row, int64_t time_ns)
{
	return (__int128)row->field[IO_TIME] - MAX(row->field[IO_SINCE_INIT], 0) < time_ns;
}

/* How many requests were in flight as one completed, with itself. 0 if that is not known. */
static inline int64_t depth_at_completion(const int64_t *field)
{
	bool is_known =
		(uint64_t)field[IO_IBCA] < INT32_MAX && (uint64_t)field[IO_IACA] < INT32_MAX;
	return is_known ? field[IO_IBCA] + field[IO_IACA] + 1 : 0;
}

enum part_handling {
	PARTS_IGNORED, /* a row for each request, with its earliest part's context */
	PARTS_LISTED,  /* a row for each request, with its parts beside it */
	PARTS_AS_ROWS,
};

struct scan {
	bit_set fields;
	bit_set tested_fields; /* for a test that the visitor applies */
	enum part_handling parts;
	int64_t first_id, last_id;
	bool backwards;
	bool only_merged;      /* the requests that have several parts; takes no condition */
	bool tests_whole;      /* the condition is put to a request, and holds for all its parts */
	const char *condition; /* SQL that trace_check_condition() has passed, or NULL */
	struct error *(*visit)(void *target, const struct io_row *row);
	void *target;
	enum table_id table;
	const id_ranges *within; /* if set, only the rows in these; they are in order */
};

MUST_CHECK struct error *trace_scan(struct trace *trace, const struct scan *scan);
/* The first row that belongs to time_ns or later; one past the last if there is none. */
MUST_CHECK struct error *trace_find_time(struct trace *trace, enum table_id table, int64_t time_ns,
					 int64_t *id);

/* The same within some ids, for each of several times. */
struct time_search {
	struct id_range ids;
	int64_t time_ns;
	int64_t found_id;
};

MUST_CHECK struct error *trace_find_times(struct trace *trace, enum table_id table,
					  struct time_search *searches, size_t count);

/* `names` has only a context and, by file, a file. */
typedef struct error *total_visitor(void *target, const struct io_row *names,
				    const struct total *total);

/* Visits the stored sums of disk_io_part: see store/totals.h. */
MUST_CHECK struct error *trace_scan_totals(struct trace *trace, bool by_file, total_visitor *visit,
					   void *target);
