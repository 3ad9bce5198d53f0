/* The numbers of fields and enums are those of parquet.thrift, in Apache's parquet-format. */
#include "export/parquet.h"

#include <endian.h>
#include <errno.h>
#include <zstd.h>

#include "base/map.h"
#include "base/memory_file.h"
#include "base/text.h"
#include "base/units.h"
#include "export/parquet_encodings.h"
#include "export/thrift.h"

#define MAGIC "PAR1"
/* No power of two, which would put a row's values into one set of the CPU's cache. */
#define GROUP_ROWS 120008
/* An encoding is chosen by what it makes of so many values. */
#define SAMPLE_COUNT 4096
/* Numbers get no larger a dictionary: it would be most of their bytes. */
#define MAX_DISTINCT_NUMBERS 4096
/* Longer text, such as a stack, would swell the footer. */
#define MAX_STATISTIC_BYTES 1024
#define MAX_PAGE_BYTES GIB
#define COMPRESSION_LEVEL 1

enum {
	TYPE_INT64 = 2,
	TYPE_BYTE_ARRAY = 6
};
enum {
	OPTIONAL = 1
};
enum {
	CONVERTED_UTF8 = 0,
	CONVERTED_TIMESTAMP_MICROS = 10
};
enum {
	CODEC_ZSTD = 6
};
enum page_type {
	DATA_PAGE = 0,
	DICTIONARY_PAGE = 2
};
enum encoding {
	PLAIN = 0,
	RLE = 3,
	DELTA_BINARY_PACKED = 5,
	RLE_DICTIONARY = 8
};

typedef VECTOR(uint8_t) byte_list;

struct parquet {
	struct thrift file;
	const struct parquet_column *columns;
	size_t column_count;
	const struct pool *texts;
	int64_t *values; /* GROUP_ROWS for each column in turn */
	size_t row_count;
	int64_t written_rows;
	size_t group_count;
	struct memory_file groups_text; /* the footer's list of row groups */
	struct thrift groups;
	/* For the chunk being written. */
	int64_t numbers[GROUP_ROWS]; /* its definition levels, and then its dictionary's indexes */
	struct map dictionary;	     /* from a value to its index */
	byte_list page, dictionary_page, compressed;
	ZSTD_CCtx *compressor;
};

/* One column of a row group. */
struct chunk {
	const struct parquet_column *column;
	int64_t *values; /* without the NULLs */
	size_t count;
	enum encoding encoding;
	int64_t min, max;
	int64_t offset, data_offset, uncompressed_bytes;
};

void parquet_free(struct parquet *parquet)
{
	if (!parquet)
		return;
	free(parquet->values);
	memory_file_free(&parquet->groups_text);
	map_free(&parquet->dictionary);
	vector_free(&parquet->page);
	vector_free(&parquet->dictionary_page);
	vector_free(&parquet->compressed);
	ZSTD_freeCCtx(parquet->compressor);
	free(parquet);
}

struct error *parquet_open(FILE *file, const struct parquet_column *columns, size_t count,
			   const struct pool *texts, struct parquet **result)
{
	AUTO(parquet_free) struct parquet *parquet = calloc(1, sizeof(*parquet));
	if (!parquet || !(parquet->values = calloc(count * GROUP_ROWS, sizeof(int64_t))) ||
	    !(parquet->compressor = ZSTD_createCCtx()))
		return error_no_memory();
	parquet->file.file = file;
	parquet->columns = columns;
	parquet->column_count = count;
	parquet->texts = texts;
	parquet->dictionary = MAP_OF(int64_t, int64_t);
	TRY(vector_reserve(&parquet->page, 2 * encoded_room(GROUP_ROWS)));
	TRY(memory_file_open(&parquet->groups_text));
	parquet->groups.file = parquet->groups_text.file;
	thrift_bytes(&parquet->file, MAGIC, strlen(MAGIC));
	*result = TAKE(parquet);
	return NULL;
}

static struct error *compress_bytes(struct parquet *parquet, const uint8_t *bytes, size_t size)
{
	byte_list *compressed = &parquet->compressed;
	TRY(vector_reserve(compressed, ZSTD_compressBound(size)));
	size_t result = ZSTD_compressCCtx(parquet->compressor, compressed->items,
					  compressed->capacity, bytes, size, COMPRESSION_LEVEL);
	if (ZSTD_isError(result))
		return error_new("cannot compress: %s", ZSTD_getErrorName(result));
	compressed->count = result;
	return NULL;
}

