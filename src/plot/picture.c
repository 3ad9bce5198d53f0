/* Stacks the panels, under a heading and a legend and above the time axis. */
#include "plot/picture.h"

#include "base/memory_file.h"
#include "base/suggest.h"
#include "output/markup.h"
#include "plot/panel.h"
#include "query/list.h"

#define TITLE_HEIGHT 19
#define PANEL_GAP 4
#define HEADING_HEIGHT 30
#define LEGEND_LINE 20
#define MAX_LEGEND_LENGTH 44
#define LEGEND_CHARACTER_PIXELS 6.9
#define MIN_HEIGHT_SCALE 0.4
#define MAX_HEIGHT_SCALE 4.0
#define NO_TIMES "The trace does not tell how long these I/Os took"

static const struct {
	const char *name, *title;
	int height;
	struct error *(*draw)(struct panel *panel);
	const char *lack; /* why it is empty though I/Os completed */
} kinds[GRAPH_KINDS] = {
	[GRAPH_OFFSET] = { "offset", "Disk Offset", 130, draw_offsets,
			   "The trace has no disk offset for these I/Os" },
	[GRAPH_UTILIZATION] = { "utilization", "Utilization", 56, draw_bars, NO_TIMES },
	[GRAPH_IOPS] = { "iops", "IOPS", 56, draw_bars },
	[GRAPH_THROUGHPUT] = { "throughput", "Throughput", 56, draw_bars,
			       "These I/Os read and wrote nothing" },
	[GRAPH_DEPTH] = { "depth", "Queue Depth", 56, draw_bars, NO_TIMES },
	[GRAPH_LATENCY] = { "latency", "Latency", 84, draw_latencies, NO_TIMES },
	[GRAPH_WAITS] = { "waits", "Waits", 0, draw_waits },
};

const char *graph_name(enum graph_kind kind)
{
	return kinds[kind].name;
}

const char *graph_title(enum graph_kind kind)
{
	return kinds[kind].title;
}

static struct error *take_name(void *chosen, char *name)
{
	struct suggestion suggestion = { .typed = name };
	uint32_t named = strcmp(name, "all") == 0 ? ALL_GRAPHS : 0;
	for (int kind = 0; kind < GRAPH_KINDS; kind++) {
		named |= strcmp(name, kinds[kind].name) == 0 ? BIT(kind) : 0;
		suggestion_offer(&suggestion, kinds[kind].name);
	}
	*(uint32_t *)chosen |= named;
	return named ? NULL :
		       suggestion_error(
			       &suggestion, "graph",
			       "use offset, utilization, iops, throughput, depth, latency, waits or all");
}

struct error *graphs_by_names(const char *list, uint32_t *chosen)
{
	return list_each(list, take_name, chosen);
}

/* NULL if there is something to see. */
static const char *reason_for_blank(const struct panel *panel)
{
	if (!panel->disk)
		return panel->graphs->lanes.list.count ?
			       NULL :
			       "No thread slept for long on storage in this range";
	if (*panel->remark)
		return NULL;
	for (size_t bar = 0; kinds[panel->kind].lack && bar < panel->graphs->bar_count; bar++) {
		for (int layer = 0; layer < LAYER_COUNT; layer++) {
			if (panel->disk->bars[bar].amounts[AMOUNT_COUNT][layer] > 0)
				return kinds[panel->kind].lack;
		}
	}
	return "No I/O completed in this range";
}

/* The page finds a pointer's time and value from the area and its data attributes. */
static struct error *draw_panel(struct panel *panel)
{
	FILE *file = panel->file;
	fprintf(file, "<g class=\"panel %s\">\n", kinds[panel->kind].name);
	draw_time_lines(panel);
	TRY(kinds[panel->kind].draw(panel));
	fprintf(file,
		"<text x=\"%d\" y=\"%d\" font-size=\"12\"><tspan font-weight=\"600\">%s</tspan>"
		"<tspan dx=\"8\">",
		MARGIN_LEFT, panel->top - TITLE_RISE, kinds[panel->kind].title);
	if (panel->disk)
		put_markup_cut(file, panel->disk->name ? panel->disk->name : "[unknown]", 40);
	fprintf(file, "</tspan></text>\n");
	const char *reason = reason_for_blank(panel);
	if (reason)
		fprintf(file,
			"<text x=\"%d\" y=\"%d\" text-anchor=\"middle\" opacity=\".72\">%s</text>\n",
			MARGIN_LEFT + panel->width / 2, panel->top + panel->height / 2 + 4, reason);
	else if (panel->width > 640 && panel->disk)
		fprintf(file,
			"<text x=\"%d\" y=\"%d\" text-anchor=\"end\" opacity=\".62\">%s</text>\n",
			MARGIN_LEFT + panel->width, panel->top - TITLE_RISE, panel->remark);
	fprintf(file,
		"<rect class=\"area\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" "
		"stroke=\"currentColor\" stroke-opacity=\".25\" shape-rendering=\"crispEdges\" "
		"data-graph=\"%s\" data-disk-index=\"%td\" data-low=\"%.1f\" data-high=\"%.1f\"/>\n</g>\n",
		MARGIN_LEFT, panel->top, panel->width, panel->height, kinds[panel->kind].name,
		panel->disk ? panel->disk - panel->graphs->disks.items : 0, panel->low,
		panel->high);
	return NULL;
}

