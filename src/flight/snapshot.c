#include "flight/snapshot.h"

#include "base/text.h"
#include "capture/name_set.h"
#include "flight/dump.h"
#include "store/info_keys.h"
#include "store/losses.h"
#include "store/pipeline.h"

/* Too few rather than too many: a trace that turns out too large is begun again. */
#define MIN_ROW_BYTES 40
#define NAMES_PER_MEASURE 256

/* One try at saving a span of the dump, as a trace whose time 0 is the span's start. */
struct attempt {
	const struct dump *dump;
	int64_t from_ns, end_ns;
	int64_t max_bytes;	      /* 0 for no limit */
	bool (*is_interrupted)(void); /* may be NULL */
	struct pipeline pipeline;
	struct wait_sink stored_waits;
	struct name_set wait_names; /* those that the stored waits use */
	int64_t call_count, wait_count, trace_bytes;
	bool too_large; /* it gave up */
};

/* Sets trace_bytes and too_large. */
static struct error *measure(struct attempt *attempt)
{
	if (attempt->is_interrupted && attempt->is_interrupted())
		return error_new("interrupted");
	TRY(store_size(attempt->pipeline.store, &attempt->trace_bytes));
	attempt->too_large = attempt->max_bytes && attempt->trace_bytes > attempt->max_bytes;
	return NULL;
}

static struct error *store_wait(void *target, const struct wait_row *row)
{
	struct attempt *attempt = target;
	attempt->wait_count++;
	TRY(name_set_add_wait(&attempt->wait_names, row));
	return attempt->stored_waits.store(attempt->stored_waits.target, row);
}

static struct error *store_link(void *target, int64_t wait_id, int64_t io_id, bool is_awaited)
{
	const struct wait_sink *sink = &((struct attempt *)target)->stored_waits;
	return sink->link(sink->target, wait_id, io_id, is_awaited);
}

static struct error *open_waits(struct attempt *attempt)
{
	TRY(store_open_waits(attempt->pipeline.store, attempt->dump->facts.wait_threshold_ns,
			     &attempt->stored_waits));
	return pipeline_send_waits(&attempt->pipeline,
				   &(struct wait_sink){ attempt, store_wait, store_link });
}

static bool is_used_in_span(const struct attempt *attempt, const struct dump_name *name)
{
	return name->used_ns >= attempt->from_ns;
}

/* A culprit may have done nothing since before the span. */
static bool is_only_a_culprits(const struct attempt *attempt, const struct dump_name *name)
{
	return !is_used_in_span(attempt, name) &&
	       map_get(&attempt->wait_names.keys, &(struct name_key){ name->kind, name->name.id });
}

static struct error *add_names(struct attempt *attempt,
			       bool (*is_wanted)(const struct attempt *, const struct dump_name *))
{
	struct unpacker names = attempt->dump->names;
	struct dump_name name;
	for (size_t i = 1; !attempt->too_large && dump_next_name(&names, &name); i++) {
		if (is_wanted(attempt, &name))
			TRY(pipeline_add_name(&attempt->pipeline, name.kind, &name.name,
					      name.is_deleted));
		if (i % NAMES_PER_MEASURE == 0)
			TRY(measure(attempt));
	}
	return NULL;
}

/* The requests that began before their segment did are added first, so that none comes late. */
enum pass {
	PASS_EARLY_REQUESTS,
	PASS_THE_REST,
};

/* Frees the parts of a request that is not. */
static bool is_in_pass(const struct attempt *attempt, struct request *request, enum pass pass,
		       int64_t segment_from_ns)
{
	bool is_early = request_began_ns(request) <= segment_from_ns;
	if (is_early == (pass == PASS_EARLY_REQUESTS) &&
	    (request->state == STATE_UNFINISHED ||
	     request_time_ns(request) >= attempt->dump->facts.whole_from_ns))
		return true;
	free(request->parts);
	return false;
}

static struct error *add_segments(struct attempt *attempt, enum pass pass)
{
	AUTO_BATCH struct batch batch = { .horizon_ns = UNKNOWN };
	int64_t horizon_ns = -1;
	vector_for_each(segment, &attempt->dump->segments) {
		if (attempt->too_large)
			break;
		TRY(unpack_rows(segment->rows, &batch));
		request_list requests = TAKE_VALUE(batch.requests, (request_list){ 0 });
		vector_keep_if(request, &requests, is_in_pass(attempt, request, pass, horizon_ns));
		if (pass == PASS_EARLY_REQUESTS)
			batch_clear(&batch);
		batch.requests = requests;
		batch_clip(&batch, attempt->from_ns, attempt->end_ns);
		attempt->call_count += batch.calls.count;
		TRY(pipeline_add(&attempt->pipeline, &batch));
		batch_clear(&batch);
		horizon_ns = MAX(horizon_ns, MIN(segment->facts.horizon_ns, attempt->end_ns));
		if (pass == PASS_EARLY_REQUESTS)
			continue;
		/* Short of the end, which the unfinished requests must still reach. */
		TRY(pipeline_advance(&attempt->pipeline,
				     MIN(horizon_ns, attempt->end_ns - 1) - attempt->from_ns));
		TRY(measure(attempt));
	}
	return NULL;
}

