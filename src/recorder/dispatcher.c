#include "recorder/dispatcher.h"

#include "base/text.h"

#define MAX_QUEUED_BYTES (32 * MIB)

static struct error *name_user(struct dispatcher *dispatcher, int64_t uid, const char **result)
{
	char **name = map_put(&dispatcher->users, &uid, NULL);
	if (name && !*name) {
		struct host_user user = host_find_user(&dispatcher->containers.host, uid);
		free(user.home);
		*name = user.name ? user.name : text_format("%u", (unsigned)uid);
	}
	if (!name || !*name)
		return error_no_memory();
	*result = *name;
	return NULL;
}

/* For all but the trace, which comes afterwards since it takes the requests away. */
static struct error *take_in_memory(struct dispatcher *dispatcher, struct batch *batch,
				    bool is_last)
{
	vector_for_each(process, &batch->processes) {
		if (known(process->uid))
			TRY(name_user(dispatcher, process->uid, &process->name.user));
	}
	TRY(container_names_add(&dispatcher->containers, batch, is_last));
	if (!dispatcher->cache.pairs)
		return NULL;
	struct name_table *names = &dispatcher->names;
	const struct observer *observer = &dispatcher->observer;
	TRY(name_table_take(names, batch));
	if (!dispatcher->trace)
		batch->counters.losses[LOSS_NAMES] += names->missed;
	if (observer->take)
		TRY(observer->take(observer->target, names, batch, is_last));
	int64_t keep_from_ns = INT64_MAX;
	if (dispatcher->flight)
		TRY(flight_take(dispatcher->flight, names, batch, &keep_from_ns));
	name_table_tidy(names, keep_from_ns);
	return NULL;
}

static void push(struct batch_queue *queue, struct batch *batch)
{
	struct dispatcher *dispatcher = queue->dispatcher;
	pthread_mutex_lock(&dispatcher->lock);
	batch->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = batch;
	queue->last = batch;
	queue->rows += batch_rows(batch);
	dispatcher->queued_bytes += batch_bytes(batch);
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&dispatcher->lock);
}

/* Waits for a batch. NULL once the queue is closing and empty. */
static struct batch *pop(struct batch_queue *queue)
{
	struct dispatcher *dispatcher = queue->dispatcher;
	pthread_mutex_lock(&dispatcher->lock);
	while (!queue->first && !queue->closing)
		pthread_cond_wait(&queue->changed, &dispatcher->lock);
	struct batch *batch = queue->first;
	if (batch) {
		queue->first = batch->next;
		queue->rows -= batch_rows(batch);
		dispatcher->queued_bytes -= batch_bytes(batch);
	}
	pthread_mutex_unlock(&dispatcher->lock);
	return batch;
}

/* Rows wait for their stacks only while that cannot cost a row. */
static bool has_room_to_spare(void *target)
{
	struct dispatcher *dispatcher = target;
	pthread_mutex_lock(&dispatcher->lock);
	bool has_room = dispatcher->queued_bytes < MAX_QUEUED_BYTES / 2;
	pthread_mutex_unlock(&dispatcher->lock);
	return has_room;
}

static struct error *write_trace(struct batch_queue *queue, struct batch *batch)
{
	struct dispatcher *dispatcher = queue->dispatcher;
	/* Another batch like this one will come before a stop takes effect. */
	size_t coming = batch_rows(batch);
	TRY(live_trace_write(dispatcher->trace, batch));
	pthread_mutex_lock(&dispatcher->lock);
	coming += queue->rows;
	pthread_mutex_unlock(&dispatcher->lock);
	const char *stop_reason = NULL;
	TRY(live_trace_check_room(dispatcher->trace, coming, &stop_reason));
	pthread_mutex_lock(&dispatcher->lock);
	dispatcher->state.trace_bytes = dispatcher->trace->bytes;
	if (!dispatcher->state.stop_reason)
		dispatcher->state.stop_reason = stop_reason;
	pthread_mutex_unlock(&dispatcher->lock);
	return NULL;
}

/* Takes *batch if it goes on to the trace's own queue. */
static struct error *dispatch(struct batch_queue *queue, struct batch **batch)
{
	struct dispatcher *dispatcher = queue->dispatcher;
	if (queue == &dispatcher->trace_queue)
		return write_trace(queue, *batch);
	TRY(stacks_resolve(dispatcher->stacks, *batch, has_room_to_spare, dispatcher));
	TRY(take_in_memory(dispatcher, *batch, false));
	if (dispatcher->trace_queue.running)
		push(&dispatcher->trace_queue, TAKE(*batch));
	else if (dispatcher->trace)
		return write_trace(queue, *batch);
	return NULL;
}

