/*
 * Who waits for a flush on one disk. The flush command names no waiter, but each waiter shows
 * when it has been served: an empty write completes, a write's data is issued after its pre-flush,
 * or it completes again after its post-flush. Whoever is oldest and still here was the first.
 */
#pragma once

#include "base/vector.h"
#include "ledger/request.h"

enum wait_kind {
	WAIT_EMPTY_WRITE,
	WAIT_BEFORE_DATA,
	WAIT_AFTER_DATA,
	WAIT_INSERTED, /* an insert of the flush itself, where bios were not recorded */
};

struct waiter {
	enum wait_kind kind;
	int64_t asked_ns, offset_bytes;
	struct origin origin;
	int64_t volume_ns;
	int64_t passed_ns; /* when a flush issued after it asked last completed; or UNKNOWN */
	bool first;	   /* of a flush that has completed */
};

struct flushes {
	VECTOR(struct waiter) waiters; /* oldest first */
	bool look_like_writes;	       /* as flush commands do before Linux 4.8 */
};

/* `bio` gives the waiter's origin and offset. */
MUST_CHECK struct error *flushes_wait(struct flushes *flushes, enum wait_kind kind,
				      int64_t asked_ns, const struct request *bio);
/* Gives a flush the init time and origin of its first waiter, if one is known. */
void flushes_find_first_waiter(struct flushes *flushes, struct request *flush);
/* Whether the write at that offset still waits for its pre-flush. */
bool flushes_precede_data(const struct flushes *flushes, int64_t offset_bytes);
/* Whether the write at that offset waits for its post-flush. */
bool flushes_follow_data(const struct flushes *flushes, int64_t offset_bytes);
/* A write's data goes on. Returns when its pre-flush completed, or UNKNOWN. */
int64_t flushes_release_data(struct flushes *flushes, int64_t offset_bytes);
/* A completion of no bytes ends the wait of the write at that offset, or of an empty one. */
void flushes_end_wait(struct flushes *flushes, int64_t offset_bytes);
/* Whether an empty write has had its flush and is about to complete. */
bool flushes_completion_due(const struct flushes *flushes);
