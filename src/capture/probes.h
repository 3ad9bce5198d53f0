/* The probes in the kernel, and the memory shared with them. They go when the process does. */
#pragma once

#include "base/numbers.h"
#include "base/vector.h"
#include "call_records.h"
#include "capture/faults.h"
#include "capture/kernel_types.h"
#include "capture/ring.h"
#include "capture/stack_mode.h"

#define PID_NAMESPACE_PATH "/proc/self/ns/pid"

struct stack_probes {
	struct ring ring; /* not mapped */
	int answers_fd, naming_program_fd, name_map_fd;
};

struct probes {
	struct probes_bpf *skeleton;
	struct kernel_types types;
	VECTOR(struct bpf_link *) links; /* by program; NULL while it is not attached */
	bool all_twins; /* also those that matter only if a probe can be preempted */
	int64_t skipped_without_twin;
	volatile struct probe_settings *settings;
	struct ring io_rings[MOST_RINGS], name_ring;
	size_t io_ring_count;
	const struct bio_bucket *bios;
	const struct request_bucket *requests;
	int sent_names_fd, files_fd, dirtiers_fd;
	/* If asked for: */
	struct stack_probes stacks;
	const struct call_bucket *calls;
	struct fault_watch faults;
};

struct probe_options {
	int64_t buffer_bytes; /* 0 for the default */
	enum stack_mode stacks;
	bool file_io;
};

MUST_CHECK struct error *probes_check_privilege(void);
/* They stay idle until settings->recording is set. */
MUST_CHECK struct error *probes_load(struct probes *probes, const struct probe_options *options);
/* Attaches to the file systems, and learns the types, of modules that have been loaded since. */
void probes_follow_modules(struct probes *probes);
/* Also attaches the remaining twins, if the counts show that they are needed. */
MUST_CHECK struct error *probes_add_losses(struct probes *probes, int64_t losses[LOSS_COUNT]);
void probes_unload(struct probes *probes);
