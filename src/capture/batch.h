/* What one draining of the rings yields. */
#pragma once

#include "base/vector.h"
#include "ledger/file_call.h"
#include "ledger/loss.h"
#include "ledger/names.h"
#include "ledger/request.h"

struct captured_process {
	struct process_name name;
	int64_t uid; /* left to the receiver to name, since that can block */
};

struct captured_mark {
	int64_t time_ns;
	const char *text;
};

struct captured_stack {
	uint32_t id;
	const char *text;
};

enum name_kind {
	NAME_DEVICE,
	NAME_PROCESS,
	NAME_THREAD,
	NAME_FILE,
	NAME_STACK,
	NAME_KIND_COUNT,
};

/* Where the probes remember that they have sent a name. */
struct cached_name {
	uint32_t kind, id;
	uint32_t hash;
};

typedef void (*name_visitor)(void *target, enum name_kind kind, uint32_t id);

struct capture_counters {
	int64_t losses[LOSS_COUNT];
	int64_t empty_writes;
	int64_t requests, read_bytes, written_bytes;
	int64_t calls;
	int64_t naming_cpu_ns, naming_peak_bytes; /* of the process that names stacks */
	bool naming_died;
};

/* Requests that own no parts. */
typedef VECTOR(struct request) outline_list;

struct batch {
	VECTOR(struct request) requests; /* their stacks are tickets until stacks_resolve() */
	VECTOR(struct file_call) calls;
	/* Slow requests, seen just before the rings were drained. Valid only with a horizon. */
	VECTOR(struct request) in_flight;
	int64_t horizon_ns; /* every request and call up to here has been yielded; may be UNKNOWN */
	bool holds_unfinished; /* by capture_drain_with_unfinished(): they will come again when they
				  complete */
	int64_t drained_clock_ns;
	/* It holds more than the recorder's own writes and what they stir up in the kernel. */
	bool eventful;
	struct capture_counters counters; /* since the start */

	VECTOR(struct device_name) devices;
	VECTOR(struct captured_process) processes;
	VECTOR(struct thread_name) threads;
	VECTOR(struct file_name) files;
	VECTOR(struct cached_name) cached; /* one for each of those processes, threads and files */
	VECTOR(uint32_t) deletions;
	VECTOR(struct captured_stack) stacks;
	VECTOR(struct captured_mark) marks;
	VECTOR(struct reconciled_figure) figures;
	VECTOR(char *) texts; /* owns the text of all those */
	size_t extra_bytes;   /* of texts and parts */

	struct batch *next; /* for the holder's use */
};

/* Takes over `text`, which is NULL if it could not be allocated. */
MUST_CHECK struct error *batch_own_text(struct batch *batch, char *text, const char **kept);
/* NULL and "" are kept as NULL. */
MUST_CHECK struct error *batch_copy_text(struct batch *batch, const char *text, const char **kept);

static inline size_t batch_rows(const struct batch *batch)
{
	return batch->requests.count + batch->calls.count;
}

size_t batch_bytes(const struct batch *batch);
/* Empties it for another use. */
void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
