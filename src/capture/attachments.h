/* Attaches the probes and their twins to tracepoints, and counts the runs that the kernel skips. */
#pragma once

#include <bpf/libbpf.h>

#include "base/vector.h"
#include "ledger/loss.h"

#define MAX_TWINS 5

struct attachment {
	char tracepoint[48]; /* "" for a typed probe, which was loaded for its own */
	/* In order: a probe, alone or with a twin for interrupts; or a probe's twins for tasks. */
	const struct bpf_program *programs[MAX_TWINS];
	struct bpf_link *links[MAX_TWINS];
	bool is_for_interrupts;
	bool has_spares; /* all its twins are attached, and not just the first two */
	int64_t seen_skips, spares_until_ns;
};

struct attachments {
	const struct bpf_object *object;
	VECTOR(struct attachment) all;
	VECTOR(struct bpf_link *) fault_links;
	int64_t skipped_before; /* runs with no twin or a task's, at the last count */
	int64_t lost_runs;
};

/* Before loading, once it is settled which probes are wanted. */
void attachments_choose_twins(struct bpf_object *object, bool has_task_twins);
MUST_CHECK struct error *attachments_open(struct attachments *attachments,
					  const struct bpf_object *object);
/*
 * Every probe starts with its spare twins. Each call takes them from the probes that have not been
 * skipped lately, and, if `twin_stood_in`, gives them back to those that have.
 */
MUST_CHECK struct error *attachments_follow_skips(struct attachments *attachments,
						  bool twin_stood_in);
/* Runs the program at each major page fault, on every CPU that is online. */
MUST_CHECK struct error *attachments_add_faults(struct attachments *attachments,
						const struct bpf_program *program);
/* Attaches to the tracepoints that have appeared since. */
MUST_CHECK struct error *attachments_renew(struct attachments *attachments);
/* LOSS_PROBE_REENTRIES must hold the runs in which the tasks' twins have stood in, and no more. */
void attachments_count_skipped(struct attachments *attachments, int64_t losses[LOSS_COUNT]);
void attachments_close(struct attachments *attachments);
