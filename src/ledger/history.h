/*
 * Lets one disk's timeline be rewound and played again, when a request turns out to have begun in
 * the past. The rows come back from the sink, so only a few saved states are held here.
 */
#pragma once

#include "ledger/timeline.h"

/* A timeline's state once everything up to and including time_ns has been played. */
struct checkpoint {
	int64_t time_ns;
	int64_t last_io_id;
	struct queue queue;
	int64_t head_bytes;
};

struct history {
	VECTOR(struct checkpoint) checkpoints; /* oldest first, and sparser with age */
	bool wrong;			       /* from the last checkpoint on */
	int64_t replay_due_ns;
};

MUST_CHECK struct error *history_save(struct history *history, const struct timeline *timeline,
				      int64_t time_ns, int64_t last_io_id);
/* Notes that what was played from time_ns on is wrong. */
void history_invalidate(struct history *history, int64_t time_ns, int64_t now_ns);

/* Puts the timeline back to before what is wrong, with nothing scheduled. */
MUST_CHECK struct error *history_rewind(const struct history *history, struct timeline *timeline,
					int64_t *time_ns);
/* Plays the stored rows and corrects them. The other requests must have been scheduled again. */
MUST_CHECK struct error *history_replay(struct history *history, struct timeline *timeline,
					const struct ledger_sink *sink, uint32_t disk);

void history_free(struct history *history);
