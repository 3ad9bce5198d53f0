/* Loads the probes, and maps the memory shared with them. They go when the process does. */
#pragma once

#include "base/numbers.h"
#include "base/vector.h"
#include "call_records.h"
#include "capture/attachments.h"
#include "capture/kernel_symbols.h"
#include "capture/kernel_types.h"
#include "capture/ring.h"
#include "capture/stack_mode.h"
#include "wait_records.h"

#define PID_NAMESPACE_PATH "/proc/self/ns/pid"

struct stack_probes {
	struct ring ring; /* not mapped */
	int answers_fd;
};

struct wait_probes {
	const struct sleeper_bucket *table; /* NULL without waits */
	volatile struct sleeper_search *search;
	const struct bpf_program *visit_thread;
	int send_sum_fd;
};

struct probes {
	struct probes_bpf *skeleton;
	bool has_task_twins, may_drop_twins;
	bool is_basic, is_fast; /* see bpf/features.bpf.h */
	struct kernel_types types;
	struct kernel_symbols symbols; /* only for the basic build */
	struct address_namer namer;
	struct attachments attachments;
	volatile struct probe_settings *settings;
	struct ring io_rings[MAX_RINGS], name_ring;
	size_t io_ring_count;
	const struct bio_bucket *bios;
	const struct request_bucket *requests;
	int sent_names_fd, files_fd, dirtiers_fd;
	int request_has_ended_fd, read_mount_generation_fd; /* programs, for probes_run() */
	const volatile __u64 *mount_generation;		    /* set by read_mount_generation */
	/* If asked for: */
	struct stack_probes stacks;
	const struct call_bucket *calls;
	struct wait_probes waits;
};

struct probe_options {
	int64_t buffer_bytes; /* 0 for the default */
	enum stack_mode stacks;
	bool file_io;
	int64_t wait_threshold_ns; /* UNKNOWN for no waits */
};

/* False where a ring's lock may sleep, which the scheduler's tracepoints must not. */
bool kernel_can_record_waits(void);
#define WAITS_NEED "need a newer real-time kernel, such as Linux 6.12"
MUST_CHECK struct error *probes_check_privilege(void);
/* They stay idle until settings->recording is set. */
MUST_CHECK struct error *probes_load(struct probes *probes, const struct probe_options *options);
/* Attaches to the file systems, and learns the types, of modules that have been loaded since. */
void probes_follow_modules(struct probes *probes);
/* Gives spare twins to the probes that need them. A twin that stands in wakes the caller for that.
 */
MUST_CHECK struct error *probes_follow_preemption(struct probes *probes);
/* A bit for each enum kernel_limit that bears on what is being recorded. */
unsigned probes_limits(const struct probes *probes);
/* Runs a program that is attached to nothing, in the calling thread. */
MUST_CHECK struct error *probes_run(int program_fd, const uint64_t arguments[2], uint32_t *result);
typedef VECTOR(char) probe_output;
/* Runs an iterator program over all that it is for, and appends what it writes. */
MUST_CHECK struct error *probes_iterate(const struct bpf_program *program, probe_output *output);
/* Has a deletion sent for each known file that is open and has no link. Failures are ignored. */
void probes_note_open_deleted_files(const struct probes *probes);
/* A skipped run is counted by the second call after it. */
MUST_CHECK struct error *probes_add_losses(struct probes *probes, int64_t losses[LOSS_COUNT]);
void probes_unload(struct probes *probes);
