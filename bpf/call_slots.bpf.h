/* The table of file calls in progress, and the bios and context switches during each. */
#pragma once

#include "call_records.h"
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

VERIFIED_ONCE int note_bio_of_call(__u32 opf, __u32 size)
{
	struct call_state *state = call_at(find_call(bpf_get_current_task()));
	if (!state)
		return 0;
	state->record.queued_io = true;
	if ((opf & REQ_OP_MASK) == REQ_OP_READ)
		state->record.queued_read_bytes += size;
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(call_switch, bool preempted, struct task_struct *leaving, struct task_struct *coming)
{
	(void)ctx;
	if (!settings.recording)
		return 0;
	struct call_state *state = call_at(find_call(address_of(leaving)));
	if (state && state->record.start_ns) {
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
