/*
 * The rule for busy time: each instant is divided equally among a disk's requests in flight.
 *
 * The clock advances by the time that passes divided by the depth, so a request's busy time is how
 * far it moved while the request was in flight. No step has to visit the requests. The ledger runs
 * one forwards, and query/sweep.h runs one backwards.
 */
#pragma once

#include <stdint.h>

#define FINE_BITS 32
/* Nanoseconds, with FINE_BITS of fraction. Aligned so that it can lie in a map. */
typedef unsigned __int128 fine_ns __attribute__((aligned(8)));

struct busy_clock {
	fine_ns reading; /* the busy time of a request that had always been in flight */
	uint32_t depth;	 /* the caller counts requests in and out */
};

/* Returns the busy time that the division left over. */
static inline fine_ns busy_clock_advance(struct busy_clock *clock, uint64_t elapsed_ns)
{
	if (!clock->depth)
		return 0;
	fine_ns elapsed = (fine_ns)elapsed_ns << FINE_BITS;
	/* The narrow division is several times faster, and nearly always enough. */
	fine_ns each = elapsed >> 64 ? elapsed / clock->depth : (uint64_t)elapsed / clock->depth;
	clock->reading += each;
	return elapsed - each * clock->depth;
}

/* In two halves, because converting 128 bits at once is a slow library call. */
static inline double busy_clock_ns(const struct busy_clock *clock)
{
	return (double)(int64_t)(clock->reading >> FINE_BITS) +
	       (double)(uint32_t)clock->reading / (double)(INT64_C(1) << FINE_BITS);
}
