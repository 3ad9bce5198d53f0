/* Sends records to the daemon: rings for I/O, one for names, and counters for what is lost. */
#pragma once

#include "kernel.bpf.h"

struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536); /* the daemon makes the real ones */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_RINGS);
	__type(key, __u32);
	__array(values, struct ring);
} io_rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
} name_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, LOSS_COUNT);
	__type(key, __u32);
	__type(value, __u64);
} losses SEC(".maps");

INLINE void count_loss(__u32 loss)
{
	__u64 *counter = bpf_map_lookup_elem(&losses, &loss);
	if (counter)
		ATOMIC_ADD(counter, 1);
}

INLINE __u32 this_cpus_ring(void)
{
	return bpf_get_smp_processor_id() & settings.ring_mask;
}

/* A wakeup costs more than all the probes, so only the record that fills a ring to the mark sends
 * one. */
INLINE __u64 wakeup_flag(void *ring)
{
	__u64 past_mark = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) - settings.wake_bytes;
	return past_mark < 4 * sizeof(struct io_record) ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

/* Sets complete_ns, in *record too. */
INLINE void send_completion(struct io_record *record, __u32 ring_index)
{
	void *ring = bpf_map_lookup_elem(&io_rings, &ring_index);
	struct io_record *sent = ring ? bpf_ringbuf_reserve(ring, sizeof(*sent), 0) : NULL;
	/* After reserving: a daemon that finds a ring empty knows that all to come is later. */
	record->complete_ns = bpf_ktime_get_ns();
	if (!sent) {
		count_loss(LOSS_RING_FULL);
		return;
	}
	*sent = *record;
	bpf_ringbuf_submit(sent, wakeup_flag(ring));
}

INLINE void send_piece(struct piece_record *piece, __u32 ring_index)
{
	void *ring = bpf_map_lookup_elem(&io_rings, &ring_index);
	if (!ring || bpf_ringbuf_output(ring, piece, sizeof(*piece), wakeup_flag(ring)))
		count_loss(LOSS_PARTS);
}

INLINE bool send_name(void *record, __u64 size)
{
	if (!bpf_ringbuf_output(&name_ring, record, size, wakeup_flag(&name_ring)))
		return true;
	count_loss(LOSS_NAMES);
	return false;
}

/*
 * User memory is copied by way of these, never straight into a ring. From 5.19 to 6.3 a copy into
 * vmalloc memory takes vmap_area_lock, which the traced code may hold. A map this small is not
 * there.
 */
#define USER_COPY_BYTES 1024
#define USER_COPY_SLOTS 28

struct user_copy {
	__u64 is_taken;
	char bytes[USER_COPY_BYTES];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, USER_COPY_SLOTS);
	__type(key, __u32);
	__type(value, struct user_copy);
} user_copies SEC(".maps");

/* Returns a slot, or USER_COPY_SLOTS if all are in use. */
VERIFIED_ONCE int claim_user_copy_slot(void)
{
	BOUNDED_LOOP(step, USER_COPY_SLOTS)
	{
		__u32 slot = (bpf_get_smp_processor_id() + step) % USER_COPY_SLOTS;
		struct user_copy *copy = bpf_map_lookup_elem(&user_copies, &slot);
		if (copy && take_word(&copy->is_taken, 1))
			return slot;
	}
	return USER_COPY_SLOTS;
}

INLINE struct user_copy *claim_user_copy(void)
{
	__u32 slot = claim_user_copy_slot();
	return bpf_map_lookup_elem(&user_copies, &slot);
}

INLINE void release_user_copy(struct user_copy *copy)
{
	if (copy)
		release_word(&copy->is_taken);
}

/* As bpf_probe_read_user(), for at most USER_COPY_BYTES. */
INLINE long copy_from_user(struct user_copy *copy, void *to, __u64 size, __u64 address)
{
	long status = bpf_probe_read_user(copy->bytes, size, (void *)address);
	bpf_probe_read_kernel(to, size, copy->bytes);
	return status;
}

