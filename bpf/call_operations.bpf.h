/* The asynchronous operations of libaio and io_uring, from submission to completion. */
#pragma once

#include "call_issuers.bpf.h"
#include "call_steps.bpf.h"
#include "end_io.bpf.h"

/* What a program asked for. */
struct operation {
	__u64 key, file;
	__u64 buffer, length; /* or a list of vectors, and their count */
	__s64 offset;
	__u32 flags; /* RWF_ */
	__u8 type, interface;
	bool has_vectors;
};

INLINE void describe_operation(struct call_state *state, const struct operation *operation)
{
	struct call_record *record = &state->record;
	record->interface = operation->interface;
	if (operation->type == CALL_READ || operation->type == CALL_WRITE) {
		/* Others may be in flight, so neither a file's end nor its position tells where. */
		if (!note_transfer_flags(state, operation->flags))
			record->file_offset = operation->offset;
		record->requested_bytes =
			operation->has_vectors ? sum_vectors(operation->buffer, operation->length) :
						 (__s64)operation->length;
	} else if (operation->length) {
		record->file_offset = operation->offset;
		record->requested_bytes = operation->length;
	}
}

INLINE struct call_state *begin_operation(const struct operation *operation)
{
	struct call_state *state =
		call_at(take_slot_on_file(operation->key, operation->file, operation->type));
	if (!state)
		return NULL;
	if (!has_seen_operation)
		has_seen_operation = true;
	describe_operation(state, operation);
	name_file_and_caller(state);
	__u64 now_ns = bpf_ktime_get_ns();
	start_issuing(operation->key, state->record.thread, now_ns);
	state->record.start_ns = now_ns;
	return state;
}

INLINE void stop_issuing_now(void)
{
	struct call_state *issuer = has_seen_operation ? current_call() : NULL;
	if (issuer && issuer->operation)
		stop_issuing(issuer, bpf_ktime_get_ns());
}

/* The kernel is using the address again, so the last operation there ended unseen. */
INLINE void drop_unseen_operation(__u64 key)
{
	int slot = find_call(key);
	struct call_state *state = call_at(slot);
	if (state) {
		count_loss(LOSS_CALLS);
		end_call(state, slot);
	}
}

/* A sync may force a commit, which is then attributed to the worker, and queue no bio itself. */
TASK_PROBE("raw_tp/ext4_sync_file_enter,xfs_file_fsync,xfs_dir_fsync,btrfs_sync_file,"
	   "btrfs_sync_file_enter,f2fs_sync_file_enter",
	   call_syncs)
{
	(void)arguments;
	note_worker(bpf_ktime_get_ns());
}

/*
 * libaio has no tracepoints, and a program may take its completions without a system call. But
 * io_submit allocates a request for each iocb in turn, which is freed as soon as it completes.
 */
bool has_seen_io_submit;

struct user_iocb {
	__u64 data;
	__u32 key, flags;
	__u16 opcode, priority;
	__u32 descriptor;
	__u64 buffer, length;
	__s64 offset;
};

struct aio_event {
	__u64 data, iocb;
	__s64 result;
};

enum aio_opcode {
	AIO_READ,
	AIO_WRITE,
	AIO_FSYNC,
	AIO_FDATASYNC,
	AIO_READV = 7,
	AIO_WRITEV,
};

INLINE enum call_type type_of_aio(__u16 opcode)
{
	switch (opcode) {
	case AIO_READ:
	case AIO_READV:
		return CALL_READ;
	case AIO_WRITE:
	case AIO_WRITEV:
		return CALL_WRITE;
	case AIO_FSYNC:
		return CALL_FSYNC;
	case AIO_FDATASYNC:
		return CALL_FDATASYNC;
	default:
		return CALL_UNKNOWN;
	}
}

/* Returns the iocb's address, or 0. The kernel has just copied it, so it is in memory. */
TAKES_POINTER __u64 read_iocb(struct operation *operation, __u32 index)
{
	__u64 address;
	struct user_iocb iocb;
	if (!operation ||
	    bpf_probe_read_user(&address, sizeof(address),
				(__u64 *)saved_register(SAVED_ARGUMENT_2) + index) ||
	    bpf_probe_read_user(&iocb, sizeof(iocb), (void *)address)) {
		count_loss(LOSS_CALLS);
		return 0;
	}
	operation->file = file_of_descriptor(iocb.descriptor);
	operation->buffer = iocb.buffer;
	operation->length = iocb.length;
	operation->offset = iocb.offset;
	operation->flags = iocb.flags;
	operation->type = type_of_aio(iocb.opcode);
	operation->has_vectors = iocb.opcode >= AIO_READV;
	return address;
}

INLINE void aio_allocated(const __u64 *arguments, bool twin)
{
	struct call_state *submitter = has_seen_io_submit ? current_call() : NULL;
	if (!submitter || submitter->number != __NR_io_submit || !arguments[1] ||
	    end_io_of(arguments[0]) != CALLER_AIO_SUBMIT)
		return;
	bool is_done = twin && submitter->took_iocb;
	submitter->took_iocb = !twin;
	if (is_done)
		return;
	stop_issuing_now();
	drop_unseen_operation(arguments[1]);
	struct operation operation = { arguments[1], .interface = VIA_LIBAIO };
	__u64 iocb = read_iocb(&operation, submitter->iocb_count++);
	struct call_state *state = operation.type ? begin_operation(&operation) : NULL;
	if (state)
		state->user_address = iocb;
}

TWIN_PROBES("raw_tp/kmem_cache_alloc", call_aio_begins, aio_allocated)

