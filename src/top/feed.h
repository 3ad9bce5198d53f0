/* A recording on threads of its own, so that a slow terminal costs no I/O. It yields intervals. */
#pragma once

#include "recorder/recording.h"
#include "top/interval.h"

struct feed;

/* Records no trace, whatever the options. Blocks signals as recording_start() does. */
MUST_CHECK struct error *feed_start(const struct recording_options *options, int64_t interval_ns,
				    struct feed **result);
/* Readable when feed_next() may have something. */
int feed_fd(const struct feed *feed);
/* The oldest interval that waits, or NULL; then *ended says whether a signal or an error ended it.
 */
struct interval *feed_next(struct feed *feed, bool *ended);
/* Ends the recording, frees the feed, and returns the recording's error. */
MUST_CHECK struct error *feed_finish(struct feed *feed);