/* These two take the rows of a segment to be spread evenly over its time. */
static double rows_before(const struct dump *dump, int64_t time_ns)
{
	double count = 0;
	int64_t from_ns = dump->facts.whole_from_ns;
	vector_for_each(segment, &dump->segments) {
		int64_t to_ns = MAX(segment->facts.last_ns, from_ns + 1);
		if (time_ns < to_ns)
			return count + (double)segment->facts.row_count *
					       (double)MAX(time_ns - from_ns, 0) /
					       (double)(to_ns - from_ns);
		count += (double)segment->facts.row_count;
		from_ns = to_ns;
	}
	return count;
}

static int64_t time_of_row(const struct dump *dump, double row, int64_t from_ns, int64_t to_ns)
{
	while (from_ns < to_ns) {
		int64_t middle_ns = from_ns + (to_ns - from_ns) / 2;
		if (rows_before(dump, middle_ns) < row)
			from_ns = middle_ns + 1;
		else
			to_ns = middle_ns;
	}
	return from_ns;
}

/* The latest rows, but no more of them after a slow I/O than before it. */
static void narrow_span(struct attempt *attempt, double max_rows)
{
	const struct dump *dump = attempt->dump;
	int64_t seen_ns = dump->facts.slow_seen_ns;
	if (rows_before(dump, attempt->end_ns) - rows_before(dump, attempt->from_ns) <= max_rows)
		return;
	if (seen_ns > attempt->from_ns && seen_ns < attempt->end_ns)
		attempt->end_ns = time_of_row(dump, rows_before(dump, seen_ns) + max_rows / 2,
					      seen_ns, attempt->end_ns);
	attempt->from_ns = time_of_row(dump, rows_before(dump, attempt->end_ns) - max_rows,
				       attempt->from_ns, attempt->end_ns);
}

/* Of whole segments, so that no loss within the span is left out. */
static struct capture_counters span_counters(const struct attempt *attempt)
{
	const struct dump *dump = attempt->dump;
	const struct dump_segment *first = dump->segments.items,
				  *last = first + dump->segments.count - 1;
	while (first < last && first->facts.last_ns < attempt->from_ns)
		first++;
	while (last > first + 1 && last[-2].facts.horizon_ns > attempt->end_ns)
		last--;
	const struct window_counters *before = &first->facts.before, *after = &last->facts.before;
	struct capture_counters counters = { .naming_died = dump->facts.naming_died,
					     .kernel_limits = dump->facts.kernel_limits };
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		counters.losses[loss] = (uint64_t)after->losses[loss] - before->losses[loss];
	counters.empty_writes = (uint64_t)after->empty_writes - before->empty_writes;
	return counters;
}

static void describe_shortfall(const struct attempt *attempt, struct snapshot_result *result)
{
	const struct dump_facts *facts = &attempt->dump->facts;
	const char *cause = NULL;
	if (attempt->from_ns > facts->from_ns || attempt->end_ns < facts->end_ns)
		cause = "to stay within --max-size, or the room on its disk";
	else if (facts->from_ns > facts->wanted_from_ns)
		cause = facts->from_ns > facts->whole_from_ns ?
				"since the names in it filled their memory" :
				"since its rows filled --keep-memory";
	if (cause)
		snprintf(result->shortfall, sizeof(result->shortfall),
			 "The snapshot holds %s and not %s, %s.",
			 format_duration(result->span_ns).text,
			 format_duration(facts->end_ns - facts->wanted_from_ns).text, cause);
}