INLINE void aio_freed(const __u64 *arguments, bool twin)
{
	(void)twin;
	int slot = has_seen_io_submit ? find_call(arguments[1]) : -1;
	struct call_state *state = call_at(slot);
	if (!state || state->record.interface != VIA_LIBAIO)
		return;
	struct aio_event event = READ_LAYOUT_STRUCT(aio_event, arguments[1], aio_result);
	state->record.result = event.result;
	/* One that io_submit refuses still has a reference, and never completes. */
	if (!READ_LAYOUT(__u32, arguments[1], aio_references)) {
		if (event.iocb == state->user_address)
			send_call(&state->record);
		else
			count_loss(LOSS_CALLS);
	}
	end_call(state, slot);
}

TWIN_PROBES("raw_tp/kmem_cache_free", call_aio_ends, aio_freed)

#define URING_FIXED_FILE 0x1
#define URING_PICKS_BUFFER 0x20
#define URING_SKIPS_COMPLETION 0x40
#define URING_DATASYNC 0x1
#define URING_FILE_FLAGS 0x7UL

enum uring_opcode {
	URING_READV = 1,
	URING_WRITEV,
	URING_FSYNC,
	URING_READ_FIXED,
	URING_WRITE_FIXED,
	URING_READ = 22,
	URING_WRITE,
	URING_READV_FIXED = 60,
	URING_WRITEV_FIXED,
};

/* The descriptor is kept here until the request completes. */
struct uring_completion {
	__u64 data;
	__s32 result, descriptor;
};

/* The request has no file yet. */
VERIFIED_ONCE __u64 file_of_uring_request(__u64 request, __u32 flags)
{
	__u32 index = READ_LAYOUT_STRUCT(uring_completion, request, uring_completion).descriptor;
	if (!(flags & URING_FIXED_FILE))
		return file_of_descriptor(index);
	__u64 ring = READ_LAYOUT(__u64, request, uring_ring);
	__u64 table = ring + settings.layout.uring_file_table;
	/* From 6.13 the table lists nodes, which hold the files. */
	bool has_nodes = settings.layout.uring_node_file >= 0;
	if (index >= (has_nodes ? READ_LAYOUT(__u32, table, uring_node_count) :
				  READ_LAYOUT(__u32, ring, uring_file_count)))
		return 0;
	__u64 entry = read_word(READ_LAYOUT(__u64, table, uring_files) + index * sizeof(__u64));
	return (has_nodes ? READ_LAYOUT(__u64, entry, uring_node_file) : entry) & ~URING_FILE_FLAGS;
}

/* Returns whether it is of a sort that is recorded. */
TAKES_POINTER int read_uring_request(struct operation *operation, __u32 flags)
{
	if (!operation)
		return false;
	__u64 request = operation->key;
	__u8 opcode = READ_LAYOUT(__u8, request, uring_opcode);
	switch (opcode) {
	case URING_FSYNC:
		operation->type = READ_LAYOUT(__u32, request, uring_sync_flags) & URING_DATASYNC ?
					  CALL_FDATASYNC :
					  CALL_FSYNC;
		operation->offset = READ_LAYOUT(__s64, request, uring_sync_offset);
		operation->length = READ_LAYOUT(__u64, request, uring_sync_length);
		return true;
	case URING_READ:
	case URING_READV:
	case URING_READ_FIXED:
	case URING_READV_FIXED:
		operation->type = CALL_READ;
		break;
	case URING_WRITE:
	case URING_WRITEV:
	case URING_WRITE_FIXED:
	case URING_WRITEV_FIXED:
		operation->type = CALL_WRITE;
		break;
	default:
		return false;
	}
	operation->offset = READ(AS(kiocb, request), ki_pos);
	operation->flags = READ_LAYOUT(__u32, request, uring_rw_flags);
	operation->length = -1;
	if (flags & URING_PICKS_BUFFER)
		return true;
	operation->buffer = READ_LAYOUT(__u64, request, uring_rw_buffer);
	operation->length = READ_LAYOUT(__u32, request, uring_rw_length);
	operation->has_vectors = opcode <= URING_WRITEV || opcode >= URING_READV_FIXED;
	return true;
}

INLINE void uring_submitted(const __u64 *arguments, bool twin)
{
	/* Before 6.0 the tracepoints have other arguments. */
	if (settings.layout.uring_command < 0 || in_32_bit_call())
		return;
	struct operation operation = { arguments[0], .interface = VIA_IO_URING };
	stop_issuing_now();
	if (!twin)
		drop_unseen_operation(operation.key);
	__u32 flags = READ_LAYOUT(__u32, operation.key, uring_flags);
	if (!read_uring_request(&operation, flags))
		return;
	operation.file = file_of_uring_request(operation.key, flags);
	/* One that reports only a failure has no end to see. */
	if (begin_operation(&operation) && flags & URING_SKIPS_COMPLETION)
		drop_unseen_operation(operation.key);
}

TASK_PROBES("raw_tp/io_uring_submit_req,io_uring_submit_sqe", call_uring_begins, uring_submitted)

/* What the thread queues next is for the head of a chain, or for an operation that it tries again.
 */
TASK_PROBE("raw_tp/io_uring_link,io_uring_cqring_wait", call_uring_pauses)
{
	(void)arguments;
	stop_issuing_now();
}

TASK_PROBE("raw_tp/io_uring_complete", call_uring_ends)
{
	__u64 request = arguments[1];
	stop_issuing_now();
	int slot = find_call(request);
	struct call_state *state = call_at(slot);
	if (!state || state->record.interface != VIA_IO_URING)
		return;
	state->record.result =
		READ_LAYOUT_STRUCT(uring_completion, request, uring_completion).result;
	/* The descriptor may have come to mean another file before the request was issued. */
	__u64 file = (__u64)READ(AS(kiocb, request), ki_filp);
	if (file && file != state->file)
		count_loss(LOSS_CALLS);
	else
		send_call(&state->record);
	end_call(state, slot);
}
