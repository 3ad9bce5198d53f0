/* The histograms of offsets and latencies that segments store and graphs draw. */
#pragma once

#include "base/numbers.h"

#define OFFSET_CELLS 1024
#define LATENCY_STEPS_PER_DOUBLING 4
#define LATENCY_STEPS (LATENCY_STEPS_PER_DOUBLING * 48)

struct offset_range {
	int64_t count; /* of I/Os that have an offset */
	int64_t min_bytes, max_bytes;
	int64_t first_id, last_id;
	int64_t first_bytes, last_bytes; /* where those two began */
	int64_t shift;			 /* a cell is 1 << shift bytes */
};

/* The offsets of one column of time. Its cells widen as its range does, so one pass is enough. */
struct offset_column {
	struct offset_range range;
	uint16_t flush_layers;
	uint16_t layers[OFFSET_CELLS]; /* a bit for each; a ring, indexed by offset >> shift */
};

/* The same for one layer, with a bit for each cell from that of min_bytes. */
struct offset_bitmap {
	struct offset_range range;
	uint8_t bits[OFFSET_CELLS / 8];
};

void column_add(struct offset_column *column, int64_t io_id, int64_t offset_bytes,
		int64_t size_bytes, int layer);
/* Whether column_add() could have made it, as that of a bitmap must be. */
bool offset_range_is_sound(const struct offset_range *range);
void column_add_bitmap(struct offset_column *column, const struct offset_bitmap *bitmap, int layer);
/* Of all its layers. Returns how many bytes of the bits are in use. */
size_t column_as_bitmap(const struct offset_column *column, struct offset_bitmap *bitmap);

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
