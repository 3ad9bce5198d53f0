/*
 * The kernel skips a program that is already running on this CPU, as when an interrupt nests or
 * the program was preempted. So a probe has a twin, attached after it, which stands in for it.
 * src/capture/attachments.c finds a probe's twin by name.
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

const volatile bool has_task_twins;
/* By task: the event that the first probe of a pair has just handled. */
__u64 last_runs[LAST_RUN_SLOTS] __attribute__((aligned(64)));

INLINE volatile __u64 *last_run(void)
{
	return &last_runs[mix(0, bpf_get_current_pid_tgid()) >> 40 & (LAST_RUN_SLOTS - 1)];
}

/*
 * For tracepoints that only tasks reach. The twin is loaded only where probes can be preempted. It
 * counts its own runs, so that the daemon can tell how many skipped runs nothing stood in for.
 * When two tasks share a slot, a handler may see an event twice.
 */
#define TASK_PROBES(section, name, handler)                                      \
	SEC(section) int name(__u64 *arguments)                                  \
	{                                                                        \
		if (settings.recording)                                          \
			handler(arguments, false);                               \
		if (has_task_twins)                                              \
			*last_run() = mix(__LINE__, bpf_get_current_pid_tgid()); \
		return 0;                                                        \
	}                                                                        \
	SEC(section) int name##_task_twin(__u64 *arguments)                      \
	{                                                                        \
		volatile __u64 *last = last_run();                               \
		if (*last == mix(__LINE__, bpf_get_current_pid_tgid())) {        \
			*last = 0;                                               \
			return 0;                                                \
		}                                                                \
		count_loss(LOSS_PROBE_REENTRIES);                                \
		if (settings.recording)                                          \
			handler(arguments, true);                                \
		return 0;                                                        \
	}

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
