/* Where a command's rows go, and in which format. */
#pragma once

#include "cli/options.h"
#include "output/sheet.h"

struct result_settings {
	const char *path; /* NULL for stdout */
	struct sheet_style style;
};

extern const struct option_spec result_options[];
#define OUTPUT_GROUP(member) GROUP("Output", result_options, member)

/* Settles the format: as given, else by the file's ending, else `fallback`. */
MUST_CHECK struct error *results_choose_format(struct result_settings *settings,
					       enum format fallback);

/* Writes the rows that `produce` gives to its sink, through destination_write(). */
MUST_CHECK struct error *
results_write(const struct result_settings *settings,
	      struct error *(*produce)(void *source, const struct row_sink *sink), void *source);
