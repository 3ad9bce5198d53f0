#include "recorder/scribe.h"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "recorder/hold.h"
#include "store/info_keys.h"
#include "store/losses.h"
#include "store/stop_reasons.h"

#define COMMIT_EVERY_NS NS_PER_S
#define ROW_BYTES 64
/* For the last batches. It is held twice: in the log, and in the database that the log is folded
 * into. */
#define RESERVE_BYTES (3 * MIB)
/* For the pages that a commit rewrites, and the figures at the end. */
#define COMMIT_BYTES MIB
#define MIN_FREE_BYTES (256 * KIB)

struct error *describe_recording(struct store_writer *store, const char *options_text,
				 enum stack_mode stacks, int64_t started_unix_ns)
{
	struct utsname system;
	uname(&system);
	TRY(store_put_info_text(store, INFO_SOURCE, "recording"));
	TRY(store_put_info_text(store, INFO_HOST, system.nodename));
	TRY(store_put_info_text(store, INFO_KERNEL, system.release));
	TRY(store_put_info_text(store, INFO_OPTIONS, options_text));
	if (stacks)
		TRY(store_put_info_text(store, INFO_STACKS, stack_mode_names[stacks]));
	return store_put_info_number(store, INFO_STARTED, started_unix_ns);
}

struct error *scribe_open(struct scribe *scribe, const struct store_options *target,
			  const char *options_text)
{
	scribe->last_event_ns = UNKNOWN;
	TRY(store_create(target, &scribe->store));
	struct ledger_sink sink = store_ledger_sink(scribe->store);
	TRY(ledger_new(&sink, &scribe->ledger));
	if (scribe->file_io)
		TRY(store_open_correlator(scribe->store, &scribe->correlator));
	TRY(describe_recording(scribe->store, options_text, scribe->stacks,
			       clock_ns(CLOCK_REALTIME)));
	TRY(store_commit(scribe->store));
	return store_reserve(scribe->store, RESERVE_BYTES, &(int64_t){ 0 });
}

void scribe_abandon(struct scribe *scribe, const struct error *error)
{
	AUTO_FREE char *reason = text_format("an error: %s", error->message);
	if (scribe->store)
		store_abandon(scribe->store, reason);
}

void scribe_close(struct scribe *scribe)
{
	ledger_free(TAKE(scribe->ledger));
	store_close(TAKE(scribe->store));
}

static struct error *write_names(struct scribe *scribe, struct batch *batch)
{
	vector_for_each(device, &batch->devices)
		TRY(store_put_device(scribe->store, device));
	vector_for_each(process, &batch->processes)
		TRY(store_put_process(scribe->store, &process->name));
	vector_for_each(thread, &batch->threads)
		TRY(store_put_thread(scribe->store, thread));
	vector_for_each(file, &batch->files)
		TRY(store_put_file(scribe->store, file));
	vector_for_each(identity, &batch->deletions)
		TRY(store_put_deletion(scribe->store, *identity));
	vector_for_each(stack, &batch->stacks)
		TRY(store_put_stack(scribe->store, stack->id, stack->text));
	vector_for_each(mark, &batch->marks)
		TRY(store_put_mark(scribe->store, mark->time_ns, mark->text));
	vector_for_each(figure, &batch->figures)
		TRY(store_put_figure(scribe->store, figure));
	return NULL;
}

struct error *store_counters(struct store_writer *store, const struct capture_counters *counters,
			     enum stack_mode stacks, bool file_io, int64_t duration_ns)
{
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (loss >= FIRST_STACK_LOSS ? stacks : loss < FIRST_CALL_LOSS || file_io)
			TRY(store_put_info_number(store, loss_counters[loss].key,
						  counters->losses[loss]));
	}
	if (counters->naming_died)
		TRY(store_put_info_text(
			store, INFO_NOTE_PREFIX "stacks",
			"The process that names stacks died, so later I/O has none."));
	TRY(store_put_info_number(store, INFO_EMPTY_WRITES, counters->empty_writes));
	TRY(store_put_info_number(store, INFO_LOST_IOS,
				  count_losses(counters->losses, LOSES_ROWS)));
	return store_put_info_number(store, INFO_DURATION, duration_ns);
}

static struct error *write_counters(struct scribe *scribe, int64_t duration_ns)
{
	const struct capture_counters *counters = &scribe->counters;
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	TRY(store_put_info_number(scribe->store, INFO_RECORDER_CPU,
				  clock_ns(CLOCK_PROCESS_CPUTIME_ID) + counters->naming_cpu_ns));
	TRY(store_put_info_number(scribe->store, INFO_RECORDER_MEMORY,
				  usage.ru_maxrss * KIB + counters->naming_peak_bytes));
	return store_counters(scribe->store, counters, scribe->stacks, scribe->file_io,
			      duration_ns);
}

static struct error *add_requests(struct scribe *scribe, struct batch *batch)
{
	vector_for_each(request, &batch->requests) {
		scribe->end_ns = MAX(scribe->end_ns, request_time_ns(request));
		struct error *error = ledger_add(scribe->ledger, request);
		request->parts = NULL;
		TRY(error);
	}
	batch->requests.count = 0;
	vector_for_each(call, &batch->calls)
		scribe->end_ns = MAX(scribe->end_ns, call_time_ns(call));
	return scribe->correlator ?
		       correlator_add(scribe->correlator, batch->calls.items, batch->calls.count) :
		       NULL;
}

