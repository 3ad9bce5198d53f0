/* State of the bios and requests in flight. Arrays cost half of what a hash map does. */
#pragma once

#include "kernel.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, BIO_BUCKETS);
	__type(key, __u32);
	__type(value, struct bio_bucket);
} bios SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, REQUEST_BUCKETS);
	__type(key, __u32);
	__type(value, struct request_bucket);
} requests SEC(".maps");

/* A slot is bucket * BUCKET_SLOTS + place, or negative for none. An address has two buckets. */
INLINE int search_table(void *table, __u32 bucket_count, __u64 address, bool claim)
{
	__u64 hash = address * 0x9e3779b97f4a7c15;
#pragma unroll
	for (int choice = 0; choice < 2; choice++) {
		__u32 bucket = (hash >> (48 - 16 * choice)) & (bucket_count - 1);
		__u64 *keys = bpf_map_lookup_elem(table, &bucket);
		if (!keys)
			return -1;
#pragma unroll
		for (int place = 0; place < BUCKET_SLOTS; place++) {
			if (claim ? !keys[place] &&
					    !__sync_val_compare_and_swap(&keys[place], 0, address) :
				    keys[place] == address)
				return bucket * BUCKET_SLOTS + place;
		}
	}
	return -1;
}

#define DEFINE_TABLE(name, table, bucket_count)                                             \
	VERIFIED_ONCE int find_##name(__u64 address)                                        \
	{                                                                                   \
		return address ? search_table(&(table), bucket_count, address, false) : -1; \
	}                                                                                   \
	/* The address must not have a slot yet. */                                         \
	VERIFIED_ONCE int claim_##name(__u64 address)                                       \
	{                                                                                   \
		return search_table(&(table), bucket_count, address, true);                 \
	}                                                                                   \
	INLINE struct name##_bucket *name##_bucket_at(int slot)                             \
	{                                                                                   \
		__u32 bucket = (__u32)slot / BUCKET_SLOTS;                                  \
		return bpf_map_lookup_elem(&(table), &bucket);                              \
	}                                                                                   \
	INLINE struct name##_state *name##_at(int slot)                                     \
	{                                                                                   \
		struct name##_bucket *bucket = name##_bucket_at(slot);                      \
		if (!bucket)                                                                \
			return NULL;                                                        \
		barrier_var(bucket); /* or the sum may be moved above the test */           \
		return &bucket->states[slot & (BUCKET_SLOTS - 1)];                          \
	}                                                                                   \
	INLINE void release_##name(int slot)                                                \
	{                                                                                   \
		struct name##_bucket *bucket = name##_bucket_at(slot);                      \
		if (bucket)                                                                 \
			RELEASE_KEY(&bucket->keys[slot & (BUCKET_SLOTS - 1)]);              \
	}

/* The slot's next user must not overtake our reads of it. On x86 no store can. */
#ifdef __TARGET_ARCH_x86
#define RELEASE_KEY(key)                      \
	({                                    \
		barrier();                    \
		*(volatile __u64 *)(key) = 0; \
	})
#else
#define RELEASE_KEY(key) __sync_lock_test_and_set(key, 0)
#endif

DEFINE_TABLE(bio, bios, BIO_BUCKETS)
DEFINE_TABLE(request, requests, REQUEST_BUCKETS)
