/*
 * A stall, as a recorder would yield it. From 2 s to 17 s, db (10) waits for a read. Until 14 s the
 * disk is busy with the writes of hog (20) to /bulk, which then does nothing more. db's brief waits
 * take 3 ms, in 6 waits, by 18 s. From 19 s on, late (30) waits for a frozen file system.
 */
#pragma once

#include "ledger/batch.h"

#define STALL_STEP_NS (100 * NS_PER_MS)
#define STALL_END_NS (20 * NS_PER_S)

/* The batch that ends at now_ns, a multiple of the step. */
void fill_stall_batch(struct batch *batch, int64_t now_ns, bool with_unfinished);
