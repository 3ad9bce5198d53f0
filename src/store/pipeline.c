#include "store/pipeline.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "store/info_keys.h"
#include "store/losses.h"

/* Rows wait this long for requests that began before them, since a late one costs a correction. */
#define LAG_NS (500 * NS_PER_MS)
/* With more than this many they wait only MIN_LAG_NS, to bound memory. */
#define MANY_WAITING 16384
#define ROWS_PER_STORE 256

static struct error *store_rows(void *target, const struct ledger_row *rows, size_t count)
{
	struct pipeline *pipeline = target;
	TRY(pipeline->rows.store(pipeline->rows.target, rows, count));
	return pipeline->waits ? wait_ledger_take_rows(pipeline->waits, rows, count) : NULL;
}

static struct error *read_rows(void *target, uint32_t disk, int64_t after_id,
			       struct stored_row *rows, size_t capacity, size_t *count)
{
	const struct ledger_sink *sink = &((struct pipeline *)target)->rows;
	return sink->read(sink->target, disk, after_id, rows, capacity, count);
}

static struct error *correct_row(void *target, const struct stored_row *row,
				 const struct derived *corrected)
{
	const struct ledger_sink *sink = &((struct pipeline *)target)->rows;
	return sink->correct(sink->target, row, corrected);
}

static struct error *open_with_sink(struct pipeline *pipeline, struct store_writer *store,
				    bool file_io, struct ledger_sink sink)
{
	*pipeline = (struct pipeline){ store, .from_ns = INT64_MIN };
	if (store)
		pipeline->rows = store_ledger_sink(store);
	TRY(ledger_new(&sink, &pipeline->ledger));
	return file_io ? store_open_correlator(store, &pipeline->correlator) : NULL;
}

struct error *pipeline_open(struct pipeline *pipeline, struct store_writer *store, bool file_io)
{
	return open_with_sink(pipeline, store, file_io,
			      (struct ledger_sink){ pipeline, store_rows, read_rows, correct_row });
}

/* Leaves out the rows before the span, and numbers the rest from 1. */
static struct error *store_span_rows(void *target, const struct ledger_row *rows, size_t count)
{
	struct pipeline *pipeline = target;
	const struct ledger_row *end = rows + count;
	for (; rows < end && rows->time_ns < pipeline->from_ns; rows++) {
		struct ledger_row unnumbered = *rows;
		unnumbered.io_id = 0;
		if (pipeline->waits)
			TRY(wait_ledger_take_rows(pipeline->waits, &unnumbered, 1));
	}
	while (rows < end) {
		struct ledger_row numbered[ROWS_PER_STORE];
		for (count = 0; rows < end && count < ROWS_PER_STORE; rows++) {
			numbered[count] = *rows;
			numbered[count++].io_id = ++pipeline->stored_count;
			pipeline->cut_count +=
				known(rows->derived.busy_ns) && !known(rows->derived.qd_init);
		}
		TRY(store_rows(pipeline, numbered, count));
	}
	return NULL;
}

struct error *pipeline_open_span(struct pipeline *pipeline, struct store_writer *store,
				 bool file_io, int64_t whole_from_ns, int64_t from_ns)
{
	TRY(open_with_sink(
		pipeline, store, file_io,
		(struct ledger_sink){ pipeline, store_span_rows, .never_corrects = true }));
	pipeline->from_ns = from_ns;
	pipeline->is_before_span = whole_from_ns < from_ns;
	return ledger_advance(pipeline->ledger, whole_from_ns - 1);
}

struct error *pipeline_open_without_store(struct pipeline *pipeline, row_taker take, void *target)
{
	TRY(open_with_sink(pipeline, NULL, false,
			   (struct ledger_sink){ pipeline, store_rows, .never_corrects = true }));
	pipeline->rows = (struct ledger_sink){ target, take };
	return NULL;
}

struct error *pipeline_send_waits(struct pipeline *pipeline, const struct wait_sink *sink)
{
	return wait_ledger_new(sink, pipeline->from_ns, &pipeline->waits);
}

