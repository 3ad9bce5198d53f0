/* Unwinds a user stack, from the registers and the memory that the probes sent. */
#pragma once

#include "capture/stacks/address_space.h"
#include "capture/stacks/binaries.h"
#include "capture/stacks/frames.h"
#include "stack_records.h"

struct user_stack {
	const struct user_stack_record *record;
	struct address_space *space;
	struct process_ids process;
	struct perf_map *perf_map; /* NULL unless the process has a JIT */
	bool is_hidden;		   /* as in struct process */
};

/*
 * Sets frames->broken, or else *later if a binary or a map is still loading. Where it may have
 * passed over a caller, it puts a frame with no name.
 */
MUST_CHECK struct error *add_user_frames(struct binaries *binaries, const struct user_stack *stack,
					 struct frames *frames, bool *later);
/* How much of its reservation a record uses. */
size_t user_stack_bytes(const struct user_stack_record *record);
