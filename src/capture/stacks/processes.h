/* The address space of every process, kept in step with the stacks by replaying their events. */
#pragma once

#include "base/map.h"
#include "capture/stacks/process_events.h"

struct process {
	struct address_space *space;
	uint32_t parent;
	bool exited, gone;
};

struct processes {
	struct map by_pid;
	struct perf_events perf;
	event_list pending; /* in order of time */
	size_t played;	    /* of those */
	int64_t lost_until_ns;
	uint32_t cpu_changes; /* as the last stack had it */
	bool needs_listing;
	_Atomic int64_t *losses;
};

/* `epoll_fd` becomes ready when processes_read() should not wait for its next turn. */
MUST_CHECK struct error *processes_open(struct processes *processes, int epoll_fd,
					int64_t clock_offset_ns, _Atomic int64_t *losses);
/* Takes in what has happened, without playing it. */
void processes_read(struct processes *processes);
void processes_play_until(struct processes *processes, int64_t time_ns);
/* Whether nothing has taken the file's place in the process, up to this moment. */
bool processes_still_map(struct processes *processes, uint32_t pid, const struct mapped_file *file);
/* Call ahead of naming each stack, with the probes' count. */
void processes_note_cpu_changes(struct processes *processes, uint32_t count);
/* Call about once a second, when all stacks up to now have been seen. */
void processes_trim(struct processes *processes);
