/*
 * Reads a BPF ring buffer. libbpf's reader is not used, since as of 1.1 it cannot do these things:
 *
 * - Stop at a position noted earlier. It reads until the ring is empty, which under load may be
 *   never, and would take an I/O whose names had not yet been read from the name ring.
 * - Say whether it stopped at a record that is still being written. Only if it did not can a batch
 *   claim to have all I/O up to its horizon.
 *
 * It takes no less CPU. It maps each ring twice, which adds 24 MB to the resident size on 2 CPUs.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct ring {
	int fd;
	size_t size;
	size_t max_record_bytes; /* may be 0 if none is larger than a page */
	unsigned long *consumer;
	const unsigned long *producer;
	const char *data;
	unsigned long end;
};

typedef struct error *(*ring_visitor)(void *context, const void *record);

/* The first three members are set by the caller, who keeps the descriptor. */
MUST_CHECK struct error *ring_map(struct ring *ring);
void ring_unmap(struct ring *ring);

/* Notes how far the probes have written. */
void ring_mark_end(struct ring *ring);
/* Visits records up to that end. Clears *reached if one on the way is still being written. */
MUST_CHECK struct error *ring_read(struct ring *ring, ring_visitor visit, void *context,
				   bool *reached);
