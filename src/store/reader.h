/* Reads a trace, as it was at the moment it was opened. Nothing in the file is trusted. */
#pragma once

#include "base/cleanup.h"
#include "store/facts.h"

struct trace_options {
	const char *path;
	bool for_annotating;
};

struct trace;

/* Not for a trace that this process is writing: looking at the file drops the writer's locks. */
MUST_CHECK struct error *trace_open(const struct trace_options *options, struct trace **result);
/* Takes over, even on failure, the connection that has just written a trace in memory. */
MUST_CHECK struct error *trace_adopt(struct sqlite3 *db, struct trace **result);
void trace_close(struct trace *trace);
DEFINE_CLEANUP(struct trace *, trace_close)

/*
 * Another handle on the same rows, for another thread to scan and search. It must be closed
 * first. NULL where that cannot be had, as while the trace is growing.
 */
struct trace *trace_twin(const struct trace *trace);

/* Gives up the snapshot, so that others can change the file. Nothing may be read until resumed. */
MUST_CHECK struct error *trace_pause(struct trace *trace);
/* False if the file has changed since: the trace is then fit only to be closed. */
bool trace_resume(struct trace *trace);

const struct trace_facts *trace_facts(const struct trace *trace);
/* Values of trace_info: NULL or UNKNOWN where the key is absent. */
const char *trace_info_text(const struct trace *trace, const char *key);
int64_t trace_info_number(const struct trace *trace, const char *key);

struct part_id {
	int64_t io_id;
	int64_t before_bytes; /* UNKNOWN for the whole request */
};

/*
 * Gives the parts this annotation in place of any other, or with NULL none, and replaces the file.
 * Only trace_close() may follow.
 */
MUST_CHECK struct error *trace_annotate(struct trace *trace, const struct part_id *parts,
					size_t count, const char *text);

/* Runs one statement of a user's, which may only read. percentile() and REGEXP are added. */
MUST_CHECK struct error *trace_run_sql(struct trace *trace, const char *sql,
				       const struct row_sink *sink);
/* Checks a user's condition over a table's view, and reports each column of it that is used. */
MUST_CHECK struct error *trace_check_condition(struct trace *trace, enum table_id table,
					       const char *condition,
					       void (*uses)(void *target, const char *column),
					       void *target);

/* `column` is "" where only the table is known to be read, as by count(*). */
typedef void column_reader(void *target, const char *table, const char *column);

/* Reports each column that a user's statement reads, from a view or a table, without running it. */
MUST_CHECK struct error *trace_columns_read(struct trace *trace, const char *sql,
					    column_reader *reads, void *target);