static void *run_queue(void *target)
{
	struct batch_queue *queue = target;
	struct dispatcher *dispatcher = queue->dispatcher;
	for (struct batch *batch; (batch = pop(queue));) {
		if (!queue->error)
			queue->error = dispatch(queue, &batch);
		if (!batch)
			continue;
		batch_clear(batch);
		pthread_mutex_lock(&dispatcher->lock);
		if (queue->error && !dispatcher->state.stop_reason)
			dispatcher->state.stop_reason = "the trace could not be written";
		/* Fresh memory for each batch would cost a page fault every few dozen requests. */
		if (!dispatcher->spare && !queue->first)
			dispatcher->spare = TAKE(batch);
		pthread_mutex_unlock(&dispatcher->lock);
		batch_free(batch);
	}
	return NULL;
}

static struct error *start_queue(struct dispatcher *dispatcher, struct batch_queue *queue)
{
	*queue = (struct batch_queue){ dispatcher, .changed = PTHREAD_COND_INITIALIZER };
	int failure = pthread_create(&queue->thread, NULL, run_queue, queue);
	queue->running = !failure;
	return failure ? error_system(failure, "cannot start the writing thread") : NULL;
}

struct error *dispatcher_start(struct dispatcher *dispatcher, const struct capture *capture)
{
	dispatcher->users = MAP_OF(int64_t, char *);
	dispatcher->containers.host = find_host();
	pthread_mutex_init(&dispatcher->lock, NULL);
	if (dispatcher->flight || dispatcher->observer.take) {
		struct name_source source = { &dispatcher->cache, name_cache_evict,
					      name_cache_list_dirty };
		TRY(capture_map_name_cache(capture, &dispatcher->cache));
		name_table_init(&dispatcher->names, source, longest_writeback_delay_ns());
	}
	if (dispatcher->trace && dispatcher->observer.take)
		TRY(start_queue(dispatcher, &dispatcher->trace_queue));
	return start_queue(dispatcher, &dispatcher->main_queue);
}

struct batch *dispatcher_new_batch(struct dispatcher *dispatcher)
{
	pthread_mutex_lock(&dispatcher->lock);
	struct batch *batch = TAKE(dispatcher->spare);
	pthread_mutex_unlock(&dispatcher->lock);
	if (!batch && (batch = calloc(1, sizeof(*batch))))
		batch_clear(batch);
	return batch;
}

void dispatcher_push(struct dispatcher *dispatcher, struct batch *batch)
{
	push(&dispatcher->main_queue, batch);
}

struct dispatcher_state dispatcher_state(struct dispatcher *dispatcher)
{
	pthread_mutex_lock(&dispatcher->lock);
	struct dispatcher_state state = dispatcher->state;
	state.full = dispatcher->queued_bytes >= MAX_QUEUED_BYTES;
	pthread_mutex_unlock(&dispatcher->lock);
	return state;
}

static struct error *stop_queue(struct batch_queue *queue)
{
	if (!TAKE_VALUE(queue->running, false))
		return NULL;
	pthread_mutex_lock(&queue->dispatcher->lock);
	queue->closing = true;
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&queue->dispatcher->lock);
	pthread_join(queue->thread, NULL);
	return TAKE(queue->error);
}

struct error *dispatcher_stop(struct dispatcher *dispatcher)
{
	struct error *error = stop_queue(&dispatcher->main_queue);
	error = error_first(error, stop_queue(&dispatcher->trace_queue));
	batch_free(TAKE(dispatcher->spare));
	return error;
}

struct error *dispatcher_finish(struct dispatcher *dispatcher, struct batch *batch,
				const char *stop_reason)
{
	TRY(take_in_memory(dispatcher, batch, true));
	return dispatcher->trace ? live_trace_finish(dispatcher->trace, batch, stop_reason) : NULL;
}

void dispatcher_close(struct dispatcher *dispatcher)
{
	error_free(dispatcher_stop(dispatcher));
	container_names_free(&dispatcher->containers);
	name_table_free(&dispatcher->names);
	name_cache_unmap(&dispatcher->cache);
	for (size_t i = 0; i < dispatcher->users.count; i++)
		free(*(char **)map_value_at(&dispatcher->users, i));
	map_free(&dispatcher->users);
}
