/*
 * A flight recorder. The draining thread watches for slow I/O and orders a cut; the writing thread
 * keeps the window and copies it; a third, or the command that asked, saves the copy.
 */
#pragma once

#include "capture/capture.h"
#include "daemon/recording.h"
#include "flight/cutter.h"

struct flight;

/* `path` is options->output made absolute, or "". It must last, as must `options_text`. */
MUST_CHECK struct error *flight_open(const struct recording_options *options, const char *path,
				     const char *options_text, struct flight **result);
void flight_close(struct flight *flight);
DEFINE_CLEANUP(struct flight *, flight_close)

/* On the draining thread, in place of capture_drain(). The batch must then reach the cutter. */
MUST_CHECK struct error *flight_drain(struct flight *flight, struct capture *capture,
				      struct batch *batch);
/* On the draining thread. Answers those who want a snapshot, and updates the status. Never waits.
 */
void flight_serve(struct flight *flight, struct control_server *control,
		  struct recording_status *status);

/* The writing thread's half. NULL if `flight` is. */
struct cutter *flight_cutter(struct flight *flight);

/* Once the capture's last batch has been kept: saves what is owed, and waits for it. */
MUST_CHECK struct error *flight_finish(struct flight *flight, const struct book *book,
				       const struct batch *batch, const char *stop_reason,
				       struct recording_status *status);
