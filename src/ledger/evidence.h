/* What waits are explained from: the latest requests and waits, and who froze or commits what. */
#pragma once

#include "base/vector.h"
#include "ledger/file_identities.h"
#include "ledger/io_history.h"
#include "ledger/io_wait.h"

#define KEPT_WAITS (1 << 14)
#define WAIT_THREAD_SLOTS 4096
/* With many threads asleep at once, each wait spans the I/O of all. This bounds that work. */
#define ALLOWANCE_PER_ROW 32
#define MAX_ALLOWANCE (8 << 20)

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

/* Those that no wait of its own names. */
struct file_system_users {
	struct waker freezer, committer;
	int64_t frozen_ns, contested_ns; /* when it, and when another process, last froze */
	int64_t thawed_ns;		 /* when the first wait for that freeze ended, or 0 */
};

struct evidence {
	struct io_history ios;
	struct past_wait *waits; /* by serial, which counts from 1 */
	uint64_t wait_count;
	uint64_t latest_waits[WAIT_THREAD_SLOTS]; /* serials, by thread */
	struct map file_systems;		  /* a device's id to struct file_system_users */
	int64_t allowance;			  /* of I/Os and waits to look at */
	int64_t unfollowed_count;
	struct file_identities identities; /* each container has its own name for a file */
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

struct file_system_users evidence_users_of(const struct evidence *evidence, uint32_t device);
/* The last wait of the same thread that has ended, or NULL. */
const struct io_wait *evidence_previous_wait(const struct evidence *evidence,
					     const struct io_wait *wait);
