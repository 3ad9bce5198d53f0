/* The options that ask a recording to serve metrics. */
#pragma once

#include "cli/options.h"
#include "metrics/options.h"

extern const struct option_spec metrics_option_specs[]; /* fill a struct metrics_options */
void free_metrics_options(struct metrics_options *options);
