/* What the formats share. */
#pragma once

#include "base/pool.h"
#include "output/numbers.h"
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
