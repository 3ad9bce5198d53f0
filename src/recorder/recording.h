/* One recording, from loading the probes to a whole trace. */
#pragma once

#include "base/cleanup.h"
#include "base/vector.h"
#include "capture/argument_filter.h"
#include "capture/stack_mode.h"
#include "capture/wait_options.h"
#include "metrics/options.h"
#include "recorder/control.h"

struct observer;

struct recording_options {
	const char *name;   /* NULL for the default */
	bool name_optional; /* if the default is taken, go by another */
	const char *output; /* NULL for a name made from the time, or with a window for no trace */
	bool force;
	VECTOR(const char *) disks;
	int64_t duration_ns, max_bytes, buffer_bytes; /* 0 if not given */
	enum stack_mode stacks;
	bool file_io;
	struct wait_options waits;
	bool measures_unwritten; /* for recording_unwritten_bytes() */
	enum command_lines command_lines;
	struct flight_options flight;
	bool keeps_nothing;		 /* neither a trace nor a window: for an observer alone */
	const struct observer *observer; /* may be NULL; it is copied */
	struct metrics_options metrics;	 /* if wanted, they take the observer's place */
	message_printer print;		 /* says what the start or the end is waiting for */
};

/* Called a few times a second. Returns a reason to stop, or NULL. */
typedef const char *(*recording_watcher)(void *context, const struct recording_status *status);

struct recording;

/* Returns with the probes live. Blocks SIGINT, SIGTERM, SIGHUP and SIGCHLD, to read them itself. */
MUST_CHECK struct error *recording_start(const struct recording_options *options,
					 struct recording **result);
/* Records until a stop, a signal, a limit or the watcher, which may be NULL; finishes the trace. */
MUST_CHECK struct error *recording_run(struct recording *recording, recording_watcher watch,
				       void *context);
const struct recording_status *recording_status(const struct recording *recording);
/* Roughly how much was written to files of the recorded disks, and still in memory at the end. */
int64_t recording_unwritten_bytes(const struct recording *recording);
/* The signal that ended it, or 0. */
int recording_ending_signal(const struct recording *recording);
void recording_free(struct recording *recording);
DEFINE_CLEANUP(struct recording *, recording_free)

/* What a log has said of a flight recorder's snapshots. It starts as zeros. */
struct flight_log {
	int64_t snapshot_count; /* saved or failed */
	bool is_blocked;
};

bool flight_log_is_behind(const struct flight_status *status, const struct flight_log *log);
/* Prints what has changed since the last call. */
void flight_log_update(const struct flight_status *status, struct flight_log *log,
		       message_printer print);
