#include "store/facts.h"

#include "store/database.h"
#include "store/info_keys.h"

/* Required text comes out as "" where a damaged trace has none. */
static struct error *keep_required(struct trace_facts *facts, sqlite3_stmt *row, int column,
				   const char **kept)
{
	const char *text = column_text(row, column);
	return pool_keep(&facts->texts, text ? text : "", kept);
}

static struct error *take_info(void *target, sqlite3_stmt *row)
{
	struct trace_facts *facts = target;
	bool is_number = sqlite3_column_type(row, 1) == SQLITE_INTEGER;
	struct info_entry entry = { .number = is_number ? column_number(row, 1) : UNKNOWN };
	TRY(keep_required(facts, row, 0, &entry.key));
	TRY(pool_keep(&facts->texts, column_text(row, 1), &entry.text));
	return vector_push(&facts->info, entry);
}

static struct error *take_mark(void *target, sqlite3_stmt *row)
{
	struct trace_facts *facts = target;
	struct mark mark = { sqlite3_column_int64(row, 0) };
	TRY(keep_required(facts, row, 1, &mark.text));
	return vector_push(&facts->marks, mark);
}

static struct error *take_device(void *target, sqlite3_stmt *row)
{
	struct trace_facts *facts = target;
	struct device_name device = {
		.id = sqlite3_column_int64(row, 0),
		.is_disk = sqlite3_column_int(row, 2),
		.size_bytes = column_number(row, 3),
	};
	TRY(keep_required(facts, row, 1, &device.name));
	TRY(pool_keep(&facts->texts, column_text(row, 4), &device.model));
	TRY(pool_keep(&facts->texts, column_text(row, 5), &device.scheduler));
	TRY(pool_keep(&facts->texts, column_text(row, 6), &device.backing_disk));
	return vector_push(&facts->devices, device);
}

static struct error *take_figure(void *target, sqlite3_stmt *row)
{
	struct trace_facts *facts = target;
	struct reconciled_figure figure = {
		.disk = sqlite3_column_int64(row, 0),
		.position = sqlite3_column_int(row, 1),
		.kernel = column_number(row, 3),
		.traced = sqlite3_column_int64(row, 4),
		.slack = sqlite3_column_int64(row, 5),
	};
	TRY(keep_required(facts, row, 2, &figure.figure));
	return vector_push(&facts->figures, figure);
}

static struct error *out_of_range(void)
{
	return database_damage("an id or a time is out of range");
}

static struct error *take_gap(void *target, sqlite3_stmt *row)
{
	struct trace_facts *facts = target;
	struct id_range gap = { sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1) };
	int64_t before = facts->gaps.count ? facts->gaps.items[facts->gaps.count - 1].last : 0;
	if (gap.first <= before || gap.last < gap.first || gap.last == INT64_MAX)
		return out_of_range();
	facts->in_file_totals.items[facts->gaps.count].last = gap.first - 1;
	TRY(vector_push(&facts->in_file_totals, (struct id_range){ gap.last + 1, INT64_MAX }));
	return vector_push(&facts->gaps, gap);
}

#define FULL_BLOCKS 64

/*
 * A block that is taken as full need not be read, and is quicker to look up in. So the first few
 * are, and any that begins with four ids in a row.
 */
static struct error *number_files(struct trace_facts *facts, sqlite3 *db)
{
	struct file_numbers *numbers = &facts->file_numbers;
	AUTO(sqlite3_finalize) sqlite3_stmt *next = NULL;
	TRY(database_prepare(db, "SELECT id FROM file WHERE id >= ? ORDER BY id", &next));
	TRY(vector_push(&numbers->blocks, (struct file_block){ 0 }));
	facts->file_count = 1;
	sqlite3_bind_int64(next, 1, 0);
	for (int64_t from = 0;;) {
		bool has_row;
		TRY(statement_step(next, &has_row));
		if (!has_row)
			break;
		int64_t id = sqlite3_column_int64(next, 0), bit = id % FILE_BLOCK_IDS;
		if (id < from || id > UINT32_MAX)
			return out_of_range();
		if (!from || id - bit >= from)
			TRY(vector_push(&numbers->blocks,
					(struct file_block){ 0, id - bit, facts->file_count }));
		struct file_block *block = &numbers->blocks.items[numbers->blocks.count - 1];
		block->ids |= UINT64_C(1) << bit;
		from = id + 1;
		if (block->ids == 0xf || numbers->blocks.count <= FULL_BLOCKS) {
			block->ids = UINT64_MAX;
			from = id - bit + FILE_BLOCK_IDS;
			sqlite3_reset(next);
			sqlite3_bind_int64(next, 1, from);
		}
		facts->file_count = block->first_number + __builtin_popcountll(block->ids);
	}
	const struct file_block *blocks = numbers->blocks.items;
	size_t count = numbers->blocks.count;
	numbers->first_block = blocks[count > 1].first_id / FILE_BLOCK_IDS;
	numbers->block_span =
		blocks[count - 1].first_id / FILE_BLOCK_IDS - numbers->first_block + 1;
	if (!(numbers->places = calloc(numbers->block_span, sizeof(*numbers->places))))
		return error_no_memory();
	for (size_t i = 1; i < count; i++)
		numbers->places[blocks[i].first_id / FILE_BLOCK_IDS - numbers->first_block] = i;
	return NULL;
}

