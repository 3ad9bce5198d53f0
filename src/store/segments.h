/*
 * A segment is a run of requests, with their totals and histograms for each context. A summary by
 * time and a graph read those in place of the rows, wherever a segment lies within one interval or
 * column. Segments end at whole seconds where they can, since most intervals do.
 */
#pragma once

#include "store/histograms.h"
#include "store/scan.h"

struct segment {
	struct id_range ids;
	int64_t first_ns, last_ns; /* the times that its rows belong to */
	int64_t longest_ns;	   /* from an init to that time */
	bool has_totals;
};

typedef VECTOR(struct segment) segment_list;

/* Of the requests that are all one part. */
struct segment_total {
	struct total total;
	int64_t peak_depth; /* at a completion, with the request itself */
	uint16_t latencies[LATENCY_STEPS];
	struct offset_bitmap offsets;
};

/* Covers every request, in order. Those that are in no stored segment are in some with no totals.
 */
MUST_CHECK struct error *trace_list_segments(struct trace *trace, segment_list *segments);

/* `names` has a context, and the time of the segment's first row. */
typedef struct error *segment_visitor(void *target, const struct io_row *names,
				      const struct segment_total *total);

/* Visits the totals of those segments. Without `with_histograms`, only `total` is set. */
MUST_CHECK struct error *trace_scan_segments(struct trace *trace, const segment_list *segments,
					     bool with_histograms, segment_visitor *visit,
					     void *target);

#define MAX_SEGMENT_ROWS 8192
/* A segment has totals only if it has so many rows for each context and merged request. */
#define ROWS_PER_TOTAL 128

struct context_sums {
	uint32_t context;
	struct total total;
	int64_t peak_depth;
	uint16_t latencies[LATENCY_STEPS];
	struct offset_column offsets;
};

struct segment_writer {
	sqlite3_stmt *put_segment, *put_total, *delete_totals;
	struct segment open;
	int64_t second_end_ns, second_first_id; /* since a segment last ended at a whole second */
	size_t merged_count;
	VECTOR(struct context_sums) sums;
	uint8_t places[256]; /* by the low bits of a context: where in `sums` it was last found */
};

MUST_CHECK struct error *segment_writer_open(struct segment_writer *writer, sqlite3 *db);
void segment_writer_close(struct segment_writer *writer);
/* Takes the rows in order, by field. `total` is the request's own, or NULL if it has parts. */
MUST_CHECK struct error *segment_writer_add(struct segment_writer *writer, const int64_t *values,
					    const struct total *total);
/* Drops the totals that hold a row, which has been corrected. */
MUST_CHECK struct error *segment_writer_void(struct segment_writer *writer, int64_t io_id);
/* Stores the last segment. */
MUST_CHECK struct error *segment_writer_finish(struct segment_writer *writer);
