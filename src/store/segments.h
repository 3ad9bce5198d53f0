/*
 * A segment is a run of requests, with their totals and histograms for each context. A summary by
 * time and a graph read those in place of the rows, wherever a segment lies within one interval or
 * column. Segments end at whole seconds where they can, since most intervals do.
 *
 * A rollup is a run of segments that ends at a multiple of ten seconds. It has no histograms, and
 * has totals also where its segments have too many contexts or merged requests.
 */
#pragma once

#include "store/histograms.h"
#include "store/scan.h"

#define MAX_SEGMENT_ROWS 8192

/* The columns of segment_total. rollup_total has of_merged before its total. */
enum {
	AT_SEGMENT,
	AT_CONTEXT,
	AT_TOTAL,
	AT_PEAK_DEPTH = AT_TOTAL + TOTAL_COLUMNS,
	AT_FIRST_STEP,
	AT_OFFSET_RANGE,
	AT_LATENCIES = AT_OFFSET_RANGE + 7,
	AT_OFFSET_BITS,
};

struct segment {
	struct id_range ids;
	int64_t first_ns, last_ns; /* the times that its rows belong to */
	int64_t longest_ns;	   /* from an init to that time */
	int64_t merged_count;
	bool has_totals;
	bool is_rollup;
	bool totals_hold_merged; /* each as one whole request */
};

typedef VECTOR(struct segment) segment_list;

struct segment_total {
	struct total total;
	int64_t peak_depth; /* at a completion, with the request itself */
	uint16_t latencies[LATENCY_STEPS];
	struct offset_bitmap offsets;
};

/* In order, for a query that handles parts in that way. */
MUST_CHECK struct error *trace_list_rollups(struct trace *trace, enum part_handling parts,
					    segment_list *rollups);
/*
 * Covers every request, in order: with `rollups`, some of the trace's, and with the segments
 * between them. Requests that are in no stored segment are in some with no totals.
 */
MUST_CHECK struct error *trace_list_segments(struct trace *trace, const segment_list *rollups,
					     segment_list *segments);

/* `names` has a context, and the time of the segment's first row. */
typedef struct error *segment_visitor(void *target, const struct io_row *names,
				      const struct segment_total *total);

/* Visits the totals of those segments. Only `total` is set without `with_histograms`, which no
 * rollup takes. */
MUST_CHECK struct error *trace_scan_segments(struct trace *trace, const segment_list *segments,
					     bool with_histograms, segment_visitor *visit,
					     void *target);
