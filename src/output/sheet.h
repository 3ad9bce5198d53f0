/* Writes typed rows in any format. Text is made harmless for the format, whatever its bytes. */
#pragma once

#include "base/cleanup.h"
#include "base/pool.h"
#include "base/suggest.h"
#include "output/numbers.h"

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

/* Offers each format that it passes over as a suggestion. */
bool format_find(struct suggestion *name, enum format *format);
/* FORMAT_UNSET if the file name's ending is not that of a format. */
enum format format_by_ending(const char *path);

/* A row that a table buffers until it knows its widths. */
struct buffered_row {
	int indent;
	bool is_heading, is_total;
};

/* The state that the formats share. */
struct sheet {
	struct sheet_style style;
	FILE *file;
	struct row_sink sink;
	struct field *fields;
	size_t field_count, row_count;
	struct pool texts;
	VECTOR(struct buffered_row) buffered_rows;
	VECTOR(const char *) buffered_cells;
	bool *has_numbers; /* for each field */
};

/* What a format must implement. */
struct format_writer {
	struct error *(*begin)(struct sheet *sheet);
	struct error *(*row)(struct sheet *sheet, const struct row *row);
	struct error *(*end)(struct sheet *sheet); /* may be NULL */
};

extern const struct format_writer table_writer, markdown_writer, delimited_writer, json_writer;

const struct row_sink *sheet_open(struct sheet *sheet, const struct sheet_style *style, FILE *file);
/* Writes what was buffered, unless making the rows ended in `error`, which it passes on. */
MUST_CHECK struct error *sheet_close(struct sheet *sheet, struct error *error);

/* Writes the rows that a call gives to `sink`, as in WRITE_SHEET(style, file, to, emit(to)). */
#define WRITE_SHEET(style, file, sink, ...)                                           \
	({                                                                            \
		struct sheet sheet_;                                                  \
		const struct row_sink *const sink = sheet_open(&sheet_, style, file); \
		sheet_close(&sheet_, __VA_ARGS__);                                    \
	})
