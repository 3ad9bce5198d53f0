/*
 * The address space of every process, kept in step with the stacks by replaying exec, fork, exit
 * and mmap events. Those come from a perf event on each CPU, and from /proc for what is running
 * already. Times are the kernel's monotonic clock.
 */
#pragma once

#include "base/map.h"
#include "capture/stacks/address_space.h"
#include "capture/stacks/perf_maps.h"

enum event_kind {
	EVENT_MMAP,
	EVENT_EXEC,
	EVENT_LISTED, /* ahead of a process's mappings from /proc */
	EVENT_HIDDEN, /* in their place, if we may not read them */
	EVENT_FORK,
	EVENT_EXIT, /* its first thread; others may live on */
	EVENT_LOST, /* nothing that was known of any process can be trusted */
};

struct process_event {
	int64_t time_ns;
	enum event_kind kind;
	struct process_ids process;
	struct mapping mapping; /* has a reference to its file */
	int64_t until_ns;	/* of a loss */
	bool is_jit;		/* the mapping is for code that is made in memory */
};

typedef VECTOR(struct process_event) event_list;

struct cpu_buffer {
	int fd; /* -1 while the CPU is offline */
	struct perf_event_mmap_page *page;
	uint64_t enabled_ns;
	int64_t last_ns; /* all that happened on it up to here has been read */
};

struct process {
	struct address_space *space;
	struct perf_map *perf_map; /* from its first stack on, if it has a JIT */
	int64_t exec_ns;	   /* 0 if that was not seen */
	uint32_t parent;
	bool exited, gone, has_jit;
	bool is_hidden; /* some of its mappings may be unknown */
	/* For host_processes.c. The first three are as in user_stack_record. */
	struct {
		uint64_t start_ns;
		uint32_t exec_count, code_pages;
		int64_t checked_ns, expires_ns;
	} listing;
};

struct processes {
	struct map by_pid;
	VECTOR(struct cpu_buffer) cpus;
	int epoll_fd;		 /* is told when a CPU's buffer is filling */
	int64_t clock_offset_ns; /* of our time namespace */
	event_list pending;	 /* in order of time */
	size_t played;		 /* of those */
	int64_t lost_until_ns;
	uint32_t cpu_changes; /* as the last stack had it */
	bool needs_listing;
	/* The pids are the host's, which events do not give. They are then kept, and not played. */
	bool is_foreign;
	_Atomic int64_t *losses;
};

/* `epoll_fd` becomes ready when processes_read() should not wait for its next turn. */
MUST_CHECK struct error *processes_open(struct processes *processes, int epoll_fd,
					int64_t clock_offset_ns, _Atomic int64_t *losses);
/* Takes in what has happened, without playing it. */
void processes_read(struct processes *processes);
void processes_play_until(struct processes *processes, int64_t time_ns);
/* Adds a process's mappings of this moment, as events of that time. */
MUST_CHECK struct error *processes_list(event_list *events, int64_t time_ns, uint32_t pid);
void process_release(struct process *process);
/* Whether nothing has taken the file's place in the process, up to this moment. */
bool processes_still_map(struct processes *processes, uint32_t pid, const struct mapped_file *file);
/* Call ahead of naming each stack, with the probes' count. */
void processes_note_cpu_changes(struct processes *processes, uint32_t count);
/* Call about once a second, when all stacks up to now have been seen. */
void processes_trim(struct processes *processes);
