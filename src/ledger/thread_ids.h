/*
 * A thread has an id for each title that its process has had. From its second title on, the probes
 * take those from a block of its own, so two ids show by themselves whether they are one thread's.
 */
#pragma once

#define FIRST_TITLE_ID (1U << 29)
#define TITLE_BLOCK_IDS 16
/* Ids have 30 bits, and the last few million are left as a margin. */
#define MAX_TITLE_BLOCKS ((FIRST_TITLE_ID - (1U << 22)) / TITLE_BLOCK_IDS)

static inline __attribute__((always_inline)) unsigned thread_identity(unsigned id)
{
	return id < FIRST_TITLE_ID ? id : id & -TITLE_BLOCK_IDS;
}

static inline __attribute__((always_inline)) int is_same_thread(unsigned a, unsigned b)
{
	return thread_identity(a) == thread_identity(b);
}
