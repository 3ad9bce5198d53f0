/*
 * The host's processes, as seen from a pid namespace of our own. The kernel then reports each mmap,
 * but not whose it is. So a process is listed from the host's /proc when its stack comes, and the
 * events tell which of those mappings may be newer than the stack.
 */
#pragma once

#include "capture/stacks/processes.h"
#include "stack_records.h"

/* Has no address space if none of it is known. NULL when out of memory. */
struct process *host_process_find(struct processes *processes,
				  const struct user_stack_record *record);
