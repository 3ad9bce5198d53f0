/* What the user asked to have published. */
#pragma once

#include "base/address.h"
#include "base/numbers.h"
#include "base/vector.h"

#define DEFAULT_SERIES_CAP 500
#define MIN_SERIES_CAP 4
#define MAX_SERIES_CAP 10000
#define MAX_PATH_PREFIXES 64
#define LONGEST_PATH_PREFIX 255

struct metrics_options {
	union listen_address address;
	VECTOR(char *) path_prefixes; /* absolute; only the root ends in a slash */
	int64_t series_cap;	      /* sets of labels in each family; 0 for the default */
};

static inline bool metrics_are_wanted(const struct metrics_options *options)
{
	return options->address.any.sa_family != AF_UNSPEC;
}

static inline MUST_CHECK struct error *metrics_check_options(const struct metrics_options *options)
{
	if (metrics_are_wanted(options) || (!options->path_prefixes.count && !options->series_cap))
		return NULL;
	return error_usage("--metrics-path and --metrics-series need --metrics-listen");
}
