/* The table of file calls in progress, and the context switches during each. */
#pragma once

#include "call_records.h"
#include "rings.bpf.h"
#include "tables.bpf.h"

const volatile bool records_calls;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, CALL_BUCKETS);
	__type(key, __u32);
	__type(value, struct call_bucket);
} calls SEC(".maps");

DEFINE_TABLE(call, calls, CALL_BUCKETS)

enum extra_slot {
	SLOT_FOR_SOURCE = 1,
	SLOT_FOR_FAULT
};

/* For a second record of the current thread. No kernel object lies at such an address. */
INLINE __u64 thread_key(enum extra_slot extra)
{
	return bpf_get_current_task() + extra;
}

INLINE struct call_state *current_call(void)
{
	return call_at(find_call(bpf_get_current_task()));
}

/* A slot may be left from a fault, or from a call whose end was missed. */
VERIFIED_ONCE int take_call_slot(__u64 key)
{
	int slot = find_call(key);
	if (slot < 0)
		slot = claim_call(key);
	struct call_state *state = call_at(slot);
	if (!state) {
		count_loss(LOSS_CALLS);
		return -1;
	}
	if (state->has_source && key == bpf_get_current_task())
		release_call(find_call(key + SLOT_FOR_SOURCE));
	__builtin_memset(state, 0, sizeof(*state));
	state->record.type = RECORD_CALL;
	state->record.file_offset = NO_FILE_OFFSET;
	state->record.requested_bytes = -1;
	state->number = NO_SYSTEM_CALL;
	return slot;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(call_switch, bool preempted, struct task_struct *leaving, struct task_struct *coming)
{
	(void)ctx;
	if (!settings.recording)
		return 0;
	int slot = find_call(address_of(leaving));
	struct call_state *state = call_at(slot);
	/* Only a system call's end frees a slot, and a worker or a killed thread makes none. */
	if (state && state_of(leaving) & TASK_DEAD) {
		if (state->has_source)
			release_call(find_call(thread_key(SLOT_FOR_SOURCE)));
		release_call(slot);
	} else if (state && state->record.start_ns) {
		state->slept |= !preempted && state_of(leaving);
		state->left_cpu_ns = bpf_ktime_get_ns();
		state->record.left_cpu = true;
		if (!preempted && BPF_CORE_READ_BITFIELD_PROBED(leaving, in_iowait))
			state->record.slept_for_io = true;
	}
	state = call_at(find_call(address_of(coming)));
	if (state && state->left_cpu_ns) {
		state->record.off_cpu_ns += bpf_ktime_get_ns() - state->left_cpu_ns;
		state->left_cpu_ns = 0;
	}
	return 0;
}
