/* The records of a CSV file, as RFC 4180 has them and with any delimiter. */
#pragma once

#include "import/lines.h"

#define MAX_CELLS 1024

struct csv_record {
	VECTOR(char) text; /* the cells, each ended by a zero byte */
	VECTOR(size_t) starts;
	int64_t line; /* where it begins */
	bool open;    /* a quoted cell goes on past the text read so far */
	bool unended; /* it has no line end, so it may be cut short */
};

void csv_record_free(struct csv_record *record);

/* Splits one line by itself. */
MUST_CHECK struct error *csv_split(struct csv_record *record, const char *line, char delimiter);
/* Reads the record that begins at the current line, and leaves `lines` at its last. */
MUST_CHECK struct error *csv_read(struct csv_record *record, struct lines *lines, char delimiter);
/* Makes one cell of that at `index` and the next, if there is one. */
void csv_join(struct csv_record *record, size_t index, char delimiter);
/* The number of cells up to the last that is not blank. */
size_t csv_width(const struct csv_record *record);
/* Empty past the last cell. */
struct span csv_cell(const struct csv_record *record, size_t index);
