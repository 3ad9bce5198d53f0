/* How long each process waited for the disks. */
#pragma once

#include "explain/topic.h"

#define SLOW_NS (100 * NS_PER_MS)
#define MIN_PAUSE_NS (250 * NS_PER_MS)
#define MAX_SLOWEST 100
#define MIN_COMPARED 5

/* Latencies are compared only between requests of one class. */
enum wait_class {
	SMALL_READS,
	LARGE_READS,
	SMALL_WRITES,
	LARGE_WRITES,
	DISCARDS,
	COMMANDS,
	WAIT_CLASS_COUNT,
};

struct latencies {
	int64_t count, sum_ns;
};

/* A stretch between two of a process's requests in which it had none in flight. */
struct pause {
	int64_t from_ns, to_ns;
	int64_t later_count; /* of its requests */
	uint16_t disk;	     /* of the one that ended it */
};

struct waiter {
	/* Of its selected requests that someone waits for. */
	int64_t count, last_id, waited_ns, first_ns, last_ns;
	int64_t io_time_ns, slowest_ns;
	int64_t queue_ns, device_ns; /* of those whose issue was seen */
	/* A request is crowded if another process's completed on its disk while it was in flight.
	 */
	struct latencies alone[WAIT_CLASS_COUNT], crowded[WAIT_CLASS_COUNT];
	int64_t crowded_from_ns, crowded_to_ns;
	int64_t worst_crowded_ns, worst_crowded_end_ns;
	uint16_t crowded_disk; /* of that worst */
	/* Of all such requests, selected or not. */
	int64_t any_count, any_last_id, any_first_ns, any_last_ns;
	uint16_t any_first_disk;
	struct pause longest_pause;
	int64_t second_pause_ns, long_pause_count;
};

struct stalls {
	struct explanation *explanation;
	struct waiter *waiters; /* by process */
	struct run *runs;	/* by disk */
	struct top_n slowest;	/* of struct io */
	int64_t count, last_id, slow_count, issued_count;
	int64_t longest_ns;  /* of any request at all */
	bool has_unselected; /* I/O that was waited for */
	bool has_untimed;    /* selected I/O that counts for nothing here */
};

void stalls_begin(void *state);
MUST_CHECK struct error *stalls_take(void *state, const struct io *io);
void stalls_finish(struct stalls *stalls);
void stalls_release(void *state);

static inline int64_t io_wait_ns(const struct io *io)
{
	return io->end_ns - io_start_ns(io);
}

struct latencies latencies_total(const struct latencies *by_class);

extern const struct table_maker stall_tables[];
