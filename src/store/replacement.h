/*
 * Changes a trace by renaming a changed copy over it. However the process ends, the one file is
 * whole, old or new, which SQLite's journal cannot give. Readers keep the file that they opened.
 * The trace must be open for annotating, which keeps other writers out. Only trace_close() may
 * follow.
 */
#pragma once

#include "store/trace.h"

/* `change` is given the copy, in the newest format and within a transaction. */
MUST_CHECK struct error *trace_replace(struct trace *trace,
				       struct error *(*change)(void *target, sqlite3 *copy),
				       void *target);

/*
 * Moves the rows of the -wal file into the trace, which must come before any change. The log goes
 * only after the rename, and applying it again is harmless only to a copy that has the same pages.
 */
MUST_CHECK struct error *trace_absorb_log(struct trace *trace);
