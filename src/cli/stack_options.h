/* The options that hold PerfView's patterns. */
#pragma once

#include "analysis/profile.h"
#include "cli/options.h"

extern const struct option_spec stack_rule_options[]; /* fill a struct stack_rules */
void free_stack_rules(struct stack_rules *rules);

/* Adds to a list of patterns, so that the option may be repeated. The field owns its text. */
MUST_CHECK struct error *option_add_patterns(void *field, const char *value);

#define METRIC_HELP \
	"weigh by count, size, read_size, write_size or a duration such as io_time; by default size"