struct error *pipeline_store_waits(struct pipeline *pipeline, int64_t threshold_ns)
{
	struct wait_sink sink;
	TRY(store_open_waits(pipeline->store, threshold_ns, &sink));
	return pipeline_send_waits(pipeline, &sink);
}

void pipeline_close(struct pipeline *pipeline)
{
	ledger_free(TAKE(pipeline->ledger));
	wait_ledger_free(TAKE(pipeline->waits));
}

static struct error *store_name(void *store, enum name_kind kind, const union name *name)
{
	switch (kind) {
	case NAME_DEVICE:
		return store_put_device(store, &name->device);
	case NAME_PROCESS:
		return store_put_process(store, &name->process);
	case NAME_THREAD:
		return store_put_thread(store, &name->thread);
	case NAME_FILE:
		return store_put_file(store, &name->file);
	default:
		return store_put_stack(store, name->stack.id, name->stack.text);
	}
}

struct error *pipeline_add_name(struct pipeline *pipeline, enum name_kind kind,
				const union name *name, bool is_deleted)
{
	if (kind == NAME_FILE && pipeline->waits)
		wait_ledger_note_name(pipeline->waits, name->id, name->file.identity);
	TRY(store_name(pipeline->store, kind, name));
	return is_deleted ? store_put_deletion(pipeline->store, name->file.identity) : NULL;
}

static struct error *store_all_but_rows(struct store_writer *store, const struct batch *batch)
{
	TRY(batch_each_name(batch, store_name, store));
	vector_for_each(identity, &batch->deletions)
		TRY(store_put_deletion(store, *identity));
	vector_for_each(mark, &batch->marks)
		TRY(store_put_mark(store, mark->time_ns, mark->text));
	vector_for_each(figure, &batch->figures)
		TRY(store_put_figure(store, figure));
	return NULL;
}

struct error *pipeline_add_request(struct pipeline *pipeline, const struct request *request)
{
	return ledger_add(pipeline->ledger, request);
}

static struct error *move_requests(struct ledger *ledger, struct batch *batch)
{
	vector_for_each(request, &batch->requests) {
		struct error *error = ledger_add(ledger, request);
		request->parts = NULL;
		TRY(error);
	}
	batch->requests.count = 0;
	return NULL;
}

static struct error *copy_requests(struct ledger *ledger, const struct batch *batch)
{
	vector_for_each(request, &batch->requests) {
		if (batch->has_unfinished && request->state == STATE_UNFINISHED)
			continue;
		struct request copy = *request;
		TRY(request_copy_parts(&copy));
		TRY(ledger_add(ledger, &copy));
	}
	return NULL;
}

static struct error *add_waits(struct pipeline *pipeline, const struct batch *batch)
{
	vector_for_each(file, &batch->files)
		wait_ledger_note_name(pipeline->waits, file->id, file->identity);
	vector_for_each(wait, &batch->waits) {
		if (pipeline->store || !batch->has_unfinished || known(wait->end_ns))
			TRY(wait_ledger_add(pipeline->waits, wait));
	}
	return NULL;
}

struct error *pipeline_add(struct pipeline *pipeline, struct batch *batch)
{
	struct ledger *ledger = pipeline->ledger;
	if (pipeline->store)
		TRY(store_all_but_rows(pipeline->store, batch));
	if (known(batch->horizon_ns))
		TRY(ledger_report_in_flight(ledger, batch->in_flight.items,
					    batch->in_flight.count));
	TRY(pipeline->store ? move_requests(ledger, batch) : copy_requests(ledger, batch));
	if (known(batch->horizon_ns))
		ledger_settle_in_flight(ledger);
	if (pipeline->waits)
		TRY(add_waits(pipeline, batch));
	return pipeline->correlator ? correlator_add(pipeline->correlator, batch->calls.items,
						     batch->calls.count) :
				      NULL;
}

size_t pipeline_waiting(const struct pipeline *pipeline)
{
	return ledger_waiting(pipeline->ledger) +
	       (pipeline->waits ? wait_ledger_waiting(pipeline->waits) : 0) +
	       (pipeline->correlator ? correlator_waiting(pipeline->correlator) : 0);
}

