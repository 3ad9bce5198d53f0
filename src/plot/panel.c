#include "plot/panel.h"

#include "output/markup.h"
#include "output/numbers.h"
#include "plot/palette.h"

#define VALUE_TICK_PIXELS 26
#define TIME_TICK_PIXELS 95
#define CHARACTER_PIXELS 6.6
#define MAX_MARK_LENGTH 28

const struct scale_unit byte_units[] = {
	{ 1, " B" },	 { KIB, " KiB" },	{ MIB, " MiB" },
	{ GIB, " GiB" }, { KIB * GIB, " TiB" }, { 0 },
};

void put_paint(FILE *file, const char *paint, int series, double opacity)
{
	fprintf(file, " %s=\"%s\" opacity=\"%.2f\"", paint, series_colours[series], opacity);
}

void begin_layer_path(FILE *file, const char *paint, int layer, double opacity)
{
	bool is_highlighted = layer < SERIES_COUNT;
	fprintf(file, "<path class=\"%s\"", is_highlighted ? "lit" : "dim");
	put_paint(file, paint, layer % SERIES_COUNT, is_highlighted ? opacity : opacity * DIMMED);
	fputs(" d=\"", file);
}

/* A step of 1, 2 or 5 times a power of ten, of which a span holds at most so many. */
static double round_step(double span, double max_steps)
{
	double min_step = span / max_steps, power = pow(10, floor(log10(min_step)));
	return power * (min_step <= power     ? 1 :
			min_step <= 2 * power ? 2 :
			min_step <= 5 * power ? 5 :
						10);
}

static int decimals_of(double step)
{
	return step >= 1 ? 0 : (int)ceil(-log10(step) - 1e-6);
}

static void draw_value_tick(const struct panel *panel, double value, const char *label)
{
	double y = floor(value_y(panel, value)) + 0.5;
	fprintf(panel->file,
		"<path d=\"M%d %.1fh%d\" stroke=\"currentColor\" opacity=\".1\"/>"
		"<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\" opacity=\".72\">%s</text>\n",
		MARGIN_LEFT, y, panel->width, MARGIN_LEFT - 7, y + 3.5, label);
}

void draw_value_axis(const struct panel *panel, const struct scale_unit *units, double min_step)
{
	while (units[1].ending && panel->high >= 2 * units[1].size)
		units++;
	double low = MAX(panel->low, 0) / units->size, high = panel->high / units->size;
	double step = round_step(high - low, MAX((double)panel->height / VALUE_TICK_PIXELS, 2.5));
	step = MAX(step, min_step / units->size);
	for (int64_t tick = (int64_t)ceil(low / step); (double)tick * step <= high * (1 + 1e-12);
	     tick++) {
		char label[48];
		snprintf(label, sizeof(label), "%.*f%s", decimals_of(step), (double)tick * step,
			 units->ending);
		draw_value_tick(panel, (double)tick * step * units->size, label);
	}
}

void draw_latency_axis(const struct panel *panel)
{
	static const char *const endings[] = { "ns", "µs", "ms", "s" };
	double decade_pixels = panel->height / log10(panel->high / panel->low);
	int stride = decade_pixels < 14 ? 2 : 1, thirds = decade_pixels > 52 ? 3 : 1;
	for (int decade = 0; decade < 15; decade += stride) {
		for (int factor = 1; factor <= thirds; factor += 2) {
			double value = factor * pow(10, decade);
			int unit = MIN(decade / 3, 3);
			char label[32];
			snprintf(label, sizeof(label), "%.0f %s", value / pow(1000, unit),
				 endings[unit]);
			if (value >= panel->low && value <= panel->high)
				draw_value_tick(panel, value, label);
		}
	}
}

static int64_t time_step_ns(const struct graphs *graphs, int width)
{
	double step = round_step((double)(graphs->to_ns - graphs->from_ns),
				 (double)width / TIME_TICK_PIXELS);
	return MAX(llround(step), 1);
}

static int64_t first_tick_ns(const struct graphs *graphs, int64_t step_ns)
{
	return (graphs->from_ns + step_ns - 1) / step_ns * step_ns;
}

void draw_time_lines(const struct panel *panel)
{
	const struct graphs *graphs = panel->graphs;
	int64_t step_ns = time_step_ns(graphs, panel->width);
	fputs("<path stroke=\"currentColor\" opacity=\".06\" d=\"", panel->file);
	for (int64_t tick = first_tick_ns(graphs, step_ns); tick <= graphs->to_ns; tick += step_ns)
		fprintf(panel->file, "M%d.5 %dv%d", (int)time_x(graphs, panel->width, tick),
			panel->top, panel->height);
	fputs("\"/>\n<path class=\"marks\" stroke=\"currentColor\" stroke-dasharray=\"3 3\" "
	      "opacity=\".6\" d=\"",
	      panel->file);
	int last_x = 0;
	vector_for_each(mark, &graphs->marks) {
		int x = (int)time_x(graphs, panel->width, mark->time_ns);
		if (x != last_x)
			fprintf(panel->file, "M%d.5 %dv%d", x, panel->top, panel->height);
		last_x = x;
	}
	fputs("\"/>\n", panel->file);
}

int time_axis_height(const struct graphs *graphs)
{
	return graphs->marks.count ? 36 : 21;
}

/* A mark whose text has no room keeps its line. */
static void draw_mark_labels(FILE *file, const struct graphs *graphs, int width, int top)
{
	double free_x = 0, end_x = MARGIN_LEFT + width + MARGIN_RIGHT;
	vector_for_each(mark, &graphs->marks) {
		double x = time_x(graphs, width, mark->time_ns);
		double length =
			(double)MIN(strlen(mark->text), MAX_MARK_LENGTH) * CHARACTER_PIXELS + 10;
		bool to_left = x + length > end_x;
		if ((to_left ? x - length : x - 4) < free_x)
			continue;
		free_x = x + length;
		fprintf(file,
			"<path d=\"M%.1f %dl4 8h-8z\"/>"
			"<text class=\"mark\" x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">",
			floor(x) + 0.5, top, x + (to_left ? -7 : 8), top + 9,
			to_left ? "end" : "start");
		put_markup_cut(file, mark->text, MAX_MARK_LENGTH);
		fputs("</text>\n", file);
	}
}

void draw_time_axis(FILE *file, const struct graphs *graphs, int width, int top)
{
	int64_t step_ns = time_step_ns(graphs, width), last_digit_ns = NS_PER_S;
	int decimals = 0;
	for (; step_ns % last_digit_ns; last_digit_ns /= 10)
		decimals++;
	fprintf(file, "<text x=\"8\" y=\"%d\" opacity=\".72\">Time</text>\n", top + 16);
	for (int64_t tick = first_tick_ns(graphs, step_ns); tick <= graphs->to_ns;
	     tick += step_ns) {
		char label[NUMBER_ROOM];
		*put_fixed(label, tick / last_digit_ns, decimals) = '\0';
		int x = (int)time_x(graphs, width, tick);
		double half = (double)(strlen(label) + 2) * CHARACTER_PIXELS / 2;
		fprintf(file,
			"<path d=\"M%d.5 %dv4\" stroke=\"currentColor\" opacity=\".5\"/>"
			"<text x=\"%.0f\" y=\"%d\" text-anchor=\"middle\" opacity=\".72\">%s s</text>\n",
			x, top, MIN(x, MARGIN_LEFT + width + MARGIN_RIGHT - half), top + 16, label);
	}
	draw_mark_labels(file, graphs, width, top + 23);
}
