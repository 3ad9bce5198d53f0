/* Buffered writes whose data has not reached a disk yet, in bounded memory: the oldest go first. */
#pragma once

#include "base/vector.h"
#include "ledger/extent_io.h"

#define MAX_DIRTY_WRITES (1 << 18)

struct dirty_writes {
	const struct call_sink *sink;
	struct dirty_tables *tables;
	uint64_t write_count, span_count;
	int64_t synced_ns;   /* when the latest sync of every file system began */
	int64_t unplaced_ns; /* and the latest write to a disk that may have had any file's data */
	VECTOR(struct written_blocks) carried; /* by the current writeback, in one chunk */
	VECTOR(struct carried_write) writes_carried;
};

MUST_CHECK struct error *dirty_writes_init(struct dirty_writes *dirty,
					   const struct call_sink *sink);
void dirty_writes_free(struct dirty_writes *dirty);

/* For a write of some bytes at a known offset. `effect` is what it has caused so far. */
void dirty_writes_add(struct dirty_writes *dirty, const struct call_row *row, uint32_t identity);
/*
 * Divides a writeback among the writes whose bytes it carries, and amends their rows. `in_progress`
 * is NULL, or a write that it also carries and that will be added later. Only writes from the
 * serial `first_write` on get a share.
 */
MUST_CHECK struct error *dirty_writes_settle(struct dirty_writes *dirty, struct extent_io *io,
					     const struct file_call *in_progress,
					     uint64_t first_write);

/* What was not written back by the end of a sync, or before a deletion, never will be. */
void dirty_writes_note_sync(struct dirty_writes *dirty, const struct file_call *call,
			    uint32_t identity);
void dirty_writes_note_deletion(struct dirty_writes *dirty, uint32_t identity);
/* Notes a write to a disk that may have carried any file's data, so that none is taken as gone. */
void dirty_writes_note_unplaced(struct dirty_writes *dirty, const struct extent_io *io);
/* Amends the rows of the writes whose remaining blocks are gone in those ways. */
MUST_CHECK struct error *dirty_writes_finish(struct dirty_writes *dirty);
