/*
 * The exec, fork, exit and mmap events that change which code a process runs. They come from a perf
 * event on each CPU, and from /proc for what is running already. Times are the kernel's monotonic
 * clock.
 */
#pragma once

#include "capture/stacks/address_space.h"

enum event_kind {
	EVENT_MMAP,
	EVENT_EXEC, /* also ahead of a process's listing from /proc */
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
};

typedef VECTOR(struct process_event) event_list;

/* Lists the code of every process that /proc shows and lets us read. */
MUST_CHECK struct error *list_running_processes(event_list *events, int64_t clock_offset_ns);

struct cpu_buffer {
	int fd; /* -1 while the CPU is offline */
	struct perf_event_mmap_page *page;
	uint64_t enabled_ns;
	int64_t last_ns; /* all that happened on it up to here has been read */
};

struct perf_events {
	VECTOR(struct cpu_buffer) cpus;
	int epoll_fd;		 /* is told when a CPU's buffer is filling */
	int64_t clock_offset_ns; /* of our time namespace */
};

MUST_CHECK struct error *perf_events_open(struct perf_events *perf, int epoll_fd,
					  int64_t clock_offset_ns);
/* Appends in no order. */
MUST_CHECK struct error *perf_events_read(struct perf_events *perf, event_list *events);
/* Follows CPUs that have come online, as after a suspend. Returns whether there were any. */
bool perf_events_renew(struct perf_events *perf);
