#include "capture/symbols/jit_table.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/symbols/function_name.h"

/* Of a longer file only the end is read, which has the code that is most likely still there. */
#define WINDOW_BYTES (64 * MIB)
#define CHUNK_BYTES (64 * KIB)
#define MAX_CODES (2 << 20)
#define MAX_CODE_BYTES (64 * MIB)
#define MIN_SCALE 9
#define MAX_SEARCH_STEPS 50000
/* The JVM alone pads both of its numbers. */
#define DUMP_NUMBER_LENGTH (sizeof("0x0123456789abcdef ") - 1)

/* Codes are counted from 1, and 0 is none. */
struct jit_code {
	uint64_t start;
	uint32_t size, name_at;
	uint32_t previous; /* in its bucket */
};

/* Holds the codes that begin in one block of 2^scale bytes, and are no longer than that. */
struct bucket_key {
	uint64_t scale, block;
};

struct jit_table *jit_table_new(void)
{
	struct jit_table *table = calloc(1, sizeof(*table));
	if (table)
		table->buckets = MAP_OF(struct bucket_key, uint32_t);
	return table;
}

void jit_table_free(struct jit_table *table)
{
	if (!table)
		return;
	vector_free(&table->codes);
	vector_free(&table->names);
	map_free(&table->buckets);
	free(table);
}

size_t jit_table_bytes(const struct jit_table *table)
{
	return sizeof(*table) + table->codes.capacity * sizeof(struct jit_code) +
	       table->names.capacity + table->buckets.capacity * 2 * sizeof(struct bucket_key);
}

static bool take_number(char **text, uint64_t *number)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, text, 16);
	return !errno && *(*text)++ == ' ';
}

/* V8 marks how far it has optimized a function, which differs from run to run. */
static void drop_v8_tier(struct jit_table *table, char *name)
{
	static const char *const tags[] = { "JS:",   "LazyCompile:",	     "Function:", "Script:",
					    "Eval:", "InterpretedFunction:", "Builtin:" };
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		if (!text_starts_with(name, tags[i]))
			continue;
		table->is_v8 = true;
		char *tier = name + strlen(tags[i]);
		size_t length = strspn(tier, "~^+*'");
		memmove(tier, tier + length, strlen(tier + length) + 1);
	}
}

static struct error *add_line(struct jit_table *table, char *line)
{
	uint64_t start, size;
	char *name = line;
	if (!take_number(&name, &start) || !take_number(&name, &size) || !*name || !size ||
	    size > MAX_CODE_BYTES || start > INT64_MAX)
		return NULL;
	if (table->codes.count == MAX_CODES)
		return error_new("the map has too many lines");
	if (!table->codes.count)
		table->is_dump =
			text_starts_with(line, "0x") && name - line == 2 * DUMP_NUMBER_LENGTH;
	drop_v8_tier(table, name);
	size_t length = strnlen(name, MAX_FUNCTION_NAME);
	name[length] = '\0';
	struct bucket_key key = { MIN_SCALE };
	while (size > UINT64_C(1) << key.scale)
		key.scale++;
	key.block = start >> key.scale;
	uint32_t *newest = map_put(&table->buckets, &key, NULL);
	if (!newest)
		return error_no_memory();
	TRY(vector_reserve(&table->names, table->names.count + length + 1));
	TRY(vector_push(&table->codes,
			(struct jit_code){ start, size, table->names.count, *newest }));
	memcpy(table->names.items + table->names.count, name, length + 1);
	table->names.count += length + 1;
	*newest = table->codes.count;
	table->used_scales |= UINT64_C(1) << key.scale;
	return NULL;
}

bool jit_table_is_continued(const struct jit_table *table, int fd)
{
	struct stat status;
	char tail[JIT_TAIL_BYTES];
	/* A table that has grown large makes way for a new one, of the file's end. */
	return !table->is_dump && table->names.count < WINDOW_BYTES &&
	       table->codes.count < MAX_CODES / 2 && fstat(fd, &status) == 0 &&
	       status.st_ino == table->inode &&
	       (uint64_t)status.st_size - table->read_bytes < WINDOW_BYTES &&
	       pread(fd, tail, table->tail_bytes, table->read_bytes - table->tail_bytes) ==
		       (ssize_t)table->tail_bytes &&
	       memcmp(tail, table->tail, table->tail_bytes) == 0;
}

