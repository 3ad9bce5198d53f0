/* A stable sort that takes linear time on nearly sorted input, as streams of events are. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"

typedef bool (*sort_before)(const void *a, const void *b);

/* Merges two sorted neighbours, touching only the items that are out of place. */
static inline __attribute__((always_inline)) void sort_merge(char *start, char *middle,
							     const char *end, size_t size,
							     char *scratch, sort_before before)
{
	char *out = middle;
	while (out > start && before(middle, out - size))
		out -= size;
	size_t moved = middle - out;
	if (!moved)
		return;
	memcpy(scratch, out, moved);
	const char *right = middle;
	for (const char *left = scratch; left < scratch + moved; out += size) {
		if (right < end && before(right, left)) {
			memcpy(out, right, size);
			right += size;
		} else {
			memcpy(out, left, size);
			left += size;
		}
	}
}

/* Always inlined, so that the item size and the comparison are compiled in. */
MUST_CHECK static inline __attribute__((always_inline)) struct error *
sort_nearly_sorted(void *items, size_t count, size_t size, sort_before before)
{
	char *base = items;
	size_t sorted = 1;
	while (sorted < count && !before(base + sorted * size, base + (sorted - 1) * size))
		sorted++;
	if (sorted >= count)
		return NULL;
	char *scratch = malloc(count * size);
	if (!scratch)
		return error_no_memory();
	for (size_t width = 1; width < count; width *= 2) {
		size_t first = sorted / (2 * width) * (2 * width);
		for (size_t at = first; at + width < count; at += 2 * width)
			sort_merge(base + at * size, base + (at + width) * size,
				   base + MIN(at + 2 * width, count) * size, size, scratch, before);
	}
	free(scratch);
	return NULL;
}
