#include "export/parquet_encodings.h"

#include <endian.h>
#include <string.h>

#include "base/numbers.h"
#include "export/thrift.h"

#define WIDEST_IN_BITS 4
/* Bit-packed values come in groups of this many. */
#define GROUP 8
#define SHORTEST_RUN 32
#define BLOCK 128
#define MINIBLOCKS 4
#define MINIBLOCK (BLOCK / MINIBLOCKS)

int packing_width(uint64_t largest)
{
	int bits = largest ? 64 - __builtin_clzll(largest) : 0;
	return bits > WIDEST_IN_BITS ? (bits + 7) & ~7 : bits + (bits == 3);
}

/* It may write up to eight bytes past the end. */
static uint8_t *put_little_endian(uint8_t *out, uint64_t value, int size)
{
	value = htole64(value);
	memcpy(out, &value, sizeof(value));
	return out + size;
}

/* Zeros fill it up to `padded_count`, a multiple of GROUP. The width is from packing_width(). */
static uint8_t *pack(uint8_t *out, const int64_t *values, size_t count, size_t padded_count,
		     int width)
{
	size_t size = padded_count * width / 8;
	if (width > WIDEST_IN_BITS) {
		for (size_t i = 0; i < padded_count; i++)
			put_little_endian(out + i * width / 8, i < count ? values[i] : 0, 0);
	} else if (width) {
		memset(out, 0, size);
		for (size_t i = 0; i < count; i++)
			out[i * width / 8] |= values[i] << i * width % 8;
	}
	return out + size;
}

uint8_t *encode_plain(uint8_t *out, const int64_t *values, size_t count)
{
	return pack(out, values, count, count, 64);
}

static size_t run_length(const int64_t *values, size_t count)
{
	size_t length = 1;
	while (length < count && values[length] == values[0])
		length++;
	return length;
}

uint8_t *encode_runs(uint8_t *out, const int64_t *values, size_t count, int width)
{
	while (count) {
		size_t length = run_length(values, count);
		if (length >= SHORTEST_RUN || length == count) {
			out = put_little_endian(put_varint(out, length << 1), values[0],
						(width + 7) / 8);
		} else {
			length = GROUP;
			while (length < count &&
			       run_length(values + length, MIN(count - length, SHORTEST_RUN)) <
				       SHORTEST_RUN)
				length += GROUP;
			out = put_varint(out, length / GROUP << 1 | 1);
			out = pack(out, values, MIN(length, count), length, width);
			length = MIN(length, count);
		}
		values += length;
		count -= length;
	}
	return out;
}

/* The differences of `count` values, each from the one before it. They wrap around. */
static uint8_t *encode_block(uint8_t *out, const int64_t *values, size_t count)
{
	int64_t deltas[BLOCK], least = INT64_MAX;
	for (size_t i = 0; i < count; i++) {
		deltas[i] = (int64_t)((uint64_t)values[i + 1] - (uint64_t)values[i]);
		least = MIN(least, deltas[i]);
	}
	uint8_t *widths = put_varint(out, zigzag(least));
	memset(widths, 0, MINIBLOCKS);
	out = widths + MINIBLOCKS;
	for (size_t first = 0; first < count; first += MINIBLOCK) {
		size_t end = MIN(first + MINIBLOCK, count);
		uint64_t all_bits = 0;
		for (size_t i = first; i < end; i++) {
			deltas[i] = (int64_t)((uint64_t)deltas[i] - (uint64_t)least);
			all_bits |= (uint64_t)deltas[i];
		}
		*widths = packing_width(all_bits);
		out = pack(out, deltas + first, end - first, MINIBLOCK, *widths++);
	}
	return out;
}

uint8_t *encode_deltas(uint8_t *out, const int64_t *values, size_t count)
{
	out = put_varint(put_varint(out, BLOCK), MINIBLOCKS);
	out = put_varint(put_varint(out, count), zigzag(values[0]));
	for (size_t done = 1; done < count; done += BLOCK)
		out = encode_block(out, values + done - 1, MIN(count - done, BLOCK));
	return out;
}
