/* Parquet's encodings of integers. Each returns the end of what it wrote. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Enough for any of them. */
static inline size_t encoded_room(size_t count)
{
	return 9 * count + 2048;
}

/*
 * The bits for values up to `largest`. From five on, it gives whole bytes: zstd then takes out more
 * than tighter packing would, since it codes each byte by how common it is.
 */
int packing_width(uint64_t largest);

uint8_t *encode_plain(uint8_t *out, const int64_t *values, size_t count);
/* RLE: runs of one value, mixed with bit-packed ones. */
uint8_t *encode_runs(uint8_t *out, const int64_t *values, size_t count, int width);
/* DELTA_BINARY_PACKED, of at least one value. */
uint8_t *encode_deltas(uint8_t *out, const int64_t *values, size_t count);