static struct error *write_page(struct parquet *parquet, struct chunk *chunk, enum page_type type,
				const byte_list *page)
{
	struct thrift *file = &parquet->file;
	int64_t offset = file->size;
	TRY(compress_bytes(parquet, page->items, page->count));
	thrift_begin(file, THRIFT_ITEM);
	thrift_i32(file, 1, type);
	thrift_i32(file, 2, (int32_t)page->count);
	thrift_i32(file, 3, (int32_t)parquet->compressed.count);
	if (type == DICTIONARY_PAGE) {
		thrift_begin(file, 7);
		thrift_i32(file, 1, (int32_t)parquet->dictionary.count);
		thrift_i32(file, 2, PLAIN);
	} else {
		thrift_begin(file, 5);
		thrift_i32(file, 1, (int32_t)parquet->row_count);
		thrift_i32(file, 2, chunk->encoding);
		thrift_i32(file, 3, RLE); /* of definition levels */
		thrift_i32(file, 4, RLE); /* of repetition levels, which flat columns lack */
	}
	thrift_end(file);
	thrift_end(file);
	chunk->uncompressed_bytes += file->size - offset + (int64_t)page->count;
	thrift_bytes(file, parquet->compressed.items, parquet->compressed.count);
	return ferror_unlocked(file->file) ? error_system(errno, "cannot write the output") : NULL;
}

/* Begins the page with which rows have a value, and closes up the values. */
static void encode_nulls(struct parquet *parquet, struct chunk *chunk)
{
	size_t count = 0;
	int64_t *values = chunk->values, min = INT64_MAX, max = INT64_MIN;
	for (size_t i = 0; i < parquet->row_count; i++) {
		int64_t value = values[count] = values[i];
		count += parquet->numbers[i] = known(value);
		min = MIN(min, known(value) ? value : INT64_MAX);
		max = MAX(max, value);
	}
	chunk->count = count;
	chunk->min = min;
	chunk->max = max;
	uint8_t *levels = parquet->page.items + sizeof(uint32_t);
	uint8_t *end = encode_runs(levels, parquet->numbers, parquet->row_count, 1);
	memcpy(parquet->page.items, &(uint32_t){ htole32(end - levels) }, sizeof(uint32_t));
	parquet->page.count = end - parquet->page.items;
}

/* Stops once the dictionary has more than `limit` values. */
static struct error *make_dictionary(struct parquet *parquet, const struct chunk *chunk,
				     size_t limit)
{
	struct map *dictionary = &parquet->dictionary;
	map_clear(dictionary);
	for (size_t i = 0; i < chunk->count && dictionary->count <= limit; i++) {
		if (i && chunk->values[i] == chunk->values[i - 1]) {
			parquet->numbers[i] = parquet->numbers[i - 1];
			continue;
		}
		const int64_t *entry = map_put(dictionary, &chunk->values[i], NULL);
		if (!entry)
			return error_no_memory();
		parquet->numbers[i] = (int64_t)map_index_of(dictionary, entry);
	}
	return NULL;
}

/* Appends the first `count` values to the page, and returns their size, which the page does not yet
 * count. */
static size_t encode_values(const struct parquet *parquet, const struct chunk *chunk,
			    enum encoding encoding, size_t count)
{
	uint8_t *start = parquet->page.items + parquet->page.count;
	if (encoding == PLAIN)
		return encode_plain(start, chunk->values, count) - start;
	if (encoding == DELTA_BINARY_PACKED)
		return encode_deltas(start, chunk->values, count) - start;
	*start = MAX(packing_width(parquet->dictionary.count - 1), 1);
	return encode_runs(start + 1, parquet->numbers, count, *start) - start;
}

/* Times rise, sizes repeat and offsets may do either, so each encoding is tried on a sample. */
static struct error *choose_encoding(struct parquet *parquet, struct chunk *chunk)
{
	static const enum encoding encodings[] = { PLAIN, DELTA_BINARY_PACKED, RLE_DICTIONARY };
	bool is_text = chunk->column->type == PARQUET_TEXT;
	TRY(make_dictionary(parquet, chunk, is_text ? SIZE_MAX : MAX_DISTINCT_NUMBERS));
	chunk->encoding = chunk->count ? RLE_DICTIONARY : PLAIN;
	if (is_text || !chunk->count || parquet->dictionary.count == 1)
		return NULL;
	size_t sample_count = MIN(chunk->count, SAMPLE_COUNT), least = SIZE_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		bool has_dictionary = encodings[i] == RLE_DICTIONARY;
		if (has_dictionary && parquet->dictionary.count > MAX_DISTINCT_NUMBERS)
			continue;
		TRY(compress_bytes(parquet, parquet->page.items + parquet->page.count,
				   encode_values(parquet, chunk, encodings[i], sample_count)));
		size_t size = parquet->compressed.count * chunk->count / sample_count +
			      (has_dictionary ? parquet->dictionary.count * sizeof(int32_t) : 0);
		if (size < least)
			chunk->encoding = encodings[i];
		least = MIN(least, size);
	}
	return NULL;
}

