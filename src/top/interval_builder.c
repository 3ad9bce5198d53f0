#include "top/interval_builder.h"

#include <inttypes.h>

/* By then, whatever was in flight at an interval's end has completed, or is reported as slow. */
#define CLOSE_AFTER_NS (25 * NS_PER_MS)
/* After a longer gap, as when the process was stopped, one interval covers it all. */
#define MAX_INTERVALS_BEHIND 20

struct request_key {
	int64_t disk, init_ns, issue_ns, offset_bytes;
};

static struct request_key request_key(const struct request *request)
{
	return (struct request_key){ request->disk, request->init_ns, request->issue_ns,
				     request->offset_bytes };
}

static struct error *open_interval(struct open_interval *open, int64_t from_ns, int64_t to_ns,
				   int64_t wait_threshold_ns)
{
	*open = (struct open_interval){ malloc(sizeof(struct interval)),
					.used_names = name_set_new(), .latest_ns = from_ns };
	if (!open->interval)
		return error_no_memory();
	*open->interval = (struct interval){ .from_ns = from_ns, .to_ns = to_ns };
	TRY(store_create_in_memory(&open->store));
	if (known(wait_threshold_ns))
		TRY(store_open_waits(open->store, wait_threshold_ns, &open->waits));
	return pipeline_open_span(&open->pipeline, open->store, false, from_ns, from_ns);
}

/* Adds the names that its rows use, and hands it over. */
static struct error *finish_interval(struct open_interval *open, const struct name_table *names,
				     struct interval **result)
{
	TRY(pipeline_finish(&open->pipeline, open->interval->to_ns));
	for (size_t i = 0; i < open->used_names.keys.count; i++) {
		const struct name_key *key = map_key_at(&open->used_names.keys, i);
		const struct name_entry *entry = name_table_find(names, key->kind, key->id);
		if (entry)
			TRY(pipeline_add_name(&open->pipeline, key->kind, &entry->name,
					      name_table_is_deleted(names, entry)));
	}
	AUTO(trace_close) struct trace *trace = NULL;
	TRY(store_finish_in_memory(open->store, &trace));
	TRY(dataset_of_trace(&trace, &open->interval->dataset));
	*result = TAKE(open->interval);
	return NULL;
}

static void close_interval(struct open_interval *open)
{
	pipeline_close(&open->pipeline);
	store_close(TAKE(open->store));
	interval_free(TAKE(open->interval));
	map_free(&open->used_names.keys);
}

struct error *empty_interval(struct interval **result)
{
	__attribute__((cleanup(close_interval))) struct open_interval open = { 0 };
	TRY(open_interval(&open, 0, 0, 0));
	return finish_interval(&open, NULL, result);
}

void interval_builder_free(struct interval_builder *builder)
{
	close_interval(&builder->open);
	batch_release(&builder->clipped);
	batch_release(&builder->later);
	pipeline_close(&builder->wait_pipeline);
	vector_free(&builder->sleepers);
}

/* Returns whether it is the oldest so far. */
static bool count_if_stuck(struct stuck_rows *stuck, int64_t age_ns)
{
	stuck->count += age_ns >= STUCK_NS;
	if (age_ns < STUCK_NS || age_ns <= stuck->oldest_ns)
		return false;
	stuck->oldest_ns = age_ns;
	return true;
}

static void append_process(struct stuck_rows *stuck, const struct process_name *process)
{
	size_t length = strlen(stuck->oldest);
	if (process && process->name)
		snprintf(stuck->oldest + length, sizeof(stuck->oldest) - length,
			 " by %s (%" PRId64 ")", process->name, process->pid);
}

static void note_if_stuck(struct interval *interval, const struct name_table *names,
			  const struct request *request)
{
	struct stuck_rows *stuck = &interval->stuck;
	if (!count_if_stuck(stuck, interval->to_ns - request->init_ns))
		return;
	const struct device_name *disk = name_table_device(names, request->disk);
	snprintf(stuck->oldest, sizeof(stuck->oldest), "%s on %s",
		 request->io_type ? io_type_names[request->io_type] : "I/O",
		 disk ? disk->name : "a volume");
	append_process(stuck, name_table_process(names, request->origin.process));
}

