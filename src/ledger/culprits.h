/*
 * Follows a wait to whoever held it up. Each moment of the wait goes to one party: to the owner of
 * the request that the disk was serving ahead of the awaited one, to the holder of a lock, or to
 * whoever held up the thread that woke it. A moment that the evidence does not explain is nobody's.
 */
#pragma once

#include "base/vector.h"
#include "ledger/io_history.h"
#include "ledger/io_wait.h"

#define KEPT_WAITS (1 << 14)
#define WAIT_THREAD_SLOTS 4096

static const struct culprit nobody = { .time_ns = UNKNOWN, .size_bytes = UNKNOWN };

struct wait_link {
	int64_t io_id;
	bool is_awaited;
};

typedef VECTOR(struct wait_link) wait_links;

struct past_wait {
	struct io_wait wait; /* its end is known */
	uint64_t previous;   /* the serial of the one before in its thread's slot */
};

/* Some of a wait's time, and whose it is. */
struct charge {
	int64_t time_ns, size_bytes, io_id;
	uint32_t process, thread, file, via;
	uint8_t work;
	bool is_awaited, is_throttled;
};

struct span {
	int64_t from_ns, to_ns;
};

/* What waits are explained from. */
struct evidence {
	struct io_history ios;
	struct past_wait *waits; /* by serial, which counts from 1 */
	uint64_t wait_count;
	uint64_t latest_waits[WAIT_THREAD_SLOTS]; /* serials, by thread */
	struct map file_systems;		  /* a device's id to struct file_system_users */
	int64_t allowance;			  /* of I/Os and waits to look at */
	int64_t unfollowed_count;
	/* Of the wait being followed. */
	VECTOR(struct charge) charges;
	VECTOR(struct span) explained;
	struct map sums;
	wait_links links;
};

MUST_CHECK struct error *evidence_init(struct evidence *evidence);
void evidence_free(struct evidence *evidence);
/* Each in order of its end. */
MUST_CHECK struct error *evidence_add_io(struct evidence *evidence, const struct ledger_row *row);
MUST_CHECK struct error *evidence_add_wait(struct evidence *evidence, const struct io_wait *wait,
					   int64_t end_ns);

/*
 * Also fills evidence->links, and settles what only the I/O can tell of the wait: its disk, whether
 * io.max was its reason, and how much of a sleep for events was for storage.
 */
MUST_CHECK struct error *find_culprit(struct evidence *evidence, struct io_wait *wait,
				      int64_t end_ns, struct culprit *culprit);
