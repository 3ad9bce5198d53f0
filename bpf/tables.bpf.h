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

/* Until a bucket has been full, none needs a look at the second, which is on another page. */
bool second_bucket_used;

/*
 * A slot is bucket * BUCKET_SLOTS + place, or negative for none. An address has two buckets, and in
 * the first a home, where it nearly always lies.
 */
INLINE __u32 slot_choice(__u64 address, __u32 bucket_count, int choice)
{
	return (address * 0x9e3779b97f4a7c15) >> (44 - 20 * choice) &
	       (bucket_count * BUCKET_SLOTS - 1);
}

INLINE __u64 *bucket_keys(void *table, __u32 slot)
{
	__u32 bucket = slot / BUCKET_SLOTS;
	return bpf_map_lookup_elem(table, &bucket);
}

INLINE int search_table(void *table, __u32 bucket_count, __u64 address, bool claim)
{
#pragma unroll
	for (int choice = 0; choice < 2; choice++) {
		__u32 first_slot = slot_choice(address, bucket_count, choice) & -BUCKET_SLOTS;
		__u64 *keys = bucket_keys(table, first_slot);
		if (!keys)
			return -1;
		if (claim && choice && !second_bucket_used)
			second_bucket_used = true;
#pragma unroll
		for (int place = 0; place < BUCKET_SLOTS; place++) {
			if (claim ? take_word(&keys[place], address) : keys[place] == address)
				return first_slot + place;
		}
	}
	return -1;
}

INLINE bool bucket_has(const __u64 *keys, __u64 address)
{
#pragma unroll
	for (int place = 0; keys && place < BUCKET_SLOTS; place++) {
		if (keys[place] == address)
			return true;
	}
	return false;
}

#define AWAY_FROM_HOME (-2)

/* Settles the usual cases with no call, and with few paths for the verifier to follow. */
INLINE int search_home(void *table, __u32 bucket_count, __u64 address, bool claim)
{
	__u32 home = slot_choice(address, bucket_count, 0);
	__u64 *keys = bucket_keys(table, home);
	if (!keys)
		return -1;
	barrier_var(keys); /* or the sum may be moved above the test */
	__u64 *key = &keys[home % BUCKET_SLOTS];
	if (claim)
		return take_word(key, address) ? (int)home : AWAY_FROM_HOME;
	if (*key == address)
		return home;
	if (bucket_has(keys, address) ||
	    (second_bucket_used &&
	     bucket_has(bucket_keys(table, slot_choice(address, bucket_count, 1)), address)))
		return AWAY_FROM_HOME;
	return -1;
}

#define DEFINE_TABLE(name, table, bucket_count)                                                \
	VERIFIED_ONCE int search_##name##s(__u64 address, bool claim)                          \
	{                                                                                      \
		return claim ? search_table(&(table), bucket_count, address, true) :           \
			       search_table(&(table), bucket_count, address, false);           \
	}                                                                                      \
	INLINE int find_##name(__u64 address)                                                  \
	{                                                                                      \
		int slot = address ? search_home(&(table), bucket_count, address, false) : -1; \
		return slot == AWAY_FROM_HOME ? search_##name##s(address, false) : slot;       \
	}                                                                                      \
	/* The address must not have a slot yet. */                                            \
	INLINE int claim_##name(__u64 address)                                                 \
	{                                                                                      \
		int slot = search_home(&(table), bucket_count, address, true);                 \
		return slot == AWAY_FROM_HOME ? search_##name##s(address, true) : slot;        \
	}                                                                                      \
	INLINE struct name##_bucket *name##_bucket_at(int slot)                                \
	{                                                                                      \
		__u32 bucket = (__u32)slot / BUCKET_SLOTS;                                     \
		return bpf_map_lookup_elem(&(table), &bucket);                                 \
	}                                                                                      \
	INLINE struct name##_state *name##_at(int slot)                                        \
	{                                                                                      \
		struct name##_bucket *bucket = name##_bucket_at(slot);                         \
		if (!bucket)                                                                   \
			return NULL;                                                           \
		barrier_var(bucket); /* or the sum may be moved above the test */              \
		return &bucket->states[slot & (BUCKET_SLOTS - 1)];                             \
	}                                                                                      \
	INLINE void release_##name(int slot)                                                   \
	{                                                                                      \
		struct name##_bucket *bucket = name##_bucket_at(slot);                         \
		if (bucket)                                                                    \
			release_word(&bucket->keys[slot & (BUCKET_SLOTS - 1)]);                \
	}

DEFINE_TABLE(bio, bios, BIO_BUCKETS)
DEFINE_TABLE(request, requests, REQUEST_BUCKETS)

#define BIO_STRIDE 64 /* squared, the most bios followed in one request */
#define MAX_VISITS_PER_TICK 1024

struct visit_count {
	__u64 jiffy, count;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct visit_count);
} visit_counts SEC(".maps");

/*
 * Completions run in interrupts, and one interrupt can have a thousand. So beyond the first of each
 * request, they share an allowance of bios and flush waiters to look at.
 */
VERIFIED_ONCE int may_visit_in_interrupt(void)
{
	__u32 zero = 0;
	struct visit_count *visits = bpf_map_lookup_elem(&visit_counts, &zero);
	__u64 jiffy = bpf_jiffies64();
	if (visits && visits->jiffy != jiffy)
		*visits = (struct visit_count){ jiffy };
	return visits && visits->count++ < MAX_VISITS_PER_TICK;
}
