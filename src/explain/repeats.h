/*
 * Tells which sectors have been seen before. Past a fixed amount of memory it follows only a sample
 * of the disk's stretches, and scales up what it finds in those.
 */
#pragma once

#include "explain/replay.h"

struct repeats {
	struct map stretches;
	int thinning; /* one stretch in 2 to this power is followed */
};

struct repeats repeats_empty(void);
/* Each place has sectors of its own: a block that passes to another file is no repeat. */
MUST_CHECK struct error *repeats_add(struct repeats *repeats, const struct io *io,
				     int64_t *repeated_bytes);
void repeats_look_ahead(const struct repeats *repeats, const struct io *near, const struct io *far);
void repeats_free(struct repeats *repeats);

/* Goes before a figure in a sentence. */
static inline const char *repeats_hedge(const struct repeats *repeats)
{
	return repeats->thinning ? "about " : "";
}
