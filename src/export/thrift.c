#include "export/thrift.h"

#include <string.h>

#include "base/cleanup.h"

#define LONG_LIST 15

void thrift_bytes(struct thrift *thrift, const void *bytes, size_t size)
{
	if (size)
		fwrite_unlocked(bytes, 1, size, thrift->file);
	thrift->size += (int64_t)size;
}

static void write_byte(struct thrift *thrift, unsigned byte)
{
	thrift_bytes(thrift, &(uint8_t){ byte }, 1);
}

static void write_varint(struct thrift *thrift, uint64_t value)
{
	uint8_t bytes[MAX_VARINT_BYTES];
	thrift_bytes(thrift, bytes, put_varint(bytes, value) - bytes);
}

static void begin_field(struct thrift *thrift, int id, enum thrift_type type)
{
	if (id != THRIFT_ITEM)
		write_byte(thrift,
			   (id - TAKE_VALUE(thrift->last_ids[thrift->depth], id)) << 4 | type);
}

void thrift_true(struct thrift *thrift, int id)
{
	begin_field(thrift, id, THRIFT_TRUE);
}

void thrift_i32(struct thrift *thrift, int id, int32_t value)
{
	begin_field(thrift, id, THRIFT_I32);
	write_varint(thrift, zigzag(value));
}

void thrift_i64(struct thrift *thrift, int id, int64_t value)
{
	begin_field(thrift, id, THRIFT_I64);
	write_varint(thrift, zigzag(value));
}

void thrift_binary(struct thrift *thrift, int id, const void *bytes, size_t size)
{
	begin_field(thrift, id, THRIFT_BINARY);
	write_varint(thrift, size);
	thrift_bytes(thrift, bytes, size);
}

void thrift_text(struct thrift *thrift, int id, const char *text)
{
	thrift_binary(thrift, id, text, strlen(text));
}

void thrift_list(struct thrift *thrift, int id, enum thrift_type type, size_t count)
{
	begin_field(thrift, id, THRIFT_LIST);
	write_byte(thrift, (count < LONG_LIST ? count : LONG_LIST) << 4 | type);
	if (count >= LONG_LIST)
		write_varint(thrift, count);
}

void thrift_begin(struct thrift *thrift, int id)
{
	begin_field(thrift, id, THRIFT_STRUCT);
	thrift->last_ids[++thrift->depth] = 0;
}

void thrift_end(struct thrift *thrift)
{
	write_byte(thrift, 0);
	thrift->depth--;
}
