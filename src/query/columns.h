/* Every column, described once for grouping, export, help and each output format. */
#pragma once

#include "query/getters.h"

enum aggregate {
	AGGREGATE_SAME, /* the value, if every row has the same */
	AGGREGATE_SUM,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
	AGGREGATE_AVG,
	AGGREGATE_COUNT,
	AGGREGATE_DISTINCT,
	AGGREGATE_STDDEV,
	AGGREGATE_SHARE, /* the sum, as a share of the total's */
	AGGREGATE_RATE,	 /* the sum, for each second that passed */
	AGGREGATE_PERCENTILE,
	AGGREGATE_RATIO, /* the only one of a column that has a divisor */
};

struct column {
	struct field field;
	enum aggregate aggregate; /* its default */
	unsigned traits;	  /* see enum column_trait */
	const char *meaning;
	const char *sql; /* of one that the views lack: an expression that gives the same */
	column_getter *get;
	struct slots slots;
	struct needs needs;
	column_getter *get_divisor;   /* if set, it is a ratio of two sums */
	column_getter *get_unsettled; /* the part of the divisor whose dividend is not known */
	/*
	 * If set, a row's value may be the sum of several, whose number is in the field
	 * slots.second. This gives the value only of a row that is no such sum.
	 */
	column_getter *get_single;
};

/* The view's columns in their order, then the others, then NULL. */
const struct column *column_at(enum table_id table, size_t index);

/* Takes the name with or without its unit. NULL if there is no such column. */
const struct column *column_named(enum table_id table, const char *name);
MUST_CHECK struct error *column_find(enum table_id table, const char *name,
				     const struct column **column);

static inline const struct column *id_column(enum table_id table)
{
	return column_at(table, 0);
}

/*
 * For people, `path` says what I/O with no path was for, unless it has a text of its own for that.
 * Any other column is returned as it is.
 */
const struct column *column_for_people(const struct column *column);
/* Adds what reading the column takes. */
void column_add_needs(const struct column *column, struct needs *needs);

static inline int64_t column_value(const struct column *column, const struct source *source,
				   const struct io_row *row)
{
	return column->get(column->slots, source, row);
}

static inline struct cell column_cell(const struct column *column, const struct pool *texts,
				      int64_t value)
{
	return column->field.unit == UNIT_TEXT ? text_cell(pool_text(texts, value)) :
						 integer_cell(value);
}

/* Whether a part's value says how much of its request it is, or where in it. */
static inline bool column_measures_part(const struct column *column)
{
	return column->traits & COLUMN_DIVIDED || column->field.unit == UNIT_OFFSET;
}

static inline bool column_is(const struct column *column, const char *name)
{
	return strcmp(column->field.name, name) == 0;
}
