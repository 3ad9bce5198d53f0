/*
 * How the rows of disk I/O are packed. SQLite's cost is for each column, so a row is a few words of
 * bits. Each block of rows has its own layout, in which a field takes only the bits that its values
 * there need. The view `io` unpacks them in plain SQL, and an unpacker does the same in C.
 */
#pragma once

#include "store/database.h"
#include "store/tables.h"

#define BLOCK_ROWS 512 /* a row's block is its id divided by this */
#define ROW_WORDS 5    /* any more are rows of packed_io_word */

#define PACKED_TABLE "packed_io"

/* The fields of disk_io are the first of enum io_field. */
enum {
	PACKED_FIELD_END = IO_SINCE_INIT + 1
#define REPORTED(...) +1 /* NOLINT: a term of the sum */
#define DERIVED REPORTED
#define COMPUTED REPORTED
#include "schema/disk_io.def"
};

/* The id and the words, as columns. */
extern const struct stored_field word_fields[1 + ROW_WORDS + 1];

/* A value is base + (words[word] >> shift & mask), unless those bits equal unknown_bits. */
struct field_layout {
	int64_t word, shift, mask, base, unknown_bits;
};

#define LAYOUT_COLUMNS (sizeof(struct field_layout) / sizeof(int64_t))

struct block {
	int64_t first_id;
	size_t count;
	/* By field, then row. The padding keeps the fields out of each other's cache sets. */
	int64_t values[PACKED_FIELD_END][BLOCK_ROWS + 8];
};

struct packed_block {
	struct field_layout layouts[PACKED_FIELD_END];
	size_t word_count; /* at least ROW_WORDS */
	int64_t words[PACKED_FIELD_END][BLOCK_ROWS + 8];
};

void block_pack(const struct block *block, struct packed_block *packed);

/* Appends the SQL that creates the tables, and the view `io`. */
void packing_put_schema(sqlite3_str *sql);

struct unpacker {
	sqlite3_stmt *select_layout, *select_word;
	int64_t block; /* that `layouts` are of */
	size_t field_count;
	uint8_t fields[PACKED_FIELD_END];
	struct field_layout layouts[PACKED_FIELD_END]; /* beside `fields` */
};

MUST_CHECK struct error *unpacker_open(struct unpacker *unpacker, sqlite3 *db, bit_set fields);
void unpacker_close(struct unpacker *unpacker);
MUST_CHECK struct error *unpacker_load_layout(struct unpacker *unpacker, int64_t block);
MUST_CHECK struct error *unpacker_load_word(struct unpacker *unpacker, int64_t id, int64_t index,
					    int64_t *word);

/* `stored` has the row's id and words. Sets the id and the wanted fields in `values`. */
MUST_CHECK static inline struct error *unpack_row(struct unpacker *unpacker, const int64_t *stored,
						  int64_t *values)
{
	int64_t id = values[IO_ID] = stored[0];
	if ((int64_t)((uint64_t)id / BLOCK_ROWS) != unpacker->block)
		TRY(unpacker_load_layout(unpacker, (uint64_t)id / BLOCK_ROWS));
	for (size_t i = 0, count = unpacker->field_count; i < count; i++) {
		const struct field_layout *layout = &unpacker->layouts[i];
		int64_t far_word;
		if (__builtin_expect(layout->word >= ROW_WORDS, 0))
			TRY(unpacker_load_word(unpacker, id, layout->word, &far_word));
		uint64_t word = layout->word < ROW_WORDS ? stored[1 + layout->word] : far_word;
		/* A rotation serves for a shift either way. */
		uint64_t bits = (word >> (layout->shift & 63) | word << (-layout->shift & 63)) &
				layout->mask;
		values[unpacker->fields[i]] = (int64_t)bits == layout->unknown_bits ?
						      UNKNOWN :
						      (int64_t)(bits + layout->base);
	}
	return NULL;
}
