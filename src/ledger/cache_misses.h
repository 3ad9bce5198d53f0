/*
 * Finds which bytes of a read were not in the page cache, in bounded memory. Readahead hides that
 * from the call itself, so a byte that came from a disk is a miss for the first read to ask for it.
 */
#pragma once

#include "base/vector.h"
#include "ledger/extent_io.h"

/* Readahead that stays unread while this many more extents arrive counts as cached. */
#define MAX_UNREAD_EXTENTS (1 << 18)

struct cache_misses {
	struct cache_tables *tables;
	VECTOR(struct byte_range) missed; /* by the current read */
};

MUST_CHECK struct error *cache_misses_init(struct cache_misses *misses);
void cache_misses_free(struct cache_misses *misses);

/* I/Os and calls are shown in the order of their ends. `identity` is that of a call's file. */
MUST_CHECK struct error *cache_misses_note_io(struct cache_misses *misses,
					      const struct extent_io *io);
/* For any call but a read through the cache. */
MUST_CHECK struct error *cache_misses_note_call(struct cache_misses *misses,
						const struct file_call *call, uint32_t identity);
/* A read of the file into the cache, which ended during the call that is counted next. */
MUST_CHECK struct error *cache_misses_note_late(struct cache_misses *misses,
						const struct extent_io *io);
/* Sets the hit_bytes of a read that got bytes, once its disk columns are filled in. */
MUST_CHECK struct error *cache_misses_count(struct cache_misses *misses, struct call_row *row,
					    uint32_t identity);
