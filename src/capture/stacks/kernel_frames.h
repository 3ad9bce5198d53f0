/* Naming the kernel's frames, by asking kallsyms about each address once. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "capture/stacks/frames.h"
#include "stack_records.h"

struct kernel_names {
	int program_fd, name_map_fd;
	struct map by_address;
};

void kernel_names_init(struct kernel_names *names, int program_fd, int name_map_fd);
/* For when a module may lie where another did. */
void kernel_names_forget(struct kernel_names *names);

/* Leaves out the tracer's own. Sets frames->broken unless they reach the kernel's entry. */
MUST_CHECK struct error *add_kernel_frames(struct kernel_names *names,
					   const struct stack_record *record,
					   struct frames *frames);
