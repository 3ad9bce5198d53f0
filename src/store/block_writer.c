#include "store/block_writer.h"

#define LAYOUT_VALUES (1 + (PACKED_FIELD_END - IO_CONTEXT) * LAYOUT_COLUMNS)

struct error *block_writer_open(struct block_writer *writer, sqlite3 *db)
{
	writer->last.block.first_id = 1;
	TRY(table_writer_open(&writer->words, db, PACKED_TABLE, word_fields));
	TRY(unpacker_open(&writer->unpacker, db, BIT(PACKED_FIELD_END) - 1));
	TRY(database_prepare(db, "INSERT INTO packed_io_word VALUES (?,?,?)", &writer->put_word));
	TRY(database_prepare(db, "DELETE FROM packed_io_word WHERE io >= ? AND io < ?",
			     &writer->delete_words));
	TRY(database_prepare(db, "SELECT * FROM " PACKED_TABLE " WHERE id >= ? ORDER BY id",
			     &writer->select_words));
	sqlite3_str *sql = sqlite3_str_new(db);
	sqlite3_str_appendall(sql, "INSERT OR REPLACE INTO packed_io_layout VALUES (?");
	for (size_t i = 1; i < LAYOUT_VALUES; i++)
		sqlite3_str_appendall(sql, ",?");
	sqlite3_str_appendall(sql, ")");
	return database_prepare_built(db, sql, &writer->put_layout);
}

void block_writer_close(struct block_writer *writer)
{
	table_writer_close(&writer->words);
	unpacker_close(&writer->unpacker);
	sqlite3_finalize(TAKE(writer->put_layout));
	sqlite3_finalize(TAKE(writer->put_word));
	sqlite3_finalize(TAKE(writer->delete_words));
	sqlite3_finalize(TAKE(writer->select_words));
}

static struct error *write_layout(struct block_writer *writer, int64_t number)
{
	struct sql_value values[LAYOUT_VALUES] = { SQL_NUMBER(number) }, *next = values + 1;
	for (int field = IO_CONTEXT; field < PACKED_FIELD_END; field++) {
		const struct field_layout *layout = &writer->packed.layouts[field];
		*next++ = SQL_NUMBER(layout->word);
		*next++ = SQL_NUMBER(layout->shift);
		*next++ = SQL_NUMBER(layout->mask);
		*next++ = SQL_NUMBER(layout->base);
		*next++ = SQL_NUMBER(layout->unknown_bits);
	}
	writer->unpacker.block = UNKNOWN;
	return statement_run(writer->put_layout, values, LAYOUT_VALUES);
}

/* A block that has grown or changed has a new layout, so its stored rows are written again. */
static struct error *write_block(struct block_writer *writer, struct open_block *open)
{
	const struct block *block = &open->block;
	const struct packed_block *packed = &writer->packed;
	if (!TAKE_VALUE(open->is_changed, false))
		return NULL;
	block_pack(block, &writer->packed);
	TRY(write_layout(writer, block->first_id / BLOCK_ROWS));
	int64_t stored_id = writer->words.inserted_id;
	if (block->first_id <= stored_id)
		TRY(STATEMENT_RUN(writer->delete_words, SQL_NUMBER(block->first_id),
				  SQL_NUMBER(block->first_id + block->count)));
	for (size_t i = 0; i < block->count; i++) {
		int64_t id = block->first_id + (int64_t)i, words[ROW_WORDS];
		for (size_t word = 0; word < ROW_WORDS; word++)
			words[word] = packed->words[word][i];
		TRY(id <= stored_id ? table_writer_correct(&writer->words, id, words) :
				      table_writer_add(&writer->words, words));
		for (size_t word = ROW_WORDS; word < packed->word_count; word++)
			TRY(STATEMENT_RUN(writer->put_word, SQL_NUMBER(id), SQL_NUMBER(word),
					  SQL_NUMBER(packed->words[word][i])));
	}
	return table_writer_flush(&writer->words);
}

struct error *block_writer_flush(struct block_writer *writer)
{
	TRY(write_block(writer, &writer->earlier));
	return write_block(writer, &writer->last);
}

static void set_row(struct open_block *open, size_t index, const int64_t *values)
{
	for (int field = IO_CONTEXT; field < PACKED_FIELD_END; field++)
		open->block.values[field][index] = values[field];
	open->is_changed = true;
}

struct error *block_writer_add(struct block_writer *writer, const int64_t *values)
{
	struct block *block = &writer->last.block;
	set_row(&writer->last, block->count++, values);
	if ((block->first_id + block->count) % BLOCK_ROWS)
		return NULL;
	struct error *error = write_block(writer, &writer->last);
	block->first_id += TAKE_VALUE(block->count, 0);
	return error;
}

static struct error *load_earlier(struct block_writer *writer, int64_t first_id)
{
	TRY(write_block(writer, &writer->earlier));
	struct block *block = &writer->earlier.block;
	AUTO(sqlite3_reset) sqlite3_stmt *select = writer->select_words;
	sqlite3_bind_int64(select, 1, first_id);
	block->first_id = first_id;
	block->count = 0;
	do {
		int64_t stored[1 + ROW_WORDS], values[PACKED_FIELD_END];
		bool has_row;
		TRY(statement_step(select, &has_row));
		if (!has_row)
			return database_damage("I/Os that were stored are missing");
		for (size_t i = 0; i < ARRAY_SIZE(stored); i++)
			stored[i] = column_number(select, i);
		TRY(unpack_row(&writer->unpacker, stored, values));
		set_row(&writer->earlier, block->count++, values);
	} while ((first_id + block->count) % BLOCK_ROWS);
	writer->earlier.is_changed = false;
	return NULL;
}

static struct error *open_block_of(struct block_writer *writer, int64_t id,
				   struct open_block **open)
{
	*open = id >= writer->last.block.first_id ? &writer->last : &writer->earlier;
	int64_t first_id = MAX(id - id % BLOCK_ROWS, 1);
	return (*open)->block.first_id == first_id ? NULL : load_earlier(writer, first_id);
}

struct error *block_writer_get(struct block_writer *writer, int64_t id, int64_t *values)
{
	struct open_block *open;
	TRY(open_block_of(writer, id, &open));
	values[IO_ID] = id;
	for (int field = IO_CONTEXT; field < PACKED_FIELD_END; field++)
		values[field] = open->block.values[field][id - open->block.first_id];
	return NULL;
}

struct error *block_writer_set(struct block_writer *writer, int64_t id, const int64_t *values)
{
	struct open_block *open;
	TRY(open_block_of(writer, id, &open));
	set_row(open, id - open->block.first_id, values);
	return NULL;
}
