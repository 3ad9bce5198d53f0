/* --file-io: the start and end of system calls on files. Loaded only when asked for. */
#pragma once

#include "call_copies.bpf.h"
#include "call_mappings.bpf.h"
#include "call_operations.bpf.h"
#include "call_paths.bpf.h"

#define REMOVES_DIRECTORY 0x200
#define RANGE_WAITS_AFTER 0x4

/* ORed with an enum call_type. */
enum call_form {
	TYPE_MASK = 0xff,
	TAKES_DESCRIPTOR = 0x100,
	TAKES_OFFSET = 0x200,
	TAKES_VECTORS = 0x400,
	TAKES_FLAGS = 0x800,
};

#define INTERFACE_SHIFT 12
#define THROUGH(interface) ((interface) << INTERFACE_SHIFT)

/* 0 for a call that is not recorded. */
INLINE __u32 form_of(__u64 number)
{
	switch (number) {
#ifdef __NR_open
	case __NR_rename:
		return CALL_RENAME;
	case __NR_unlink:
		return CALL_UNLINK;
	case __NR_mkdir:
		return CALL_MKDIR;
	case __NR_rmdir:
		return CALL_RMDIR;
	case __NR_link:
		return CALL_LINK;
	case __NR_symlink:
		return CALL_SYMLINK;
	case __NR_mknod:
		return CALL_MKNOD;
	case __NR_open:
	case __NR_creat:
#endif
	case __NR_openat:
	case __NR_openat2:
	case __NR_open_by_handle_at:
		return CALL_OPEN;
	case __NR_read:
		return CALL_READ | TAKES_DESCRIPTOR;
	case __NR_pread64:
		return CALL_READ | TAKES_DESCRIPTOR | TAKES_OFFSET;
	case __NR_readv:
		return CALL_READ | TAKES_DESCRIPTOR | TAKES_VECTORS;
	case __NR_preadv:
		return CALL_READ | TAKES_DESCRIPTOR | TAKES_VECTORS | TAKES_OFFSET;
	case __NR_preadv2:
		return CALL_READ | TAKES_DESCRIPTOR | TAKES_VECTORS | TAKES_OFFSET | TAKES_FLAGS;
	case __NR_write:
		return CALL_WRITE | TAKES_DESCRIPTOR;
	case __NR_pwrite64:
		return CALL_WRITE | TAKES_DESCRIPTOR | TAKES_OFFSET;
	case __NR_writev:
		return CALL_WRITE | TAKES_DESCRIPTOR | TAKES_VECTORS;
	case __NR_pwritev:
		return CALL_WRITE | TAKES_DESCRIPTOR | TAKES_VECTORS | TAKES_OFFSET;
	case __NR_pwritev2:
		return CALL_WRITE | TAKES_DESCRIPTOR | TAKES_VECTORS | TAKES_OFFSET | TAKES_FLAGS;
	case __NR_fsync:
		return CALL_FSYNC | TAKES_DESCRIPTOR;
	case __NR_fdatasync:
		return CALL_FDATASYNC | TAKES_DESCRIPTOR;
	case __NR_sync:
		return CALL_SYNC;
	case __NR_syncfs:
		return CALL_SYNCFS | TAKES_DESCRIPTOR;
	case __NR_msync:
		return CALL_MSYNC;
	case __NR_sync_file_range:
		return CALL_SYNC_FILE_RANGE | TAKES_DESCRIPTOR;
	case __NR_sendfile:
		return THROUGH(VIA_SENDFILE);
	case __NR_splice:
		return THROUGH(VIA_SPLICE);
	case __NR_copy_file_range:
		return THROUGH(VIA_COPY_FILE_RANGE);
	case __NR_io_submit:
		return THROUGH(VIA_LIBAIO);
#ifdef __NR_renameat
	case __NR_renameat:
#endif
	case __NR_renameat2:
		return CALL_RENAME;
	case __NR_unlinkat:
		return saved_register(SAVED_ARGUMENT_2) & REMOVES_DIRECTORY ? CALL_RMDIR :
									      CALL_UNLINK;
	case __NR_mkdirat:
		return CALL_MKDIR;
	case __NR_linkat:
		return CALL_LINK;
	case __NR_symlinkat:
		return CALL_SYMLINK;
	case __NR_mknodat:
		return CALL_MKNOD;
	case __NR_truncate:
		return CALL_TRUNCATE;
	case __NR_ftruncate:
		return CALL_TRUNCATE | TAKES_DESCRIPTOR;
	case __NR_fallocate:
		return CALL_FALLOCATE | TAKES_DESCRIPTOR;
	default:
		return 0;
	}
}

TAKES_POINTER int describe_transfer(struct call_state *state, __u32 form)
{
	if (!state)
		return 0;
	struct call_record *record = &state->record;
	__u64 words[SAVED_ARGUMENT_WORDS];
	bpf_probe_read_kernel(words, sizeof(words), (void *)registers_of(current_task()));
	__u64 count = words[SAVED_ARGUMENT_2];
	record->requested_bytes =
		form & TAKES_VECTORS ? sum_vectors(words[SAVED_ARGUMENT_1], count) : (__s64)count;
	record->file_offset = words[SAVED_ARGUMENT_3];
	if (note_transfer_flags(state, form & TAKES_FLAGS ? words[SAVED_ARGUMENT_5] : 0)) {
		state->positioning = AT_FILE_END;
		record->file_offset = READ(AS(inode, state->inode), i_size);
	} else if (!(form & TAKES_OFFSET) || (form & TAKES_FLAGS && record->file_offset == -1)) {
		state->positioning = AT_FILE_POSITION;
		record->file_offset = READ(AS(file, state->file), f_pos);
	}
	return 0;
}

