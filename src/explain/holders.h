/* A second look at one disk over a stretch of time: whose I/O it was serving. */
#pragma once

#include "explain/inquiry.h"

struct window {
	uint16_t disk;
	int64_t from_ns, to_ns;
	/* Whose waits count. With NO_PROCESS, the whole window is one wait. */
	uint32_t waiter;
	int64_t io_id;	  /* of the request that waited, if it is one; else 0 */
	int64_t reach_ns; /* how long after the window a request in flight during it may complete */
};

/* The I/O of one process in one place, or in all. */
struct holding {
	uint32_t process, place;
	int64_t held_ns;       /* its service time within the waits */
	int64_t count, bytes;  /* of what completed during them */
	int64_t jumped_count;  /* of those, what began after a request that it overtook */
	int64_t window_bytes;  /* of all that completed in the window */
	int64_t written_bytes; /* of those */
};

struct holders {
	VECTOR(struct holding) places, processes; /* the longest held first */
	int64_t waited_ns;
	int64_t busy_ns;    /* with anything in flight */
	int64_t slowest_ns; /* of what was */
};

MUST_CHECK struct error *holders_find(struct inquiry *inquiry, const struct window *window,
				      struct holders *holders);
void holders_free(struct holders *holders);
#define AUTO_HOLDERS __attribute__((cleanup(holders_free)))

/* The process other than this that held the disk longest; NULL if none did. */
const struct holding *holders_other(const struct holders *holders, uint32_t process);
/* Zeroes if the process held nothing. */
struct holding holders_own(const struct holders *holders, uint32_t process);
/* Where one of holders->processes held the disk longest. */
const struct holding *holders_place(const struct holders *holders, uint32_t process);
