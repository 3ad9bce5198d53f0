/* sendfile, splice and copy_file_range: a read of one file, a write of another, or both. */
#pragma once

#include "call_steps.bpf.h"

/* The kernel copies no more in one call, and programs ask for exabytes to mean "all". */
#define MAX_COPY_BYTES 0x7ffff000

/* `offset` is a user's pointer to one, or 0 for the file position. Returns the slot. */
VERIFIED_ONCE int begin_side(__u64 key, __u64 descriptor, enum call_type type, __u64 offset)
{
	int slot = take_slot_on_file(key, file_of_descriptor(descriptor), type);
	struct call_state *state = call_at(slot);
	if (!state)
		return -1;
	note_transfer_flags(state, 0);
	__s64 position = READ(AS(file, state->file), f_pos);
	if (!offset)
		state->positioning = AT_FILE_POSITION;
	else if (bpf_probe_read_user(&position, sizeof(position), (void *)offset))
		position = NO_FILE_OFFSET;
	state->record.file_offset = position;
	return slot;
}

INLINE void describe_side(struct call_state *state, enum call_interface interface)
{
	__u64 count =
		saved_register(interface == VIA_SENDFILE ? SAVED_ARGUMENT_3 : SAVED_ARGUMENT_4);
	state->record.interface = interface;
	state->record.requested_bytes = count < MAX_COPY_BYTES ? count : MAX_COPY_BYTES;
}

/* Returns the thread's own slot, which is the destination's if both files have one. */
INLINE int begin_copy(enum call_interface interface)
{
	bool is_sendfile = interface == VIA_SENDFILE;
	int slot = begin_side(bpf_get_current_task(),
			      saved_register(is_sendfile ? SAVED_ARGUMENT_0 : SAVED_ARGUMENT_2),
			      CALL_WRITE, is_sendfile ? 0 : saved_register(SAVED_ARGUMENT_3));
	int source_slot = begin_side(
		slot < 0 ? bpf_get_current_task() : thread_key(SLOT_FOR_SOURCE),
		saved_register(is_sendfile ? SAVED_ARGUMENT_1 : SAVED_ARGUMENT_0), CALL_READ,
		saved_register(is_sendfile ? SAVED_ARGUMENT_2 : SAVED_ARGUMENT_1));
	struct call_state *destination = call_at(slot), *source = call_at(source_slot);
	if (source)
		describe_side(source, interface);
	if (!destination)
		return source_slot;
	describe_side(destination, interface);
	destination->written_bytes = written_so_far_bytes();
	if (source) {
		destination->has_source = source->record.is_source = true;
		name_file_and_caller(source);
		source->record.start_ns = bpf_ktime_get_ns();
	}
	return slot;
}

/* A file system may share the blocks instead. The thread then dirties only some metadata. */
INLINE bool was_cloned(const struct call_state *destination)
{
	__s64 written_bytes = written_so_far_bytes();
	return destination->record.interface == VIA_COPY_FILE_RANGE &&
	       destination->record.result > 0 && written_bytes >= 0 &&
	       (__s64)(written_bytes - destination->written_bytes) < destination->record.result &&
	       !cache_marks((__u64)READ(AS(inode, destination->inode), i_mapping));
}

/* Sends the source's record, which must come before the destination's. */
TAKES_POINTER int finish_source(struct call_state *destination)
{
	int slot = find_call(thread_key(SLOT_FOR_SOURCE));
	struct call_state *source = call_at(slot);
	if (!destination || !source)
		return 0;
	struct call_record *call = &destination->record, *record = &source->record;
	record->result = call->result;
	record->queued_io = call->queued_io;
	record->left_cpu = call->left_cpu;
	record->slept_for_io = call->slept_for_io;
	record->queued_read_bytes = call->queued_read_bytes;
	confirm_offset(source);
	if (was_cloned(destination)) {
		call->call = CALL_CLONE;
		call->requested_bytes = -1;
	} else {
		call->queued_read_bytes = 0;
		send_call(record);
	}
	end_call(source, slot);
	return 0;
}
