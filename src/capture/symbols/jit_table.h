/*
 * The lines of a perf map, in the parser's memory. A JIT compiler writes one for each piece of
 * code: "START SIZE NAME". Nothing says that code has gone, except a later line for the same
 * addresses.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "base/vector.h"

#define JIT_TAIL_BYTES 1024

struct jit_table {
	VECTOR(struct jit_code) codes; /* in the file's order */
	VECTOR(char) names;
	struct map buckets;
	uint64_t used_scales;
	bool is_dump; /* the JVM's, which is written anew each time */
	bool is_v8;
	/* How far the file has been read, and what tells that it is still the same. */
	uint64_t inode, read_bytes, tail_bytes;
	char tail[JIT_TAIL_BYTES];
};

/* Whether the file has only grown since the table was read from it. */
bool jit_table_is_continued(const struct jit_table *table, int fd);
/* NULL when out of memory. */
struct jit_table *jit_table_new(void);
/* Adds the whole lines that are new, which may block. It passes over those that are malformed. */
MUST_CHECK struct error *jit_table_read(struct jit_table *table, int fd);
size_t jit_table_bytes(const struct jit_table *table);
void jit_table_free(struct jit_table *table);

/* The codes up to `before` were made before some moment, and those up to `maybe_before` may be. */
struct jit_moment {
	uint32_t before, maybe_before;
};

/* What lay at an address then: NULL if nothing is known, and "?" if it may be several things. */
const char *jit_table_find(const struct jit_table *table, uint64_t address,
			   struct jit_moment moment);
