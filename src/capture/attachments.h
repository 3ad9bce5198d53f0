/* Attaches the probes and their twins to tracepoints, and counts the runs that the kernel skips. */
#pragma once

#include <bpf/libbpf.h>

#include "base/vector.h"
#include "ledger/loss.h"

#define TASK_TWIN_SUFFIX "_task_twin"

struct attachment {
	const struct bpf_program *probe, *twin; /* the twin may be NULL */
	char tracepoint[48]; /* "" for a typed probe, which was loaded for its own */
	struct bpf_link *probe_link, *twin_link;
};

struct attachments {
	const struct bpf_object *object;
	VECTOR(struct attachment) all;
	int64_t skipped_before; /* runs with no twin or a task's, at the last count */
	int64_t lost_runs;
};

MUST_CHECK struct error *attachments_open(struct attachments *attachments,
					  const struct bpf_object *object);
/* Attaches to the tracepoints that have appeared since. */
MUST_CHECK struct error *attachments_renew(struct attachments *attachments);
/* LOSS_PROBE_REENTRIES must hold the runs in which the tasks' twins have stood in, and no more. */
void attachments_count_skipped(struct attachments *attachments, int64_t losses[LOSS_COUNT]);
void attachments_close(struct attachments *attachments);
