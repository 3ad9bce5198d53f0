/*
 * Puts waits in order and gives each its culprit, in memory that does not grow with the trace. It
 * does no I/O: it is shown the ledger's rows, and fills a sink.
 */
#pragma once

#include "base/cleanup.h"
#include "ledger/io_wait.h"
#include "ledger/sink.h"

struct wait_ledger;

/* Waits that end before from_ns may explain later ones, but are not stored. */
MUST_CHECK struct error *wait_ledger_new(const struct wait_sink *sink, int64_t from_ns,
					 struct wait_ledger **result);
void wait_ledger_free(struct wait_ledger *ledger);
DEFINE_CLEANUP(struct wait_ledger *, wait_ledger_free)

/* Before the waits and rows that use the name. */
void wait_ledger_note_name(struct wait_ledger *ledger, uint32_t file, uint32_t identity);
/* In any order, but before any row that ends later. */
MUST_CHECK struct error *wait_ledger_add(struct wait_ledger *ledger, const struct io_wait *wait);
/* A row whose io_id is 0 gets no link. */
MUST_CHECK struct error *wait_ledger_take_rows(struct wait_ledger *ledger,
					       const struct ledger_row *rows, size_t count);
/* Promises that every wait and row up to horizon_ns has been given, and stores those waits. */
MUST_CHECK struct error *wait_ledger_advance(struct wait_ledger *ledger, int64_t horizon_ns);
/* After the last row. Unfinished waits are stored at end_ns. */
MUST_CHECK struct error *wait_ledger_finish(struct wait_ledger *ledger, int64_t end_ns);

/* Waits added but not yet stored. */
size_t wait_ledger_waiting(const struct wait_ledger *ledger);
/* Waits stored without a culprit, since following them would have cost too much. */
int64_t wait_ledger_unfollowed(const struct wait_ledger *ledger);
