/* Where the recording posts its figures, and the server reads them. Posting never waits. */
#pragma once

#include "ledger/loss.h"
#include "metrics/seqlock.h"
#include "metrics/series.h"

/* Each counts the same I/O, under labels of its own. */
enum family {
	FAMILY_DISK,
	FAMILY_PROCESS,
	FAMILY_PATH,
	FAMILY_COUNT,
};

/* Of a flight recorder's trigger. */
struct snapshot_figures {
	int64_t has_trigger;
	int64_t saved_count, failed_count;
	int64_t is_blocked;
};

struct recorder_figures {
	int64_t started_unix_ns;
	int64_t drained_clock_ns;
	int64_t lost_ios, empty_writes;
	int64_t loss_count; /* of the counters that apply to this recording */
	int64_t losses[LOSS_COUNT];
	struct snapshot_figures snapshots;
};

struct posting {
	struct recorder_figures recorder;
	int64_t counts[FAMILY_COUNT];
	struct series *series[FAMILY_COUNT]; /* each has room for the cap, and never moves */
};

struct board {
	struct seqlock lock;
	size_t cap;
	struct posting posting;
};

MUST_CHECK struct error *posting_init(struct posting *posting, size_t cap);
void posting_free(struct posting *posting);
#define AUTO_POSTING __attribute__((cleanup(posting_free)))

/* Posts the series that have changed, and the recorder's figures, as one step. */
void board_post(struct board *board, struct series_table tables[FAMILY_COUNT],
		const struct recorder_figures *recorder);
/* Fills an empty posting with what one step left. Fails if no try succeeds for some seconds. */
MUST_CHECK struct error *board_read(const struct board *board, struct posting *copy);
