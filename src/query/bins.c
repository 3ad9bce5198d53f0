#include "query/bins.h"

/*
 * An I/O is owed what the busy clock and plain time moved while it was in flight within a bar. So
 * its layer is debited their readings as it is added, and credited them as it leaves.
 */
static void credit(struct bar_filler *filler, int layer, double weight)
{
	const struct sweep *sweep = &filler->sweep;
	struct bar *bar = filler->bar;
	bar->amounts[AMOUNT_BUSY][layer] += weight * busy_clock_ns(&sweep->clock);
	bar->amounts[AMOUNT_IN_FLIGHT][layer] += weight * (double)(sweep->end_ns - sweep->now_ns);
}

static inline void change_weight(struct bar_filler *filler, int layer, double change)
{
	if (layer == UNSELECTED)
		return;
	credit(filler, layer, -change);
	filler->weights[layer] += change;
}

static void note_depth(struct bar_filler *filler)
{
	filler->bar->peak_depth = MAX(filler->bar->peak_depth, (int64_t)filler->sweep.clock.depth);
}

static void close_bar(struct bar_filler *filler)
{
	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		/* The shares of a request's parts may not cancel exactly. */
		if (filler->weights[layer] < 1e-12)
			filler->weights[layer] = 0;
		credit(filler, layer, filler->weights[layer]);
	}
}

/*
 * What happens at time_ns itself is left for later. So an I/O that begins as another completes
 * overlaps it, as in the derived columns.
 */
static void go_back_to(struct bar_filler *filler, int64_t time_ns)
{
	struct sweep *sweep = &filler->sweep;
	struct sweep_io io;
	for (enum sweep_stop stop; (stop = sweep_next(sweep, time_ns + 1, &io));) {
		if (stop == SWEEP_INIT) {
			change_weight(filler, io.group, -io.weight);
			continue;
		}
		close_bar(filler);
		sweep_enter(sweep, sweep->start_ns - filler->bar_ns, sweep->start_ns);
		filler->bar--;
		note_depth(filler);
	}
	sweep_move(sweep, time_ns);
}

void bar_filler_begin(struct bar_filler *filler, struct bar *bars, int64_t bar_ns, int64_t from_ns,
		      int64_t to_ns)
{
	int64_t last = (to_ns - 1 - from_ns) / bar_ns;
	*filler = (struct bar_filler){ &bars[last], bar_ns, from_ns, to_ns };
	sweep_enter(&filler->sweep, from_ns + last * bar_ns, to_ns);
}

struct error *bar_filler_add(struct bar_filler *filler, const struct io_row *row, int layer)
{
	int64_t complete_ns = row->field[IO_TIME],
		init_ns = complete_ns - row->field[IO_SINCE_INIT];
	if (init_ns >= filler->to_ns)
		return NULL;
	if (complete_ns < filler->sweep.now_ns)
		go_back_to(filler, MAX(complete_ns, filler->from_ns));
	TRY(sweep_add(&filler->sweep,
		      (struct sweep_io){ init_ns, row->weight, layer, !row->merged }));
	change_weight(filler, layer, row->weight);
	note_depth(filler);
	return NULL;
}

void bar_filler_end(struct bar_filler *filler)
{
	go_back_to(filler, filler->from_ns);
	close_bar(filler);
	vector_free(&filler->sweep.in_flight);
}
