/* A second look at one disk over a stretch of time: whose I/O it was serving. */
#pragma once

#include "explain/topic.h"

struct period {
	uint16_t disk;
	int64_t from_ns, to_ns;
	/* Whose waits count. With NO_PROCESS, the whole period is one wait. */
	uint32_t waiter;
	int64_t io_id;	  /* of the request that waited, if it is one; else 0 */
	int64_t reach_ns; /* how long after the period a request in flight during it may complete */
};

/* A stretch of time in which the waiter had something in flight throughout. */
struct stretch {
	int64_t from_ns, to_ns;
	int64_t held_ns; /* by one holding */
};

/* The I/O of one process in one place or in all, or all discards. */
struct holding {
	uint32_t process, place;
	bool is_discards;     /* then `process` is the sender that held the disk longest */
	int64_t held_ns;      /* its service time within the waits */
	int64_t count, bytes; /* of what completed during them */
	int64_t jumped_count; /* of those, what began after a request that it overtook */
	int64_t last_id;
	unsigned types;			 /* bits of enum io_type, of those */
	struct stretch stretch, longest; /* the one being played, and where it held longest */
	/* Of all that completed in the period, as a summary shows it. */
	int64_t period_service_ns, period_bytes, period_moved_bytes;
};

/* Discards are a holder of their own, since a worker that sends one is seldom its cause. */
struct holders {
	VECTOR(struct holding) places, processes; /* the longest held first */
	VECTOR(struct holding) rows; /* by process with its discards; the most service time first */
	int64_t waited_ns;
	int64_t busy_ns;    /* with anything in flight */
	int64_t slowest_ns; /* of what was */
	int64_t jumped_count;
};

MUST_CHECK struct error *holders_find(struct explanation *explanation, const struct period *period,
				      struct holders *holders);
void holders_free(struct holders *holders);
#define AUTO_HOLDERS __attribute__((cleanup(holders_free)))

/* The one after `after`, or NULL for the first, that held the disk and is not this process. */
const struct holding *holders_other(const struct holders *holders, uint32_t process,
				    const struct holding *after);
/* Zeroes if the process held nothing. */
struct holding holders_own(const struct holders *holders, uint32_t process);
/* Where one of holders->processes held the disk longest. */
const struct holding *holders_place(const struct holders *holders, const struct holding *holder);

/* Such as "db (10)", or "discards". */
const char *holder_text(struct explanation *explanation, const struct holding *holder);
/* Says where the discards came from, or what the process is. */
void describe_holder(struct finding *finding, const struct holding *holder);
