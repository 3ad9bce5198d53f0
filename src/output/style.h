/* The output formats, and the options that change how they are written. */
#pragma once

#include <stdbool.h>

enum format {
	FORMAT_UNSET,
	FORMAT_TABLE,
	FORMAT_CSV,
	FORMAT_TSV,
	FORMAT_JSON,
	FORMAT_MARKDOWN,
	FORMAT_WPA,
	FORMAT_COUNT,
};

struct sheet_style {
	enum format format;
	char delimiter; /* 0 for the format's own */
	bool decimal_comma, bom;
	int width; /* that a table is fitted to; 0 for no limit */
	bool bold; /* a table may use the terminal's bold type */
};

static inline bool format_is_for_people(enum format format)
{
	return format == FORMAT_TABLE || format == FORMAT_MARKDOWN;
}

static inline bool format_is_delimited(enum format format)
{
	return format == FORMAT_CSV || format == FORMAT_TSV || format == FORMAT_WPA;
}
