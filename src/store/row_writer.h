/* The tables of requests, their parts and their totals, as a ledger's sink. */
#pragma once

#include "ledger/correlator.h"
#include "store/block_writer.h"
#include "store/contexts.h"
#include "store/segment_writer.h"

struct row_writer {
	struct contexts contexts;
	struct totals totals;
	struct segment_writer segments;
	struct block_writer io;
	sqlite3_stmt *insert_part, *select_trait, *select_parts;
	struct correlator *correlator; /* if set, is shown each row; not ours */
};

MUST_CHECK struct error *row_writer_open(struct row_writer *writer, sqlite3 *db);
void row_writer_close(struct row_writer *writer);
/* Must come before each commit. */
MUST_CHECK struct error *row_writer_flush(struct row_writer *writer);
struct ledger_sink row_writer_sink(struct row_writer *writer);
