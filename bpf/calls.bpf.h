/* --file-io: system calls on files, and major page faults. Loaded only when asked for. */
#pragma once

#include <asm/fcntl.h>
#include <linux/bpf_perf_event.h>

#include "call_files.bpf.h"
#include "call_slots.bpf.h"
#include "stack_records.h"
#include "tasks.bpf.h"
#include "twins.bpf.h"

#define MAX_VECTORS 1024
#define VECTOR_STRIDE 32
#define RWF_ANY_SYNC 0x6
#define RWF_APPENDS 0x10

/* ORed with an enum call_type. */
enum call_form {
	TYPE_MASK = 0xf,
	TAKES_OFFSET = 0x10,
	TAKES_VECTORS = 0x20,
	TAKES_FLAGS = 0x40,
};

/* 0 for a call that is not recorded. */
INLINE __u32 form_of(__u64 number)
{
	switch (number) {
#ifdef __NR_open
	case __NR_open:
	case __NR_creat:
#endif
	case __NR_openat:
	case __NR_openat2:
	case __NR_open_by_handle_at:
		return CALL_OPEN;
	case __NR_read:
		return CALL_READ;
	case __NR_pread64:
		return CALL_READ | TAKES_OFFSET;
	case __NR_readv:
		return CALL_READ | TAKES_VECTORS;
	case __NR_preadv:
		return CALL_READ | TAKES_VECTORS | TAKES_OFFSET;
	case __NR_preadv2:
		return CALL_READ | TAKES_VECTORS | TAKES_OFFSET | TAKES_FLAGS;
	case __NR_write:
		return CALL_WRITE;
	case __NR_pwrite64:
		return CALL_WRITE | TAKES_OFFSET;
	case __NR_writev:
		return CALL_WRITE | TAKES_VECTORS;
	case __NR_pwritev:
		return CALL_WRITE | TAKES_VECTORS | TAKES_OFFSET;
	case __NR_pwritev2:
		return CALL_WRITE | TAKES_VECTORS | TAKES_OFFSET | TAKES_FLAGS;
	case __NR_fsync:
		return CALL_FSYNC;
	case __NR_fdatasync:
		return CALL_FDATASYNC;
	case __NR_sync:
		return CALL_SYNC;
	case __NR_syncfs:
		return CALL_SYNCFS;
	default:
		return 0;
	}
}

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