/* Takes the whole lines of a chunk, or all of it if it is within one line. */
static struct error *add_chunk(struct jit_table *table, char *chunk, size_t length,
			       bool *is_within_line)
{
	const char *last = memrchr(chunk, '\n', length);
	size_t taken = last ? (size_t)(last + 1 - chunk) : length == CHUNK_BYTES ? length : 0;
	if (!taken)
		return NULL;
	table->read_bytes += taken;
	table->tail_bytes = MIN(taken, JIT_TAIL_BYTES);
	memcpy(table->tail, chunk + taken - table->tail_bytes, table->tail_bytes);
	for (char *line = chunk, *end; (end = memchr(line, '\n', chunk + taken - line));
	     line = end + 1) {
		*end = '\0';
		if (!TAKE_VALUE(*is_within_line, false))
			TRY(add_line(table, line));
	}
	*is_within_line = !last;
	return NULL;
}

struct error *jit_table_read(struct jit_table *table, int fd)
{
	struct stat status;
	AUTO_FREE char *chunk = malloc(CHUNK_BYTES);
	if (!chunk || fstat(fd, &status) != 0)
		return error_system(errno, "cannot read a perf map");
	table->inode = status.st_ino;
	bool is_within_line = table->tail_bytes && table->tail[table->tail_bytes - 1] != '\n';
	if (!table->read_bytes && status.st_size > WINDOW_BYTES) {
		table->read_bytes = status.st_size - WINDOW_BYTES;
		is_within_line = true;
	}
	for (uint64_t from = UINT64_MAX;
	     from != table->read_bytes && table->read_bytes < (uint64_t)status.st_size;) {
		from = table->read_bytes;
		ssize_t length = pread(fd, chunk, CHUNK_BYTES, from);
		if (length < 0)
			return error_system(errno, "cannot read a perf map");
		TRY(add_chunk(table, chunk, length, &is_within_line));
	}
	return NULL;
}

struct search {
	const struct jit_table *table;
	int steps;
};

static const struct jit_code *code_at(const struct jit_table *table, uint32_t number)
{
	return &table->codes.items[number - 1];
}

/* The last code up to `limit` that has any address from `start` to before `end`. */
static uint32_t find_newest(struct search *search, uint64_t start, uint64_t end, uint32_t limit)
{
	const struct jit_table *table = search->table;
	uint32_t newest = 0;
	for (uint64_t scales = table->used_scales; scales; scales &= scales - 1) {
		struct bucket_key key = { __builtin_ctzll(scales) };
		for (key.block = MAX(start >> key.scale, 1) - 1;
		     key.block <= (end - 1) >> key.scale && ++search->steps < MAX_SEARCH_STEPS;
		     key.block++) {
			const uint32_t *first = map_get(&table->buckets, &key);
			for (uint32_t number = first ? *first : 0;
			     number > newest && ++search->steps < MAX_SEARCH_STEPS;
			     number = code_at(table, number)->previous) {
				const struct jit_code *code = code_at(table, number);
				if (number <= limit && code->start < end &&
				    start < code->start + code->size)
					newest = number;
			}
		}
	}
	return newest;
}

const char *jit_table_find(const struct jit_table *table, uint64_t address,
			   struct jit_moment moment)
{
	struct search search = { table };
	const char *name = NULL;
	for (uint32_t limit = moment.maybe_before, number;
	     address < INT64_MAX && (number = find_newest(&search, address, address + 1, limit));
	     limit = number - 1) {
		const struct jit_code *code = code_at(table, number);
		bool is_before = number <= moment.before;
		/* Code has gone as a whole once any of it is overwritten. */
		if (is_before && find_newest(&search, code->start, code->start + code->size,
					     moment.before) != number)
			break;
		if (name && strcmp(name, table->names.items + code->name_at) != 0)
			return "?";
		name = table->names.items + code->name_at;
		if (is_before)
			break;
	}
	return search.steps < MAX_SEARCH_STEPS ? name : NULL;
}
