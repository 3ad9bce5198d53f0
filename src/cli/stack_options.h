/* The options about stacks: PerfView's patterns, and which view is shown in which format. */
#pragma once

#include "analysis/profile.h"
#include "analysis/stack_views.h"
#include "cli/results.h"

extern const struct option_spec stack_rule_options[]; /* fill a struct stack_rules */
void free_stack_rules(void *target);
#define RULES_GROUP(member) GROUP("Rules", stack_rule_options, member, free_stack_rules)

/* Adds to a list of patterns, so that the option may be repeated. The field owns its text. */
MUST_CHECK struct error *option_add_patterns(void *field, const char *value);

enum stack_format {
	STACKS_AS_ROWS,
	STACKS_FOLDED,
	STACKS_SPEEDSCOPE,
	STACKS_SVG,
};

struct stack_results {
	struct result_settings rows;
	enum stack_format format;
	const struct named_view *view; /* NULL unless it was given */
	struct stack_layout layout;
	const char *order;
	int64_t width;
};

/* Both fill a struct stack_results. */
extern const struct option_spec stack_view_options[], stack_format_options[];

/* clang-format off */
#define METRIC_OPTION(offset) \
	{ "metric", 0, "COLUMN", "weigh by count, size, read_size, write_size or a duration such " \
	  "as io_time; by default size, or for waits wait_time", option_set_text, offset, .offer = offer_metrics }

/* The --format for stacks replaces that of result_options, which is their first. */
#define STACK_GROUPS(results, rules, selection) \
	GROUP("Views", stack_view_options, results), \
	RULES_GROUP(rules), \
	SELECTING_GROUP(selection), \
	GROUP("Format", stack_format_options, results), \
	GROUP("Output", result_options + 1, results.rows) /* NOLINT: a member's name */
/* clang-format on */

bool is_order_of_frames(const char *order);
/* Settles the format, and checks that the options go together. */
MUST_CHECK struct error *stack_results_settle(struct stack_results *results);
/* The view may change the profile. */
MUST_CHECK struct error *stack_results_write(const struct stack_results *results,
					     struct profile *profile, const char *title);