static size_t waiting_rows(const struct scribe *scribe)
{
	return ledger_waiting(scribe->ledger) +
	       (scribe->correlator ? correlator_waiting(scribe->correlator) : 0);
}

/* A batch is taken only once there is room to store it and finish, even if its rows are unusually
 * large. */
static struct error *admit(struct scribe *scribe, const struct batch *batch)
{
	if (scribe->is_cut_off)
		return NULL;
	int64_t held_bytes,
		needed_bytes = COMMIT_BYTES + 2 * batch->extra_bytes +
			       (waiting_rows(scribe) + batch_rows(batch)) * 2 * ROW_BYTES;
	TRY(store_reserve(scribe->store, needed_bytes, &held_bytes));
	scribe->is_cut_off = known(held_bytes) && held_bytes < needed_bytes;
	if (!scribe->is_cut_off) {
		scribe->end_ns = MAX(scribe->end_ns, batch->horizon_ns);
		scribe->counters = batch->counters;
	}
	return NULL;
}

struct error *scribe_write(struct scribe *scribe, struct batch *batch)
{
	TRY(admit(scribe, batch));
	if (scribe->is_cut_off)
		return NULL;
	TRY(write_names(scribe, batch));
	if (batch->eventful || batch->marks.count)
		scribe->last_event_ns = INT64_MAX;
	if (!known(batch->horizon_ns))
		return add_requests(scribe, batch);
	TRY(ledger_report_in_flight(scribe->ledger, batch->in_flight.items,
				    batch->in_flight.count));
	TRY(add_requests(scribe, batch));
	ledger_settle_in_flight(scribe->ledger);
	if (scribe->last_event_ns == INT64_MAX)
		scribe->last_event_ns = batch->horizon_ns + BRIEF_HOLD_NS;

	int64_t horizon_ns = held_horizon_ns(waiting_rows(scribe), batch->horizon_ns);
	if (horizon_ns > scribe->stored_ns) {
		TRY(ledger_advance(scribe->ledger, horizon_ns));
		if (scribe->correlator)
			TRY(correlator_advance(scribe->correlator, horizon_ns));
		scribe->stored_ns = horizon_ns;
	}
	/* By the clock, so that catching up after a stall is not slowed by a sync for each second.
	 */
	if (scribe->last_event_ns <= scribe->committed_ns ||
	    monotonic_ns() - scribe->last_commit_clock_ns < COMMIT_EVERY_NS)
		return NULL;
	TRY(write_counters(scribe, scribe->stored_ns));
	TRY(store_commit(scribe->store));
	scribe->committed_ns = scribe->stored_ns;
	scribe->last_commit_clock_ns = monotonic_ns();
	return NULL;
}

struct error *scribe_check_room(struct scribe *scribe, size_t queued_requests, const char **reason)
{
	int64_t coming_bytes = (waiting_rows(scribe) + queued_requests) * ROW_BYTES;
	int64_t held_bytes, wanted_bytes = RESERVE_BYTES + 2 * coming_bytes;
	TRY(store_size(scribe->store, &scribe->trace_bytes));
	TRY(store_reserve(scribe->store, wanted_bytes, &held_bytes));
	int64_t min_free_bytes = known(held_bytes) ? MIN_FREE_BYTES : 2 * wanted_bytes;
	struct statvfs space;
	if (scribe->max_bytes && scribe->trace_bytes + coming_bytes >= scribe->max_bytes)
		*reason = stop_reason_texts[STOP_MAX_SIZE];
	else if (scribe->is_cut_off || store_lacks_room(scribe->store) ||
		 (statvfs(scribe->directory, &space) == 0 && space.f_blocks &&
		  (int64_t)(space.f_bavail * space.f_frsize) < min_free_bytes))
		*reason = stop_reason_texts[STOP_DISK_FULL];
	return NULL;
}

struct error *scribe_finish(struct scribe *scribe, struct batch *batch, const char *stop_reason)
{
	TRY(admit(scribe, batch));
	if (scribe->is_cut_off) {
		stop_reason = stop_reason_texts[STOP_DISK_FULL];
		TRY(store_put_info_text(
			scribe->store, INFO_NOTE_PREFIX "disk_full",
			"The trace's disk filled before the last I/O could be stored. The trace ends before that I/O, and leaves out what was then in flight."));
	} else {
		TRY(write_names(scribe, batch));
		TRY(add_requests(scribe, batch));
	}
	TRY(ledger_finish(scribe->ledger, scribe->end_ns));
	if (scribe->correlator)
		TRY(correlator_finish(scribe->correlator, scribe->end_ns));
	TRY(write_counters(scribe, scribe->end_ns));
	TRY(store_put_info_text(scribe->store, INFO_STOP_REASON, stop_reason));
	TRY(store_size(scribe->store, &scribe->trace_bytes));
	return store_finish(scribe->store);
}
