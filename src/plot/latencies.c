/* A heat map of IO Time. The faintest shade is still plain to see: it may be the one slow I/O. */
#include "plot/panel.h"

#define SHADES 4
#define MIN_OPACITY 0.52
#define MIN_CELL_PIXELS 3.0

struct heat {
	int layer; /* with the most I/Os, among the highlighted if there are any */
	uint64_t count;
};

static struct heat heat_of(const struct bar *bar, int step)
{
	const uint32_t *counts = bar->latencies[step];
	struct heat heat = { 0 };
	for (int layer = 0; layer < LAYER_COUNT && !(layer == SERIES_COUNT && heat.count);
	     layer++) {
		heat.count += counts[layer];
		heat.layer = counts[layer] > counts[heat.layer] ? layer : heat.layer;
	}
	return heat;
}

/* Runs of cells that are painted alike, in the order of their paint. */
struct run {
	int paint; /* layer * SHADES + shade */
	int bar, first_step, end_step;
};

static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left, *b = right;
	if (a->paint != b->paint)
		return COMPARE(b->paint, a->paint);
	return a->bar != b->bar ? COMPARE(a->bar, b->bar) : COMPARE(a->first_step, b->first_step);
}

static void draw_runs(const struct panel *panel, const struct run *runs, size_t count)
{
	for (const struct run *run = runs; run < runs + count; run++) {
		if (run == runs || run[-1].paint != run->paint)
			begin_layer_path(panel->file, "fill", run->paint / SHADES,
					 MIN_OPACITY + (1 - MIN_OPACITY) * (run->paint % SHADES) /
							       (SHADES - 1));
		double top = round(value_y(panel, (double)step_latency_ns(run->end_step)));
		double height =
			round(value_y(panel, (double)step_latency_ns(run->first_step))) - top;
		int x = bar_x(panel, run->bar), width = MAX(bar_x(panel, run->bar + 1) - x, 1);
		bool is_alone =
			!heat_of(&panel->disk->bars[run->bar], MAX(run->first_step - 1, 0)).count;
		fprintf(panel->file, "M%d %.0fh%dv%.0fh-%dz", x, top, width,
			is_alone ? MAX(height, MIN_CELL_PIXELS) : height, width);
		if (run + 1 == runs + count || run[1].paint != run->paint)
			fputs("\"/>\n", panel->file);
	}
}

struct error *draw_latencies(struct panel *panel)
{
	const struct bar *bars = panel->disk->bars;
	int bar_count = (int)panel->graphs->bar_count, min_step = LATENCY_STEPS, max_step = 0;
	uint64_t max_count = 0;
	for (int bar = 0; bar < bar_count; bar++) {
		for (int step = 0; step < LATENCY_STEPS; step++) {
			uint64_t count = heat_of(&bars[bar], step).count;
			max_count = MAX(max_count, count);
			min_step = count ? MIN(min_step, step) : min_step;
			max_step = count ? MAX(max_step, step) : max_step;
		}
	}
	if (!max_count)
		return NULL;
	double low = (double)step_latency_ns(min_step),
	       high = (double)step_latency_ns(max_step + 1);
	/* At least two powers of ten, or of three, are then there to be labelled. */
	double margin = MAX(1.35, sqrt(30 * low / high));
	panel->is_logarithmic = true;
	panel->low = low / margin;
	panel->high = high * margin;
	snprintf(panel->remark, sizeof(panel->remark),
		 "IO time; a stronger colour is more I/Os, up to %s",
		 format_count((int64_t)max_count).text);
	draw_latency_axis(panel);

	AUTO_VECTOR VECTOR(struct run) runs = { 0 };
	for (int bar = 0; bar < bar_count; bar++) {
		for (int step = min_step; step <= max_step; step++) {
			struct heat heat = heat_of(&bars[bar], step);
			if (!heat.count)
				continue;
			double strength = max_count > 1 ?
						  log((double)heat.count) / log((double)max_count) :
						  1;
			int paint = heat.layer * SHADES + (int)lround(strength * (SHADES - 1));
			struct run *last = runs.count ? &runs.items[runs.count - 1] : NULL;
			if (last && last->paint == paint && last->bar == bar &&
			    last->end_step == step)
				last->end_step++;
			else
				TRY(vector_push(&runs, (struct run){ paint, bar, step, step + 1 }));
		}
	}
	vector_sort(&runs, compare_runs);
	draw_runs(panel, runs.items, runs.count);
	return NULL;
}
