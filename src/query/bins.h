/* One disk's I/O, binned for each graph. A bin keeps its outliers: nothing is sampled. */
#pragma once

#include "query/sweep.h"
#include "store/scan.h"

/* A series is a colour. The last holds the I/Os of no other. */
#define SERIES_COUNT 7
#define OTHER_SERIES (SERIES_COUNT - 1)
/* Each series is two layers: its highlighted I/Os, and SERIES_COUNT further on the rest. */
#define LAYER_COUNT (2 * SERIES_COUNT)

#define COLUMNS_PER_BAR 2
#define OFFSET_CELLS 1024
#define LATENCY_STEPS_PER_DOUBLING 4
#define LATENCY_STEPS (LATENCY_STEPS_PER_DOUBLING * 48)

/* The offsets of one column of time. Its cells widen as its range does, so one pass is enough. */
struct offset_column {
	int64_t count; /* of I/Os that have an offset */
	int64_t min_bytes, max_bytes;
	int64_t first_bytes, last_bytes; /* where the first and the last to complete began */
	int shift;			 /* a cell is 1 << shift bytes */
	uint16_t flush_layers;
	uint16_t layers[OFFSET_CELLS]; /* a bit for each; a ring, indexed by offset >> shift */
};

enum amount {
	AMOUNT_BUSY,	  /* nanoseconds, divided among the I/Os in flight */
	AMOUNT_IN_FLIGHT, /* nanoseconds, of each I/O in flight */
	AMOUNT_COUNT,
	AMOUNT_BYTES, /* read and written */
	AMOUNT_KINDS,
};

struct bar {
	double amounts[AMOUNT_KINDS][LAYER_COUNT];
	int64_t peak_depth; /* of all the disk's I/O, selected or not */
	uint32_t latencies[LATENCY_STEPS][LAYER_COUNT];
};

struct disk_bins {
	const char *name; /* NULL if unknown */
	struct offset_column *columns;
	struct bar *bars;
};

/* I/Os must come latest first. */
void column_add(struct offset_column *column, int64_t offset_bytes, int64_t size_bytes, int layer);

static inline int latency_step(int64_t latency_ns)
{
	uint64_t bounded = MIN(MAX(latency_ns, 4), (INT64_C(1) << 48) - 1);
	int doublings = 63 - __builtin_clzll(bounded);
	return doublings * LATENCY_STEPS_PER_DOUBLING + (bounded >> (doublings - 2) & 3);
}

/* The minimum latency of a step. */
static inline int64_t step_latency_ns(int step)
{
	return (int64_t)(4 + step % LATENCY_STEPS_PER_DOUBLING)
		       << step / LATENCY_STEPS_PER_DOUBLING >>
	       2;
}

/* Fills in the busy time, time in flight and peak depth of some consecutive bars. */
struct bar_filler {
	struct bar *bar; /* the sweep's period */
	int64_t bar_ns, from_ns, to_ns;
	struct sweep sweep;
	double weights[LAYER_COUNT]; /* of the I/Os in flight in each layer */
};

/* The first of `bars` starts at from_ns. */
void bar_filler_begin(struct bar_filler *filler, struct bar *bars, int64_t bar_ns, int64_t from_ns,
		      int64_t to_ns);
/* Rows must come latest first, and may reach out of the range. The layer may be UNSELECTED. */
MUST_CHECK struct error *bar_filler_add(struct bar_filler *filler, const struct io_row *row,
					int layer);
void bar_filler_end(struct bar_filler *filler);
