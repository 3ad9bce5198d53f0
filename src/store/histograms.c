#include "store/histograms.h"

#include <string.h>

#define SECTOR_SHIFT 9
#define FARTHEST_BYTES (INT64_MAX / 4)

static int shift_for(int64_t min_bytes, int64_t max_bytes, int shift)
{
	while ((max_bytes >> shift) - (min_bytes >> shift) >= OFFSET_CELLS)
		shift++;
	return shift;
}

static void widen_cells(struct offset_column *column, int64_t min_bytes, int64_t max_bytes)
{
	struct offset_range *range = &column->range;
	int shift = shift_for(min_bytes, max_bytes, range->shift);
	if (shift > range->shift) {
		uint16_t wider[OFFSET_CELLS] = { 0 };
		for (int64_t cell = range->min_bytes >> range->shift;
		     cell <= range->max_bytes >> range->shift; cell++)
			wider[(cell >> (shift - range->shift)) % OFFSET_CELLS] |=
				column->layers[cell % OFFSET_CELLS];
		memcpy(column->layers, wider, sizeof(wider));
	}
	range->shift = shift;
	range->min_bytes = min_bytes;
	range->max_bytes = max_bytes;
}

/* Of the parts of one request, the first to be added is its last, and the last its first. */
static inline void add_range(struct offset_column *column, const struct offset_range *added)
{
	struct offset_range *range = &column->range;
	if (!range->count) {
		*range = *added;
		range->shift = shift_for(added->min_bytes, added->max_bytes, SECTOR_SHIFT);
		return;
	}
	if (added->min_bytes < range->min_bytes || added->max_bytes > range->max_bytes)
		widen_cells(column, MIN(added->min_bytes, range->min_bytes),
			    MAX(added->max_bytes, range->max_bytes));
	range->count += added->count;
	if (added->first_id <= range->first_id) {
		range->first_id = added->first_id;
		range->first_bytes = added->first_bytes;
	}
	if (added->last_id > range->last_id) {
		range->last_id = added->last_id;
		range->last_bytes = added->last_bytes;
	}
}

void column_add(struct offset_column *column, int64_t io_id, int64_t offset_bytes,
		int64_t size_bytes, int layer)
{
	if (offset_bytes < 0 || offset_bytes > FARTHEST_BYTES || size_bytes > FARTHEST_BYTES)
		return;
	int64_t end_bytes = offset_bytes + MAX(size_bytes, 1) - 1;
	add_range(column, &(struct offset_range){ 1, offset_bytes, end_bytes, io_id, io_id,
						  offset_bytes, offset_bytes });
	int shift = column->range.shift;
	for (uint64_t cell = offset_bytes >> shift, last = end_bytes >> shift; cell <= last; cell++)
		column->layers[cell % OFFSET_CELLS] |= 1 << layer;
}

static bool lies_within(const struct offset_range *range, int64_t bytes)
{
	return bytes >= range->min_bytes && bytes <= range->max_bytes;
}

bool offset_range_is_sound(const struct offset_range *range)
{
	return !range->count ||
	       (range->count > 0 && range->count <= INT32_MAX && range->min_bytes >= 0 &&
		range->max_bytes <= 2 * FARTHEST_BYTES && lies_within(range, range->first_bytes) &&
		lies_within(range, range->last_bytes));
}

void column_add_bitmap(struct offset_column *column, const struct offset_bitmap *bitmap, int layer)
{
	const struct offset_range *range = &bitmap->range;
	if (!range->count)
		return;
	add_range(column, range);
	int shift = shift_for(range->min_bytes, range->max_bytes, SECTOR_SHIFT);
	int widening = (int)column->range.shift - shift;
	uint64_t first = range->min_bytes >> shift, count = (range->max_bytes >> shift) - first + 1;
	for (uint64_t i = 0; i < count; i++)
		column->layers[((first + i) >> widening) % OFFSET_CELLS] |=
			(bitmap->bits[i / 8] >> i % 8 & 1) << layer;
}

size_t column_as_bitmap(const struct offset_column *column, struct offset_bitmap *bitmap)
{
	const struct offset_range *range = &column->range;
	*bitmap = (struct offset_bitmap){ *range };
	uint64_t first = range->min_bytes >> range->shift;
	size_t count = range->count ? (range->max_bytes >> range->shift) - first + 1 : 0;
	for (size_t i = 0; i < count; i++)
		bitmap->bits[i / 8] |= !!column->layers[(first + i) % OFFSET_CELLS] << i % 8;
	return (count + 7) / 8;
}
