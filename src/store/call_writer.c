#include "store/call_writer.h"

struct error *call_writer_open(struct call_writer *writer, sqlite3 *db, struct contexts *contexts)
{
	writer->contexts = contexts;
	const struct trace_table *table = &trace_tables[TABLE_FILE_IO];
	TRY(table_writer_open(&writer->calls, db, table->stored_name, table->fields));
	return database_prepare(
		db,
		"INSERT INTO link VALUES (?,?,?,?,?) ON CONFLICT DO UPDATE SET "
		"caused = caused OR excluded.caused, waited = waited OR excluded.waited, "
		"caused_bytes = caused_bytes + excluded.caused_bytes",
		&writer->add_link);
}

void call_writer_close(struct call_writer *writer)
{
	table_writer_close(&writer->calls);
	sqlite3_finalize(TAKE(writer->add_link));
}

static struct error *store_row(void *target, const struct call_row *row)
{
	struct call_writer *writer = target;
	uint32_t context;
	TRY(contexts_find_call(writer->contexts, row->call, &context));
	const int64_t values[] = {
		context,
		id_or_unknown(row->call->file),
		row->time_ns,
		difference_if_known(row->time_ns, row->call->start_ns),
#define REPORTED(field, name, ...) row->call->name,
#define DERIVED(field, name, ...) row->effect.name,
#define COMPUTED(field, name, expression, ...) expression,
#include "schema/file_io.def"
	};
	return table_writer_add(&writer->calls, values);
}

static struct error *amend_row(void *target, int64_t call_id, const struct call_effect *effect)
{
	return table_writer_correct(&((struct call_writer *)target)->calls, call_id, effect);
}

static struct error *add_link(void *target, const struct call_link *link)
{
	return STATEMENT_RUN(((struct call_writer *)target)->add_link, SQL_NUMBER(link->call_id),
			     SQL_NUMBER(link->io_id), SQL_NUMBER(link->caused),
			     SQL_NUMBER(link->waited == ANSWER_UNKNOWN ? UNKNOWN : link->waited),
			     SQL_NUMBER(link->caused_bytes));
}

struct call_sink call_writer_sink(struct call_writer *writer)
{
	return (struct call_sink){ writer, store_row, amend_row, add_link };
}
