/*
 * A thread that runs the keeper, behind a bounded queue, so that draining never waits for SQLite.
 * Beside an observer, the trace has a queue and a thread of its own, so the observer does not wait
 * either.
 */
#pragma once

#include <pthread.h>

#include "capture/stacks/stacks.h"
#include "daemon/keeper.h"

struct backlog_state {
	bool full;		 /* leave the rings to fill, and count what they lose */
	const char *stop_reason; /* set once the keeper can take little or nothing more */
	int64_t trace_bytes;
};

struct backlog {
	struct keeper *keeper;	       /* the thread's alone while it runs */
	struct stacks *stacks;	       /* may be NULL */
	struct backlog *trace_backlog; /* NULL if this one writes the trace, or there is none */
	bool is_for_trace;
	pthread_t thread;
	bool running;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch *first, *last, *spare;
	size_t queued_bytes, queued_requests;
	bool closing;
	struct backlog_state state;
	struct error *error;
};

MUST_CHECK struct error *backlog_start(struct backlog *backlog, struct keeper *keeper,
				       struct stacks *stacks);
/* An empty batch, to be handed to backlog_push() or freed. NULL when out of memory. */
struct batch *backlog_new_batch(struct backlog *backlog);
void backlog_push(struct backlog *backlog, struct batch *batch);
struct backlog_state backlog_state(struct backlog *backlog);
/* Waits until all is written, and returns the keeper's error. Safe to repeat. */
MUST_CHECK struct error *backlog_finish(struct backlog *backlog);
