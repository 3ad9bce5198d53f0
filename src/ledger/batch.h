/*
 * The rows, names and counters that a source yields in one step, such as one draining of the rings.
 * A new kind of row gets a list here, a loop in the functions of batch.c, and one in
 * store/pipeline.c.
 */
#pragma once

#include "base/vector.h"
#include "ledger/file_call.h"
#include "ledger/io_wait.h"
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

/* Where the probes remember that they have sent a name. */
struct cached_name {
	uint32_t kind, id;
	uint32_t hash;
	uint32_t title_hash; /* a thread may be in a second place; else 0 */
};

typedef void (*name_visitor)(void *target, enum name_kind kind, uint32_t id);

struct capture_counters {
	int64_t start_unix_ns, start_monotonic_ns; /* the clocks at time 0; 0 until then */
	int64_t losses[LOSS_COUNT];
	int64_t empty_writes;
	int64_t requests, read_bytes, written_bytes;
	int64_t calls, waits;
	int64_t naming_cpu_ns, naming_peak_bytes; /* of the process that names stacks */
	bool naming_died;
	unsigned kernel_limits; /* a bit for each enum kernel_limit */
};

typedef VECTOR(struct request) request_list;
typedef VECTOR(struct io_wait) wait_list;

/* A thread that has been asleep on storage for this long is among the next sleepers listed. */
#define SLEEPER_NS (500 * NS_PER_MS)
#define LIST_SLEEPERS_EVERY_NS NS_PER_S

struct batch {
	request_list requests; /* their stacks are tickets until stacks_resolve() */
	VECTOR(struct file_call) calls;
	wait_list waits;
	/* Slow requests, without parts, seen just before the rings were drained. Needs a horizon.
	 */
	request_list in_flight;
	/* Long waits that went on just before the draining, with their wait_ns until then. */
	wait_list sleepers;
	bool has_sleepers;   /* they were listed, though there may be none */
	int64_t horizon_ns;  /* every row up to here has been yielded; may be UNKNOWN */
	bool has_unfinished; /* for a snapshot: those rows will come again when they complete */
	int64_t drained_clock_ns;
	int64_t zero_unix_ns; /* time 0 by the wall clock, as that is set now */
	/* It holds more than the recorder's own writes and the I/O that they cause in the kernel.
	 */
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

	struct batch *next; /* in a queue */
};

/* Takes over `text`, which is NULL if it could not be allocated. */
MUST_CHECK struct error *batch_own_text(struct batch *batch, char *text, const char **kept);
/* NULL and "" are kept as NULL. */
MUST_CHECK struct error *batch_copy_text(struct batch *batch, const char *text, const char **kept);

static inline size_t batch_rows(const struct batch *batch)
{
	return batch->requests.count + batch->calls.count + batch->waits.count;
}

typedef struct error *(*name_taker)(void *target, enum name_kind kind, const union name *name);
/* Passes on each name that the batch defines. */
MUST_CHECK struct error *batch_each_name(const struct batch *batch, name_taker take, void *target);
/* Visits each id that its rows use, perhaps more than once. Not those in `in_flight`. */
void batch_each_used_id(const struct batch *batch, name_visitor visit, void *target);
/* The same for a wait and its culprit, whose ids may be those of much earlier rows. */
void wait_row_each_used_id(const struct wait_row *row, name_visitor visit, void *target);
/* The time of its latest row, or UNKNOWN. */
int64_t batch_latest_ns(const struct batch *batch);

/* Makes a request as it stood at end_ns. False if it had not begun by then. */
bool request_rewind(struct request *request, int64_t end_ns);
/*
 * Leaves the rows and marks as a recording from from_ns to end_ns would have them, with times that
 * count from from_ns. Earlier requests stay, since later ones' columns are derived from them.
 */
void batch_clip(struct batch *batch, int64_t from_ns, int64_t end_ns);

size_t batch_bytes(const struct batch *batch);
/* Empties it for another use. */
void batch_clear(struct batch *batch);
/* Frees what it owns, but not the struct. */
void batch_release(struct batch *batch);
#define AUTO_BATCH __attribute__((cleanup(batch_release)))
void batch_free(struct batch *batch);
