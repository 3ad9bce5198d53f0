/* Waits: a lane for each thread, with a bar while it slept, in the colour of the reason. */
#include "output/markup.h"
#include "plot/palette.h"
#include "plot/panel.h"

#define LABEL_CHARACTERS 17
#define KEY_CHARACTER_PIXELS 6.4
#define SHADES 3
#define MIN_OPACITY 0.5

/* Brief waits among idle time are paler than one unbroken stall. */
static int shade_of(const struct graphs *graphs, const struct lane_cell *cell)
{
	bool is_unbroken = cell->wait_ns >= graphs->column_ns;
	return is_unbroken ? SHADES - 1 : (int)(cell->asleep_ns * (SHADES - 1) / graphs->column_ns);
}

static bool look_alike(const struct graphs *graphs, const struct lane_cell *a,
		       const struct lane_cell *b)
{
	/* Waits that are wide enough to be told apart stay apart. */
	bool is_wide = MAX(a->wait_ns, b->wait_ns) > 3 * graphs->column_ns;
	return is_wide ? a->wait_id == b->wait_id :
			 b->wait_id && a->reason == b->reason &&
				 a->is_highlighted == b->is_highlighted &&
				 shade_of(graphs, a) == shade_of(graphs, b);
}

static double column_start_x(const struct panel *panel, size_t column)
{
	const struct graphs *graphs = panel->graphs;
	int64_t time_ns = MIN(graphs->from_ns + (int64_t)column * graphs->column_ns, graphs->to_ns);
	return round(time_x(graphs, panel->width, time_ns));
}

static void draw_lane(const struct panel *panel, const struct lane *lane, int top, bit_set *reasons)
{
	const struct graphs *graphs = panel->graphs;
	for (size_t first = 0, end; first < graphs->column_count; first = end) {
		const struct lane_cell *cell = &lane->cells[first];
		end = first + 1;
		if (!cell->wait_id)
			continue;
		while (end < graphs->column_count && look_alike(graphs, cell, &lane->cells[end]))
			end++;
		*reasons |= BIT(cell->reason);
		double x = column_start_x(panel, first), width = column_start_x(panel, end) - x;
		bool touches_next = end < graphs->column_count && lane->cells[end].wait_id;
		double opacity =
			MIN_OPACITY + (1 - MIN_OPACITY) * shade_of(graphs, cell) / (SHADES - 1);
		fprintf(panel->file,
			"<path class=\"%s\" fill=\"%s\" opacity=\"%.2f\" d=\"M%.0f %dh%.0fv%dH%.0fz\"/>\n",
			cell->is_highlighted ? "lit" : "dim", reason_colours[cell->reason],
			cell->is_highlighted ? opacity : 1.5 * DIMMED, x, top + 2,
			MAX(width - (touches_next && width > 2 * CELL_PIXELS), 1), LANE_PIXELS - 4,
			x);
	}
}

/* The number at its end is what tells two threads of one name apart. */
static void draw_label(const struct panel *panel, const struct lane *lane, int top)
{
	FILE *file = panel->file;
	fprintf(file,
		"<text class=\"lane\" x=\"%d\" y=\"%d\" text-anchor=\"end\" font-size=\"10.5\">",
		MARGIN_LEFT - 7, top + LANE_PIXELS - 3);
	if (lane->label) {
		put_path_cut(file, lane->label, LABEL_CHARACTERS);
		fputs("<title>", file);
		put_markup_cut(file, lane->label, 200);
		fputs("</title>", file);
	} else {
		fprintf(file, "[%s more]",
			format_count((int64_t)panel->graphs->lanes.other_count).text);
	}
	fputs("</text>\n", file);
}

static void draw_key(const struct panel *panel, bit_set reasons)
{
	double x = MARGIN_LEFT + 56;
	for (int reason = 0; reason < REASON_COUNT; reason++) {
		const char *name = reason ? wait_reason_names[reason] : "[unknown]";
		double length = 26 + KEY_CHARACTER_PIXELS * (double)strlen(name);
		if (!(reasons & BIT(reason)) ||
		    x + length > MARGIN_LEFT + panel->width + MARGIN_RIGHT)
			continue;
		fprintf(panel->file,
			"<path fill=\"%s\" d=\"M%.0f %dh10v8h-10z\"/>"
			"<text class=\"reason\" x=\"%.0f\" y=\"%d\">%s</text>\n",
			reason_colours[reason], x, panel->top - TITLE_RISE - 8, x + 14,
			panel->top - TITLE_RISE, name);
		x += length;
	}
}

struct error *draw_waits(struct panel *panel)
{
	const struct lanes *lanes = &panel->graphs->lanes;
	bit_set reasons = 0;
	int top = panel->top;
	vector_for_each(lane, &lanes->list) {
		draw_label(panel, lane, top);
		draw_lane(panel, lane, top, &reasons);
		top += LANE_PIXELS;
	}
	draw_key(panel, reasons);
	/* So that the value at a height counts the lanes above it. */
	panel->low = (double)lanes->list.count;
	return NULL;
}
