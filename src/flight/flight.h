/*
 * The flight recorder: a recording that keeps its latest I/O in memory, and saves snapshots of it.
 * The draining thread watches the trigger and asks for a dump; the writing thread keeps the window
 * and dumps it; a third thread, or the command that asked, saves the dump as a trace.
 */
#pragma once

#include <limits.h>

#include "base/cleanup.h"
#include "capture/name_table.h"
#include "capture/stack_mode.h"

/* Each is 0 or NULL if not given. */
struct flight_options {
	int64_t keep_ns, keep_bytes;
	int64_t latency_ns, after_ns, interval_ns;
	int64_t max_snapshots;
	const char *directory;
};

/* Fails if they do not go together. */
MUST_CHECK struct error *flight_check_options(const struct flight_options *options);

enum trigger_state {
	TRIGGER_RESTING,
	TRIGGER_ARMED,
	TRIGGER_FIRED,
	TRIGGER_SAVING,
};

struct flight_status {
	int64_t keep_ns; /* 0 for any other recording */
	int64_t span_ns;
	int64_t bytes, max_bytes, name_bytes, max_name_bytes;
	int64_t latency_ns; /* 0 without a trigger */
	int64_t saved_count, failed_count;
	enum trigger_state state;
	bool is_shortened;
	char last_result[PATH_MAX]; /* a sentence on the last time that it fired */
	char blocked_reason[1024];  /* why no snapshot could be saved now; "" if one could */
};

/* What it needs to know of its recording. The texts must outlive it. */
struct flight_setup {
	struct flight_options options;
	const char *path; /* absolute, for the window at the end; "" for none */
	bool replace;
	int64_t max_bytes; /* of each trace; 0 for the default */
	enum stack_mode stacks;
	bool file_io;
	int64_t wait_threshold_ns; /* UNKNOWN for no waits */
	const char *options_text;
	/* Answers flight_request_dump(). Takes over the dump, or else the error. */
	void (*send_dump)(void *target, int dump_fd, struct error *error);
	void *target;
};

struct capture;
struct flight;

MUST_CHECK struct error *flight_open(const struct flight_setup *setup, struct flight **result);
void flight_close(struct flight *flight);
DEFINE_CLEANUP(struct flight *, flight_close)

/* These three are for the draining thread. */

/* In place of capture_drain(). The batch must then reach flight_take(). */
MUST_CHECK struct error *flight_drain(struct flight *flight, struct capture *capture,
				      struct batch *batch);
/* The last request must have been answered. */
void flight_request_dump(struct flight *flight);
/* Passes on a dump that is ready, and updates the status. Never waits. */
void flight_poll(struct flight *flight, int64_t elapsed_ns, struct flight_status *status);

/* On the writing thread. Sets *keep_from_ns to the earliest time whose names are needed. */
MUST_CHECK struct error *flight_take(struct flight *flight, const struct name_table *names,
				     const struct batch *batch, int64_t *keep_from_ns);

/* Once the capture's last batch has been taken: saves what is owed, and waits for it. */
MUST_CHECK struct error *flight_finish(struct flight *flight, const struct name_table *names,
				       const struct batch *batch, const char *stop_reason,
				       struct flight_status *status, int64_t *trace_bytes);
