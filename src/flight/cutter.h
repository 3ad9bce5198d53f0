/* Keeps the window on the writing thread, and makes images of it to the draining thread's order. */
#pragma once

#include <pthread.h>

#include "flight/image.h"

struct cutter_state {
	int64_t whole_from_ns, horizon_ns;
	int64_t bytes, name_bytes;
};

/* Either an image or an error, and its holder's to release. */
struct cutting {
	int image_fd;
	struct error *error;
};

struct cutter {
	struct window window; /* the writing thread's alone while it runs */
	int64_t keep_ns;
	pthread_mutex_t lock; /* for all that follows */
	struct image_facts order;
	int64_t hold_from_ns;
	bool is_made;
	struct cutting made;
	struct cutter_state state;
};

void cutter_init(struct cutter *cutter, int64_t keep_ns, int64_t max_bytes);
void cutter_free(struct cutter *cutter);

/* On the writing thread. Sets *keep_from_ns to the earliest time whose names are needed. */
MUST_CHECK struct error *cutter_take(struct cutter *cutter, const struct book *book,
				     const struct batch *batch, int64_t *keep_from_ns);
/* On the writing thread, or once it has ended. `batch` is the last that was taken. */
struct cutting cutter_cut(struct cutter *cutter, const struct book *book, const struct batch *batch,
			  struct image_facts facts);

/* For the next batch that holds the unfinished requests. The last order must have been collected.
 */
void cutter_order(struct cutter *cutter, struct image_facts facts);
bool cutter_collect(struct cutter *cutter, struct cutting *made);
/* Keeps rows from this time on as well, memory permitting. INT64_MAX for none. */
void cutter_hold(struct cutter *cutter, int64_t from_ns);
struct cutter_state cutter_state(struct cutter *cutter);
