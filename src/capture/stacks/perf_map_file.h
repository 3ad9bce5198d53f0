/* Finds a process's perf map, /tmp/perf-PID.map as it sees that, and judges whether it is its own.
 */
#pragma once

#include "capture/stacks/mapped_file.h"

struct map_owner {
	struct process_ids process;
	uint32_t own_pid; /* in its innermost namespace */
	uint32_t uid;
	bool is_fork;			     /* it has run no program of its own */
	int64_t start_unix_ns, exec_unix_ns; /* the second is 0 if unknown */
};

/* These may block. This one gives an O_PATH descriptor of whatever has the name, or -1. */
int perf_map_file_find(const struct map_owner *owner);
bool perf_map_file_is_owned(int fd, const struct map_owner *owner);
/* Whether a JVM was told to keep frame pointers. False in doubt. */
bool jvm_keeps_frame_pointers(uint32_t pid);