/* Leaves 0 where the table is empty. */
static struct error *read_last(sqlite3 *db, const char *table, const char *column, int64_t *value)
{
	char sql[96];
	snprintf(sql, sizeof(sql), "SELECT %s FROM %s ORDER BY id DESC", column, table);
	TRY(database_number(db, sql, value));
	*value = known(*value) ? *value : 0;
	return NULL;
}

/* Ids count from 1 and a row takes some bytes, so a larger id would only waste memory or time. */
static struct error *read_extent(struct trace_facts *facts, sqlite3 *db)
{
	int64_t file_bytes, last_context, last_stack, part;
	TRY(database_size(db, &file_bytes));
	facts->end_ns = MAX(facts_info(facts, INFO_DURATION).number, 0);
	for (int i = 0; i < TABLE_COUNT; i++) {
		const struct trace_table *table = &trace_tables[i];
		int64_t last_ns;
		TRY(read_last(db, table->stored_name, "id", &facts->last_ids[i]));
		TRY(read_last(db, table->stored_name, "time_ns", &last_ns));
		facts->end_ns = MAX(facts->end_ns, last_ns);
		facts->has_tables[i] =
			!table->info_key || known(facts_info(facts, table->info_key).number);
		if ((uint64_t)facts->last_ids[i] > (uint64_t)file_bytes)
			return out_of_range();
	}
	TRY(read_last(db, "context", "id", &last_context));
	TRY(read_last(db, "stack", "1", &last_stack));
	TRY(database_number(db, "SELECT 1 FROM part", &part));
	if (last_context < 0 || last_context > file_bytes / 8 || facts->end_ns > INT64_MAX / 4)
		return out_of_range();
	facts->context_count = last_context + 1;
	/* Waits have stacks in any case. */
	facts->has_stacks = last_stack && (!facts->has_tables[TABLE_IO_WAIT] ||
					   facts_info(facts, INFO_STACKS).text);
	facts->has_parts = known(part);
	return NULL;
}

struct error *facts_load(struct trace_facts *facts, sqlite3 *db)
{
	TRY(database_each_row(db, "SELECT key, value FROM info ORDER BY key", take_info, facts));
	TRY(database_each_row(db, "SELECT time_ns, text FROM mark ORDER BY time_ns, id", take_mark,
			      facts));
	TRY(database_each_row(
		db,
		"SELECT id, name, is_disk, size_bytes, model, scheduler, backing_disk "
		"FROM device ORDER BY name",
		take_device, facts));
	TRY(database_each_row(db,
			      "SELECT disk, position, figure, kernel, traced, slack "
			      "FROM reconciliation ORDER BY disk, position",
			      take_figure, facts));
	TRY(vector_push(&facts->in_file_totals, (struct id_range){ 1, INT64_MAX }));
	TRY(database_each_row(db, "SELECT first_io, last_io FROM file_total_gap ORDER BY 1",
			      take_gap, facts));
	TRY(number_files(facts, db));
	return read_extent(facts, db);
}

void facts_free(struct trace_facts *facts)
{
	free(facts->file_numbers.places);
	vector_free(&facts->file_numbers.blocks);
	vector_free(&facts->in_file_totals);
	vector_free(&facts->gaps);
	vector_free(&facts->info);
	vector_free(&facts->marks);
	vector_free(&facts->devices);
	vector_free(&facts->figures);
	pool_free(&facts->texts);
}

struct info_entry facts_info(const struct trace_facts *facts, const char *key)
{
	vector_for_each(entry, &facts->info) {
		if (strcmp(entry->key, key) == 0)
			return *entry;
	}
	return (struct info_entry){ .number = UNKNOWN };
}
