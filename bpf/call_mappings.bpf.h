/* Calls that name a file by an address in its mapping: major page faults, and msync. */
#pragma once

#include <asm/errno.h>
#include <linux/bpf_perf_event.h>

#include "call_steps.bpf.h"

#define MSYNC_WAITS 0x4

struct mapped {
	__u64 address; /* given */
	__u64 file;
	__s64 file_offset;
	bool is_shared;
};

static long note_mapping(struct task_struct *task, struct vm_area_struct *area,
			 struct mapped *mapped)
{
	(void)task;
	__u64 page = area->vm_pgoff + ((mapped->address - area->vm_start) >> settings.page_shift);
	mapped->file = address_of(area->vm_file);
	mapped->file_offset = page << settings.page_shift;
	mapped->is_shared = area->vm_flags & VM_SHARED;
	return 0;
}

INLINE long find_mapping(struct mapped *mapped)
{
	if (BASIC_PROBES)
		return -ENOENT;
	return bpf_find_vma(current_task(), mapped->address, note_mapping, mapped, 0);
}

/* Only MS_SYNC does anything, and only to a shared mapping. Returns the slot. */
INLINE int begin_msync(void)
{
	struct mapped mapped = { saved_register(SAVED_ARGUMENT_0) };
	if (!(saved_register(SAVED_ARGUMENT_2) & MSYNC_WAITS))
		return -1;
	if (find_mapping(&mapped) == -EBUSY)
		count_loss(LOSS_FAULTS_UNPLACED);
	if (!mapped.is_shared)
		return -1;
	int slot = take_slot_on_file(bpf_get_current_task(), mapped.file, CALL_MSYNC);
	struct call_state *state = call_at(slot);
	if (state) {
		state->record.file_offset = mapped.file_offset;
		state->record.requested_bytes = saved_register(SAVED_ARGUMENT_1);
	}
	return slot;
}

/* Nothing tells yet whether it will be major, and nothing reports a minor one's end. */
TASK_PROBE("raw_tp/page_fault_user", call_fault_begins)
{
	struct call_state *state = call_at(take_call_slot(bpf_get_current_task()));
	if (!state)
		return;
	state->record.call = CALL_FAULT;
	state->user_address = arguments[0];
	start_clocks(&state->record);
}

/* One that the kernel takes has no times of its own: they and the slot are its system call's. */
INLINE int slot_of_fault(const struct bpf_perf_event_data *event)
{
	int slot = find_call(bpf_get_current_task());
	struct call_state *state = call_at(slot);
	if (!state || state->record.call != CALL_FAULT || state->user_address != event->addr ||
	    ((const __s64 *)&event->regs)[SAVED_PC] < 0)
		return take_call_slot(thread_key(SLOT_FOR_FAULT));
	stop_ready_clock(&state->record);
	return slot;
}

/* The event comes when the fault is over. */
SEC("perf_event")
int call_fault(struct bpf_perf_event_data *event)
{
	if (!settings.recording)
		return 0;
	struct mapped mapped = { event->addr };
	if (find_mapping(&mapped)) {
		count_loss(LOSS_FAULTS_UNPLACED);
		return 0;
	}
	int slot = slot_of_fault(event);
	struct call_state *state = call_at(slot);
	if (!state)
		return 0;
	struct call_record *record = &state->record;
	record->call = CALL_FAULT;
	record->io_mode = MODE_BUFFERED;
	record->file_offset = mapped.file_offset;
	record->requested_bytes = 1LL << settings.page_shift;
	struct opened opened = { mapped.file };
	if (resolve_file(&opened)) {
		place_record(record, &opened);
		name_opened(record, opened.inode, opened.dentry, opened.file);
		name_caller(record);
		send_call(record);
	}
	end_call(state, slot);
	return 0;
}