struct error *pipeline_advance(struct pipeline *pipeline, int64_t horizon_ns)
{
	/* Or else a disk could seem busy for longer than the span lasts. */
	if (pipeline->is_before_span && horizon_ns >= pipeline->from_ns - 1) {
		pipeline->is_before_span = false;
		TRY(ledger_advance(pipeline->ledger, pipeline->from_ns - 1));
		ledger_restart_busy(pipeline->ledger);
	}
	TRY(ledger_advance(pipeline->ledger, horizon_ns));
	if (pipeline->waits)
		TRY(wait_ledger_advance(pipeline->waits, horizon_ns));
	return pipeline->correlator ? correlator_advance(pipeline->correlator, horizon_ns) : NULL;
}

struct error *pipeline_follow(struct pipeline *pipeline, int64_t captured_ns)
{
	int64_t horizon_ns =
		captured_ns - (pipeline_waiting(pipeline) > MANY_WAITING ? MIN_LAG_NS : LAG_NS);
	if (horizon_ns <= pipeline->horizon_ns)
		return NULL;
	pipeline->horizon_ns = horizon_ns;
	return pipeline_advance(pipeline, horizon_ns);
}

struct error *pipeline_finish(struct pipeline *pipeline, int64_t end_ns)
{
	TRY(ledger_finish(pipeline->ledger, end_ns));
	if (pipeline->waits)
		TRY(wait_ledger_finish(pipeline->waits, end_ns));
	if (pipeline->correlator)
		TRY(correlator_finish(pipeline->correlator, end_ns));
	return pipeline->store ? store_put_info_number(pipeline->store, INFO_DURATION, end_ns) :
				 NULL;
}

struct error *pipeline_put_recording(struct pipeline *pipeline, const char *options,
				     const char *stacks, int64_t started_unix_ns)
{
	struct store_writer *store = pipeline->store;
	struct utsname system;
	uname(&system);
	TRY(store_put_info_text(store, INFO_SOURCE, "recording"));
	TRY(store_put_info_text(store, INFO_HOST, system.nodename));
	TRY(store_put_info_text(store, INFO_KERNEL, system.release));
	TRY(store_put_info_text(store, INFO_OPTIONS, options));
	pipeline->has_stacks = stacks;
	if (stacks)
		TRY(store_put_info_text(store, INFO_STACKS, stacks));
	return store_put_info_number(store, INFO_STARTED, started_unix_ns);
}

static bool can_lose(const struct pipeline *pipeline, enum loss loss)
{
	if (loss >= FIRST_STACK_LOSS)
		return pipeline->has_stacks;
	if (loss >= FIRST_CALL_LOSS)
		return pipeline->correlator;
	return loss < FIRST_WAIT_LOSS || pipeline->waits;
}

struct error *pipeline_put_counters(struct pipeline *pipeline,
				    const struct capture_counters *counters)
{
	struct store_writer *store = pipeline->store;
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (can_lose(pipeline, loss))
			TRY(store_put_info_number(store, loss_counters[loss].key,
						  loss == LOSS_CULPRITS ?
							  wait_ledger_unfollowed(pipeline->waits) :
							  counters->losses[loss]));
	}
	for (int limit = 0; limit < LIMIT_COUNT; limit++) {
		if (!(counters->kernel_limits & 1U << limit))
			continue;
		char key[64];
		snprintf(key, sizeof(key), INFO_NOTE_PREFIX "kernel.%s",
			 kernel_limit_texts[limit].subject);
		TRY(store_put_info_text(store, key, kernel_limit_texts[limit].sentence));
	}
	if (counters->naming_died)
		TRY(store_put_info_text(
			store, INFO_NOTE_PREFIX "stacks",
			"The process that names stacks died, so later I/O has none."));
	TRY(store_put_info_number(store, INFO_EMPTY_WRITES, counters->empty_writes));
	return store_put_info_number(store, INFO_LOST_IOS,
				     count_losses(counters->losses, LOSES_ROWS));
}
