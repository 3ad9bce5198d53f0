/* The daemon's side of --stacks: batches come with tickets, and leave with stack ids and texts. */
#pragma once

#include "capture/stack_mode.h"
#include "ledger/batch.h"

struct probes;
struct stacks;

/* Returns once the running processes are known. It may outlive the probes. */
MUST_CHECK struct error *stacks_open(const struct probes *probes, enum stack_mode mode,
				     int64_t clock_offset_ns, struct stacks **result);
void stacks_close(struct stacks *stacks);

/* Any thread may call these two, also with NULL. */
void stacks_follow_modules(struct stacks *stacks);
void stacks_add_counters(const struct stacks *stacks, struct capture_counters *counters);
/* Whether answers may still give this id. With `end_it`, they soon will not. */
bool stacks_may_repeat(struct stacks *stacks, uint32_t id, bool end_it);

/* Waits for answers while `may_wait`, which may be NULL, says so, and for 15 s at most. */
MUST_CHECK struct error *stacks_resolve(struct stacks *stacks, struct batch *batch,
					bool (*may_wait)(void *context), void *context);
