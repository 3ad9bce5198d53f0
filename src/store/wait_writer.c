#include "store/wait_writer.h"

struct error *wait_writer_open(struct wait_writer *writer, sqlite3 *db, struct contexts *contexts)
{
	writer->contexts = contexts;
	const struct trace_table *table = &trace_tables[TABLE_IO_WAIT];
	TRY(table_writer_open(&writer->waits, db, table->stored_name, table->fields));
	return database_prepare(db,
				"INSERT INTO wait_link VALUES (?,?,?) ON CONFLICT DO UPDATE SET "
				"awaited = awaited OR excluded.awaited",
				&writer->add_link);
}

void wait_writer_close(struct wait_writer *writer)
{
	table_writer_close(&writer->waits);
	sqlite3_finalize(TAKE(writer->add_link));
}

static struct error *store_row(void *target, const struct wait_row *row)
{
	struct wait_writer *writer = target;
	uint32_t context;
	TRY(contexts_find_wait(writer->contexts, row, &context));
	const int64_t values[] = {
		context,
		id_or_unknown(row->wait->file),
		row->time_ns,
		row->time_ns - row->wait->start_ns,
#define REPORTED(field, name, ...) row->wait->name,
#define COMPUTED(field, name, expression, ...) expression,
#include "schema/io_wait.def"
	};
	return table_writer_add(&writer->waits, values);
}

static struct error *add_link(void *target, int64_t wait_id, int64_t io_id, bool is_awaited)
{
	return STATEMENT_RUN(((struct wait_writer *)target)->add_link, SQL_NUMBER(wait_id),
			     SQL_NUMBER(io_id), SQL_NUMBER(is_awaited));
}

struct wait_sink wait_writer_sink(struct wait_writer *writer)
{
	return (struct wait_sink){ writer, store_row, add_link };
}
