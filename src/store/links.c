#include "store/links.h"

#include "store/trace.h"

#define OF_CALLS "SELECT call_id, io_id, caused, waited FROM file_io_link WHERE "
#define OF_WAITS "SELECT wait_id, io_id, 0, awaited FROM io_wait_link WHERE "

static struct error *add_links(struct trace *trace, const char *sql, const int64_t *ids,
			       size_t count, row_links *links)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *select = NULL;
	TRY(trace_blame(trace, database_prepare(trace->db, sql, &select)));
	for (size_t i = 0; i < count; i++) {
		sqlite3_reset(select);
		sqlite3_bind_int64(select, 1, ids[i]);
		for (bool has_row;;) {
			TRY(trace_blame(trace, statement_step(select, &has_row)));
			if (!has_row)
				break;
			TRY(vector_push(links, (struct row_link){ column_number(select, 0),
								  column_number(select, 1),
								  sqlite3_column_int(select, 2),
								  sqlite3_column_int(select, 3) }));
		}
	}
	return NULL;
}

struct error *trace_links_of_rows(struct trace *trace, enum table_id table, const int64_t *ids,
				  size_t count, row_links *links)
{
	return add_links(trace,
			 table == TABLE_IO_WAIT ? OF_WAITS "wait_id = ?" : OF_CALLS "call_id = ?",
			 ids, count, links);
}

struct error *trace_links_of_io(struct trace *trace, enum table_id table, int64_t io_id,
				row_links *links)
{
	return add_links(trace,
			 table == TABLE_IO_WAIT ? OF_WAITS "io_id = ?" : OF_CALLS "io_id = ?",
			 &io_id, 1, links);
}
