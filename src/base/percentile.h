/* Exact percentiles, by nearest rank: the smallest value that the given share does not exceed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Percentiles are given in millionths of a percent, so that the rank involves no rounding. */
#define PERCENT INT64_C(1000000)

/* The index of the percentile among `count` sorted values. `count` is above 0. */
size_t percentile_index(size_t count, int64_t percentile);
/* The value that sorting would put at `index`, in linear time. Reorders the values. */
int64_t select_value(int64_t *values, size_t count, size_t index);
int compare_int64(const void *a, const void *b);
