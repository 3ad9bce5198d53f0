/* The kinds of graph, and the sizes in pixels that binning and drawing must agree on. */
#pragma once

#include "base/numbers.h"

#define MARGIN_LEFT 116
#define MARGIN_RIGHT 20
#define CELL_PIXELS 2
#define LANE_PIXELS 14
#define USUAL_LANES 8
#define NARROWEST_PICTURE 320
#define WIDEST_PICTURE 4096

enum graph_kind {
	GRAPH_OFFSET,
	GRAPH_UTILIZATION,
	GRAPH_IOPS,
	GRAPH_THROUGHPUT,
	GRAPH_DEPTH,
	GRAPH_LATENCY,
	GRAPH_WAITS, /* the only one that is not of a disk */
	GRAPH_KINDS,
};

#define ALL_GRAPHS (BIT(GRAPH_KINDS) - 1)
#define DISK_GRAPHS (BIT(GRAPH_WAITS) - 1)
