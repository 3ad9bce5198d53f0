/* The kernel's word of each exec, fork and mapping of code, from a perf event on every CPU. */
#pragma once

#include "capture/stacks/changes.h"

struct cpu_feed {
	int fd; /* -1 while the CPU is offline */
	struct perf_event_mmap_page *page;
	uint64_t enabled_ns;
	int64_t last_ns; /* all that happened on it up to here has been read */
};

struct change_feed {
	VECTOR(struct cpu_feed) cpus;
	int epoll_fd;		 /* is told when a CPU's buffer is filling */
	int64_t clock_offset_ns; /* of our time namespace */
};

MUST_CHECK struct error *change_feed_open(struct change_feed *feed, int epoll_fd,
					  int64_t clock_offset_ns);
/* Appends in no order. */
MUST_CHECK struct error *change_feed_read(struct change_feed *feed, change_list *changes);
/* Follows CPUs that have come online, as after a suspend. Returns whether there were any. */
bool change_feed_renew(struct change_feed *feed);
