#include "cli/results.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/units.h"
#include "cli/completion/offers.h"

static struct error *set_format(void *field, const char *value)
{
	struct suggestion suggestion = { .typed = value };
	if (format_find(&suggestion, field))
		return NULL;
	return suggestion_error(&suggestion, "format",
				"use table, csv, tsv, json, markdown or wpa");
}

static struct error *set_delimiter(void *field, const char *value)
{
	if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0)
		value = "\t";
	if (strlen(value) != 1 || !strchr(",;:|\t ^~!#", *value))
		return error_usage("'%s' cannot separate cells; use one of , ; : | ^ ~ ! # or a "
				   "space, or 'tab'",
				   value);
	*(char *)field = *value;
	return NULL;
}

#define STYLE(member) offsetof(struct result_settings, style.member)

static const struct choice format_choices[] = {
	{ "table" }, { "csv" }, { "tsv" }, { "json" }, { "markdown" }, { "wpa" }, { NULL },
};

const struct option_spec result_options[] = {
	{ "format", 0, "FORMAT", "write in this format", set_format, STYLE(format),
	  .choices = format_choices },
	{ "output", 'o', "FILE", "write to FILE, whose ending picks the format", option_set_text,
	  offsetof(struct result_settings, path), .offer = offer_files },
	{ "delimiter", 0, "CHAR", "separate the cells of CSV with this", set_delimiter,
	  STYLE(delimiter) },
	{ "decimal-comma", 0, NULL, "write 1,5 in CSV, and separate cells with ';'",
	  option_set_true, STYLE(decimal_comma) },
	{ "bom", 0, NULL, "begin CSV with a byte order mark, which Excel needs to see UTF-8",
	  option_set_true, STYLE(bom) },
	{ NULL },
};

/* 0 where the output is no terminal and COLUMNS is not set. */
static int terminal_width(void)
{
	const char *columns = getenv("COLUMNS");
	int64_t width = 0;
	struct error *error = columns ? parse_integer(columns, 1, INT32_MAX, &width) : NULL;
	if (columns && !error)
		return width;
	error_free(error);
	struct winsize size;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool terminal_takes_bold(void)
{
	const char *type = getenv("TERM"), *no_color = getenv("NO_COLOR");
	return isatty(STDOUT_FILENO) && type && strcmp(type, "dumb") != 0 &&
	       !(no_color && *no_color);
}

struct error *results_choose_format(struct result_settings *settings, enum format fallback)
{
	struct sheet_style *style = &settings->style;
	bool wants_csv = style->delimiter || style->decimal_comma || style->bom;
	if (settings->path && strcmp(settings->path, "-") == 0)
		settings->path = NULL;
	if (!style->format && settings->path) {
		TRY(check_ending_for_rows(settings->path));
		style->format = format_by_ending(settings->path);
	}
	if (!style->format)
		style->format = wants_csv ? FORMAT_CSV : fallback;
	if (wants_csv && !format_is_delimited(style->format))
		return error_usage("--delimiter, --decimal-comma and --bom are for CSV; add "
				   "--format csv");
	if (style->delimiter && style->delimiter != '\t' && style->format == FORMAT_TSV)
		return error_usage("TSV is separated by tabs; use --format csv with --delimiter");
	settings->for_people = format_is_for_people(style->format);
	if (!settings->path) {
		style->width = terminal_width();
		style->bold = terminal_takes_bold();
	}
	return NULL;
}
