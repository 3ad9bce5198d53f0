/* One disk's I/O, binned for each graph. A bin keeps its outliers: nothing is sampled. */
#pragma once

#include "base/vector.h"
#include "ledger/request.h"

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
	AMOUNT_BUSY,   /* nanoseconds, divided among the I/Os in flight */
	AMOUNT_FLIGHT, /* nanoseconds, of each I/O in flight */
	AMOUNT_COUNT,
	AMOUNT_BYTES, /* read and written */
	AMOUNT_KINDS,
};

struct bar {
	double amounts[AMOUNT_KINDS][LAYER_COUNT];
	int64_t peak_depth; /* of all the disk's I/O, selected or not */
	uint32_t latencies[LATENCY_STEPS][LAYER_COUNT];
};

struct lane {
	const char *disk; /* NULL if unknown */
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

/* The least latency of a step. */
static inline int64_t step_latency_ns(int step)
{
	return (int64_t)(4 + step % LATENCY_STEPS_PER_DOUBLING)
		       << step / LATENCY_STEPS_PER_DOUBLING >>
	       2;
}

#define UNSELECTED (-1)

struct lane_flight {
	int64_t init_ns;
	double weight;	 /* its share of the request's bytes */
	int layer;	 /* or UNSELECTED */
	bool is_request; /* and not a later part of one */
};

/* Follows the I/Os in flight backwards through some of a lane's bars. */
struct lane_sweep {
	struct bar *bars;
	int64_t origin_ns, bar_ns; /* of the lane's first bar */
	int64_t from_ns, to_ns, now_ns;
	VECTOR(struct lane_flight) heap;
	int64_t depth;
	/* These count from when the bar was entered. */
	int64_t bar;
	double shares;
	int64_t entered_ns;
	double weights[LAYER_COUNT]; /* of the flights in each layer */
};

void sweep_begin(struct lane_sweep *sweep, int64_t from_ns, int64_t to_ns);
/* Flights must come latest completion first. They may reach out of the range on either side. */
MUST_CHECK struct error *sweep_add(struct lane_sweep *sweep, int64_t complete_ns,
				   struct lane_flight flight);
void sweep_end(struct lane_sweep *sweep);
