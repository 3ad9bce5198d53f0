#include "store/row_writer.h"

#define DERIVED_COLUMNS "service_ns, busy_ns, qd_init, ibca, iacb, iaca, seek_bytes"

/* SQLite numbers the rows from 1 as the ledger does, and appends faster when left to. */
static const char io_columns[] =
	"disk, context, time_ns, since_init_ns, since_issue_ns, "
	"size_bytes, offset_bytes, " DERIVED_COLUMNS ", file_offset_bytes, volume_ns";

static const char select_rows_sql[] =
	"SELECT io.id, context, time_ns, time_ns - since_init_ns, time_ns - since_issue_ns, "
	"offset_bytes, size_bytes, " DERIVED_COLUMNS ", io_type, state FROM io "
	"CROSS JOIN context ON context.id = context CROSS JOIN trait ON trait.id = trait "
	"WHERE io.id > ? AND io.disk = ? ORDER BY io.id";

struct error *row_writer_open(struct row_writer *writer, sqlite3 *db)
{
	TRY(contexts_open(&writer->contexts, db));
	TRY(bulk_insert_open(&writer->io, db, "io", io_columns));
	TRY(database_prepare(db, "INSERT INTO part VALUES (?,?,?,?,?,?)", &writer->insert_part));
	TRY(database_prepare(db, select_rows_sql, &writer->select_rows));
	TRY(database_prepare(db, "SELECT context, before_bytes, size_bytes FROM part WHERE io = ?",
			     &writer->select_parts));
	return database_prepare(
		db, "UPDATE io SET (" DERIVED_COLUMNS ") = (?,?,?,?,?,?,?) WHERE id = ?",
		&writer->update_row);
}

void row_writer_close(struct row_writer *writer)
{
	contexts_close(&writer->contexts);
	bulk_insert_close(&writer->io);
	sqlite3_finalize(TAKE(writer->insert_part));
	sqlite3_finalize(TAKE(writer->select_rows));
	sqlite3_finalize(TAKE(writer->select_parts));
	sqlite3_finalize(TAKE(writer->update_row));
	vector_free(&writer->values);
}

/* The bytes of a request that one row of disk_io_part stands for. */
struct slice {
	uint32_t context;
	int64_t before_bytes, size_bytes;
};

static int64_t slice_share(const struct slice *slice, int64_t whole, int64_t request_bytes)
{
	if (slice->size_bytes == request_bytes)
		return whole;
	return part_share(whole, slice->before_bytes, slice->size_bytes, request_bytes);
}

static struct error *add_to_total(struct row_writer *writer, const struct ledger_row *row,
				  const struct slice *slice)
{
	const struct request *request = row->request;
	int64_t io_time_ns = difference_if_known(request->complete_ns, request->init_ns);
	struct total *total;
	TRY(contexts_total(&writer->contexts, slice->context, &total));
	total->count += !slice->before_bytes;
	total->merged += !!slice->before_bytes;
	total->timed += known(io_time_ns);
	total->size_bytes = sum_of_known(total->size_bytes, slice->size_bytes);
	total->io_time_ns = sum_of_known(total->io_time_ns, io_time_ns);
	total->io_time_max_ns = MAX(total->io_time_max_ns, io_time_ns);
	total->service_ns =
		sum_of_known(total->service_ns,
			     slice_share(slice, row->derived.service_ns, request->size_bytes));
	total->busy_ns = sum_of_known(
		total->busy_ns, slice_share(slice, row->derived.busy_ns, request->size_bytes));
	return NULL;
}

static struct error *store_parts(struct row_writer *writer, const struct ledger_row *row)
{
	const struct request *request = row->request;
	struct slice slice = { 0 };
	for (size_t i = 0; i < request->part_count; i++) {
		const struct part *part = &request->parts[i];
		slice.size_bytes = part->size_bytes;
		TRY(contexts_find(&writer->contexts, request, &part->origin, &slice.context));
		TRY(STATEMENT_RUN(writer->insert_part, SQL_NUMBER(row->io_id),
				  SQL_NUMBER(slice.before_bytes), SQL_ID(slice.context),
				  SQL_NUMBER(part->size_bytes), SQL_NUMBER(part->offset_bytes),
				  SQL_NUMBER(part->file_offset_bytes)));
		TRY(add_to_total(writer, row, &slice));
		slice.before_bytes += part->size_bytes;
	}
	return NULL;
}

