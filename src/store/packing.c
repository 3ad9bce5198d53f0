#include "store/packing.h"

#include <string.h>

/* A word is never negative, or one value of it would be taken for UNKNOWN. */
#define WORD_BITS 63
/* The width of a field whose values span too much. It is then a word of its own, as it is. */
#define UNPACKED 64

#define LAYOUT_NAMES(format)                                                       \
	"%s_word" format ", %s_shift" format ", %s_mask" format ", %s_base" format \
	", %s_unknown_bits" format
#define EACH_LAYOUT_NAME(name) name, name, name, name, name

/* A correction may change any word. */
const struct stored_field word_fields[] = {
	{ .name = "id" },
	{ .name = "w0", .traits = FIELD_DERIVED },
	{ .name = "w1", .traits = FIELD_DERIVED },
	{ .name = "w2", .traits = FIELD_DERIVED },
	{ .name = "w3", .traits = FIELD_DERIVED },
	{ .name = "w4", .traits = FIELD_DERIVED },
	{ 0 },
};

struct field_width {
	int bits;
	int scale; /* so many low bits are 0 in every value, as in sizes and offsets */
};

/* Sets all of the layout but its place. */
static struct field_width measure_field(const int64_t *values, size_t count,
					struct field_layout *layout)
{
	/* One less than UNKNOWN wraps round, so that it is never the minimum. */
	int64_t below_min = INT64_MAX, max = UNKNOWN;
	uint64_t used_bits = UINT64_C(1) << 62;
	bool has_unknown = false;
	for (size_t i = 0; i < count; i++) {
		below_min = MIN(below_min, (int64_t)((uint64_t)values[i] - 1));
		max = MAX(max, values[i]);
		used_bits |= values[i];
		has_unknown |= !known(values[i]);
	}
	if (!known(max)) {
		*layout = (struct field_layout){ 0 };
		return (struct field_width){ 0 };
	}
	uint64_t span = (uint64_t)max - (uint64_t)(below_min + 1);
	int scale = span ? __builtin_ctzll(used_bits) : 0;
	uint64_t last_code = (span >> scale) + has_unknown;
	int bits = last_code ? 64 - __builtin_clzll(last_code) : 0;
	if (bits + scale > WORD_BITS) {
		*layout = (struct field_layout){ .mask = -1, .unknown_bits = UNKNOWN };
		return (struct field_width){ UNPACKED };
	}
	int64_t mask = (int64_t)(((UINT64_C(1) << bits) - 1) << scale);
	*layout = (struct field_layout){ .mask = mask,
					 .base = below_min + 1,
					 .unknown_bits = has_unknown ? mask : UNKNOWN };
	return (struct field_width){ bits, scale };
}

static void pack_field(const int64_t *restrict values, size_t count,
		       const struct field_layout *layout, int64_t *restrict words)
{
	const int left = layout->shift & 63, right = -layout->shift & 63;
	const uint64_t base = layout->base, unknown_bits = layout->unknown_bits;
	for (size_t i = 0; i < count; i++) {
		uint64_t bits = known(values[i]) ? values[i] - base : unknown_bits;
		words[i] |= (int64_t)(bits << left | bits >> right);
	}
}

/* The widest field comes first, and each goes into the first word that has room. */
void block_pack(const struct block *block, struct packed_block *packed)
{
	struct field_width widths[PACKED_FIELD_END] = { 0 };
	for (int field = IO_CONTEXT; field < PACKED_FIELD_END; field++)
		widths[field] =
			measure_field(block->values[field], block->count, &packed->layouts[field]);
	int used_bits[PACKED_FIELD_END] = { 0 };
	packed->word_count = ROW_WORDS;
	memset(packed->words, 0, ROW_WORDS * sizeof(*packed->words));
	for (;;) {
		int field = 0;
		for (int other = IO_CONTEXT; other < PACKED_FIELD_END; other++)
			field = widths[other].bits > widths[field].bits ? other : field;
		if (!field)
			return;
		/* The fields of no bits lie in the first word, which therefore must not be NULL. */
		int word = widths[field].bits == UNPACKED;
		while (used_bits[word] && used_bits[word] + widths[field].bits > WORD_BITS)
			word++;
		if ((size_t)word == packed->word_count)
			memset(packed->words[packed->word_count++], 0, sizeof(*packed->words));
		struct field_layout *layout = &packed->layouts[field];
		layout->word = word;
		layout->shift = used_bits[word] - widths[field].scale;
		used_bits[word] += TAKE_VALUE(widths[field].bits, 0);
		pack_field(block->values[field], block->count, layout, packed->words[word]);
	}
}

