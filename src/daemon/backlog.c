#include "daemon/backlog.h"

#define MOST_QUEUED_BYTES (32 * MIB)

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

/* Rows wait for their stacks only while that cannot cost a row. */
static bool has_room_to_spare(void *argument)
{
	struct backlog *backlog = argument;
	pthread_mutex_lock(&backlog->lock);
	bool has_room = backlog->queued_bytes < MOST_QUEUED_BYTES / 2;
	pthread_mutex_unlock(&backlog->lock);
	return has_room;
}

static struct error *write_batch(struct backlog *backlog, struct batch *batch,
				 const char **stop_reason)
{
	/* Another batch like this one will come before a stop takes effect. */
	size_t coming = batch_rows(batch);
	TRY(stacks_settle(backlog->stacks, batch, has_room_to_spare, backlog));
	TRY(keeper_take(backlog->keeper, batch));
	pthread_mutex_lock(&backlog->lock);
	coming += backlog->queued_requests;
	pthread_mutex_unlock(&backlog->lock);
	return keeper_check_room(backlog->keeper, coming, stop_reason);
}

static void *write_batches(void *argument)
{
	struct backlog *backlog = argument;
	for (struct batch *batch; (batch = next_batch(backlog));) {
		const char *stop_reason = NULL;
		if (!backlog->error)
			backlog->error = write_batch(backlog, batch, &stop_reason);
		batch_clear(batch);
		pthread_mutex_lock(&backlog->lock);
		if (!backlog->state.stop_reason)
			backlog->state.stop_reason =
				backlog->error ? "the trace could not be written" : stop_reason;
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

struct error *backlog_start(struct backlog *backlog, struct keeper *keeper, struct stacks *stacks)
{
	*backlog = (struct backlog){ .keeper = keeper,
				     .stacks = stacks,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .changed = PTHREAD_COND_INITIALIZER };
	int failure = pthread_create(&backlog->thread, NULL, write_batches, backlog);
	backlog->running = !failure;
	return failure ? error_system(failure, "cannot start the writing thread") : NULL;
}

struct batch *backlog_new_batch(struct backlog *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	struct batch *batch = TAKE(backlog->spare);
	pthread_mutex_unlock(&backlog->lock);
	if (!batch && (batch = calloc(1, sizeof(*batch))))
		batch_clear(batch);
	return batch;
}

void backlog_push(struct backlog *backlog, struct batch *batch)
{
	pthread_mutex_lock(&backlog->lock);
	*(backlog->first ? &backlog->last->next : &backlog->first) = batch;
	backlog->last = batch;
	backlog->queued_bytes += batch_bytes(batch);
	backlog->queued_requests += batch_rows(batch);
	pthread_cond_signal(&backlog->changed);
	pthread_mutex_unlock(&backlog->lock);
}

struct backlog_state backlog_state(struct backlog *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	struct backlog_state state = backlog->state;
	state.full = backlog->queued_bytes >= MOST_QUEUED_BYTES;
	pthread_mutex_unlock(&backlog->lock);
	return state;
}

struct error *backlog_finish(struct backlog *backlog)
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
