/* A random trace, open both to our queries and to a connection with nothing of ours added. */
#pragma once

#include "query/pivot.h"
#include "support.h"

extern struct dataset *fixture_dataset;

void fixture_begin(uint64_t seed, int64_t io_count);
void fixture_begin_with_calls(uint64_t seed, int64_t io_count);
void fixture_begin_with_waits(uint64_t seed, int64_t io_count);
void fixture_begin_steady(uint64_t seed, int64_t io_count);
/* Alters the trace, and opens it again. */
void fixture_change(const char *sql);
void fixture_end(void);

/* Runs SQL on the plain connection. Gives its first value, or UNKNOWN if it has no rows. */
PRINTF_LIKE(1) int64_t number(const char *format, ...);
/* Puts the pivot's rows in that connection's table `got`, whose columns are c0, c1 and so on. */
void pivot_into_table(const struct selection *selection, const struct arrangement *arrangement,
		      enum layout layout);
/* The condition of a row of a pivot, as a new string of SQL. */
char *node_sql(const struct pivot *pivot, const struct pivot_node *node);

/* SQL for the instant that a row of a view belongs to. */
#define INSTANT \
	"coalesce(complete_time_ns, (SELECT value FROM trace_info WHERE key = 'duration_ns'))"

struct text {
	char text[4096];
};

PRINTF_LIKE(2) void append(struct text *text, const char *format, ...);
