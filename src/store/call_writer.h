/* The call and link tables, as a correlator's sink. */
#pragma once

#include "base/vector.h"
#include "ledger/file_call.h"
#include "store/bulk_insert.h"
#include "store/contexts.h"

struct call_writer {
	struct contexts *contexts;
	struct bulk_insert calls;
	sqlite3_stmt *amend, *add_link;
	VECTOR(int64_t) values; /* of the rows that follow inserted_id */
	int64_t inserted_id;
};

MUST_CHECK struct error *call_writer_open(struct call_writer *writer, sqlite3 *db,
					  struct contexts *contexts);
void call_writer_close(struct call_writer *writer);
struct call_sink call_writer_sink(struct call_writer *writer);
/* Rows are gathered, and reach the table no later than this. */
MUST_CHECK struct error *call_writer_flush(struct call_writer *writer);
