/* Which view of stacks a command shows, and in which format. */
#pragma once

#include "analysis/stack_views.h"
#include "cli/results.h"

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
	bool has_order;
	int64_t width;
};

/* Both fill a struct stack_results. */
extern const struct option_spec stack_view_options[], stack_format_options[];
/* What is left of result_options: stack_format_options replaces its first, --format. */
#define STACK_FILE_OPTIONS (result_options + 1)

/* Settles the format, and checks that the options go together. */
MUST_CHECK struct error *stack_results_settle(struct stack_results *results);
/* The view may change the profile. */
MUST_CHECK struct error *stack_results_write(const struct stack_results *results,
					     struct profile *profile, const char *title);
