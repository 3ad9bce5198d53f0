/*
 * Whoever shares a disk waits for the others, so a wait's culprit need not be at fault. This weighs
 * what two parties lost to each other, and the load of each, to tell a victim from a bulk writer.
 */
#pragma once

#include "explain/topic.h"

/* Less than this is never worth a finding. */
#define MIN_WAITED_NS (100 * NS_PER_MS)

/* A thread, by each of the groups that it is in, the widest first. */
struct task {
	uint32_t program; /* all processes of one name */
	uint32_t process;
	uint32_t pool; /* the threads whose names differ only in a number at the end */
	uint32_t tid;
};

/* Of a waiter towards its culprit. */
enum standing {
	STANDING_VICTIM,
	STANDING_BULK_VICTIM, /* which has a like load of its own */
	STANDING_PEER,
	STANDING_AGGRESSOR, /* it lost some time to one that it holds up */
};

struct rivals {
	struct map loads, losses;
};

struct rivals rivals_empty(void);
MUST_CHECK struct error *rivals_add_load(struct rivals *rivals, struct task task, int64_t bytes);
/* `is_for_lock` if the waiter wanted what the culprit held. */
MUST_CHECK struct error *rivals_add_loss(struct rivals *rivals, struct task waiter,
					 struct task culprit, int64_t time_ns, bool is_for_lock);
enum standing rivals_judge(const struct rivals *rivals, struct task waiter, struct task culprit);
void rivals_free(struct rivals *rivals);
