/* The call and link tables, as a correlator's sink. */
#pragma once

#include "store/contexts.h"
#include "store/table_writer.h"

struct call_writer {
	struct contexts *contexts;
	struct table_writer calls;
	sqlite3_stmt *add_link;
};

MUST_CHECK struct error *call_writer_open(struct call_writer *writer, sqlite3 *db,
					  struct contexts *contexts);
void call_writer_close(struct call_writer *writer);
struct call_sink call_writer_sink(struct call_writer *writer);
