/* Graphs as SVG, for the viewer, a plot and a report. Text and axes take the page's colour. */
#pragma once

#include "plot/layout.h"
#include "plot/palette.h"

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
	const char *heading; /* makes a file of its own, dark on white */
};

int picture_height(const struct picture *picture);
MUST_CHECK struct error *picture_write(FILE *file, const struct picture *picture);
MUST_CHECK struct error *picture_as_text(const struct picture *picture, char **text);
