/* Disk Offset: a dot for each I/O, a line for the head's travel, and a red line for each flush. */
#include "plot/panel.h"

#define MIN_SPAN_BYTES (64 * KIB)
#define NO_LAYER 0xff
#define FLUSH_REMARK "red lines are flushes"

struct plot {
	const struct panel *panel;
	int64_t io_count;
	int order[LAYER_COUNT]; /* as drawn: where I/Os meet, the highlighted and the rare show */
	int row_pixels, row_count;
	uint8_t *cells; /* by column, then row: a layer */
	size_t filled_count;
};

static int column_x(const struct panel *panel, size_t column)
{
	const struct graphs *graphs = panel->graphs;
	int64_t middle_ns =
		graphs->from_ns + (int64_t)column * graphs->column_ns + graphs->column_ns / 2;
	return (int)time_x(graphs, panel->width, MIN(middle_ns, graphs->to_ns));
}

static void choose_scale(struct panel *panel, struct plot *plot)
{
	int64_t min_bytes = INT64_MAX, max_bytes = 0;
	for (size_t i = 0; i < panel->graphs->column_count; i++) {
		const struct offset_column *column = &panel->disk->columns[i];
		plot->io_count += column->range.count;
		min_bytes =
			column->range.count ? MIN(min_bytes, column->range.min_bytes) : min_bytes;
		max_bytes = MAX(max_bytes, column->range.max_bytes);
	}
	if (!plot->io_count)
		return;
	double middle = (double)min_bytes + (double)(max_bytes - min_bytes) / 2;
	double half_span =
		(double)MAX(max_bytes - min_bytes, MAX(MIN_SPAN_BYTES, max_bytes >> 36)) * 0.55;
	panel->low = middle - half_span;
	panel->high = middle + half_span;
}

static void choose_order(struct plot *plot)
{
	double counts[LAYER_COUNT] = { 0 };
	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		for (size_t bar = 0; bar < plot->panel->graphs->bar_count; bar++)
			counts[layer] += plot->panel->disk->bars[bar].amounts[AMOUNT_COUNT][layer];
		counts[layer] += layer < SERIES_COUNT ? 0 : 1e15;
		int at = layer;
		for (; at && counts[plot->order[at - 1]] < counts[layer]; at--)
			plot->order[at] = plot->order[at - 1];
		plot->order[at] = layer;
	}
}

static int offset_row(const struct plot *plot, int64_t offset_bytes)
{
	int row = (int)(value_y(plot->panel, (double)offset_bytes) - plot->panel->top) /
		  plot->row_pixels;
	return MIN(MAX(row, 0), plot->row_count - 1);
}

static int row_y(const struct plot *plot, int row)
{
	return plot->panel->top + row * plot->row_pixels + plot->row_pixels / 2;
}

static void fill_column(struct plot *plot, const struct offset_column *column, uint16_t *layers,
			uint8_t *cells)
{
	memset(layers, 0, plot->row_count * sizeof(*layers));
	for (int64_t cell = column->range.min_bytes >> column->range.shift;
	     column->range.count && cell <= column->range.max_bytes >> column->range.shift;
	     cell++) {
		uint16_t present = column->layers[cell % OFFSET_CELLS];
		if (!present)
			continue;
		int64_t from = MAX(cell << column->range.shift, column->range.min_bytes);
		int64_t to = MIN(((cell + 1) << column->range.shift) - 1, column->range.max_bytes);
		for (int row = offset_row(plot, to), last = offset_row(plot, from); row <= last;
		     row++)
			layers[row] |= present;
	}
	for (int row = 0; row < plot->row_count; row++) {
		cells[row] = NO_LAYER;
		plot->filled_count += !!layers[row];
		for (int i = 0; layers[row] && i < LAYER_COUNT; i++)
			cells[row] =
				layers[row] >> plot->order[i] & 1 ? plot->order[i] : cells[row];
	}
}

/* Lines that crowd each other are fainter, so that they never hide the dots. */
static bool draw_flushes(const struct panel *panel)
{
	const struct offset_column *all = panel->disk->columns;
	size_t count = panel->graphs->column_count, flush_count = 0;
	for (size_t i = 0; i < count; i++)
		flush_count += !!all[i].flush_layers;
	double opacity = 0.8 - 0.5 * sqrt((double)flush_count * CELL_PIXELS / panel->width);
	for (int dim = 0; flush_count && dim <= panel->graphs->has_highlight; dim++) {
		fprintf(panel->file, "<path class=\"flushes\" stroke=\"%s\" opacity=\"%.2f\" d=\"",
			FLUSH_COLOUR, dim ? DIMMED * opacity : opacity);
		for (size_t i = 0; i < count; i++) {
			bool is_highlighted = all[i].flush_layers & (BIT(SERIES_COUNT) - 1);
			if (all[i].flush_layers && is_highlighted != dim)
				fprintf(panel->file, "M%d.5 %dv%d", column_x(panel, i), panel->top,
					panel->height);
		}
		fputs("\"/>\n", panel->file);
	}
	return flush_count;
}