/* Gives the height. With no file it only measures. */
static int draw_legend(FILE *file, const struct picture *picture, int top)
{
	const struct palette *palette = picture->legend;
	double x = MARGIN_LEFT;
	int y = top + LEGEND_LINE - 5;
	for (int series = 0; series < SERIES_COUNT; series++) {
		const char *label = series < OTHER_SERIES ? palette->labels[series] :
				    palette->has_other	  ? OTHERS_LABEL :
							    NULL;
		if (!label)
			continue;
		double length = 32 + (double)MIN(strlen(label), MAX_LEGEND_LENGTH) *
					     LEGEND_CHARACTER_PIXELS;
		if (x > MARGIN_LEFT && x + length > picture->width) {
			x = MARGIN_LEFT;
			y += LEGEND_LINE;
		}
		if (file) {
			fprintf(file, "<circle cx=\"%.0f\" cy=\"%d\" r=\"5\"", x + 5, y - 4);
			put_paint(file, "fill", series, 1);
			fprintf(file,
				"/><text class=\"legend\" x=\"%.0f\" y=\"%d\" font-size=\"12\">",
				x + 15, y);
			put_path_cut(file, label, MAX_LEGEND_LENGTH);
			fputs("</text>\n", file);
		}
		x += length;
	}
	return y + 5 - top;
}

static int own_heights(const struct picture *picture)
{
	int sum = 0;
	for (int kind = 0; kind < GRAPH_KINDS; kind++)
		sum += picture->kinds & BIT(kind) ? kinds[kind].height : 0;
	return sum * (int)picture->disk_count;
}

/* 0 if it has no graph of waits. */
static int lanes_height(const struct picture *picture)
{
	const struct lanes *lanes = &picture->graphs->lanes;
	return picture->kinds & BIT(GRAPH_WAITS) && lanes->is_wanted ?
		       (int)MAX(lanes->list.count, 1) * LANE_PIXELS :
		       0;
}

static int fixed_height(const struct picture *picture)
{
	int panel_count =
		__builtin_popcount(picture->kinds & DISK_GRAPHS) * (int)picture->disk_count +
		!!lanes_height(picture);
	return lanes_height(picture) + (picture->heading ? HEADING_HEIGHT : 0) +
	       (picture->legend ? draw_legend(NULL, picture, 0) : 0) +
	       panel_count * (TITLE_HEIGHT + PANEL_GAP) +
	       (picture->has_time_axis ? time_axis_height(picture->graphs) : 0);
}

static double height_scale(const struct picture *picture)
{
	double room = picture->height - fixed_height(picture);
	return MIN(MAX(room / MAX(own_heights(picture), 1), MIN_HEIGHT_SCALE), MAX_HEIGHT_SCALE);
}

int picture_height(const struct picture *picture)
{
	return fixed_height(picture) + (int)(own_heights(picture) * height_scale(picture));
}

static void begin_picture(FILE *file, const struct picture *picture, int height)
{
	fprintf(file,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\" font-size=\"11\" fill=\"currentColor\"%s>\n",
		picture->width, height, picture->width, height,
		picture->heading ? " color=\"#1b1f24\" font-family=\"system-ui, sans-serif\"" : "");
	if (!picture->heading)
		return;
	fprintf(file, "<rect width=\"%d\" height=\"%d\" fill=\"#fff\"/>\n", picture->width, height);
	fprintf(file, "<text x=\"%d\" y=\"22\" font-size=\"14\" font-weight=\"600\">", MARGIN_LEFT);
	put_markup_cut(file, picture->heading, picture->width / 8);
	fputs("</text>\n", file);
}

struct error *picture_write(FILE *file, const struct picture *picture)
{
	const struct graphs *graphs = picture->graphs;
	int top = picture->heading ? HEADING_HEIGHT : 0;
	begin_picture(file, picture, picture_height(picture));
	if (picture->legend)
		top += draw_legend(file, picture, top);
	double scale = height_scale(picture);
	int width = picture->width - MARGIN_LEFT - MARGIN_RIGHT;
	if (lanes_height(picture)) {
		struct panel panel = { file,
				       graphs,
				       NULL,
				       GRAPH_WAITS,
				       top + TITLE_HEIGHT,
				       width,
				       lanes_height(picture) };
		TRY(draw_panel(&panel));
		top = panel.top + panel.height + PANEL_GAP;
	}
	for (size_t disk = 0; disk < picture->disk_count; disk++) {
		for (int kind = 0; kind < GRAPH_WAITS; kind++) {
			if (!(picture->kinds & BIT(kind)))
				continue;
			struct panel panel = { file,
					       graphs,
					       &graphs->disks.items[picture->first_disk + disk],
					       kind,
					       top + TITLE_HEIGHT,
					       width,
					       (int)(kinds[kind].height * scale) };
			TRY(draw_panel(&panel));
			top = panel.top + panel.height + PANEL_GAP;
		}
	}
	if (picture->has_time_axis)
		draw_time_axis(file, graphs, width, MAX(top - PANEL_GAP, 0));
	fputs("</svg>\n", file);
	return NULL;
}

struct error *picture_as_text(const struct picture *picture, char **text)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	TRY(picture_write(memory.file, picture));
	return memory_file_take(&memory, text);
}
