#include "store/row_writer.h"

#include "base/text.h"

struct error *row_writer_open(struct row_writer *writer, sqlite3 *db)
{
	TRY(contexts_open(&writer->contexts, db));
	TRY(totals_open(&writer->totals, db));
	TRY(segment_writer_open(&writer->segments, db));
	TRY(block_writer_open(&writer->io, db));
	TRY(database_prepare(db, "INSERT INTO part VALUES (?,?,?,?,?,?,?)", &writer->insert_part));
	TRY(database_prepare(db,
			     "SELECT disk, io_type, state FROM context CROSS JOIN trait "
			     "ON trait.id = trait WHERE context.id = ?",
			     &writer->select_trait));
	return database_prepare(
		db, "SELECT context, file, before_bytes, size_bytes FROM part WHERE io = ?",
		&writer->select_parts);
}

void row_writer_close(struct row_writer *writer)
{
	contexts_close(&writer->contexts);
	totals_close(&writer->totals);
	segment_writer_close(&writer->segments);
	block_writer_close(&writer->io);
	sqlite3_finalize(TAKE(writer->insert_part));
	sqlite3_finalize(TAKE(writer->select_trait));
	sqlite3_finalize(TAKE(writer->select_parts));
}

struct error *row_writer_flush(struct row_writer *writer)
{
	TRY(block_writer_flush(&writer->io));
	return totals_write(&writer->totals);
}

/* The bytes of a request that one row of disk_io_part stands for. */
struct slice {
	struct total_key names;
	int64_t before_bytes, size_bytes;
};

static int64_t slice_share(const struct slice *slice, int64_t whole, int64_t request_bytes)
{
	if (slice->size_bytes == request_bytes)
		return whole;
	return part_share(whole, slice->before_bytes, slice->size_bytes, request_bytes);
}

static inline struct total total_of_slice(const struct ledger_row *row, const struct slice *slice)
{
	const struct request *request = row->request;
	int64_t io_time_ns = difference_if_known(request->complete_ns, request->init_ns);
	return (struct total){
		.count = !slice->before_bytes,
		.merged = !!slice->before_bytes,
		.timed = known(io_time_ns),
		.size_bytes = slice->size_bytes,
		.io_time_ns = io_time_ns,
		.io_time_max_ns = io_time_ns,
		.service_ns = slice_share(slice, row->derived.service_ns, request->size_bytes),
		.busy_ns = slice_share(slice, row->derived.busy_ns, request->size_bytes),
	};
}

static struct error *store_parts(struct row_writer *writer, const struct ledger_row *row)
{
	const struct request *request = row->request;
	struct slice slice = { 0 };
	for (size_t i = 0; i < request->part_count; i++) {
		const struct part *part = &request->parts[i];
		slice.size_bytes = part->size_bytes;
		slice.names.file = part->origin.file;
		TRY(contexts_find(&writer->contexts, request, &part->origin, &slice.names.context));
		TRY(STATEMENT_RUN(writer->insert_part, SQL_NUMBER(row->io_id),
				  SQL_NUMBER(slice.before_bytes), SQL_ID(slice.names.context),
				  SQL_ID(slice.names.file), SQL_NUMBER(part->size_bytes),
				  SQL_NUMBER(part->offset_bytes),
				  SQL_NUMBER(part->file_offset_bytes)));
		struct total total = total_of_slice(row, &slice);
		TRY(totals_add(&writer->totals, row->io_id, slice.names, &total));
		slice.before_bytes += part->size_bytes;
	}
	return NULL;
}

static struct error *store_rows(void *target, const struct ledger_row *rows, size_t count)
{
	struct row_writer *writer = target;
	for (const struct ledger_row *row = rows; row < rows + count; row++) {
		const struct request *request = row->request;
		struct slice whole = { .names.file = request->origin.file,
				       .size_bytes = request->size_bytes };
		TRY(contexts_find(&writer->contexts, request, &request->origin,
				  &whole.names.context));
		struct total total = total_of_slice(row, &whole);
		TRY(request->part_count ?
			    store_parts(writer, row) :
			    totals_add(&writer->totals, row->io_id, whole.names, &total));
		const int64_t values[] = {
			row->io_id,
			whole.names.context,
			id_or_unknown(whole.names.file),
			row->time_ns,
			difference_if_known(row->time_ns, request->init_ns),
#define REPORTED(field, name, ...) request->name,
#define DERIVED(field, name, ...) row->derived.name,
#define COMPUTED(field, name, expression, ...) expression,
#include "schema/disk_io.def"
		};
		TRY(segment_writer_add(&writer->segments, values, &total, request->part_count));
		TRY(block_writer_add(&writer->io, values));
	}
	return writer->correlator ? correlator_take_rows(writer->correlator, rows, count) : NULL;
}

