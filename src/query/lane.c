#include "query/lane.h"

#include "base/heap.h"

#define SECTOR_SHIFT 9

static void widen_cells(struct offset_column *column, int64_t min_bytes, int64_t max_bytes)
{
	int shift = column->shift;
	while ((max_bytes >> shift) - (min_bytes >> shift) >= OFFSET_CELLS)
		shift++;
	if (shift > column->shift && column->count) {
		uint16_t wider[OFFSET_CELLS] = { 0 };
		for (int64_t cell = column->min_bytes >> column->shift;
		     cell <= column->max_bytes >> column->shift; cell++)
			wider[(cell >> (shift - column->shift)) % OFFSET_CELLS] |=
				column->layers[cell % OFFSET_CELLS];
		memcpy(column->layers, wider, sizeof(wider));
	}
	column->shift = shift;
	column->min_bytes = min_bytes;
	column->max_bytes = max_bytes;
}

void column_add(struct offset_column *column, int64_t offset_bytes, int64_t size_bytes, int layer)
{
	if (offset_bytes < 0 || offset_bytes > INT64_MAX / 4 || size_bytes > INT64_MAX / 4)
		return;
	int64_t end_bytes = offset_bytes + MAX(size_bytes, 1) - 1;
	if (!column->count) {
		column->shift = SECTOR_SHIFT;
		column->last_bytes = offset_bytes;
		widen_cells(column, offset_bytes, end_bytes);
	} else if (offset_bytes < column->min_bytes || end_bytes > column->max_bytes) {
		widen_cells(column, MIN(offset_bytes, column->min_bytes),
			    MAX(end_bytes, column->max_bytes));
	}
	column->count++;
	column->first_bytes = offset_bytes;
	for (uint64_t cell = offset_bytes >> column->shift, last = end_bytes >> column->shift;
	     cell <= last; cell++)
		column->layers[cell % OFFSET_CELLS] |= 1 << layer;
}

/*
 * Two clocks run from when a bar is entered: plain time, and time divided by the depth. A flight is
 * owed what they moved while it was present, so it is debited their readings as it joins and
 * credited them as it leaves. That takes no walk over the flights at each step.
 */
static void settle(struct lane_sweep *sweep, int layer, double weight)
{
	struct bar *bar = &sweep->bars[sweep->bar];
	bar->amounts[AMOUNT_BUSY][layer] += weight * sweep->shares;
	bar->amounts[AMOUNT_FLIGHT][layer] += weight * (double)(sweep->entered_ns - sweep->now_ns);
}

static void change_weight(struct lane_sweep *sweep, int layer, double change)
{
	if (layer == UNSELECTED)
		return;
	settle(sweep, layer, -change);
	sweep->weights[layer] += change;
}

static void note_depth(struct lane_sweep *sweep)
{
	struct bar *bar = &sweep->bars[sweep->bar];
	bar->peak_depth = MAX(bar->peak_depth, sweep->depth);
}

static void pass_time(struct lane_sweep *sweep, int64_t until_ns)
{
	sweep->shares += (double)(sweep->now_ns - until_ns) / (double)MAX(sweep->depth, 1);
	sweep->now_ns = until_ns;
}

static void leave_bar(struct lane_sweep *sweep)
{
	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		/* The shares of a request's parts may not cancel exactly. */
		if (sweep->weights[layer] < 1e-12)
			sweep->weights[layer] = 0;
		settle(sweep, layer, sweep->weights[layer]);
	}
	sweep->shares = 0;
	sweep->entered_ns = sweep->now_ns;
}

/* As in the derived columns, an I/O that begins as another completes overlaps it. */
static void go_back_to(struct lane_sweep *sweep, int64_t time_ns)
{
	for (;;) {
		int64_t start_ns = sweep->origin_ns + sweep->bar * sweep->bar_ns;
		int64_t init_ns = sweep->heap.count ? sweep->heap.items[0].init_ns : INT64_MIN;
		if (init_ns > time_ns && init_ns >= start_ns) {
			pass_time(sweep, init_ns);
			struct lane_flight flight = heap_pop(&sweep->heap, init_ns);
			sweep->depth -= flight.is_request;
			change_weight(sweep, flight.layer, -flight.weight);
		} else if (time_ns < start_ns) {
			pass_time(sweep, start_ns);
			leave_bar(sweep);
			sweep->bar--;
			note_depth(sweep);
		} else {
			pass_time(sweep, time_ns);
			return;
		}
	}
}

void sweep_begin(struct lane_sweep *sweep, int64_t from_ns, int64_t to_ns)
{
	sweep->from_ns = from_ns;
	sweep->to_ns = sweep->now_ns = sweep->entered_ns = to_ns;
	sweep->bar = (to_ns - 1 - sweep->origin_ns) / sweep->bar_ns;
}

struct error *sweep_add(struct lane_sweep *sweep, int64_t complete_ns, struct lane_flight flight)
{
	if (flight.init_ns >= sweep->to_ns)
		return NULL;
	if (complete_ns < sweep->now_ns)
		go_back_to(sweep, MAX(complete_ns, sweep->from_ns));
	TRY(heap_push(&sweep->heap, init_ns, flight));
	sweep->depth += flight.is_request;
	change_weight(sweep, flight.layer, flight.weight);
	note_depth(sweep);
	return NULL;
}

void sweep_end(struct lane_sweep *sweep)
{
	go_back_to(sweep, sweep->from_ns);
	leave_bar(sweep);
	vector_free(&sweep->heap);
}
