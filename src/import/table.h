/* A CSV table whose columns are found by their titles, in any order, locale and unit. */
#pragma once

#include "import/lines.h"

#define MAX_FIELDS 128

/* A record, as RFC 4180 has them and with any delimiter. */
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
/* Makes one cell of that at `index` and the next, if there is one. */
void csv_join(struct csv_record *record, size_t index, char delimiter);
/* The number of cells up to the last that is not blank. */
size_t csv_width(const struct csv_record *record);
/* Empty past the last cell. */
struct span csv_cell(const struct csv_record *record, size_t index);

enum measure {
	MEASURE_TEXT,
	MEASURE_COUNT,	 /* a whole number with no unit */
	MEASURE_INSTANT, /* in seconds, unless its title has a unit */
	MEASURE_DURATION,
	MEASURE_BYTES,
};

/* Titles are matched without their unit, case, blanks and punctuation. */
struct table_title {
	const char *text; /* NULL ends a list */
	int field;	  /* an index below MAX_FIELDS, which several titles can share */
	enum measure measure;
};

struct table_column {
	const struct table_title *title; /* NULL if the file lacks the field */
	size_t position;
	int64_t scale; /* nanoseconds or bytes in one unit; 0 if the title names none */
};

struct table {
	struct job *job;
	struct csv_record header;
	struct table_column columns[MAX_FIELDS];
	char delimiter, decimal_mark;
	bool padded; /* with blanks after the delimiter, which are then no part of a name */
	const struct csv_record *row;
};

typedef struct error *(*table_step)(struct table *table);

/* Finds the columns of a header line. Free table->header afterwards. */
MUST_CHECK struct error *table_read_header(struct table *table, const struct table_title *titles,
					   const char *line);
/* How many fields a line would name, were it a header. */
int table_count_fields(const struct table_title *titles, const char *line);
/* Reads the header, which is the current line, and all rows. `check` may refuse the header. */
MUST_CHECK struct error *table_read(struct lines *lines, const struct table_title *titles,
				    table_step check, table_step read_row);

static inline bool table_has(const struct table *table, int field)
{
	return table->columns[field].title;
}

/* Of the current row. Both are empty where the file lacks the field. */

/* Without the apostrophe that keeps a spreadsheet from taking a name for a formula. */
struct span table_text(const struct table *table, int field);
/* Without blanks around it. */
struct span table_word(const struct table *table, int field);
/* In nanoseconds or bytes. UNKNOWN for an empty cell. Only an instant may be negative. */
MUST_CHECK struct error *table_number(const struct table *table, int field, int64_t max,
				      int64_t *value);
/* "TITLE is 'VALUE', " and then the complaint. */
NEW_ERROR struct error *table_bad_cell(const struct table *table, int field, const char *complaint);
