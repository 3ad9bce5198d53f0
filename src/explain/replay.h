/*
 * Plays a trace's I/Os from the last completion to the first. In that order, whatever was in flight
 * at an instant has been seen on reaching it, so the least init so far tells when a disk was busy.
 */
#pragma once

#include "explain/names.h"
#include "query/selection.h"

/* Beyond these a number can only come from damage, and sums of it could overflow. */
#define LONGEST_NS (7 * 86400 * NS_PER_S)
#define LARGEST_BYTES (4 * GIB)
#define FARTHEST (INT64_C(1) << 60)

static inline int64_t plausible(int64_t value, int64_t min, int64_t max, int64_t otherwise)
{
	return value >= min && value <= max ? value : otherwise;
}

/* For terms from 0 to FARTHEST. */
static inline void add_capped(int64_t *sum, int64_t term)
{
	*sum = MIN(*sum + term, FARTHEST);
}

/*
 * A row of disk_io_part, with any number that only damage could give taken out. Times and offsets
 * may be UNKNOWN; sizes and shares of time are then 0.
 */
struct io {
	int64_t id;
	int64_t end_ns; /* the completion, or the last that was seen of it */
	int64_t init_ns, queue_ns, volume_ns;
	int64_t service_ns, busy_ns;
	int64_t size_bytes, offset_bytes, file_offset_bytes, seek_bytes;
	struct io_context context;
	uint32_t place;
	float weight;	  /* its share of the request */
	bool is_earliest; /* of its request's parts */
	bool is_in_range; /* of time */
	bool is_selected; /* the others are played too, since they share the disk */
	bool found_disk_busy;
};

/* One whose init was not seen counts as an instant. */
static inline int64_t io_start_ns(const struct io *io)
{
	return known(io->init_ns) ? io->init_ns : io->end_ns;
}

/*
 * True once for each request, so that a group counts it once however many of its parts it holds.
 * Parts are played one after another. *last_id is the group's own, and begins as 0.
 */
static inline bool is_new_request(int64_t *last_id, const struct io *io)
{
	return TAKE_VALUE(*last_id, io->id) != io->id;
}

/* A discard or a write of zeroes covers a range, and carries no data. */
static inline int64_t io_moved_bytes(const struct io *io)
{
	return io->context.io_type == IO_DISCARD || io->context.io_type == IO_ZEROES ?
		       0 :
		       io->size_bytes;
}

/*
 * Prefetches what taking two later I/Os will need: for `far` where to look, and for `near` what is
 * there.
 */
typedef void look_ahead_step(const void *target, const struct io *near, const struct io *far);

/* Gets every I/O in order, and from one thread at a time. */
struct listener {
	struct error *(*take)(void *target, const struct io *io);
	void *target;
	look_ahead_step *look_ahead; /* may be NULL */
};

#define MAX_LISTENERS 8

struct replay {
	const struct filter *filter;
	const struct label_names *names;
	int64_t first_id, last_id;
	const struct listener *listeners;
	size_t listener_count;
	bit_set fields; /* to read beside the id, the size, the init and the end */
};

MUST_CHECK struct error *replay_run(const struct replay *replay);
