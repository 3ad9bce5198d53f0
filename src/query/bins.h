/* One disk's I/O, binned for each graph. A bin keeps its outliers: nothing is sampled. */
#pragma once

#include "query/sweep.h"
#include "store/histograms.h"
#include "store/scan.h"

/* A series is a colour. The last holds the I/Os of no other. */
#define SERIES_COUNT 7
#define OTHER_SERIES (SERIES_COUNT - 1)
/* Each series is two layers: its highlighted I/Os, and SERIES_COUNT further on the rest. */
#define LAYER_COUNT (2 * SERIES_COUNT)

#define COLUMNS_PER_BAR 2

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

/* Adds to some consecutive bars the busy time and time in flight of the I/Os that straddle them. */
struct bar_filler {
	struct bar *bar; /* the sweep's period */
	int64_t bar_ns, from_ns, to_ns;
	struct sweep sweep;
	double weights[LAYER_COUNT]; /* of the I/Os in flight in each layer */
};

/* The first of `bars` starts at from_ns. */
void bar_filler_begin(struct bar_filler *filler, struct bar *bars, int64_t bar_ns, int64_t from_ns,
		      int64_t to_ns);
/* Rows must come latest first, and may reach out of the range. Each that was in flight beside a
 * straddler must come too, as UNSELECTED. */
MUST_CHECK struct error *bar_filler_add(struct bar_filler *filler, const struct io_row *row,
					int layer);
void bar_filler_end(struct bar_filler *filler);
