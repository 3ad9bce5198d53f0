/* Writes structs in Thrift's compact protocol, as Parquet's metadata needs. */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum thrift_type {
	THRIFT_TRUE = 1,
	THRIFT_I32 = 5,
	THRIFT_I64,
	THRIFT_BINARY = 8,
	THRIFT_LIST,
	THRIFT_STRUCT = 12,
};

#define THRIFT_DEPTH 8
/* In place of a field's id: an item of a list, or the outermost struct. */
#define THRIFT_ITEM 0

struct thrift {
	FILE *file;
	int64_t size; /* of all that was written */
	int depth;
	int last_ids[THRIFT_DEPTH];
};

/* Within a struct, each id must be 1 to 15 above the last. */
void thrift_true(struct thrift *thrift, int id);
void thrift_i32(struct thrift *thrift, int id, int32_t value);
void thrift_i64(struct thrift *thrift, int id, int64_t value);
void thrift_binary(struct thrift *thrift, int id, const void *bytes, size_t size);
void thrift_text(struct thrift *thrift, int id, const char *text);
/* Its items follow. */
void thrift_list(struct thrift *thrift, int id, enum thrift_type type, size_t count);
void thrift_begin(struct thrift *thrift, int id);
void thrift_end(struct thrift *thrift);
/* As they are. */
void thrift_bytes(struct thrift *thrift, const void *bytes, size_t size);

#define MAX_VARINT_BYTES 10

/* ULEB128. Returns its end. */
static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)value | 0x80;
	*out++ = (uint8_t)value;
	return out;
}

static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}