/* What the ledger needs of a context. */
struct known_trait {
	int64_t context;
	uint32_t disk;
	uint8_t io_type, state;
};

static struct error *read_trait(struct row_writer *writer, int64_t context,
				struct known_trait *trait)
{
	AUTO(sqlite3_reset) sqlite3_stmt *select = writer->select_trait;
	bool has_row;
	sqlite3_bind_int64(select, 1, context);
	TRY(statement_step(select, &has_row));
	if (!has_row)
		return database_damage("names that were stored are missing");
	*trait = (struct known_trait){
		context, sqlite3_column_int64(select, 0),
		word_number(column_text(select, 1), io_type_names, IO_TYPE_COUNT),
		word_number(column_text(select, 2), io_state_names, STATE_COUNT)
	};
	return NULL;
}

static struct error *read_rows(void *target, uint32_t disk, int64_t after_id,
			       struct stored_row *rows, size_t capacity, size_t *count)
{
	struct row_writer *writer = target;
	struct known_trait traits[256] = { 0 };
	*count = 0;
	for (int64_t id = after_id + 1;
	     *count < capacity && id <= block_writer_last_id(&writer->io); id++) {
		int64_t values[PACKED_FIELD_END];
		TRY(block_writer_get(&writer->io, id, values));
		struct known_trait *trait =
			&traits[(uint64_t)values[IO_CONTEXT] % ARRAY_SIZE(traits)];
		if (trait->context != values[IO_CONTEXT])
			TRY(read_trait(writer, values[IO_CONTEXT], trait));
		if (trait->disk != disk)
			continue;
		struct stored_row *row = &rows[(*count)++];
		*row = (struct stored_row){
			.io_id = id,
			.context = values[IO_CONTEXT],
			.file = MAX(values[IO_FILE], 0),
			.time_ns = values[IO_TIME],
			.init_ns = difference_if_known(values[IO_TIME], values[IO_SINCE_INIT]),
			.issue_ns = difference_if_known(values[IO_TIME], values[IO_SINCE_ISSUE]),
			.offset_bytes = values[IO_OFFSET],
			.size_bytes = values[IO_SIZE],
			.io_type = trait->io_type,
			.state = trait->state,
		};
#define DERIVED(field, name, ...) row->derived.name = values[field];
#include "schema/disk_io.def"
	}
	return NULL;
}

static int64_t share_change(const struct slice *slice, int64_t old, int64_t corrected,
			    int64_t request_bytes)
{
	return sum_of_known(slice_share(slice, corrected, request_bytes),
			    difference_if_known(0, slice_share(slice, old, request_bytes)));
}

static struct error *correct_totals(struct row_writer *writer, const struct stored_row *row,
				    const struct derived *corrected, const struct slice *slice)
{
	struct total change = empty_total;
	change.service_ns = share_change(slice, row->derived.service_ns, corrected->service_ns,
					 row->size_bytes);
	change.busy_ns =
		share_change(slice, row->derived.busy_ns, corrected->busy_ns, row->size_bytes);
	return totals_add(&writer->totals, row->io_id, slice->names, &change);
}

static struct error *correct_row(void *target, const struct stored_row *row,
				 const struct derived *corrected)
{
	struct row_writer *writer = target;
	int64_t values[PACKED_FIELD_END];
	TRY(block_writer_get(&writer->io, row->io_id, values));
#define DERIVED(field, name, ...) values[field] = corrected->name;
#include "schema/disk_io.def"
	TRY(block_writer_set(&writer->io, row->io_id, values));
	TRY(segment_writer_void(&writer->segments, row->io_id));
	AUTO(sqlite3_reset) sqlite3_stmt *select = writer->select_parts;
	sqlite3_bind_int64(select, 1, row->io_id);
	bool has_part;
	TRY(statement_step(select, &has_part));
	if (!has_part)
		return correct_totals(
			writer, row, corrected,
			&(struct slice){ { row->context, row->file }, 0, row->size_bytes });
	while (has_part) {
		struct slice slice = { { sqlite3_column_int64(select, 0),
					 sqlite3_column_int64(select, 1) },
				       column_number(select, 2),
				       column_number(select, 3) };
		TRY(correct_totals(writer, row, corrected, &slice));
		TRY(statement_step(select, &has_part));
	}
	return NULL;
}

struct ledger_sink row_writer_sink(struct row_writer *writer)
{
	return (struct ledger_sink){ writer, store_rows, read_rows, correct_row };
}
