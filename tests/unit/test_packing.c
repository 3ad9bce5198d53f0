/* Packed rows come back as they went in: through plain SQL, and through the unpacker. */
#include "store/block_writer.h"
#include "store/schema.h"
#include "support.h"

#define ROWS 1700

struct spread {
	int64_t base;
	int bits, scale, unknown_percent;
};

/* From one value to every value there is. */
static struct spread random_spread(uint64_t *seed, bool is_wide)
{
	int bits = (int)random_below(seed, is_wide ? 65 : 20);
	return (struct spread){ (int64_t)(random_below(seed, UINT64_MAX) >> random_below(seed, 64)),
				bits, (int)random_below(seed, 2) * (int)random_below(seed, 64),
				(int[]){ 0, 0, 1, 50, 100 }[random_below(seed, 5)] };
}

static int64_t random_value(uint64_t *seed, const struct spread *spread)
{
	if ((int)random_below(seed, 100) < spread->unknown_percent)
		return UNKNOWN;
	uint64_t mask = spread->bits ? UINT64_MAX >> (64 - spread->bits) : 0;
	uint64_t code = random_below(seed, 20) ? random_below(seed, UINT64_MAX) & mask : mask;
	return (int64_t)((spread->base + code) << spread->scale);
}

static void expect_rows(sqlite3 *db, struct block_writer *writer,
			int64_t (*wanted)[PACKED_FIELD_END])
{
	AUTO(sqlite3_finalize) sqlite3_stmt *select = NULL;
	OK(block_writer_flush(writer));
	OK(database_prepare(db, "SELECT * FROM io", &select));
	for (int64_t id = 1; id <= block_writer_last_id(writer); id++) {
		int64_t got[PACKED_FIELD_END];
		EXPECT_EQUAL(sqlite3_step(select), SQLITE_ROW);
		OK(block_writer_get(writer, id, got));
		for (int field = 0; field < PACKED_FIELD_END; field++) {
			EXPECT_EQUAL(sqlite3_column_type(select, field),
				     known(wanted[id][field]) ? SQLITE_INTEGER : SQLITE_NULL);
			EXPECT_EQUAL(column_number(select, field), wanted[id][field]);
			EXPECT_EQUAL(got[field], wanted[id][field]);
		}
	}
	EXPECT_EQUAL(sqlite3_step(select), SQLITE_DONE);
}

LOOP_TEST(any_values_survive_packing_commits_and_corrections, 12)
{
	uint64_t seed = _i;
	bool is_wide = _i % 2;
	AUTO_FREE struct block_writer *writer = calloc(1, sizeof(*writer));
	AUTO_FREE int64_t(*wanted)[PACKED_FIELD_END] = calloc(ROWS + 1, sizeof(*wanted));
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	OK(schema_model(NEWEST_FORMAT, &db));
	OK(block_writer_open(writer, db));
	struct spread spreads[PACKED_FIELD_END];
	for (int64_t id = 1; id <= ROWS; id++) {
		for (int field = 0; field < PACKED_FIELD_END; field++) {
			if (id == 1 || id % BLOCK_ROWS == 0)
				spreads[field] = random_spread(&seed, is_wide);
			wanted[id][field] =
				field == IO_ID ? id : random_value(&seed, &spreads[field]);
		}
		OK(block_writer_add(writer, wanted[id]));
		if (!random_below(&seed, 150)) {
			int64_t *row = wanted[1 + random_below(&seed, id)];
			row[IO_BUSY] = random_value(&seed, &spreads[IO_SEEK]);
			OK(block_writer_set(writer, row[IO_ID], row));
		}
		if (!random_below(&seed, 700))
			expect_rows(db, writer, wanted);
	}
	expect_rows(db, writer, wanted);
	int64_t far_words;
	OK(database_number(db, "SELECT count(*) FROM packed_io_word", &far_words));
	EXPECT_EQUAL(far_words > 0 || !is_wide, true);
	block_writer_close(writer);
}
