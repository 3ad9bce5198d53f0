/* Graphs as SVG, the same for the viewer, a plot and a report. All but the data is in the page's
 * ink. */
#pragma once

#include "plot/palette.h"

#define MARGIN_LEFT 80
#define MARGIN_RIGHT 20
#define CELL_PIXELS 2
#define NARROWEST_PICTURE 320
#define WIDEST_PICTURE 4096

enum graph_kind {
	GRAPH_OFFSET,
	GRAPH_UTILIZATION,
	GRAPH_IOPS,
	GRAPH_THROUGHPUT,
	GRAPH_DEPTH,
	GRAPH_LATENCY,
	GRAPH_KINDS,
};

#define ALL_GRAPHS (BIT(GRAPH_KINDS) - 1)

const char *graph_name(enum graph_kind kind);
const char *graph_title(enum graph_kind kind);
/* Sets a bit for each name in a list. */
MUST_CHECK struct error *graphs_by_names(const char *list, uint32_t *kinds);

struct picture {
	const struct graphs *graphs;
	uint32_t kinds;
	int width;
	int height; /* that the panels are stretched to fill, within limits */
	size_t first_disk, disk_count;
	/* These may be left out, to be drawn apart. */
	bool has_time_axis;
	const struct palette *legend;
	const char *heading; /* makes a file of its own, in dark ink on white */
};

int picture_height(const struct picture *picture);
MUST_CHECK struct error *picture_write(FILE *file, const struct picture *picture);
