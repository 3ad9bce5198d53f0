/* Predicates as the SQL that users type and read. Both forms select the same rows. */
#pragma once

#include "query/predicate.h"

/*
 * Recognizes comparisons of a column with constants of its own type, joined by AND, OR and NOT.
 * It never reports a mistake: it gives NULL, and the SQL is then SQLite's to run, or to refuse.
 */
struct predicate *predicate_parse(enum table_id table, const char *sql);
/* A new string, which predicate_parse() recognizes. Each column must be one that SQL can test. */
MUST_CHECK struct error *predicate_print(enum table_id table, const struct predicate *predicate,
					 char **sql);

/* `trace` is not: the views have a trace's own name, which a query may have replaced. */
static inline bool sql_can_test(const struct column *column)
{
	return column->sql || !(column->traits & COLUMN_NOT_IN_SQL || column_is(column, "trace"));
}
