#include "daemon/backlog.h"

#define MAX_QUEUED_BYTES (32 * MIB)

static struct batch *next_batch(struct backlog *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	while (!backlog->first && !backlog->closing)
		pthread_cond_wait(&backlog->changed, &backlog->lock);
	struct batch *batch = backlog->first;
	if (batch) {
		backlog->first = batch->next;
		backlog->queued_bytes -= batch_bytes(batch);
		backlog->queued_requests -= batch_rows(batch);
	}
	pthread_mutex_unlock(&backlog->lock);
	return batch;
}

static size_t own_queued_bytes(struct backlog *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	size_t bytes = backlog->queued_bytes;
	pthread_mutex_unlock(&backlog->lock);
	return bytes;
}

static size_t all_queued_bytes(struct backlog *backlog)
{
	return own_queued_bytes(backlog) +
	       (backlog->trace_backlog ? own_queued_bytes(backlog->trace_backlog) : 0);
}

/* Rows wait for their stacks only while that cannot cost a row. */
static bool has_room_to_spare(void *backlog)
{
	return all_queued_bytes(backlog) < MAX_QUEUED_BYTES / 2;
}

static struct error *write_batch(struct backlog *backlog, struct batch *batch,
				 const char **stop_reason)
{
	struct scribe *scribe = &backlog->keeper->scribe;
	/* Another batch like this one will come before a stop takes effect. */
	size_t coming = batch_rows(batch);
	if (!backlog->is_for_trace) {
		TRY(stacks_resolve(backlog->stacks, batch, has_room_to_spare, backlog));
		TRY(keeper_take(backlog->keeper, batch));
	}
	if (!scribe->store || backlog->trace_backlog)
		return NULL;
	TRY(scribe_write(scribe, batch));
	pthread_mutex_lock(&backlog->lock);
	coming += backlog->queued_requests;
	pthread_mutex_unlock(&backlog->lock);
	return scribe_check_room(scribe, coming, stop_reason);
}

static void *write_batches(void *argument)
{
	struct backlog *backlog = argument;
	for (struct batch *batch; (batch = next_batch(backlog));) {
		const char *stop_reason = NULL;
		if (!backlog->error)
			backlog->error = write_batch(backlog, batch, &stop_reason);
		if (backlog->trace_backlog && !backlog->error) {
			backlog_push(backlog->trace_backlog, batch);
			continue;
		}
		batch_clear(batch);
		pthread_mutex_lock(&backlog->lock);
		if (!backlog->state.stop_reason)
			backlog->state.stop_reason =
				backlog->error ? "the trace could not be written" : stop_reason;
		if (!backlog->trace_backlog)
			backlog->state.trace_bytes = backlog->keeper->scribe.trace_bytes;
		/* Fresh memory for each batch would cost a page fault for every few dozen requests.
		 */
		if (!backlog->spare && !backlog->first)
			backlog->spare = TAKE(batch);
		pthread_mutex_unlock(&backlog->lock);
		batch_free(batch);
	}
	return NULL;
}

static struct error *start_thread(struct backlog *backlog)
{
	int failure = pthread_create(&backlog->thread, NULL, write_batches, backlog);
	backlog->running = !failure;
	return failure ? error_system(failure, "cannot start the writing thread") : NULL;
}

struct error *backlog_start(struct backlog *backlog, struct keeper *keeper, struct stacks *stacks)
{
	*backlog = (struct backlog){ .keeper = keeper,
				     .stacks = stacks,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .changed = PTHREAD_COND_INITIALIZER };
	if (keeper->scribe.store && keeper->observation.ledger) {
		struct backlog *trace_backlog = malloc(sizeof(*trace_backlog));
		if (!trace_backlog)
			return error_no_memory();
		*trace_backlog = (struct backlog){ .keeper = keeper,
						   .is_for_trace = true,
						   .lock = PTHREAD_MUTEX_INITIALIZER,
						   .changed = PTHREAD_COND_INITIALIZER };
		backlog->trace_backlog = trace_backlog;
		TRY(start_thread(trace_backlog));
	}
	return start_thread(backlog);
}

struct batch *backlog_new_batch(struct backlog *backlog)
{
	struct backlog *last = backlog->trace_backlog ? backlog->trace_backlog : backlog;
	pthread_mutex_lock(&last->lock);
	struct batch *batch = TAKE(last->spare);
	pthread_mutex_unlock(&last->lock);
	if (!batch && (batch = calloc(1, sizeof(*batch))))
		batch_clear(batch);
	return batch;
}

void backlog_push(struct backlog *backlog, struct batch *batch)
{
	pthread_mutex_lock(&backlog->lock);
	batch->next = NULL;
	*(backlog->first ? &backlog->last->next : &backlog->first) = batch;
	backlog->last = batch;
	backlog->queued_bytes += batch_bytes(batch);
	backlog->queued_requests += batch_rows(batch);
	pthread_cond_signal(&backlog->changed);
	pthread_mutex_unlock(&backlog->lock);
}

static struct backlog_state own_state(struct backlog *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	struct backlog_state state = backlog->state;
	pthread_mutex_unlock(&backlog->lock);
	return state;
}

struct backlog_state backlog_state(struct backlog *backlog)
{
	struct backlog_state state = own_state(backlog);
	if (backlog->trace_backlog && !state.stop_reason)
		state = own_state(backlog->trace_backlog);
	state.full = all_queued_bytes(backlog) >= MAX_QUEUED_BYTES;
	return state;
}

static struct error *finish_thread(struct backlog *backlog)
{
	if (!TAKE_VALUE(backlog->running, false))
		return NULL;
	pthread_mutex_lock(&backlog->lock);
	backlog->closing = true;
	pthread_cond_signal(&backlog->changed);
	pthread_mutex_unlock(&backlog->lock);
	pthread_join(backlog->thread, NULL);
	batch_free(TAKE(backlog->spare));
	return TAKE(backlog->error);
}

struct error *backlog_finish(struct backlog *backlog)
{
	struct error *error = finish_thread(backlog);
	if (backlog->trace_backlog)
		error = error_first(error, finish_thread(backlog->trace_backlog));
	free(TAKE(backlog->trace_backlog));
	return error;
}
