/* Typed rows: what a query yields, and what every output format takes. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "base/numbers.h"

enum unit {
	UNIT_TEXT,
	UNIT_NONE, /* a number that is shown as it is, such as an id */
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_OFFSET,   /* bytes from the start of a disk */
	UNIT_INSTANT,  /* nanoseconds since the trace began */
	UNIT_DURATION, /* nanoseconds */
	UNIT_PERCENT,
	UNIT_PER_SECOND,
	UNIT_BYTES_PER_SECOND,
};

/* What a name ends with: in SQL and JSON, or else in CSV. */
const char *unit_suffix(enum unit unit, bool in_csv);

struct field {
	const char *name;			   /* for programs; a format adds the unit */
	const char *title;			   /* for people */
	const char *wpa_title;			   /* without the unit; NULL if WPA has none */
	const char *(*wpa_word)(const char *word); /* WPA's spelling of a value; may be NULL */
	const char *null_text;			   /* for people, if not "[unknown]" */
	enum unit unit;
	bool is_prose; /* as the last field of a narrow table, it is wrapped and not cut */
};

enum cell_type {
	CELL_NULL,
	CELL_BLANK, /* does not apply to this row: NULL to programs, nothing to people */
	CELL_INTEGER,
	CELL_REAL,
	CELL_TEXT, /* any bytes; may stand in a field of numbers */
};

struct cell {
	enum cell_type type;
	union {
		int64_t integer;
		double real;
		const char *text;
	};
};

static inline struct cell integer_cell(int64_t value)
{
	return (struct cell){ known(value) ? CELL_INTEGER : CELL_NULL, .integer = value };
}

static inline struct cell real_cell(double value)
{
	return (struct cell){ CELL_REAL, .real = value };
}

static inline struct cell text_cell(const char *text)
{
	return (struct cell){ text ? CELL_TEXT : CELL_NULL, .text = text };
}

static inline bool cell_is_number(const struct cell *cell)
{
	return cell->type == CELL_INTEGER || cell->type == CELL_REAL;
}

static inline double cell_number(const struct cell *cell)
{
	return cell->type == CELL_REAL ? cell->real : (double)cell->integer;
}

static inline bool cell_has_value(const struct cell *cell)
{
	return cell->type != CELL_NULL && cell->type != CELL_BLANK;
}

/* What is unknown comes last, whichever the direction. */
static inline int compare_cells(const struct cell *a, const struct cell *b, bool descending)
{
	if (!cell_has_value(a) || !cell_has_value(b))
		return cell_has_value(b) - cell_has_value(a);
	int order = a->type == CELL_TEXT ? strcmp(a->text, b->text) :
		    a->type == CELL_REAL || b->type == CELL_REAL ?
					   COMPARE(cell_number(a), cell_number(b)) :
					   COMPARE(a->integer, b->integer);
	return descending ? -order : order;
}

struct row {
	const struct cell *cells;
	/* The rest describes a row of an outline, whose first field holds every level's label. */
	const struct field *label; /* what the first cell is in this row; may be NULL */
	int indent;
	bool is_heading, is_total;
};

struct row_sink {
	void *target;
	/* Called once, before any row. What a call is given need last only until it returns. */
	struct error *(*begin)(void *target, const struct field *fields, size_t count);
	struct error *(*row)(void *target, const struct row *row);
};
