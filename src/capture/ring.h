/*
 * The reading end of a BPF ring buffer. libbpf's reader cannot stop at a position noted earlier,
 * or say whether it got there, and ordering several rings takes both.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct ring {
	int fd;
	size_t size;
	size_t largest_record; /* may be 0 if none is larger than a page */
	unsigned long *consumer;
	const unsigned long *producer;
	const char *data;
	unsigned long goal;
};

typedef struct error *(*ring_visitor)(void *context, const void *record);

/* The first three members are set by the caller, who keeps the descriptor. */
MUST_CHECK struct error *ring_map(struct ring *ring);
void ring_unmap(struct ring *ring);

/* Notes how far the probes have come. */
void ring_set_goal(struct ring *ring);
/* Visits records up to the goal. Clears *reached if one on the way is still being written. */
MUST_CHECK struct error *ring_read(struct ring *ring, ring_visitor visit, void *context,
				   bool *reached);
