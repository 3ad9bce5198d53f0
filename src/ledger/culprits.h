/*
 * Follows a wait to whoever held it up. Each moment of the wait goes to one party: to the owner of
 * the request that the disk was serving ahead of the awaited one, to the holder of a lock, or to
 * whoever held up the thread that woke it. A moment that the evidence does not explain is nobody's.
 */
#pragma once

#include "ledger/evidence.h"

static const struct culprit nobody = { .time_ns = UNKNOWN, .size_bytes = UNKNOWN };

/*
 * Also fills evidence->links, and settles what only the I/O can tell of the wait: its length, its
 * disk, whether io.max was its reason, and how much of a sleep for events was for storage.
 */
MUST_CHECK struct error *find_culprit(struct evidence *evidence, struct io_wait *wait,
				      int64_t end_ns, struct culprit *culprit);
