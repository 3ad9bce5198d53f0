/*
 * Hands each batch to whichever of a trace, a flight recorder and an observer the recording has. A
 * thread does so, behind a bounded queue, so that draining never waits for SQLite. Beside an
 * observer the trace has a queue and a thread of its own, so that the observer does not wait
 * either.
 */
#pragma once

#include <pthread.h>

#include "capture/capture.h"
#include "capture/container_names.h"
#include "flight/flight.h"
#include "recorder/live_trace.h"

/* Something that shows a recording's I/O as it happens. */
struct observer {
	void *target;
	/*
	 * Called about ten times a second on the writing thread, and for the last batch on the
	 * thread of recording_run(). The batch's names are in the table by then. An error ends the
	 * recording.
	 */
	struct error *(*take)(void *target, const struct name_table *names,
			      const struct batch *batch, bool is_last);
};

struct dispatcher_state {
	bool full;		 /* leave the rings to fill, and count what they lose */
	const char *stop_reason; /* set once the trace can take little or nothing more */
	int64_t trace_bytes;
};

struct batch_queue {
	struct dispatcher *dispatcher;
	pthread_t thread;
	bool running;
	struct error *error;
	/* Under the dispatcher's lock. */
	pthread_cond_t changed;
	struct batch *first, *last;
	size_t rows;
	bool closing;
};

struct dispatcher {
	/* Set by the caller, who owns them; any may be NULL. The rest begins as zeros. */
	struct stacks *stacks;
	struct flight *flight;
	struct live_trace *trace;
	struct observer observer;

	struct map users; /* uid to name */
	struct container_names containers;
	struct name_cache cache;
	struct name_table names; /* in use while the cache is mapped */
	struct batch_queue main_queue, trace_queue;
	pthread_mutex_t lock; /* for the rest */
	size_t queued_bytes;
	struct batch *spare;
	struct dispatcher_state state;
};

/* The trace may be opened afterwards, before the first batch. */
MUST_CHECK struct error *dispatcher_start(struct dispatcher *dispatcher,
					  const struct capture *capture);
/* An empty batch, to be handed to dispatcher_push() or freed. NULL when out of memory. */
struct batch *dispatcher_new_batch(struct dispatcher *dispatcher);
void dispatcher_push(struct dispatcher *dispatcher, struct batch *batch);
struct dispatcher_state dispatcher_state(struct dispatcher *dispatcher);
/* Waits until the queues are empty, ends the threads, and returns their error. Safe to repeat. */
MUST_CHECK struct error *dispatcher_stop(struct dispatcher *dispatcher);
/* After the stop: hands out the capture's last batch on this thread, and finishes the trace. */
MUST_CHECK struct error *dispatcher_finish(struct dispatcher *dispatcher, struct batch *batch,
					   const char *stop_reason);
/* Stops it if need be. Safe to repeat. */
void dispatcher_close(struct dispatcher *dispatcher);
