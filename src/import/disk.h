/* One disk's pending bios and requests, and when each becomes a row, in which state. */
#pragma once

#include "import/event.h"
#include "import/flushes.h"
#include "import/pending.h"
#include "import/rows.h"

#define RECENT_WRITES 64

struct disk_pairing {
	struct rows *rows;
	const struct events *events;
	uint32_t id, number;
	/* Which events were recorded. */
	bool has_bios, has_issues, has_completions, has_flush_commands, has_flush_ends;
	/* The best of them for a request's beginning, before its issue, and end; or EVENT_OTHER. */
	uint8_t first_kind, last_kind;
	bool events_lost;
	struct pending_table queued, issued;
	struct flushes flushes;
	size_t left_by_sweep; /* how many were pending after the last search for lost ones */
	int64_t longest_ns, newest_completed_ns; /* of completed requests: duration, and start */
	struct request split_rest;		 /* the second half of the last split */
	struct pending *ended_flush;		 /* known to have ended, but not yet when */
	/* Where the last writes completed, for the events that repeat a completion. */
	int64_t recent_offsets[RECENT_WRITES];
	size_t recent_count;
	int64_t empty_writes, untimed_flushes;
	int64_t unpaired; /* requests given up while later ones completed */
};

struct disk_pairing disk_pairing_new(struct rows *rows, uint32_t id, const struct events *events,
				     uint32_t number);
void disk_pairing_free(struct disk_pairing *disk);

/* Makes rows of all that is still pending. */
MUST_CHECK struct error *disk_finish(struct disk_pairing *disk, int64_t end_ns);
/* Makes the row of a request that has completed. */
MUST_CHECK struct error *disk_finish_request(struct disk_pairing *disk, struct pending *pending,
					     int64_t complete_ns);
/* Makes a partial row of `ended_flush`, if there is one. */
MUST_CHECK struct error *disk_drop_old_flush(struct disk_pairing *disk);
/* Makes the row. With no completion, it is unfinished only if `in_flight`. */
MUST_CHECK struct error *disk_emit(struct disk_pairing *disk, struct pending *pending,
				   bool in_flight);
/* Puts `added` in the table, first giving up on older ones that look lost. Takes it over. */
MUST_CHECK struct error *disk_add_pending(struct disk_pairing *disk, struct pending_table *table,
					  struct pending *added);
/* Takes a request out of its table, and makes it a partial row. */
MUST_CHECK struct error *disk_give_up(struct disk_pairing *disk, struct pending_table *table,
				      struct pending *pending);