static struct error *store_notes(const struct attempt *attempt,
				 const struct snapshot_result *result)
{
	const struct dump_facts *facts = &attempt->dump->facts;
	struct store_writer *store = attempt->pipeline.store;
	int64_t cut_count = attempt->pipeline.cut_count;
	if (known(facts->slow_from_ns))
		TRY(store_put_mark(store,
				   MAX(facts->slow_from_ns, attempt->from_ns) - attempt->from_ns,
				   facts->is_slow_wait ? SLOW_WAIT_MARK : SLOW_IO_MARK));
	if (*result->shortfall)
		TRY(store_put_info_text(store, INFO_NOTE_PREFIX "shortened", result->shortfall));
	TRY(store_put_info_text(
		store, INFO_NOTE_PREFIX "snapshot",
		"This is a flight recorder's window. I/O that was under way when it began has an init time below 0, and busy time from 0."));
	if (!cut_count)
		return NULL;
	AUTO_FREE char *note = text_format(
		"The rows that overlapped the start of %s I/O%s were no longer kept. Their queue columns are unknown.",
		format_count(cut_count).text, cut_count == 1 ? "" : "s");
	return note ? store_put_info_text(store, INFO_NOTE_PREFIX "overlaps", note) :
		      error_no_memory();
}

/* Leaves no file if the trace is too large. */
static struct error *try_span(struct attempt *attempt, const struct store_options *target,
			      struct snapshot_result *result)
{
	const struct dump_facts *facts = &attempt->dump->facts;
	struct pipeline *pipeline = &attempt->pipeline;
	AUTO(store_close) struct store_writer *store = NULL;
	TRY(store_create(target, &store));
	TRY(pipeline_open_span(pipeline, store, facts->file_io,
			       facts->whole_from_ns - attempt->from_ns, 0));
	if (facts->has_waits)
		TRY(open_waits(attempt));
	TRY(add_names(attempt, is_used_in_span));
	TRY(add_segments(attempt, PASS_EARLY_REQUESTS));
	TRY(add_segments(attempt, PASS_THE_REST));
	if (attempt->too_large)
		return NULL;
	int64_t span_ns = attempt->end_ns - attempt->from_ns;
	TRY(pipeline_finish(pipeline, span_ns));
	TRY(add_names(attempt, is_only_a_culprits));
	*result = (struct snapshot_result){ span_ns, pipeline->stored_count, attempt->call_count };
	describe_shortfall(attempt, result);
	struct capture_counters counters = span_counters(attempt);
	TRY(pipeline_put_recording(pipeline, facts->options, stack_mode_names[facts->stacks],
				   facts->end_unix_ns - (facts->end_ns - attempt->from_ns)));
	TRY(store_put_info_number(store, INFO_STARTED_MONOTONIC,
				  facts->start_monotonic_ns + attempt->from_ns));
	TRY(store_put_info_number(store, INFO_RECORDING_STARTED, facts->start_unix_ns));
	TRY(store_put_info_number(store, INFO_RECORDING_OFFSET, attempt->from_ns));
	TRY(pipeline_put_counters(pipeline, &counters));
	TRY(store_put_info_text(store, INFO_STOP_REASON, facts->reason));
	TRY(store_notes(attempt, result));
	TRY(store_commit(store));
	TRY(measure(attempt));
	result->trace_bytes = attempt->trace_bytes;
	result->lost_ios = count_losses(counters.losses, LOSES_ROWS);
	result->lost_calls = counters.losses[LOSS_CALLS];
	result->lost_waits = counters.losses[LOSS_WAITS];
	return attempt->too_large ? NULL : store_finish(store);
}

struct error *snapshot_save(int dump_fd, const struct store_options *target, int64_t max_bytes,
			    bool (*is_interrupted)(void), struct snapshot_result *result)
{
	__attribute__((cleanup(dump_close))) struct dump dump = { 0 };
	TRY(dump_open(&dump, dump_fd));
	for (int64_t max_rows = max_bytes ? max_bytes / MIN_ROW_BYTES : INT64_MAX; max_rows;) {
		struct attempt attempt = { &dump,
					   dump.facts.from_ns,
					   dump.facts.end_ns,
					   .max_bytes = max_bytes,
					   is_interrupted,
					   .wait_names = name_set_new() };
		narrow_span(&attempt, (double)max_rows);
		struct error *error = try_span(&attempt, target, result);
		pipeline_close(&attempt.pipeline);
		map_free(&attempt.wait_names.keys);
		if (error)
			return attempt.pipeline.store ?
				       error_wrap(error, "cannot save %s", target->path) :
				       error;
		if (!attempt.too_large)
			return NULL;
		double tried = MIN((double)max_rows, rows_before(&dump, attempt.end_ns) -
							     rows_before(&dump, attempt.from_ns));
		double fitted = (double)(attempt.pipeline.stored_count + attempt.call_count +
					 attempt.wait_count) *
				(double)max_bytes / (double)attempt.trace_bytes;
		max_rows = (int64_t)(0.9 * MAX(MIN(fitted, tried), tried / 2));
	}
	return error_new("cannot save %s: no part of the window fits in %s", target->path,
			 format_size(max_bytes).text);
}
