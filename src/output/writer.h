/* What a format must implement, and the state that the formats share. */
#pragma once

#include "base/cleanup.h"
#include "base/pool.h"
#include "output/numbers.h"
#include "output/style.h"

/* A row that a table buffers until it knows its widths. */
struct buffered_row {
	int indent;
	bool is_heading, is_total;
};

struct sheet {
	struct sheet_style style;
	FILE *file;
	struct field *fields;
	size_t field_count, row_count;
	struct pool texts;
	VECTOR(struct buffered_row) buffered_rows;
	VECTOR(const char *) buffered_cells;
	bool *has_numbers; /* for each field */
};

struct format_writer {
	struct error *(*begin)(struct sheet *sheet);
	struct error *(*row)(struct sheet *sheet, const struct row *row);
	struct error *(*end)(struct sheet *sheet); /* may be NULL */
};

extern const struct format_writer table_writer, markdown_writer, delimited_writer, json_writer;
