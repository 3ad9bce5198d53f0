/* The writing thread's work: hands each batch to whichever of a trace, a window and an observer
 * there are. */
#pragma once

#include "capture/capture.h"
#include "flight/cutter.h"
#include "recorder/observer.h"
#include "recorder/scribe.h"

struct keeper {
	struct map users;      /* uid to name */
	struct scribe scribe;  /* the holder opens it, if there is to be a trace */
	struct cutter *cutter; /* not ours; may be NULL */
	struct name_cache cache;
	struct book book; /* in use while the cache is mapped */
	struct observation observation;
};

/* `cutter` and `observer` may be NULL. */
MUST_CHECK struct error *keeper_open(struct keeper *keeper, const struct capture *capture,
				     struct cutter *cutter, const struct observer *observer);
/* For the window and the observer. The scribe takes the batch afterwards, perhaps on another
 * thread. */
MUST_CHECK struct error *keeper_take(struct keeper *keeper, struct batch *batch);
/* `batch` is the capture's last. */
MUST_CHECK struct error *keeper_finish(struct keeper *keeper, struct batch *batch,
				       const char *stop_reason);
/* Safe to repeat. */
void keeper_close(struct keeper *keeper);