static struct error *append_bytes(byte_list *list, const void *bytes, size_t size)
{
	if (list->count + size > MAX_PAGE_BYTES)
		return error_new(
			"a column has over %s of distinct text in %s rows; leave it out with --columns",
			format_size(MAX_PAGE_BYTES).text, format_count(GROUP_ROWS).text);
	TRY(vector_reserve(list, list->count + size));
	memcpy(list->items + list->count, bytes, size);
	list->count += size;
	return NULL;
}

/* The least and greatest values of a chunk, as they are stored. */
struct bounds {
	char *min, *max; /* of text */
};

static void bounds_free(struct bounds *bounds)
{
	free(bounds->min);
	free(bounds->max);
}

static struct error *widen(char **bound, const char *text, int direction)
{
	if (*bound && COMPARE(strcmp(text, *bound), 0) != direction)
		return NULL;
	free(*bound);
	return (*bound = strdup(text)) ? NULL : error_no_memory();
}

static struct error *append_text(byte_list *page, const char *bytes, struct bounds *bounds)
{
	AUTO_FREE char *text = text_as_utf8(bytes);
	if (!text)
		return error_no_memory();
	TRY(append_bytes(page, &(uint32_t){ htole32(strlen(text)) }, sizeof(uint32_t)));
	TRY(append_bytes(page, text, strlen(text)));
	TRY(widen(&bounds->min, text, -1));
	return widen(&bounds->max, text, 1);
}

static struct error *write_dictionary(struct parquet *parquet, struct chunk *chunk,
				      struct bounds *bounds)
{
	byte_list *page = &parquet->dictionary_page;
	page->count = 0;
	for (size_t i = 0; i < parquet->dictionary.count; i++) {
		int64_t value = *(const int64_t *)map_key_at(&parquet->dictionary, i);
		TRY(chunk->column->type == PARQUET_TEXT ?
			    append_text(page, pool_text(parquet->texts, value), bounds) :
			    append_bytes(page, &(uint64_t){ htole64(value) }, sizeof(value)));
	}
	return write_page(parquet, chunk, DICTIONARY_PAGE, page);
}

static void describe_statistics(struct parquet *parquet, const struct chunk *chunk,
				const struct bounds *bounds)
{
	struct thrift *to = &parquet->groups;
	thrift_begin(to, 12);
	thrift_i64(to, 3, (int64_t)(parquet->row_count - chunk->count));
	if (chunk->count && chunk->column->type != PARQUET_TEXT) {
		thrift_binary(to, 5, &(uint64_t){ htole64(chunk->max) }, sizeof(uint64_t));
		thrift_binary(to, 6, &(uint64_t){ htole64(chunk->min) }, sizeof(uint64_t));
	} else if (bounds->min && bounds->max &&
		   MAX(strlen(bounds->min), strlen(bounds->max)) <= MAX_STATISTIC_BYTES) {
		thrift_text(to, 5, bounds->max);
		thrift_text(to, 6, bounds->min);
	}
	thrift_end(to);
}

static int32_t physical_type(const struct parquet_column *column)
{
	return column->type == PARQUET_TEXT ? TYPE_BYTE_ARRAY : TYPE_INT64;
}

static void describe_chunk(struct parquet *parquet, const struct chunk *chunk,
			   const struct bounds *bounds)
{
	struct thrift *to = &parquet->groups;
	bool has_dictionary = chunk->encoding == RLE_DICTIONARY;
	thrift_begin(to, THRIFT_ITEM);
	thrift_i64(to, 2, 0); /* file_offset, which is required and no longer used */
	thrift_begin(to, 3);
	thrift_i32(to, 1, physical_type(chunk->column));
	thrift_list(to, 2, THRIFT_I32, 2 + has_dictionary);
	thrift_i32(to, THRIFT_ITEM, RLE);
	thrift_i32(to, THRIFT_ITEM, chunk->encoding);
	if (has_dictionary)
		thrift_i32(to, THRIFT_ITEM, PLAIN);
	thrift_list(to, 3, THRIFT_BINARY, 1);
	thrift_text(to, THRIFT_ITEM, chunk->column->name);
	thrift_i32(to, 4, CODEC_ZSTD);
	thrift_i64(to, 5, (int64_t)parquet->row_count);
	thrift_i64(to, 6, chunk->uncompressed_bytes);
	thrift_i64(to, 7, parquet->file.size - chunk->offset);
	thrift_i64(to, 9, chunk->data_offset);
	if (has_dictionary)
		thrift_i64(to, 11, chunk->offset);
	describe_statistics(parquet, chunk, bounds);
	thrift_end(to);
	thrift_end(to);
}

