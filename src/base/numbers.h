/* Small arithmetic that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

/* A time, size or count that is not known. It is stored as NULL. */
#define UNKNOWN INT64_MIN

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define KIB INT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (MIB * KIB)

static inline bool known(int64_t value)
{
	return value != UNKNOWN;
}

static inline int64_t difference_if_known(int64_t later, int64_t earlier)
{
	return known(later) && known(earlier) ? later - earlier : UNKNOWN;
}

/* As SQL's sum(): unknown only while every term is. */
static inline int64_t sum_of_known(int64_t sum, int64_t term)
{
	if (!known(term))
		return sum;
	return known(sum) ? (int64_t)((uint64_t)sum + (uint64_t)term) : term;
}
