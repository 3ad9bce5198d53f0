#include "store/call_writer.h"

#define EFFECT_COLUMNS "async_ns, disk_count, disk_read_bytes, disk_written_bytes"
#define MAX_GATHERED_ROWS 4096

/* The effect comes first, so that it can be amended in a row that is not yet inserted. */
static const char call_columns[] = EFFECT_COLUMNS
	", context, time_ns, since_start_ns, size_bytes, file_offset_bytes, "
	"requested_bytes, result, cpu_ns, cache_hit, waited_count, disk_ns, ready_ns, hit_bytes";

struct error *call_writer_open(struct call_writer *writer, sqlite3 *db, struct contexts *contexts)
{
	writer->contexts = contexts;
	TRY(database_execute(db, "INSERT INTO call_format VALUES (2)"));
	TRY(bulk_insert_open(&writer->calls, db, "call", call_columns));
	TRY(database_prepare(db, "UPDATE call SET (" EFFECT_COLUMNS ") = (?,?,?,?) WHERE id = ?",
			     &writer->amend));
	return database_prepare(
		db,
		"INSERT INTO link VALUES (?,?,?,?,?) ON CONFLICT DO UPDATE SET "
		"caused = caused OR excluded.caused, "
		"waited = iif(max(waited, excluded.waited) = 1, 1, min(waited, excluded.waited)), "
		"caused_bytes = caused_bytes + excluded.caused_bytes",
		&writer->add_link);
}

void call_writer_close(struct call_writer *writer)
{
	bulk_insert_close(&writer->calls);
	sqlite3_finalize(TAKE(writer->amend));
	sqlite3_finalize(TAKE(writer->add_link));
	vector_free(&writer->values);
}

struct error *call_writer_flush(struct call_writer *writer)
{
	if (!writer->values.count)
		return NULL;
	size_t row_count = TAKE_VALUE(writer->values.count, 0) / writer->calls.column_count;
	writer->inserted_id += row_count;
	return bulk_insert_run(&writer->calls, writer->values.items, row_count);
}

static struct error *store_row(void *target, const struct call_row *row)
{
	struct call_writer *writer = target;
	const struct file_call *call = row->call;
	uint32_t context;
	TRY(contexts_find_call(writer->contexts, call, &context));
	const int64_t values[] = {
		row->effect.async_ns,
		row->effect.count,
		row->effect.read_bytes,
		row->effect.written_bytes,
		context,
		row->time_ns,
		difference_if_known(row->time_ns, call->start_ns),
		call_size_bytes(call),
		call->file_offset_bytes,
		call->requested_bytes,
		call->result,
		call->cpu_ns,
		row->cache_hit,
		row->waited_count,
		row->disk_ns,
		call->ready_ns,
		row->hit_bytes,
	};
	if (writer->values.count >= MAX_GATHERED_ROWS * ARRAY_SIZE(values))
		TRY(call_writer_flush(writer));
	TRY(vector_reserve(&writer->values, writer->values.count + ARRAY_SIZE(values)));
	memcpy(writer->values.items + writer->values.count, values, sizeof(values));
	writer->values.count += ARRAY_SIZE(values);
	return NULL;
}

static struct error *amend_row(void *target, int64_t call_id, const struct call_effect *effect)
{
	struct call_writer *writer = target;
	const int64_t values[] = { effect->async_ns, effect->count, effect->read_bytes,
				   effect->written_bytes };
	if (call_id <= writer->inserted_id)
		return STATEMENT_RUN(writer->amend, SQL_NUMBER(values[0]), SQL_NUMBER(values[1]),
				     SQL_NUMBER(values[2]), SQL_NUMBER(values[3]),
				     SQL_NUMBER(call_id));
	memcpy(writer->values.items +
		       (call_id - writer->inserted_id - 1) * writer->calls.column_count,
	       values, sizeof(values));
	return NULL;
}

static struct error *add_link(void *target, const struct call_link *link)
{
	return STATEMENT_RUN(((struct call_writer *)target)->add_link, SQL_NUMBER(link->call_id),
			     SQL_NUMBER(link->io_id), SQL_NUMBER(link->caused),
			     SQL_NUMBER(link->waited), SQL_NUMBER(link->caused_bytes));
}

struct call_sink call_writer_sink(struct call_writer *writer)
{
	return (struct call_sink){ writer, store_row, amend_row, add_link };
}