/* With `copy`, the text is `length` bytes of user memory. */
INLINE bool send_text_within(__u32 field, __u32 id, __u64 address, __u64 length,
			     struct user_copy *copy, const __u32 room)
{
	struct text_record *record = bpf_ringbuf_reserve(&name_ring, sizeof(*record) + room, 0);
	if (!record) {
		count_loss(LOSS_NAMES);
		return false;
	}
	long copied;
	barrier_var(length); /* or the verifier may not see its bound */
	if (!copy)
		copied = bpf_probe_read_kernel_str(record->text, room, (void *)address) - 1;
	else if (length <= room)
		copied = copy_from_user(copy, record->text, length, address) ? -1 : length;
	else
		copied = -1;
	*record = (struct text_record){ RECORD_TEXT, field, copied < 0 ? 0 : copied, id };
	bpf_ringbuf_submit(record, wakeup_flag(&name_ring));
	return copied >= 0;
}

INLINE bool send_text_of_any_length(__u32 field, __u32 id, __u64 address, __u64 length,
				    struct user_copy *copy)
{
	if (length < SHORT_TEXT_BYTES)
		return send_text_within(field, id, address, length, copy, SHORT_TEXT_BYTES);
	return send_text_within(field, id, address, length, copy, LONG_TEXT_BYTES);
}

/* A kernel string, `length` long at most. */
VERIFIED_ONCE int send_text(__u32 field, __u32 id, __u64 address, __u64 length)
{
	return send_text_of_any_length(field, id, address, length, NULL);
}

VERIFIED_ONCE int send_user_text(__u32 field, __u32 id, __u64 address, __u64 length)
{
	struct user_copy *copy = claim_user_copy();
	if (!copy) {
		count_loss(LOSS_NAMES);
		return false;
	}
	bool is_sent = send_text_of_any_length(field, id, address, length, copy);
	release_user_copy(copy);
	return is_sent;
}

/*
 * Remembers which id each name was sent under: half of the name's hash, and the id. A name that is
 * pushed out is sent again under a new id, as is one that the daemon has evicted.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SENT_NAME_PAIRS);
	__type(key, __u32);
	__type(value, __u64[2]);
} sent_names SEC(".maps");

INLINE volatile __u64 *sent_name_pair(__u64 hash)
{
	__u32 index = SENT_NAME_PAIR(hash);
	return bpf_map_lookup_elem(&sent_names, &index);
}

INLINE __u32 sent_id(__u64 hash)
{
	volatile __u64 *pair = sent_name_pair(hash);
	if (!pair)
		return 0;
	__u64 newer = pair[0], older = pair[1];
	return newer >> 32 == hash >> 32 ? newer : older >> 32 == hash >> 32 ? older : 0;
}

INLINE void remember_sent(__u64 hash, __u32 id)
{
	volatile __u64 *pair = sent_name_pair(hash);
	if (pair) {
		pair[1] = pair[0];
		pair[0] = hash >> 32 << 32 | id;
	}
}

/* For a name that has been sent, and now goes by another id. Its neighbour keeps its place. */
INLINE void replace_sent(__u64 hash, __u32 id)
{
	volatile __u64 *pair = sent_name_pair(hash);
	if (pair)
		pair[pair[0] >> 32 != hash >> 32 ? 1 : 0] = hash >> 32 << 32 | id;
}

/* Apart from the settings, which every probe reads. */
struct {
	__u32 process, thread, file, owner_list;
} __attribute__((aligned(64))) last_id;

#define NEW_ID(kind) next_number(&last_id.kind)

/* See next_number(). The name is tried again at its next use. */
INLINE bool lacks_id(__u32 id)
{
	if (BASIC_PROBES && !id)
		count_loss(LOSS_NAMES);
	return BASIC_PROBES && !id;
}
