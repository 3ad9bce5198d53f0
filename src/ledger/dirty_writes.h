/* Buffered writes whose data has not reached a disk yet, in bounded memory: the oldest go first. */
#pragma once

#include "base/vector.h"
#include "ledger/transfer.h"

#define MOST_DIRTY_WRITES (1 << 18)

struct dirty_writes {
	struct dirty_write *writes;
	struct dirty_span *spans;
	uint64_t *newest_spans; /* serials, by the hash of a file and a chunk */
	int64_t *doubts_ns;	/* by the hash of a file: its last writeback of unknown bytes */
	uint64_t write_count, span_count;
	VECTOR(struct cover) covers;
};

void dirty_writes_free(struct dirty_writes *dirty);

/* For a write of some bytes at a known offset. `effect` is what it has caused so far. */
MUST_CHECK struct error *dirty_writes_add(struct dirty_writes *dirty, const struct call_row *row,
					  uint32_t identity);
/*
 * Divides a writeback among the writes whose blocks it carries, and amends their rows. If
 * `only_call_id` is not 0 the others are passed over.
 */
MUST_CHECK struct error *dirty_writes_settle(struct dirty_writes *dirty, struct transfer *transfer,
					     int64_t only_call_id, const struct call_sink *sink);
