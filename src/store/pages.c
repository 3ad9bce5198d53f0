#include "store/pages.h"

#include <endian.h>

#define INTERIOR_PAGE 5
#define LEAF_PAGE 13
#define INTERIOR_HEADER_BYTES 12
#define LEAF_HEADER_BYTES 8
#define DEEPEST_TREE 20
/* After a page, so that a row can be decoded first and checked after, wherever it claims to be. */
#define SLACK_BYTES (256 + 9 * IO_FIELD_COUNT)

/* By serial type. A value is its leading bytes, shifted down and masked, or else the constant. */
static const struct {
	uint8_t bytes, shift;
	bool is_whole_number;
	int64_t mask, constant;
} serial_types[256] = {
	[0] = { 0, 0, true, 0, UNKNOWN }, [1] = { 1, 56, true, -1 },  [2] = { 2, 48, true, -1 },
	[3] = { 3, 40, true, -1 },	  [4] = { 4, 32, true, -1 },  [5] = { 6, 16, true, -1 },
	[6] = { 8, 0, true, -1 },	  [8] = { 0, 0, true, 0, 0 }, [9] = { 0, 0, true, 0, 1 },
};

struct walk {
	const struct page_reader *reader;
	struct id_range ids;
	bool backwards;
	int64_t pages_left; /* a sound tree has each page once */
	int64_t previous_id;
};

static struct error *damaged(const struct walk *walk)
{
	return trace_damaged(walk->reader->trace, "its table of I/Os or calls is malformed");
}

static uint16_t read_16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static uint32_t read_32(const uint8_t *at)
{
	return (uint32_t)read_16(at) << 16 | read_16(at + 2);
}

static const uint8_t *read_varint(const uint8_t *at, int64_t *value)
{
	uint64_t bits = 0;
	for (int i = 0; i < 8; i++) {
		bits = bits << 7 | (*at & 0x7f);
		if (!(*at++ & 0x80)) {
			*value = (int64_t)bits;
			return at;
		}
	}
	*value = (int64_t)(bits << 8 | *at);
	return at + 1;
}

static bool decode_record(const struct walk *walk, const uint8_t *record, const uint8_t *end)
{
	const uint8_t *types = record + 1, *data = record + *record;
	if (*record != walk->reader->stored_count + 1)
		return false;
	bool is_sound = !types[0];
	for (size_t i = 1, count = walk->reader->column_count; i < count; i++) {
		const __auto_type type = &serial_types[types[i]];
		uint64_t word;
		memcpy(&word, data, sizeof(word));
		*walk->reader->places[i] =
			((int64_t)be64toh(word) >> type->shift & type->mask) | type->constant;
		data += type->bytes;
		is_sound &= type->is_whole_number;
	}
	return is_sound && data <= end;
}

/* NULL if it is out of bounds. */
static const uint8_t *find_cell(const struct walk *walk, const uint8_t *page, int header_bytes,
				int index)
{
	int offset = read_16(page + header_bytes + 2 * index);
	return offset < walk->reader->page_bytes ? page + offset : NULL;
}

static struct error *walk_leaf(struct walk *walk, const uint8_t *page, int count)
{
	for (int i = 0; i < count; i++) {
		const uint8_t *cell = find_cell(walk, page, LEAF_HEADER_BYTES,
						walk->backwards ? count - 1 - i : i);
		int64_t length, id;
		if (!cell)
			return damaged(walk);
		cell = read_varint(read_varint(cell, &length), &id);
		if (walk->backwards ? id >= walk->previous_id : id <= walk->previous_id)
			return damaged(walk);
		walk->previous_id = id;
		if (id < walk->ids.first || id > walk->ids.last)
			continue;
		if (length < 0 || length > page + walk->reader->page_bytes - cell ||
		    !decode_record(walk, cell, cell + length))
			return damaged(walk);
		*walk->reader->places[0] = id;
		TRY(walk->reader->visit(walk->reader->target));
	}
	return NULL;
}

static struct error *walk_page(struct walk *walk, int64_t number, int depth);

