/*
 * Traces of format 1. One is read in place, through temporary views that stand in for the tables
 * and views of the newest format. Only a change to it, such as an annotation, rewrites the file.
 */
#pragma once

#include "store/trace.h"

/* The SQL that makes those views, to be freed with sqlite3_free(). */
MUST_CHECK struct error *upgrade_views(char **sql);
/* Brings `copy`, which holds the same bytes as the trace, to the newest format. */
MUST_CHECK struct error *upgrade_copy(const struct trace *trace, sqlite3 *copy);
/* Fills the packed tables of `db` from a trace of format 1, whose views show them as empty. */
MUST_CHECK struct error *upgrade_pack_rows(const struct trace *trace, sqlite3 *db);