static void put_unpacking(sqlite3_str *sql, const char *name)
{
	sqlite3_str_appendf(sql, ",\n    nullif(CASE %s_word", name);
	for (int word = 0; word < ROW_WORDS; word++)
		sqlite3_str_appendf(sql, " WHEN %d THEN %s", word, word_fields[1 + word].name);
	sqlite3_str_appendf(
		sql,
		"\n        ELSE (SELECT bits FROM packed_io_word WHERE io = p.id AND word = %s_word) END"
		"\n        >> %s_shift & %s_mask, %s_unknown_bits) + %s_base AS %s",
		EACH_LAYOUT_NAME(name), name);
}

void packing_put_schema(sqlite3_str *sql)
{
	const struct stored_field *fields = trace_tables[TABLE_DISK_IO].fields;
	sqlite3_str_appendall(sql, "CREATE TABLE " PACKED_TABLE " (id INTEGER PRIMARY KEY");
	for (int word = 0; word < ROW_WORDS; word++)
		sqlite3_str_appendf(sql, ", %s INTEGER", word_fields[1 + word].name);
	sqlite3_str_appendall(
		sql,
		");\nCREATE TABLE packed_io_word (\n"
		"    io INTEGER NOT NULL, word INTEGER NOT NULL, bits INTEGER, PRIMARY KEY (io, word)\n"
		") WITHOUT ROWID;\n"
		"CREATE TABLE packed_io_layout (\n    block INTEGER PRIMARY KEY");
	for (int field = IO_CONTEXT; field < PACKED_FIELD_END; field++)
		sqlite3_str_appendf(sql, ",\n    " LAYOUT_NAMES(" INTEGER"),
				    EACH_LAYOUT_NAME(fields[field].name));
	sqlite3_str_appendall(sql, "\n);\nCREATE VIEW io AS SELECT\n    id");
	for (int field = IO_CONTEXT; field < PACKED_FIELD_END; field++)
		put_unpacking(sql, fields[field].name);
	sqlite3_str_appendf(
		sql, "\nFROM " PACKED_TABLE " p LEFT JOIN packed_io_layout ON block = id / %d;\n",
		BLOCK_ROWS);
}

struct error *unpacker_open(struct unpacker *unpacker, sqlite3 *db, bit_set fields)
{
	*unpacker = (struct unpacker){ .block = UNKNOWN };
	sqlite3_str *sql = sqlite3_str_new(db);
	sqlite3_str_appendall(sql, "SELECT block");
	for (int field = IO_CONTEXT; field < PACKED_FIELD_END; field++) {
		if (!(fields & BIT(field)))
			continue;
		unpacker->fields[unpacker->field_count++] = field;
		sqlite3_str_appendf(
			sql, ", " LAYOUT_NAMES(""),
			EACH_LAYOUT_NAME(trace_tables[TABLE_DISK_IO].fields[field].name));
	}
	sqlite3_str_appendall(sql, " FROM packed_io_layout WHERE block = ?");
	return database_prepare_built(db, sql, &unpacker->select_layout);
}

void unpacker_close(struct unpacker *unpacker)
{
	sqlite3_finalize(TAKE(unpacker->select_layout));
	sqlite3_finalize(TAKE(unpacker->select_word));
}

static struct error *find_row(sqlite3_stmt *select)
{
	bool has_row;
	TRY(statement_step(select, &has_row));
	return has_row ? NULL : database_damage("some I/Os cannot be unpacked");
}

struct error *unpacker_load_layout(struct unpacker *unpacker, int64_t block)
{
	AUTO(sqlite3_reset) sqlite3_stmt *select = unpacker->select_layout;
	unpacker->block = UNKNOWN;
	sqlite3_bind_int64(select, 1, block);
	TRY(find_row(select));
	for (size_t i = 0; i < unpacker->field_count; i++) {
		int column = 1 + i * LAYOUT_COLUMNS;
		struct field_layout *layout = &unpacker->layouts[i];
		*layout = (struct field_layout){
			column_number(select, column),	   column_number(select, column + 1),
			column_number(select, column + 2), column_number(select, column + 3),
			column_number(select, column + 4),
		};
		/* As in the view. A field has no layout in a trace that is older than the field. */
		if (!known(layout->base))
			*layout = (struct field_layout){ 0 };
		if (layout->word < 0 || !known(layout->shift) || !known(layout->mask))
			return database_damage("some I/Os cannot be unpacked");
	}
	unpacker->block = block;
	return NULL;
}

struct error *unpacker_load_word(struct unpacker *unpacker, int64_t id, int64_t index,
				 int64_t *word)
{
	if (!unpacker->select_word)
		TRY(database_prepare(sqlite3_db_handle(unpacker->select_layout),
				     "SELECT bits FROM packed_io_word WHERE io = ? AND word = ?",
				     &unpacker->select_word));
	AUTO(sqlite3_reset) sqlite3_stmt *select = unpacker->select_word;
	sqlite3_bind_int64(select, 1, id);
	sqlite3_bind_int64(select, 2, index);
	TRY(find_row(select));
	*word = column_number(select, 0);
	return NULL;
}
