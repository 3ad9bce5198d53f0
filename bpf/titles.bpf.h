/*
 * Notices that a process has changed its title, as setproctitle() does. Nothing in the kernel marks
 * that, so the start of the arguments is hashed at each use. A thread has an id for each title.
 */
#pragma once

#include "ledger/thread_ids.h"
#include "rings.bpf.h"

#define TITLE_WORDS 16
#define TITLE_BLOCK_SLOTS 16384

/* A title may run on into the environment. */
INLINE __u64 end_of_title_space(struct mm_struct *memory)
{
	return LOAD(memory, env_start) == LOAD(memory, arg_end) ? LOAD(memory, env_end) :
								  LOAD(memory, arg_end);
}

/* Of the current task; 0 if it cannot be read. It is read into `words`. */
INLINE __u64 hash_title(__u64 words[TITLE_WORDS])
{
	struct mm_struct *memory = LOAD(current_task(), mm);
	if (!memory)
		return 0;
	__u64 bytes = end_of_title_space(memory) - LOAD(memory, arg_start), hash = 0;
	__builtin_memset(words, 0, TITLE_WORDS * sizeof(*words));
	barrier_var(bytes); /* or the verifier may not see its bound */
	if (bytes > TITLE_WORDS * sizeof(*words))
		bytes = TITLE_WORDS * sizeof(*words);
	if (!bytes || bpf_probe_read_user(words, bytes, (void *)LOAD(memory, arg_start)))
		return 0;
#pragma unroll
	for (int i = 0; i < TITLE_WORDS; i += 2) {
		hash = mix(hash, words[i] * 0xff51afd7ed558ccd + words[i + 1]);
		barrier_var(hash); /* or all are loaded first, and spilled */
		barrier();
	}
	return hash | 1;
}

INLINE __u64 title_key(__u32 thread, __u64 title)
{
	return mix(mix(0, thread_identity(thread)), title);
}

/* For a caller that has little stack to spare. */
VERIFIED_ONCE __u64 current_title_key(__u32 thread)
{
	struct user_copy *copy = claim_user_copy();
	__u64 title = copy ? hash_title((__u64 *)copy->bytes) : 0;
	release_user_copy(copy);
	return title ? title_key(thread, title) : 0;
}

/* `actor` is the current task under its last title. 0 if its present one has not been sent. */
VERIFIED_ONCE __u64 actor_by_title(__u64 actor, __u64 thread_hash)
{
	__u64 words[TITLE_WORDS], title = hash_title(words);
	if (!title)
		return actor;
	__u32 thread = sent_id(title_key(ACTOR_THREAD(actor), title));
	if (!thread)
		return 0;
	if (thread != ACTOR_THREAD(actor))
		replace_sent(thread_hash, thread);
	return ACTOR(ACTOR_PROCESS(actor), thread);
}

__u32 title_blocks_used;
/* The last id taken from each recent block. Only the block's own thread takes any. */
__u32 last_title_ids[TITLE_BLOCK_SLOTS];

INLINE __u32 *last_title_id(__u32 thread)
{
	return &last_title_ids[thread / TITLE_BLOCK_IDS % TITLE_BLOCK_SLOTS];
}

/* An id for a further title of the current thread, which has the id `last`. */
VERIFIED_ONCE int new_title_id(__u32 last)
{
	__u32 id = *last_title_id(last) + 1;
	if (last < FIRST_TITLE_ID || thread_identity(id) != thread_identity(last)) {
		__u32 used =
			title_blocks_used < MAX_TITLE_BLOCKS ? next_number(&title_blocks_used) : 0;
		if (!used)
			return NEW_ID(thread);
		id = FIRST_TITLE_ID + (used - 1) * TITLE_BLOCK_IDS;
	}
	*last_title_id(id) = id;
	return id;
}

/* Where the current task's command line ends: as for /proc, a long title ends at its NUL. */
VERIFIED_ONCE __u64 end_of_command_line(void)
{
	struct mm_struct *memory = LOAD(current_task(), mm);
	if (!memory)
		return 0;
	struct user_copy *copy = claim_user_copy();
	long bytes = copy ? bpf_probe_read_user_str(copy->bytes, sizeof(copy->bytes),
						    (void *)LOAD(memory, arg_start)) :
			    0;
	release_user_copy(copy);
	__u64 end = LOAD(memory, arg_start) + (bytes > 0 ? bytes : 0);
	return end > LOAD(memory, arg_end) && end <= end_of_title_space(memory) ?
		       end :
		       LOAD(memory, arg_end);
}
