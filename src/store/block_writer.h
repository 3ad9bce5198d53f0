/* Appends rows of disk I/O a block at a time, and lets stored ones be read back and changed. */
#pragma once

#include "store/packing.h"
#include "store/table_writer.h"

struct open_block {
	struct block block;
	bool is_changed;
};

struct block_writer {
	struct table_writer words;
	struct unpacker unpacker;
	sqlite3_stmt *put_layout, *put_word, *delete_words, *select_words;
	struct open_block last, earlier;
	struct packed_block packed;
};

/* `writer` must be zeroed, and stay in place while `db` is open. */
MUST_CHECK struct error *block_writer_open(struct block_writer *writer, sqlite3 *db);
void block_writer_close(struct block_writer *writer);

static inline int64_t block_writer_last_id(const struct block_writer *writer)
{
	return writer->last.block.first_id + (int64_t)writer->last.block.count - 1;
}

/* `values` are by field. The id is the next one, whatever they say. */
MUST_CHECK struct error *block_writer_add(struct block_writer *writer, const int64_t *values);
MUST_CHECK struct error *block_writer_get(struct block_writer *writer, int64_t id, int64_t *values);
/* Changing rows in order of id is cheap. */
MUST_CHECK struct error *block_writer_set(struct block_writer *writer, int64_t id,
					  const int64_t *values);
/* Rows reach the tables no later than this. */
MUST_CHECK struct error *block_writer_flush(struct block_writer *writer);