/* Each cell has a child and the last id within it. One more child follows them. */
static struct error *walk_interior(struct walk *walk, const uint8_t *page, int count, int depth)
{
	for (int i = 0; i <= count; i++) {
		int index = walk->backwards ? count - i : i;
		const uint8_t *cell = index < count ?
					      find_cell(walk, page, INTERIOR_HEADER_BYTES, index) :
					      page + 8;
		const uint8_t *before =
			index ? find_cell(walk, page, INTERIOR_HEADER_BYTES, index - 1) : page;
		int64_t after_id = INT64_MIN, last_id = INT64_MAX;
		if (!cell || !before)
			return damaged(walk);
		if (index)
			read_varint(before + 4, &after_id);
		if (index < count)
			read_varint(cell + 4, &last_id);
		if (last_id >= walk->ids.first && after_id < walk->ids.last)
			TRY(walk_page(walk, read_32(cell), depth + 1));
	}
	return NULL;
}

static struct error *walk_page(struct walk *walk, int64_t number, int depth)
{
	if (number < 2 || number > walk->reader->page_count || depth > DEEPEST_TREE ||
	    !walk->pages_left--)
		return damaged(walk);
	AUTO_FREE uint8_t *page = malloc(walk->reader->page_bytes + SLACK_BYTES);
	if (!page)
		return error_no_memory();
	memset(page + walk->reader->page_bytes, 0, SLACK_BYTES);
	int status = walk->reader->file->pMethods->xRead(walk->reader->file, page,
							 walk->reader->page_bytes,
							 (number - 1) * walk->reader->page_bytes);
	if (status == SQLITE_IOERR_SHORT_READ)
		return trace_damaged(walk->reader->trace, "it ends too soon");
	if (status != SQLITE_OK)
		return error_new("cannot read %s: %s", walk->reader->trace->facts.path,
				 sqlite3_errstr(status));
	int count = read_16(page + 3);
	if (INTERIOR_HEADER_BYTES + 2 * count > walk->reader->page_bytes || (depth && !count))
		return damaged(walk);
	return *page == LEAF_PAGE     ? walk_leaf(walk, page, count) :
	       *page == INTERIOR_PAGE ? walk_interior(walk, page, count, depth) :
					damaged(walk);
}

/* SQLite's own handle is used, since closing another would drop the lock that holds the snapshot.
 */
struct error *page_reader_open(struct page_reader *reader, struct trace *trace, const char *table,
			       const struct stored_field *fields, int64_t *const *places)
{
	*reader = (struct page_reader){ trace };
	TRY(trace_blame(trace,
			database_number(trace->db, "PRAGMA page_size", &reader->page_bytes)));
	TRY(trace_blame(trace,
			database_number(trace->db, "PRAGMA page_count", &reader->page_count)));
	char sql[96];
	snprintf(sql, sizeof(sql),
		 "SELECT rootpage FROM sqlite_schema WHERE name = '%s' AND type = 'table'", table);
	TRY(trace_blame(trace, database_number(trace->db, sql, &reader->root)));
	if (sqlite3_file_control(trace->db, "main", SQLITE_FCNTL_FILE_POINTER, &reader->file) !=
	    SQLITE_OK)
		return database_error(trace->db);
	/* By name, since an older format has other columns, in another order. */
	AUTO(sqlite3_finalize) sqlite3_stmt *shape = NULL;
	snprintf(sql, sizeof(sql), "main.%s", table);
	TRY(trace_blame(trace, database_select_all(trace->db, sql, &shape)));
	reader->stored_count = sqlite3_column_count(shape);
	for (size_t i = 0; i < ARRAY_SIZE(reader->places); i++)
		reader->places[i] = &reader->unwanted;
	for (size_t i = 0; fields[i].name; i++) {
		int position = column_position(shape, fields[i].name);
		if (position < 0 || !places[i])
			continue;
		reader->places[position] = places[i];
		reader->column_count = MAX(reader->column_count, (size_t)position + 1);
	}
	return NULL;
}

struct error *page_reader_scan(struct page_reader *reader, struct id_range ids, bool backwards)
{
	struct walk walk = { reader, ids, backwards, reader->page_count,
			     backwards ? INT64_MAX : INT64_MIN };
	return walk_page(&walk, reader->root, 0);
}