static struct error *store_rows(void *target, const struct ledger_row *rows, size_t count)
{
	struct row_writer *writer = target;
	TRY(vector_reserve(&writer->values, count * writer->io.column_count));
	for (size_t i = 0; i < count; i++) {
		const struct ledger_row *row = &rows[i];
		const struct request *request = row->request;
		struct slice whole = { .size_bytes = request->size_bytes };
		TRY(contexts_find(&writer->contexts, request, &request->origin, &whole.context));
		TRY(request->part_count ? store_parts(writer, row) :
					  add_to_total(writer, row, &whole));
		const int64_t values[] = {
			request->disk ? (int64_t)request->disk : UNKNOWN,
			whole.context,
			row->time_ns,
			difference_if_known(row->time_ns, request->init_ns),
			difference_if_known(row->time_ns, request->issue_ns),
			request->size_bytes,
			request->offset_bytes,
			row->derived.service_ns,
			row->derived.busy_ns,
			row->derived.qd_init,
			row->derived.ibca,
			row->derived.iacb,
			row->derived.iaca,
			row->derived.seek_bytes,
			request->file_offset_bytes,
			request->volume_ns,
		};
		memcpy(&writer->values.items[i * ARRAY_SIZE(values)], values, sizeof(values));
	}
	TRY(bulk_insert_run(&writer->io, writer->values.items, count));
	return writer->correlator ? correlator_take_rows(writer->correlator, rows, count) : NULL;
}

static uint8_t column_word(sqlite3_stmt *statement, int column, const char *const *words,
			   uint8_t word_count)
{
	const char *text = (const char *)sqlite3_column_text(statement, column);
	for (uint8_t word = 0; text && word < word_count; word++) {
		if (words[word] && strcmp(text, words[word]) == 0)
			return word;
	}
	return 0;
}

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_reset)

static struct error *read_rows(void *target, uint32_t disk, int64_t after_id,
			       struct stored_row *rows, size_t capacity, size_t *count)
{
	AUTO(sqlite3_reset) sqlite3_stmt *select = ((struct row_writer *)target)->select_rows;
	sqlite3_bind_int64(select, 1, after_id);
	sqlite3_bind_int64(select, 2, disk);
	for (*count = 0; *count < capacity; ++*count) {
		bool has_row;
		TRY(statement_step(select, &has_row));
		if (!has_row)
			break;
		int64_t value[14];
		for (size_t i = 0; i < ARRAY_SIZE(value); i++)
			value[i] = column_number(select, i);
		rows[*count] = (struct stored_row){
			.io_id = value[0],
			.context = value[1],
			.time_ns = value[2],
			.init_ns = value[3],
			.issue_ns = value[4],
			.offset_bytes = value[5],
			.size_bytes = value[6],
			.derived = { value[7], value[8], value[9], value[10], value[11], value[12],
				     value[13] },
			.io_type = column_word(select, 14, io_type_names, IO_TYPE_COUNT),
			.state = column_word(select, 15, io_state_names, STATE_COUNT),
		};
	}
	return NULL;
}

static int64_t replace_term(int64_t sum, int64_t old_term, int64_t new_term)
{
	return sum_of_known(sum_of_known(sum, new_term), difference_if_known(0, old_term));
}

static struct error *correct_total(struct row_writer *writer, const struct stored_row *row,
				   const struct derived *corrected, const struct slice *slice)
{
	struct total *total;
	TRY(contexts_total(&writer->contexts, slice->context, &total));
	total->service_ns = replace_term(
		total->service_ns, slice_share(slice, row->derived.service_ns, row->size_bytes),
		slice_share(slice, corrected->service_ns, row->size_bytes));
	total->busy_ns = replace_term(total->busy_ns,
				      slice_share(slice, row->derived.busy_ns, row->size_bytes),
				      slice_share(slice, corrected->busy_ns, row->size_bytes));
	return NULL;
}

static struct error *correct_row(void *target, const struct stored_row *row,
				 const struct derived *corrected)
{
	struct row_writer *writer = target;
	TRY(STATEMENT_RUN(writer->update_row, SQL_NUMBER(corrected->service_ns),
			  SQL_NUMBER(corrected->busy_ns), SQL_NUMBER(corrected->qd_init),
			  SQL_NUMBER(corrected->ibca), SQL_NUMBER(corrected->iacb),
			  SQL_NUMBER(corrected->iaca), SQL_NUMBER(corrected->seek_bytes),
			  SQL_NUMBER(row->io_id)));
	AUTO(sqlite3_reset) sqlite3_stmt *select = writer->select_parts;
	sqlite3_bind_int64(select, 1, row->io_id);
	bool has_part;
	TRY(statement_step(select, &has_part));
	if (!has_part)
		return correct_total(writer, row, corrected,
				     &(struct slice){ row->context, 0, row->size_bytes });
	while (has_part) {
		struct slice slice = { column_number(select, 0), column_number(select, 1),
				       column_number(select, 2) };
		TRY(correct_total(writer, row, corrected, &slice));
		TRY(statement_step(select, &has_part));
	}
	return NULL;
}

struct ledger_sink row_writer_sink(struct row_writer *writer)
{
	return (struct ledger_sink){ writer, store_rows, read_rows, correct_row };
}