static struct error *write_chunk(struct parquet *parquet, struct chunk *chunk)
{
	__attribute__((cleanup(bounds_free))) struct bounds bounds = { 0 };
	encode_nulls(parquet, chunk);
	TRY(choose_encoding(parquet, chunk));
	parquet->page.count += encode_values(parquet, chunk, chunk->encoding, chunk->count);
	if (chunk->encoding == RLE_DICTIONARY)
		TRY(write_dictionary(parquet, chunk, &bounds));
	chunk->data_offset = parquet->file.size;
	TRY(write_page(parquet, chunk, DATA_PAGE, &parquet->page));
	describe_chunk(parquet, chunk, &bounds);
	return NULL;
}

static struct error *write_group(struct parquet *parquet)
{
	struct thrift *to = &parquet->groups;
	int64_t uncompressed_bytes = 0;
	thrift_begin(to, THRIFT_ITEM);
	thrift_list(to, 1, THRIFT_STRUCT, parquet->column_count);
	for (size_t i = 0; i < parquet->column_count; i++) {
		struct chunk chunk = { &parquet->columns[i], parquet->values + i * GROUP_ROWS,
				       .offset = parquet->file.size };
		TRY(write_chunk(parquet, &chunk));
		uncompressed_bytes += chunk.uncompressed_bytes;
	}
	thrift_i64(to, 2, uncompressed_bytes);
	thrift_i64(to, 3, (int64_t)parquet->row_count);
	thrift_end(to);
	parquet->written_rows += (int64_t)TAKE_VALUE(parquet->row_count, 0);
	parquet->group_count++;
	return NULL;
}

struct error *parquet_add(struct parquet *parquet, const int64_t *values)
{
	int64_t *row = parquet->values + parquet->row_count;
	for (size_t i = 0; i < parquet->column_count; i++)
		row[i * GROUP_ROWS] = values[i];
	return ++parquet->row_count == GROUP_ROWS ? write_group(parquet) : NULL;
}

/* A union's member that says all by being there. */
static void put_empty_struct(struct thrift *to, int id)
{
	thrift_begin(to, id);
	thrift_end(to);
}

static void describe_column(struct thrift *to, const struct parquet_column *column)
{
	thrift_begin(to, THRIFT_ITEM);
	thrift_i32(to, 1, physical_type(column));
	thrift_i32(to, 3, OPTIONAL);
	thrift_text(to, 4, column->name);
	if (column->type == PARQUET_TEXT) {
		thrift_i32(to, 6, CONVERTED_UTF8);
		thrift_begin(to, 10);
		put_empty_struct(to, 1); /* STRING */
		thrift_end(to);
	} else if (column->type == PARQUET_TIMESTAMP) {
		thrift_i32(to, 6, CONVERTED_TIMESTAMP_MICROS);
		thrift_begin(to, 10);
		thrift_begin(to, 8); /* TIMESTAMP */
		thrift_true(to, 1);  /* isAdjustedToUTC */
		thrift_begin(to, 2);
		put_empty_struct(to, 2); /* MICROS */
		thrift_end(to);
		thrift_end(to);
		thrift_end(to);
	}
	thrift_end(to);
}

static void describe_schema(struct parquet *parquet)
{
	struct thrift *to = &parquet->file;
	thrift_list(to, 2, THRIFT_STRUCT, 1 + parquet->column_count);
	thrift_begin(to, THRIFT_ITEM);
	thrift_text(to, 4, "schema");
	thrift_i32(to, 5, (int32_t)parquet->column_count);
	thrift_end(to);
	for (size_t i = 0; i < parquet->column_count; i++)
		describe_column(to, &parquet->columns[i]);
}

struct error *parquet_finish(struct parquet *parquet)
{
	AUTO_FREE char *groups = NULL;
	if (parquet->row_count)
		TRY(write_group(parquet));
	TRY(memory_file_take(&parquet->groups_text, &groups));
	struct thrift *to = &parquet->file;
	int64_t offset = to->size;
	thrift_begin(to, THRIFT_ITEM);
	thrift_i32(to, 1, 1); /* version */
	describe_schema(parquet);
	thrift_i64(to, 3, parquet->written_rows);
	thrift_list(to, 4, THRIFT_STRUCT, parquet->group_count);
	thrift_bytes(to, groups, parquet->groups.size);
	thrift_text(to, 6, "ioledger version " IOLEDGER_VERSION " (build 0)");
	/* Without each column's order, readers ignore the statistics. */
	thrift_list(to, 7, THRIFT_STRUCT, parquet->column_count);
	for (size_t i = 0; i < parquet->column_count; i++) {
		thrift_begin(to, THRIFT_ITEM);
		put_empty_struct(to, 1); /* TYPE_ORDER */
		thrift_end(to);
	}
	thrift_end(to);
	thrift_bytes(to, &(uint32_t){ htole32(to->size - offset) }, sizeof(uint32_t));
	thrift_bytes(to, MAGIC, strlen(MAGIC));
	return NULL;
}