static void note_sleeper(struct interval *interval, const struct name_table *names,
			 const struct io_wait *sleeper)
{
	struct stuck_rows *asleep = &interval->asleep;
	if (!count_if_stuck(asleep, interval->to_ns - sleeper->start_ns))
		return;
	snprintf(asleep->oldest, sizeof(asleep->oldest), "%s wait",
		 wait_reason_names[sleeper->reason ? sleeper->reason : REASON_OTHER]);
	append_process(asleep, name_table_process(names, sleeper->process));
}

static struct error *skip_requests(void *target, const struct ledger_row *rows, size_t count)
{
	(void)target, (void)rows, (void)count;
	return NULL;
}

static struct error *store_wait(void *target, const struct wait_row *row)
{
	struct interval_builder *builder = target;
	struct open_interval *open = &builder->open;
	if (row->wait->state != WAIT_SUMMED)
		vector_keep_if(sleeper, &builder->sleepers,
			       sleeper->tid != row->wait->tid || sleeper->start_ns >= row->time_ns);
	struct wait_row numbered = *row;
	numbered.wait_id = ++open->wait_count;
	/* A sum of brief waits may come after its interval has gone. */
	numbered.time_ns = MAX(row->time_ns, open->interval->from_ns);
	TRY(name_set_add_wait(&open->used_names, row));
	return open->waits.store(open->waits.target, &numbered);
}

static struct error *add_waits(struct interval_builder *builder, const struct batch *batch)
{
	struct pipeline *pipeline = &builder->wait_pipeline;
	if (!pipeline->ledger) {
		TRY(pipeline_open_without_store(pipeline, skip_requests, NULL));
		TRY(pipeline_send_waits(pipeline, &(struct wait_sink){ builder, store_wait }));
	}
	if (batch->has_sleepers)
		builder->sleepers.count = 0;
	vector_for_each(sleeper, &batch->sleepers)
		TRY(vector_push(&builder->sleepers, *sleeper));
	struct batch unchanged = *batch;
	return pipeline_add(pipeline, &unchanged);
}

static struct error *push_copy(struct batch *batch, struct request request)
{
	TRY(vector_reserve(&batch->requests, batch->requests.count + 1));
	TRY(request_copy_parts(&request));
	return vector_push(&batch->requests, request);
}

/* A request that ends past the interval counts as in flight, if it began within it. */
static struct error *clip(struct interval_builder *builder, const struct name_table *names,
			  struct request request)
{
	struct interval *interval = builder->open.interval;
	if (request.state == STATE_UNFINISHED || request_time_ns(&request) >= interval->to_ns) {
		if (!known(request.init_ns) || request.state == STATE_PARTIAL ||
		    !request_rewind(&request, interval->to_ns - 1))
			return NULL;
		note_if_stuck(interval, names, &request);
	}
	return push_copy(&builder->clipped, request);
}

static struct error *add_clipped(struct interval_builder *builder, int64_t horizon_ns)
{
	struct open_interval *open = &builder->open;
	struct batch *clipped = &builder->clipped;
	int64_t latest_ns = batch_latest_ns(clipped);
	open->latest_ns = MAX(open->latest_ns, latest_ns);
	open->request_count += clipped->requests.count;
	TRY(name_set_add_batch(&open->used_names, clipped));
	clipped->horizon_ns = horizon_ns;
	TRY(pipeline_add(&open->pipeline, clipped));
	batch_clear(clipped);
	return NULL;
}

/* The requests are the latest batch's, or were left over from the interval before. */
static struct error *add_requests(struct interval_builder *builder, const struct name_table *names,
				  const request_list *requests, const struct batch *latest)
{
	int64_t to_ns = builder->open.interval->to_ns;
	/* Spares the slow requests from joining the queue late. */
	vector_for_each(request, &latest->in_flight) {
		if (request_time_ns(request) < to_ns)
			TRY(vector_push(&builder->clipped.in_flight, *request));
	}
	vector_for_each(request, requests) {
		/* Only a stop yields these, and the interval that is open then is never shown. */
		if (request->state == STATE_UNFINISHED)
			continue;
		TRY(clip(builder, names, *request));
		if (request_time_ns(request) >= to_ns)
			TRY(push_copy(&builder->later, *request));
	}
	return add_clipped(builder, latest->horizon_ns);
}

