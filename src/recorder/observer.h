/*
 * Shows a recording's I/O to something live, whether or not a trace or a window keeps it.
 *
 * The rows come from a ledger of the observer's own, about half a second after they complete, and
 * are never corrected. A request that had waited longer than that to be issued joins the queue
 * when it is heard of: its queue columns are unknown, and its busy time counts from then.
 */
#pragma once

#include "ledger/ledger.h"
#include "recorder/book.h"

/*
 * Called in this order for each batch, about ten times a second, on the writing thread; for the
 * last batch on the thread of recording_run(). Any may be NULL. An error ends the recording.
 */
struct observer {
	void *target;
	/* For its counters, marks and slow requests in flight. Its names are in the book by now. */
	struct error *(*batch)(void *target, const struct book *book, const struct batch *batch);
	/* In order of time. None is unfinished. */
	struct error *(*rows)(void *target, const struct book *book, const struct ledger_row *rows,
			      size_t count);
	/* Every row up to horizon_ns has been given. */
	struct error *(*advanced)(void *target, const struct book *book, int64_t horizon_ns);
};

/* The recording's side. It must not move once open. */
struct observation {
	struct observer observer;
	const struct book *book;
	struct ledger *ledger;
	int64_t horizon_ns;
};

MUST_CHECK struct error *observation_open(struct observation *observation,
					  const struct observer *observer, const struct book *book);
MUST_CHECK struct error *observation_take(struct observation *observation,
					  const struct batch *batch, bool is_last);
void observation_close(struct observation *observation);
