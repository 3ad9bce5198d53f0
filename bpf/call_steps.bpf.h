/* The steps that every sort of call shares: filling its record in, and sending it. */
#pragma once

#include <asm/fcntl.h>

#include "call_files.bpf.h"
#include "call_slots.bpf.h"
#include "stack_records.h"
#include "tasks.bpf.h"

#define MAX_VECTORS 1024
#define VECTOR_STRIDE 32
#define RWF_ANY_SYNC 0x6
#define RWF_APPENDS 0x10

/* A quarter of each ring is left to disk I/O, which a flood of calls must not push out. */
INLINE void send_call(const struct call_record *record)
{
	__u32 index = this_cpus_ring();
	void *ring = bpf_map_lookup_elem(&io_rings, &index);
	struct call_record *sent = NULL;
	if (ring && bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) < settings.max_call_bytes)
		sent = bpf_ringbuf_reserve(ring, sizeof(*sent), 0);
	if (!sent) {
		count_loss(LOSS_CALLS);
		return;
	}
	*sent = *record;
	/* After reserving, as in send_completion(). */
	sent->end_ns = bpf_ktime_get_ns();
	bpf_ringbuf_submit(sent, wakeup_flag(ring));
}

INLINE void name_caller(struct call_record *record)
{
	__u64 actor = current_actor();
	record->process = ACTOR_PROCESS(actor);
	record->thread = ACTOR_THREAD(actor);
}

/* Negative if the list cannot be read. */
VERIFIED_ONCE __s64 sum_some_vectors(__u64 address, __u64 count)
{
	__s64 sum = 0;
	BOUNDED_LOOP(i, VECTOR_STRIDE)
	{
		struct word_pair vector;
		if ((__u64)i >= count)
			break;
		if (bpf_probe_read_user(&vector, sizeof(vector), (struct word_pair *)address + i))
			return -1;
		sum += vector.second;
	}
	return sum;
}

VERIFIED_ONCE __s64 sum_vectors(__u64 address, __u64 count)
{
	__s64 sum = 0;
	BOUNDED_LOOP(stride, MAX_VECTORS / VECTOR_STRIDE)
	{
		__u64 done = stride * VECTOR_STRIDE;
		__s64 more =
			sum_some_vectors(address + done * sizeof(struct word_pair), count - done);
		if (more < 0)
			return -1;
		sum += more;
		if (count <= done + VECTOR_STRIDE)
			return sum;
	}
	return -1;
}

INLINE void note_open_flags(struct call_record *record, __u32 flags)
{
	record->io_mode = flags & O_DIRECT ? MODE_DIRECT : MODE_BUFFERED;
	record->is_synchronous = record->call != CALL_READ && flags & O_DSYNC;
}

/* For a read or write, with its RWF_ flags. Returns whether it goes to the end of the file. */
INLINE bool note_transfer_flags(struct call_state *state, __u32 extra)
{
	struct call_record *record = &state->record;
	__u32 flags = READ(AS(file, state->file), f_flags);
	note_open_flags(record, flags);
	record->is_synchronous |= record->call == CALL_WRITE && extra & RWF_ANY_SYNC;
	return record->call == CALL_WRITE && record->kind == KIND_DATA &&
	       (flags & O_APPEND || extra & RWF_APPENDS);
}

/* Takes a slot if the file lies on a recorded disk. */
VERIFIED_ONCE int take_slot_on_file(__u64 key, __u64 file, enum call_type type)
{
	struct opened opened = { file };
	int slot = resolve_file(&opened) ? take_call_slot(key) : -1;
	struct call_state *state = call_at(slot);
	if (!state)
		return -1;
	state->record.call = type;
	place_record(&state->record, &opened);
	state->file = file;
	state->inode = opened.inode;
	state->dentry = opened.dentry;
	return slot;
}

INLINE void name_file_and_caller(struct call_state *state)
{
	if (state->inode)
		name_opened(&state->record, state->inode, state->dentry, state->file);
	name_caller(&state->record);
}

INLINE void start_clocks(struct call_record *record)
{
	record->start_ns = bpf_ktime_get_ns();
	barrier();
	record->ready_ns = ready_so_far_ns();
}

INLINE void stop_ready_clock(struct call_record *record)
{
	if (record->ready_ns >= 0)
		record->ready_ns = ready_so_far_ns() - record->ready_ns;
}

/* The offset was read before the kernel's own lock, so it is right only if nobody moved it. */
INLINE void confirm_offset(struct call_state *state)
{
	if (state->positioning == AT_GIVEN_OFFSET)
		return;
	__s64 reached = state->positioning == AT_FILE_END ? READ(AS(inode, state->inode), i_size) :
							    READ(AS(file, state->file), f_pos);
	__s64 moved = state->record.result > 0 ? state->record.result : 0;
	if (reached != state->record.file_offset + moved)
		state->record.file_offset = NO_FILE_OFFSET;
}

INLINE void end_call(struct call_state *state, int slot)
{
	state->record.start_ns = 0;
	release_call(slot);
}