TAKES_POINTER int describe_arguments(struct call_state *state, __u32 form)
{
	if (!state)
		return 0;
	struct call_record *record = &state->record;
	if (record->call == CALL_SYNC_FILE_RANGE) {
		__s64 length = saved_register(SAVED_ARGUMENT_2);
		record->file_offset = saved_register(SAVED_ARGUMENT_1);
		record->requested_bytes = length ? length : -1;
		record->is_synchronous = !!(saved_register(SAVED_ARGUMENT_3) & RANGE_WAITS_AFTER);
	} else if (record->call == CALL_FALLOCATE) {
		record->file_offset = saved_register(SAVED_ARGUMENT_2);
		record->requested_bytes = saved_register(SAVED_ARGUMENT_3);
	} else if (record->call == CALL_TRUNCATE) {
		record->file_offset = saved_register(SAVED_ARGUMENT_1);
	} else if ((form & TYPE_MASK) == CALL_READ || (form & TYPE_MASK) == CALL_WRITE) {
		describe_transfer(state, form);
	}
	return 0;
}

/* Returns the slot. A call on a path has no file yet, so each takes one. */
INLINE int begin_call(__u32 form)
{
	enum call_type type = form & TYPE_MASK;
	enum call_interface interface = form >> INTERFACE_SHIFT;
	if (form & TAKES_DESCRIPTOR)
		return take_slot_on_file(bpf_get_current_task(),
					 file_of_descriptor(saved_register(SAVED_ARGUMENT_0)),
					 type);
	if (type == CALL_MSYNC)
		return begin_msync();
	if (interface && interface != VIA_LIBAIO)
		return begin_copy(interface);
	if (interface && !has_seen_io_submit)
		has_seen_io_submit = true;
	int slot = take_call_slot(bpf_get_current_task());
	struct call_state *state = call_at(slot);
	if (state)
		state->record.call = type;
	return slot;
}

INLINE void call_entered(const __u64 *arguments, bool twin)
{
	__u32 form = form_of(arguments[1]);
	if (!form || in_32_bit_call())
		return;
	struct call_state *state = twin ? current_call() : NULL;
	if (state && state->number == arguments[1])
		return;
	state = call_at(begin_call(form));
	if (!state) {
		release_call(find_call(bpf_get_current_task()));
		return;
	}
	state->number = arguments[1];
	if (!state->record.call)
		return;
	/* Most calls on paths will be no row. */
	if (is_on_recorded_disk(&state->record))
		name_file_and_caller(state);
	describe_arguments(state, form);
	start_clocks(&state->record);
}

TASK_PROBES("tp_btf/sys_enter", call_enter, call_entered)

/* Returns whether it is a row. One that failed has no file, and is kept only if it used a disk. */
INLINE bool finish_open(struct call_record *record)
{
	if (record->result >= 0) {
		struct opened opened = { file_of_descriptor(record->result) };
		if (!resolve_file(&opened))
			return false;
		place_record(record, &opened);
		name_opened(record, opened.inode, opened.dentry, opened.file);
		note_open_flags(record, READ(AS(file, opened.file), f_flags));
	} else if (!record->queued_io) {
		return false;
	}
	name_caller(record);
	return true;
}

/* Returns whether it is a row. */
INLINE bool finish_call(struct call_state *state)
{
	struct call_record *record = &state->record;
	stop_ready_clock(record);
	confirm_offset(state);
	if (state->has_source)
		finish_source(state);
	if (record->call == CALL_OPEN)
		return finish_open(record);
	if (!changes_metadata(record->call))
		return true;
	if (record->kind)
		return record->queued_io || state->slept;
	if (record->queued_io)
		name_caller(record);
	return record->queued_io;
}

INLINE void call_ended(const __u64 *arguments, bool twin)
{
	(void)twin;
	int slot = find_call(bpf_get_current_task());
	struct call_state *state = call_at(slot);
	if (!state)
		return;
	state->record.result = arguments[1];
	if (!state->record.call) {
		stop_issuing_now();
		/* As when the compiler has put io_submit's allocation in another function. */
		if (state->number == __NR_io_submit && state->record.result > state->iocb_count)
			count_loss(LOSS_CALLS);
	} else if (state->number != NO_SYSTEM_CALL) {
		if (state->number != (__u32)saved_register(SAVED_CALL))
			count_loss(LOSS_CALLS);
		else if (finish_call(state))
			send_call(&state->record);
	}
	if (state->has_source)
		release_call(find_call(thread_key(SLOT_FOR_SOURCE)));
	end_call(state, slot);
}

TASK_PROBES("tp_btf/sys_exit", call_exit, call_ended)