VERIFIED_ONCE int describe_transfer(struct call_state *state, __u32 form)
{
	if (!state)
		return 0;
	struct call_record *record = &state->record;
	__u64 words[SAVED_ARGUMENT_WORDS];
	bpf_probe_read_kernel(words, sizeof(words),
			      (void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	__u64 count = words[SAVED_ARGUMENT_2],
	      extra = form & TAKES_FLAGS ? words[SAVED_ARGUMENT_5] : 0;
	__u32 flags = READ(AS(file, state->file), f_flags);
	note_open_flags(record, flags);
	record->is_synchronous |= record->call == CALL_WRITE && extra & RWF_ANY_SYNC;
	record->requested_bytes =
		form & TAKES_VECTORS ? sum_vectors(words[SAVED_ARGUMENT_1], count) : (__s64)count;
	record->file_offset = words[SAVED_ARGUMENT_3];
	if (record->call == CALL_WRITE && record->kind == KIND_DATA &&
	    (flags & O_APPEND || extra & RWF_APPENDS)) {
		state->positioning = AT_FILE_END;
		record->file_offset = READ(AS(inode, state->inode), i_size);
	} else if (!(form & TAKES_OFFSET) || (form & TAKES_FLAGS && record->file_offset == -1)) {
		state->positioning = AT_FILE_POSITION;
		record->file_offset = READ(AS(file, state->file), f_pos);
	}
	return 0;
}

/* A slot may be left from a call whose end was missed. */
INLINE struct call_state *take_call_slot(int slot)
{
	struct call_state *state = call_at(slot >= 0 ? slot : claim_call(bpf_get_current_task()));
	if (state)
		__builtin_memset(state, 0, sizeof(*state));
	else
		count_loss(LOSS_CALLS);
	return state;
}

/* Returns whether it took a slot. An open has no file until it ends, so each takes one. */
VERIFIED_ONCE int begin_call(__u64 number, __u32 form, bool twin)
{
	int slot = find_call(bpf_get_current_task());
	if (twin && slot >= 0)
		return 0;
	enum call_type type = form & TYPE_MASK;
	struct call_record record = { RECORD_CALL, type, .file_offset = NO_FILE_OFFSET,
				      .requested_bytes = -1 };
	struct opened opened = { 0 };
	if (type != CALL_OPEN && type != CALL_SYNC) {
		opened.file = file_of_descriptor(saved_register(SAVED_ARGUMENT_0));
		if (!resolve_file(&opened, &record)) {
			release_call(slot);
			return 0;
		}
	}
	struct call_state *state = take_call_slot(slot);
	if (!state)
		return 0;
	state->record = record;
	state->number = number;
	state->file = opened.file;
	state->inode = opened.inode;
	state->dentry = opened.dentry;
	return true;
}

INLINE void call_entered(const __u64 *arguments, bool twin)
{
	__u32 form = form_of(arguments[1]);
	if (!form || in_32_bit_call() || !begin_call(arguments[1], form, twin))
		return;
	struct call_state *state = call_at(find_call(bpf_get_current_task()));
	if (!state)
		return;
	struct call_record *record = &state->record;
	if (state->inode)
		name_opened(&(struct opened){ 0, state->inode, state->dentry }, record);
	if (record->call != CALL_OPEN)
		name_caller(record);
	if (record->call == CALL_READ || record->call == CALL_WRITE)
		describe_transfer(state, form);
	record->start_ns = bpf_ktime_get_ns();
	barrier();
	record->ready_ns = ready_so_far_ns();
}

TASK_PROBES("tp_btf/sys_enter", call_enter, call_entered)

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

/* Returns whether it is a row. One that failed has no file, and is kept only if it used a disk. */
INLINE bool finish_open(struct call_record *record)
{
	if (record->result >= 0) {
		struct opened opened = { file_of_descriptor(record->result) };
		if (!resolve_file(&opened, record))
			return false;
		name_opened(&opened, record);
		note_open_flags(record, READ(AS(file, opened.file), f_flags));
	} else if (!record->queued_io) {
		return false;
	}
	name_caller(record);
	return true;
}

INLINE void call_ended(const __u64 *arguments, bool twin)
{
	(void)twin;
	int slot = find_call(bpf_get_current_task());
	struct call_state *state = call_at(slot);
	if (!state)
		return;
	state->record.result = arguments[1];
	if (state->record.ready_ns >= 0)
		state->record.ready_ns = ready_so_far_ns() - state->record.ready_ns;
	confirm_offset(state);
	if ((__u32)saved_register(SAVED_CALL) != state->number)
		count_loss(LOSS_CALLS);
	else if (state->record.call != CALL_OPEN || finish_open(&state->record))
		send_call(&state->record);
	state->record.start_ns = 0;
	release_call(slot);
}

TASK_PROBES("tp_btf/sys_exit", call_exit, call_ended)

struct fault {
	__u64 address, file;
	__s64 file_offset;
};

static long note_mapping(struct task_struct *task, struct vm_area_struct *area, struct fault *fault)
{
	(void)task;
	__u64 page = area->vm_pgoff + ((fault->address - area->vm_start) >> settings.page_shift);
	fault->file = address_of(area->vm_file);
	fault->file_offset = page << settings.page_shift;
	return 0;
}

/* The event comes when the fault is over, and nothing tells when it began. */
SEC("perf_event")
int call_fault(struct bpf_perf_event_data *event)
{
	if (!settings.recording)
		return 0;
	struct fault fault = { event->addr };
	if (bpf_find_vma(bpf_get_current_task_btf(), fault.address, note_mapping, &fault, 0)) {
		count_loss(LOSS_FAULTS_UNPLACED);
		return 0;
	}
	struct call_record record = { RECORD_CALL, CALL_FAULT, .io_mode = MODE_BUFFERED,
				      .file_offset = fault.file_offset,
				      .requested_bytes = 1LL << settings.page_shift };
	struct opened opened = { fault.file };
	if (!resolve_file(&opened, &record))
		return 0;
	name_opened(&opened, &record);
	name_caller(&record);
	send_call(&record);
	return 0;
}
