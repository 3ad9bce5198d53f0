/* A trace's tables as Parquet: the columns of the views, and those that place a row in a fleet. */
#pragma once

#include <stdio.h>

#include "query/export.h"

struct parquet_options {
	const char *columns; /* a list, or NULL for the view's */
	const char *host;    /* in place of each trace's own; may be NULL */
	bool is_partition;   /* its directory gives the host, so it has no such column */
};

MUST_CHECK struct error *export_parquet(struct dataset *dataset, const struct selection *selection,
					const struct parquet_options *options, FILE *file);
/* trace_info, of a dataset of one trace, as a partition. */
MUST_CHECK struct error *export_parquet_info(struct dataset *dataset, FILE *file);

/* The wall clock at an instant of a trace, or UNKNOWN. */
int64_t wall_time_ns(const struct source *source, int64_t time_ns);
