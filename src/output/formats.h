/* What the formats share. */
#pragma once

#include "base/pool.h"
#include "base/units.h"
#include "output/sheet.h"

/* A row that a table holds until it knows its widths. */
struct held_row {
	int indent;
	bool is_heading, is_total;
};

struct sheet {
	struct sheet_style style;
	FILE *file;
	struct field *fields;
	size_t field_count, row_count;
	struct pool texts;
	VECTOR(struct held_row) held_rows;
	VECTOR(const char *) held_cells;
	bool *has_numbers; /* for each field */
};

struct format_writer {
	struct error *(*begin)(struct sheet *sheet);
	struct error *(*row)(struct sheet *sheet, const struct row *row);
	struct error *(*end)(struct sheet *sheet); /* may be NULL */
};

extern const struct format_writer table_writer, markdown_writer, delimited_writer, json_writer;

/* Room for any number that the functions below write. They return its end, and add no NUL. */
#define NUMBER_ROOM 48

/* Writes value / 10^decimals, exactly. */
char *put_fixed(char *out, int64_t value, int decimals);
/* A number for programs. Times are seconds and microseconds in CSV, else nanoseconds. */
char *put_plain_number(char *out, const struct cell *cell, enum unit unit, bool in_csv);
struct short_text human_number(const struct cell *cell, enum unit unit);
