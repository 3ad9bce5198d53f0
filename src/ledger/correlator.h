/*
 * Puts file calls in order, and finds the disk I/O that each caused or waited for, in memory that
 * does not grow with the trace. It does no I/O: it is shown the ledger's rows, and fills a sink.
 */
#pragma once

#include "ledger/file_call.h"
#include "ledger/ledger.h"

/* A call during which more than this many I/Os ended has unknown disk columns. */
#define KEPT_EXTENT_IOS (1 << 17)

struct correlator;

MUST_CHECK struct error *correlator_new(const struct call_sink *sink, struct correlator **result);
void correlator_free(struct correlator *correlator);
DEFINE_CLEANUP(struct correlator *, correlator_free)

/* So that a file is followed through a renaming. It must come before the rows that use the id. */
void correlator_note_name(struct correlator *correlator, uint32_t file, uint32_t identity);
/* At any time. */
void correlator_note_deletion(struct correlator *correlator, uint32_t identity);
/* In any order, but before any row that ends later. */
MUST_CHECK struct error *correlator_add(struct correlator *correlator,
					const struct file_call *calls, size_t count);
MUST_CHECK struct error *correlator_take_rows(struct correlator *correlator,
					      const struct ledger_row *rows, size_t count);
/* Promises that every call and row up to horizon_ns has been given, and stores those calls. */
MUST_CHECK struct error *correlator_advance(struct correlator *correlator, int64_t horizon_ns);
/* After the last row. Unfinished calls are stored at end_ns. */
MUST_CHECK struct error *correlator_finish(struct correlator *correlator, int64_t end_ns);

/* Calls added but not yet stored. */
size_t correlator_waiting(const struct correlator *correlator);
