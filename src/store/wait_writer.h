/* The wait and wait_link tables, as a wait ledger's sink. */
#pragma once

#include "store/contexts.h"
#include "store/table_writer.h"

struct wait_writer {
	struct contexts *contexts; /* not ours */
	struct table_writer waits;
	sqlite3_stmt *add_link;
};

MUST_CHECK struct error *wait_writer_open(struct wait_writer *writer, sqlite3 *db,
					  struct contexts *contexts);
void wait_writer_close(struct wait_writer *writer);
struct wait_sink wait_writer_sink(struct wait_writer *writer);
