/* The io and part tables, as a ledger's sink. */
#pragma once

#include "base/vector.h"
#include "ledger/correlator.h"
#include "store/bulk_insert.h"
#include "store/contexts.h"

struct row_writer {
	struct contexts contexts;
	struct bulk_insert io;
	sqlite3_stmt *insert_part, *select_rows, *select_parts, *update_row;
	VECTOR(int64_t) values;
	struct correlator *correlator; /* if set, is shown each row; not ours */
};

MUST_CHECK struct error *row_writer_open(struct row_writer *writer, sqlite3 *db);
void row_writer_close(struct row_writer *writer);
struct ledger_sink row_writer_sink(struct row_writer *writer);