/* A request may have completed between being seen in flight and the draining of the rings. */
static struct error *add_in_flight(struct interval_builder *builder, const struct name_table *names,
				   const struct batch *batch)
{
	AUTO_MAP struct map completed = MAP_OF(struct request_key, bool);
	vector_for_each(request, &builder->later.requests) {
		struct request_key key = request_key(request);
		if (request->init_ns < builder->open.interval->to_ns &&
		    !map_put(&completed, &key, NULL))
			return error_no_memory();
	}
	vector_for_each(request, &batch->in_flight) {
		struct request_key key = request_key(request);
		if (!map_get(&completed, &key))
			TRY(clip(builder, names, *request));
	}
	return add_clipped(builder, UNKNOWN);
}

/* Delivers the open interval, and opens the next. */
static struct error *move_on(struct interval_builder *builder, const struct name_table *names,
			     const struct batch *batch)
{
	struct interval *interval = builder->open.interval;
	TRY(add_in_flight(builder, names, batch));
	struct capture_counters counters = batch->counters;
	if (builder->wait_pipeline.waits) {
		TRY(pipeline_advance(&builder->wait_pipeline, interval->to_ns - 1));
		counters.losses[LOSS_CULPRITS] =
			wait_ledger_unfollowed(builder->wait_pipeline.waits);
	}
	vector_for_each(sleeper, &builder->sleepers)
		note_sleeper(interval, names, sleeper);
	interval->unix_ns = batch->zero_unix_ns + interval->from_ns;
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		interval->earlier_losses[loss] =
			TAKE_VALUE(builder->losses[loss], counters.losses[loss]);
		interval->losses[loss] = builder->losses[loss] - interval->earlier_losses[loss];
	}
	int64_t from_ns = interval->to_ns, length_ns = builder->interval_ns;
	TRY(finish_interval(&builder->open, names, &interval));
	builder->deliver(builder->target, interval);
	close_interval(&builder->open);

	bool is_far_behind = batch->horizon_ns > from_ns + MAX_INTERVALS_BEHIND * length_ns;
	TRY(open_interval(&builder->open, from_ns,
			  is_far_behind ? interval_start(batch->horizon_ns, length_ns) :
					  interval_start(from_ns, length_ns) + length_ns,
			  builder->wait_threshold_ns));
	AUTO_BATCH struct batch left_over = TAKE_VALUE(builder->later, (struct batch){ 0 });
	return add_requests(builder, names, &left_over.requests, batch);
}

struct error *interval_builder_take(void *target, const struct name_table *names,
				    const struct batch *batch, bool is_last)
{
	(void)is_last;
	struct interval_builder *builder = target;
	struct open_interval *open = &builder->open;
	if (!open->interval)
		TRY(open_interval(open, 0, builder->interval_ns, builder->wait_threshold_ns));
	if (known(builder->wait_threshold_ns))
		TRY(add_waits(builder, batch));
	TRY(add_requests(builder, names, &batch->requests, batch));
	if (!known(batch->horizon_ns))
		return NULL;
	int64_t soonest_end_ns = MAX(open->latest_ns, batch->horizon_ns) + 1;
	if (open->request_count + open->wait_count >= builder->max_requests &&
	    soonest_end_ns < open->interval->to_ns) {
		open->interval->to_ns = soonest_end_ns;
		open->interval->is_cut_short = true;
	}
	while (batch->horizon_ns >= open->interval->to_ns + CLOSE_AFTER_NS)
		TRY(move_on(builder, names, batch));
	if (builder->wait_pipeline.waits)
		TRY(pipeline_follow(&builder->wait_pipeline, batch->horizon_ns));
	return pipeline_follow(&open->pipeline, batch->horizon_ns);
}
