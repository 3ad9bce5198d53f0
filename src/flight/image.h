/*
 * A copy of a window and its names, in a sealed file in memory. The recorder hands it to whoever
 * wants a snapshot, and so never opens a path on another's behalf, nor waits for a disk.
 */
#pragma once

#include "capture/stack_mode.h"
#include "flight/window.h"
#include "recorder/book.h"

/* Times count from the start of the recording. */
struct image_facts {
	int64_t wanted_from_ns;
	int64_t slow_from_ns, slow_seen_ns; /* of the I/O that triggered it, or UNKNOWN */
	enum stack_mode stacks;
	bool file_io;
	const char *options, *reason;
	/* image_make() fills in the rest. */
	int64_t from_ns, end_ns; /* from_ns is later than wanted if memory ran short */
	int64_t whole_from_ns;	 /* earlier rows serve only to derive the others' columns */
	int64_t end_unix_ns;
	bool naming_died;
};

/* The window's latest batch must hold the unfinished requests. */
MUST_CHECK struct error *image_make(struct window *window, const struct book *book,
				    const struct batch *batch, struct image_facts facts, int *fd);

struct image_segment {
	struct segment_facts facts;
	struct unpacker rows;
};

struct image {
	struct image_facts facts;
	struct unpacker names;
	VECTOR(struct image_segment) segments; /* the last holds the unfinished requests */
	void *mapping;
	size_t size;
};

struct image_name {
	enum name_kind kind;
	union name name;
	int64_t used_ns;
	bool is_deleted;
};

MUST_CHECK struct error *image_open(struct image *image, int fd);
/* Takes a copy of image->names. False after the last. */
bool image_next_name(struct unpacker *names, struct image_name *name);
void image_close(struct image *image);
