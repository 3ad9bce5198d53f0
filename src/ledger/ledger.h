/*
 * Puts requests in order and derives their service time, busy time, queue columns and seek
 * distance, in memory that does not grow with the trace. It does no I/O: rows go to a sink.
 *
 * A source adds requests as they finish, and moves a horizon along behind them. Rows up to the
 * horizon go to the sink. A request that began behind the horizon, and that was not reported as in
 * flight, makes the ledger read back the rows that it overlapped and correct them.
 */
#pragma once

#include "base/cleanup.h"
#include "ledger/sink.h"

struct ledger;

MUST_CHECK struct error *ledger_new(const struct ledger_sink *sink, struct ledger **result);
void ledger_free(struct ledger *ledger);
DEFINE_CLEANUP(struct ledger *, ledger_free)

/*
 * Adds a request, in any order, and takes over its parts even on failure. Its times must not fall
 * from init to issue to completion, and its completion must lie past the horizon. A partial request
 * with none is stored as soon after its last time as can be. Unfinished ones wait for the finish.
 */
MUST_CHECK struct error *ledger_add(struct ledger *ledger, const struct request *request);

/*
 * Optional, to spare corrections: reports the slow requests that were in flight at one moment.
 * Then add all that finished up to that moment or later, and call ledger_settle_in_flight(), which
 * forgets the earlier reports that were neither repeated nor added: their completions were lost.
 */
MUST_CHECK struct error *ledger_report_in_flight(struct ledger *ledger,
						 const struct request *requests, size_t count);
void ledger_settle_in_flight(struct ledger *ledger);

/* Promises that every request up to and including horizon_ns has been added, and stores those. */
MUST_CHECK struct error *ledger_advance(struct ledger *ledger, int64_t horizon_ns);
/* With never_corrects: busy time in the rows to come counts from just past the horizon. */
void ledger_restart_busy(struct ledger *ledger);
/* Stores the rest and makes every row final. No added time may lie past end_ns. */
MUST_CHECK struct error *ledger_finish(struct ledger *ledger, int64_t end_ns);

/* Requests added but not yet stored. */
size_t ledger_waiting(const struct ledger *ledger);
