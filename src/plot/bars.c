/* The graphs that stack an amount in each bar: utilization, IOPS, throughput and queue depth. */
#include "plot/panel.h"

/* So that a lone I/O beside a burst is not lost. */
#define MIN_BAR_PIXELS 1.0

static const struct scale_unit percent_units[] = { { 1, "%" }, { 0 } };
static const struct scale_unit plain_units[] = { { 1, "" }, { 0 } };
static const struct scale_unit count_units[] = {
	{ 1, "/s" }, { 1e3, "k/s" }, { 1e6, "M/s" }, { 0 }
};
static const struct scale_unit rate_units[] = {
	{ 1, " B/s" }, { KIB, " KiB/s" }, { MIB, " MiB/s" }, { GIB, " GiB/s" }, { 0 },
};

static const struct {
	enum amount amount;
	enum unit unit;
	double scale;
	const struct scale_unit *labels;
	const char *remark;
} kinds[GRAPH_KINDS] = {
	[GRAPH_UTILIZATION] = { AMOUNT_BUSY, UNIT_PERCENT, 100, percent_units, "time busy" },
	[GRAPH_IOPS] = { AMOUNT_COUNT, UNIT_PER_SECOND, NS_PER_S, count_units, "I/Os completed" },
	[GRAPH_THROUGHPUT] = { AMOUNT_BYTES, UNIT_BYTES_PER_SECOND, NS_PER_S, rate_units,
			       "bytes read and written" },
	[GRAPH_DEPTH] = { AMOUNT_IN_FLIGHT, UNIT_COUNT, 1, plain_units,
			  "the line is the disk's peak; mean requests in flight" },
};

double bar_value(const struct graphs *graphs, const struct disk_bins *disk, enum graph_kind kind,
		 size_t bar, int layer, enum unit *unit)
{
	if (unit)
		*unit = kinds[kind].unit;
	return bar_rate(graphs, disk, bar, kinds[kind].amount, layer) * kinds[kind].scale;
}

static double stacked_value(const struct panel *panel, size_t bar, int layer_count)
{
	double sum = 0;
	for (int layer = 0; layer < layer_count; layer++)
		sum += bar_value(panel->graphs, panel->disk, panel->kind, bar, layer, NULL);
	return sum;
}

static void draw_layer(const struct panel *panel, int layer)
{
	bool has_begun = false;
	for (size_t bar = 0; bar < panel->graphs->bar_count; bar++) {
		if (bar_value(panel->graphs, panel->disk, panel->kind, bar, layer, NULL) < 1e-9)
			continue;
		if (!has_begun)
			begin_layer_path(panel->file, "fill", layer, 1);
		has_begun = true;
		double base = value_y(panel, stacked_value(panel, bar, layer));
		double top = value_y(panel, stacked_value(panel, bar, layer + 1));
		top = MIN(top, panel->top + panel->height - MIN_BAR_PIXELS);
		int x = bar_x(panel, bar), width = MAX(bar_x(panel, bar + 1) - x, 1);
		fprintf(panel->file, "M%d %.1fV%.1fh%dV%.1fz", x, base, top, width, base);
	}
	if (has_begun)
		fputs("\"/>\n", panel->file);
}

static void draw_peaks(const struct panel *panel)
{
	fprintf(panel->file,
		"<path class=\"peaks\" fill=\"none\" stroke=\"currentColor\" opacity=\".45\" d=\"M%d %.1f",
		MARGIN_LEFT, value_y(panel, (double)panel->disk->bars[0].peak_depth));
	for (size_t bar = 0; bar < panel->graphs->bar_count; bar++)
		fprintf(panel->file, "V%.1fH%d",
			value_y(panel, (double)panel->disk->bars[bar].peak_depth),
			bar_x(panel, bar + 1));
	fputs("\"/>\n", panel->file);
}

struct error *draw_bars(struct panel *panel)
{
	const struct graphs *graphs = panel->graphs;
	double max_value = 0, peak = 0;
	for (size_t bar = 0; bar < graphs->bar_count; bar++) {
		max_value = MAX(max_value, stacked_value(panel, bar, LAYER_COUNT));
		peak = MAX(peak, (double)panel->disk->bars[bar].peak_depth);
	}
	if (max_value < 1e-9)
		return NULL;
	bool is_depth = panel->kind == GRAPH_DEPTH;
	panel->high = panel->kind == GRAPH_UTILIZATION ?
			      100 :
			      1.06 * (is_depth ? MAX(peak, max_value) : max_value);
	snprintf(panel->remark, sizeof(panel->remark), "%s in each %s", kinds[panel->kind].remark,
		 format_duration(bar_start_ns(graphs, 1) - graphs->from_ns).text);
	draw_value_axis(panel, kinds[panel->kind].labels, is_depth);
	for (int layer = LAYER_COUNT - 1; layer >= 0; layer--)
		draw_layer(panel, layer);
	if (is_depth)
		draw_peaks(panel);
	return NULL;
}
