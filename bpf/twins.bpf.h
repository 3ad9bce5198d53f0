/*
 * The kernel skips a program that is already running on this CPU, as when an interrupt nests or
 * the program was preempted. So a probe has a twin: a copy, attached after it, that stands in.
 * src/capture/attachments.c finds a probe's twins by name.
 */
#pragma once

#include "rings.bpf.h"

/* For tracepoints that interrupts reach. The twin's handler does only what it finds undone. */
#define TWIN_PROBES(section, name, handler)            \
	SEC(section) int name(__u64 *arguments)        \
	{                                              \
		if (settings.recording)                \
			handler(arguments, false);     \
		return 0;                              \
	}                                              \
	SEC(section) int name##_twin(__u64 *arguments) \
	{                                              \
		if (settings.recording)                \
			handler(arguments, true);      \
		return 0;                              \
	}

#define LAST_RUN_SLOTS 4096
#define LEVEL_MASK 7

const volatile bool has_task_twins, never;
/* By task and probe: the current event, and the last twin that has seen it. */
__u64 last_runs[LAST_RUN_SLOTS] __attribute__((aligned(64)));

INLINE volatile __u64 *last_run(__u64 probe)
{
	return &last_runs[mix(probe, bpf_get_current_task()) >> 40 & (LAST_RUN_SLOTS - 1)];
}

/* The daemon keeps a probe's spare twins for longer than this, so it need not hear sooner again. */
#define ASK_EVERY_NS NS_PER_SECOND

/* A discarded record wakes the daemon as well as any. */
INLINE void ask_for_spare_twins(__u64 *asked_ns)
{
	__u64 now_ns = bpf_ktime_get_ns();
	if (now_ns - *asked_ns < ASK_EVERY_NS)
		return;
	*asked_ns = now_ns;
	settings.twin_stood_in = true;
	void *record = bpf_ringbuf_reserve(&name_ring, sizeof(__u64), 0);
	if (record)
		bpf_ringbuf_discard(record, BPF_RB_FORCE_WAKEUP);
}

/*
 * Whether every earlier twin was skipped. Each such run is counted, so that the daemon can tell
 * how many events no twin saw. When two tasks share a slot, an event may be handled twice.
 */
INLINE bool is_first_to_run(__u64 probe, const __u64 *arguments, __u64 level, __u64 *asked_ns)
{
	volatile __u64 *last = last_run(probe);
	__u64 event = mix(bpf_get_current_task(), address_of((void *)arguments[0])) & ~LEVEL_MASK;
	bool is_first = *last - event >= level;
	*last = event | level;
	if (is_first && level) {
		count_loss(LOSS_PROBE_REENTRIES);
		ask_for_spare_twins(asked_ns);
	}
	return is_first;
}

#define TASK_TWIN(section, name, level)                                            \
	SEC(section) int name##_task_twin##level(__u64 *arguments)                 \
	{                                                                          \
		if (is_first_to_run(__LINE__, arguments, level, &name##_asked_ns)) \
			bpf_tail_call(arguments, &name##_target, 0);               \
		return 0;                                                          \
	}

/*
 * For tracepoints that only tasks reach. Where probes can be preempted, any number of tasks may be
 * in one at once. There the probe is not attached itself: small twins are, and the first of them
 * that runs jumps to it. So it is verified once, and no twin is held up by another. Each costs
 * every event a call, so only three stay attached while the second does not have to stand in.
 *
 * The probe's own tail call is never made. A program that has one does not get a stack for each
 * CPU, which two tasks would share.
 */
#define TASK_PROBES(section, name, handler)                                                    \
	struct {                                                                               \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY);                                         \
		__uint(max_entries, 1);                                                        \
		__type(key, __u32);                                                            \
		__type(value, __u32);                                                          \
	} name##_target SEC(".maps");                                                          \
	__u64 name##_asked_ns;                                                                 \
	SEC(section) int name(__u64 *arguments)                                                \
	{                                                                                      \
		if (never)                                                                     \
			bpf_tail_call(arguments, &name##_target, 0);                           \
		if (settings.recording)                                                        \
			handler(arguments, has_task_twins &&*last_run(__LINE__) & LEVEL_MASK); \
		return 0;                                                                      \
	}                                                                                      \
	TASK_TWIN(section, name, 0)                                                            \
	TASK_TWIN(section, name, 1)                                                            \
	TASK_TWIN(section, name, 2)                                                            \
	TASK_TWIN(section, name, 3)                                                            \
	TASK_TWIN(section, name, 4)

/* The same for a handler that may safely run twice. Its body follows. */
#define TASK_PROBE(section, name)                                 \
	INLINE void handle_##name(const __u64 *arguments);        \
	INLINE void run_##name(const __u64 *arguments, bool twin) \
	{                                                         \
		(void)twin;                                       \
		handle_##name(arguments);                         \
	}                                                         \
	TASK_PROBES(section, name, run_##name)                    \
	INLINE void handle_##name(const __u64 *arguments)

/*
 * For the tracepoints of modules, which have no types until they load. A raw_tp section may list
 * several tracepoints, with commas between, and a kernel need have none of them.
 */
#define OPTIONAL_PROBE(tracepoint) TASK_PROBE("raw_tp/" #tracepoint, tracepoint)
