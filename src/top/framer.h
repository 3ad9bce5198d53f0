/* Observes a recording, and cuts it into frames. */
#pragma once

#include "recorder/observer.h"
#include "top/frame_writer.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
/* The book may forget a name that has been idle for longer. */
#define LONGEST_INTERVAL_NS (60 * NS_PER_S)
#define MAX_FRAME_REQUESTS 2000000

struct framer {
	int64_t interval_ns, max_requests;
	void *target;
	void (*deliver)(void *target, struct frame *frame); /* takes it over */
	/* The rest begins as zeros. */
	struct frame_writer writer;
	request_list later; /* those that ended past the open frame; it owns their parts */
	int64_t losses[LOSS_COUNT];
};

struct observer framer_observer(struct framer *framer);
void framer_free(struct framer *framer);

/* A frame of no length, to try a query on before there is another. */
MUST_CHECK struct error *empty_frame(struct frame **result);
