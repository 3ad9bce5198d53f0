/*
 * Memory with one writer, who never waits, and any number of readers, who try again until they have
 * a copy that no write overlapped. Whatever is shared must be whole 64-bit words, and be reached
 * only through these.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct seqlock {
	uint64_t sequence; /* odd during a write */
};

typedef uint64_t __attribute__((may_alias)) shared_word;

static inline void seqlock_begin_write(struct seqlock *lock)
{
	__atomic_store_n(&lock->sequence, lock->sequence + 1, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline void seqlock_end_write(struct seqlock *lock)
{
	__atomic_store_n(&lock->sequence, lock->sequence + 1, __ATOMIC_RELEASE);
}

static inline uint64_t seqlock_begin_read(const struct seqlock *lock)
{
	return __atomic_load_n(&lock->sequence, __ATOMIC_ACQUIRE);
}

static inline bool seqlock_read_was_whole(const struct seqlock *lock, uint64_t began)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return began % 2 == 0 && __atomic_load_n(&lock->sequence, __ATOMIC_RELAXED) == began;
}

/* To or from the shared memory. memcpy() would be a data race. */
static inline void seqlock_copy(void *to, const void *from, size_t bytes)
{
	for (size_t i = 0; i < bytes / sizeof(shared_word); i++)
		__atomic_store_n((shared_word *)to + i,
				 __atomic_load_n((const shared_word *)from + i, __ATOMIC_RELAXED),
				 __ATOMIC_RELAXED);
}
