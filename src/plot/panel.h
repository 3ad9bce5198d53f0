/* A panel is one graph of one disk. This has what every kind shares: scales, axes and colours. */
#pragma once

#include <math.h>
#include <stdio.h>

#include "plot/layout.h"
#include "query/graphs.h"

#define FLUSH_COLOUR "#e0301e"
/* Of what is not highlighted. */
#define DIMMED 0.16
/* From the top of a panel up to the baseline of its title. */
#define TITLE_RISE 5

struct panel {
	FILE *file;
	const struct graphs *graphs;
	const struct disk_bins *disk; /* NULL for the waits */
	enum graph_kind kind;
	int top, width, height; /* of the area within the axes */
	/* The vertical scale, and a few words beside the title. A drawing sets these. */
	double low, high;
	bool is_logarithmic;
	char remark[120];
};

static inline double time_x(const struct graphs *graphs, int width, int64_t time_ns)
{
	return MARGIN_LEFT + (double)(time_ns - graphs->from_ns) * width /
				     (double)(graphs->to_ns - graphs->from_ns);
}

static inline int bar_x(const struct panel *panel, size_t bar)
{
	return (int)lround(time_x(panel->graphs, panel->width, bar_start_ns(panel->graphs, bar)));
}

static inline double value_y(const struct panel *panel, double value)
{
	double share = panel->is_logarithmic ?
			       log(value / panel->low) / log(panel->high / panel->low) :
			       (value - panel->low) / (panel->high - panel->low);
	return panel->top + panel->height * (1 - share);
}

/* Writes the attributes that fill or stroke a shape in a series' colour. */
void put_paint(FILE *file, const char *paint, int series, double opacity);
/* Opens a path that is filled or stroked in a layer's colour, up to its data. */
void begin_layer_path(FILE *file, const char *paint, int layer, double opacity);

/* Values are labelled as `units` has them, in the largest unit that the scale reaches. */
struct scale_unit {
	double size;
	const char *ending; /* NULL ends a list */
};

extern const struct scale_unit byte_units[];

void draw_value_axis(const struct panel *panel, const struct scale_unit *units, double min_step);
void draw_latency_axis(const struct panel *panel);
/* Lines across a panel for the axis' ticks, and for marks. */
void draw_time_lines(const struct panel *panel);
int time_axis_height(const struct graphs *graphs);
void draw_time_axis(FILE *file, const struct graphs *graphs, int width, int top);

/* Each draws its vertical axis and its data, unless it has none. */
MUST_CHECK struct error *draw_offsets(struct panel *panel);
MUST_CHECK struct error *draw_bars(struct panel *panel);
MUST_CHECK struct error *draw_latencies(struct panel *panel);
MUST_CHECK struct error *draw_waits(struct panel *panel);

/* In percent, I/Os or bytes a second, or requests. `unit` may be NULL. */
double bar_value(const struct graphs *graphs, const struct disk_bins *disk, enum graph_kind kind,
		 size_t bar, int layer, enum unit *unit);
