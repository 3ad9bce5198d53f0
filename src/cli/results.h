/* Where a command's rows go, and in which format. */
#pragma once

#include "cli/destination.h"
#include "cli/options.h"
#include "output/sheet.h"

struct result_settings {
	const char *path; /* NULL for stdout */
	struct sheet_style style;
	bool for_people; /* once the format is chosen */
};

extern const struct option_spec result_options[];
/* The first of those is --format, which a command with further formats replaces. */
#define FORMAT_OPTIONS 1
#define OUTPUT_GROUP(member) GROUP("Output", result_options, member)

/* Settles the format: as given, else by the file's ending, else `fallback`. */
MUST_CHECK struct error *results_choose_format(struct result_settings *settings,
					       enum format fallback);

/* Writes the rows that a call gives to `sink`. */
#define WRITE_RESULTS(settings, sink, ...)  \
	WRITE_FILE((settings)->path, file_, \
		   WRITE_SHEET(&(settings)->style, file_, sink, __VA_ARGS__))
