/*
 * A dump is a copy of the window and its names, in a sealed memfd. The recorder hands it to whoever
 * wants a snapshot, and so never opens a path on another's behalf, nor waits for a disk.
 */
#pragma once

#include "capture/name_table.h"
#include "capture/stack_mode.h"
#include "flight/window.h"

/* Times count from the start of the recording. */
struct dump_facts {
	int64_t wanted_from_ns;
	int64_t slow_from_ns, slow_seen_ns; /* of the I/O or wait that triggered it, or UNKNOWN */
	enum stack_mode stacks;
	bool file_io;
	const char *options, *reason;
	bool is_slow_wait;
	bool has_waits;
	int64_t wait_threshold_ns;
	/* dump_create() fills in the rest. */
	int64_t from_ns, end_ns; /* from_ns is later than wanted if memory ran short */
	int64_t whole_from_ns;	 /* earlier rows serve only to derive the others' columns */
	int64_t start_unix_ns, start_monotonic_ns, end_unix_ns;
	bool naming_died;
	unsigned kernel_limits;
};

/* The window's latest batch must hold the unfinished rows. */
MUST_CHECK struct error *dump_create(struct window *window, const struct name_table *names,
				     const struct batch *batch, struct dump_facts facts, int *fd);

struct dump_segment {
	struct segment_facts facts;
	struct unpacker rows;
};

struct dump {
	struct dump_facts facts;
	struct unpacker names;
	VECTOR(struct dump_segment) segments; /* the last holds the unfinished rows */
	void *mapping;
	size_t size;
};

struct dump_name {
	enum name_kind kind;
	union name name;
	int64_t used_ns;
	bool is_deleted;
};

MUST_CHECK struct error *dump_open(struct dump *dump, int fd);
/* Takes a copy of dump->names. False after the last. */
bool dump_next_name(struct unpacker *from, struct dump_name *name);
void dump_close(struct dump *dump);