static int offset_y(const struct plot *plot, int64_t offset_bytes)
{
	return row_y(plot, offset_row(plot, offset_bytes));
}

/*
 * Within a column the line passes through both extremes, which is all that a pixel could show.
 * It is faint there, where it crowds, and firm where it crosses empty columns.
 */
static void draw_seeks(const struct plot *plot, bool across_gaps)
{
	const struct panel *panel = plot->panel;
	const struct offset_column *all = panel->disk->columns;
	fprintf(panel->file,
		"<path class=\"travel\" fill=\"none\" stroke=\"currentColor\" "
		"stroke-linejoin=\"round\" opacity=\"%.2f\" d=\"",
		(panel->graphs->has_highlight ? 0.3 : 1) * (across_gaps ? 0.42 : 0.2));
	for (size_t i = 0, last = SIZE_MAX; i < panel->graphs->column_count; i++) {
		if (!all[i].range.count)
			continue;
		bool joins = last != SIZE_MAX && (last + 1 < i) == across_gaps;
		if (joins && across_gaps)
			fprintf(panel->file, "M%d %d", column_x(panel, last),
				offset_y(plot, all[last].range.last_bytes));
		if (joins || !across_gaps)
			fprintf(panel->file, "%c%d %d", joins ? 'L' : 'M', column_x(panel, i),
				offset_y(plot, all[i].range.first_bytes));
		if (!across_gaps && all[i].range.count > 2)
			fprintf(panel->file, "V%dV%d", offset_y(plot, all[i].range.min_bytes),
				offset_y(plot, all[i].range.max_bytes));
		if (!across_gaps && all[i].range.count > 1)
			fprintf(panel->file, "V%d", offset_y(plot, all[i].range.last_bytes));
		last = i;
	}
	fputs("\"/>\n", panel->file);
}

/* Neighbouring dots are one stroke, whose round ends are the first and the last. */
static void draw_dots(const struct plot *plot, int layer)
{
	const struct panel *panel = plot->panel;
	bool has_begun = false;
	for (size_t column = 0; column < panel->graphs->column_count; column++) {
		const uint8_t *cells = plot->cells + column * plot->row_count;
		for (int row = 0, pen_row = -1; row < plot->row_count; row++) {
			if (cells[row] != layer)
				continue;
			if (!has_begun)
				begin_layer_path(panel->file, "stroke", layer, 1);
			has_begun = true;
			int first = row;
			while (row + 1 < plot->row_count && cells[row + 1] == layer)
				row++;
			if (pen_row < 0)
				fprintf(panel->file, "M%d %d", column_x(panel, column),
					row_y(plot, first));
			else
				fprintf(panel->file, "m0 %d", (first - pen_row) * plot->row_pixels);
			fprintf(panel->file, "v%d", (row - first) * plot->row_pixels);
			pen_row = row;
		}
	}
	if (has_begun)
		fputs("\"/>\n", panel->file);
}

struct error *draw_offsets(struct panel *panel)
{
	struct plot plot = { panel };
	choose_scale(panel, &plot);
	if (!plot.io_count) {
		if (draw_flushes(panel))
			snprintf(panel->remark, sizeof(panel->remark),
				 "no I/O here has an offset; " FLUSH_REMARK);
		return NULL;
	}
	plot.row_pixels = plot.io_count < 5000 ? 1 : CELL_PIXELS;
	plot.row_count = panel->height / plot.row_pixels;
	AUTO_FREE uint16_t *layers = calloc(plot.row_count, sizeof(*layers));
	AUTO_FREE uint8_t *cells = calloc(panel->graphs->column_count, plot.row_count);
	if (!layers || !cells)
		return error_no_memory();
	plot.cells = cells;
	choose_order(&plot);
	for (size_t i = 0; i < panel->graphs->column_count; i++)
		fill_column(&plot, &panel->disk->columns[i], layers, cells + i * plot.row_count);
	draw_value_axis(panel, byte_units, 1);
	draw_seeks(&plot, false);
	draw_seeks(&plot, true);
	snprintf(panel->remark, sizeof(panel->remark),
		 "a dot is an I/O; the line joins them in order%s",
		 draw_flushes(panel) ? "; " FLUSH_REMARK : "");
	fprintf(panel->file, "<g class=\"dots\" stroke-linecap=\"round\" stroke-width=\"%.1f\">\n",
		plot.filled_count < 700	 ? 5 :
		plot.filled_count < 6000 ? 3.6 :
					   2.4);
	for (int i = 0; i < LAYER_COUNT; i++)
		draw_dots(&plot, plot.order[i]);
	fputs("</g>\n", panel->file);
	return NULL;
}
