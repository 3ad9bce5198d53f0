/* The graphs that stack an amount in each bar: utilization, IOPS, throughput and queue depth. */
#pragma once

#include "plot/picture.h"

/* In percent, I/Os or bytes a second, or requests. `unit` may be NULL. */
double bar_value(const struct graphs *graphs, const struct disk_bins *disk, enum graph_kind kind,
		 size_t bar, int layer, enum unit *unit);
