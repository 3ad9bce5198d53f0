#include "ledger/batch.h"

struct error *batch_own_text(struct batch *batch, char *text, const char **kept)
{
	if (!text)
		return error_no_memory();
	struct error *error = vector_push(&batch->texts, text);
	if (error) {
		free(text);
		return error;
	}
	/* With room for the allocator's header and for the name that points here. */
	batch->extra_bytes += strlen(text) + 64;
	*kept = text;
	return NULL;
}

struct error *batch_copy_text(struct batch *batch, const char *text, const char **kept)
{
	*kept = NULL;
	return text && *text ? batch_own_text(batch, strdup(text), kept) : NULL;
}

struct error *batch_each_name(const struct batch *batch, name_taker take, void *target)
{
	vector_for_each(device, &batch->devices)
		TRY(take(target, NAME_DEVICE, &(union name){ .device = *device }));
	vector_for_each(process, &batch->processes)
		TRY(take(target, NAME_PROCESS, &(union name){ .process = process->name }));
	vector_for_each(thread, &batch->threads)
		TRY(take(target, NAME_THREAD, &(union name){ .thread = *thread }));
	vector_for_each(file, &batch->files)
		TRY(take(target, NAME_FILE, &(union name){ .file = *file }));
	vector_for_each(stack, &batch->stacks)
		TRY(take(target, NAME_STACK, &(union name){ .stack = *stack }));
	return NULL;
}

/* Neighbouring rows mostly use the same ids, so only changes are visited. */
struct id_walk {
	name_visitor visit;
	void *target;
	struct origin last;
	uint32_t last_disk;
};

static inline void visit_id(struct id_walk *walk, enum name_kind kind, uint32_t id, uint32_t *last)
{
	if (id != *last && id)
		walk->visit(walk->target, kind, id);
	*last = id;
}

static void visit_ids(struct id_walk *walk, uint32_t disk, const struct origin *origin)
{
	visit_id(walk, NAME_DEVICE, disk, &walk->last_disk);
	visit_id(walk, NAME_PROCESS, origin->process, &walk->last.process);
	visit_id(walk, NAME_PROCESS, origin->submitter, &walk->last.submitter);
	visit_id(walk, NAME_THREAD, origin->thread, &walk->last.thread);
	visit_id(walk, NAME_FILE, origin->file, &walk->last.file);
	visit_id(walk, NAME_STACK, origin->stack, &walk->last.stack);
	visit_id(walk, NAME_DEVICE, origin->volume, &walk->last.volume);
}

static void visit_waiter_ids(struct id_walk *walk, const struct io_wait *wait)
{
	visit_ids(walk, wait->disk,
		  &(struct origin){ wait->process, wait->thread, .file = wait->file,
				    .stack = wait->stack, .volume = wait->volume });
}

void batch_each_used_id(const struct batch *batch, name_visitor visit, void *target)
{
	struct id_walk walk = { visit, target };
	vector_for_each(request, &batch->requests) {
		visit_ids(&walk, request->disk, &request->origin);
		for (size_t i = 0; i < request->part_count; i++)
			visit_ids(&walk, request->disk, &request->parts[i].origin);
	}
	vector_for_each(call, &batch->calls)
		visit_ids(&walk, call->disk,
			  &(struct origin){ .process = call->process,
					    .thread = call->thread,
					    .file = call->file,
					    .volume = call->volume });
	vector_for_each(wait, &batch->waits) {
		visit_waiter_ids(&walk, wait);
		visit_ids(&walk, wait->queued_disk,
			  &(struct origin){ wait->waker.process, wait->waker.thread,
					    .file = wait->waker.file });
	}
}

void wait_row_each_used_id(const struct wait_row *row, name_visitor visit, void *target)
{
	struct id_walk walk = { visit, target };
	const struct culprit *culprit = &row->culprit;
	visit_waiter_ids(&walk, row->wait);
	visit_ids(
		&walk, 0,
		&(struct origin){ culprit->process, culprit->thread, culprit->via, culprit->file });
}

int64_t batch_latest_ns(const struct batch *batch)
{
	int64_t latest_ns = UNKNOWN;
	vector_for_each(request, &batch->requests)
		latest_ns = MAX(latest_ns, request_time_ns(request));
	vector_for_each(call, &batch->calls)
		latest_ns = MAX(latest_ns, call_time_ns(call));
	vector_for_each(wait, &batch->waits)
		latest_ns = MAX(latest_ns, wait_time_ns(wait));
	return latest_ns;
}

bool request_rewind(struct request *request, int64_t end_ns)
{
	if (request_time_ns(request) <= end_ns)
		return true;
	request->complete_ns = UNKNOWN;
	request->issue_ns = request->issue_ns <= end_ns ? request->issue_ns : UNKNOWN;
	request->init_ns = request->init_ns <= end_ns ? request->init_ns : UNKNOWN;
	request->error = 0;
	request->state = STATE_UNFINISHED;
	return known(request_time_ns(request));
}

static bool clip_request(struct request *request, int64_t from_ns, int64_t end_ns)
{
	if (!request_rewind(request, end_ns)) {
		free(request->parts);
		return false;
	}
	request->init_ns = difference_if_known(request->init_ns, from_ns);
	request->issue_ns = difference_if_known(request->issue_ns, from_ns);
	request->complete_ns = difference_if_known(request->complete_ns, from_ns);
	return true;
}

static bool clip_call(struct file_call *call, int64_t from_ns, int64_t end_ns)
{
	if (known(call->end_ns) && call->end_ns < from_ns)
		return false;
	if (call_time_ns(call) > end_ns) {
		/* As at the end of any recording, an open or fault that is not over is no row. */
		if (!known(call->start_ns) || call->start_ns > end_ns || call->type == CALL_OPEN ||
		    call->type == CALL_FAULT)
			return false;
		call->end_ns = call->cpu_ns = call->ready_ns = call->result = UNKNOWN;
	}
	call->start_ns = difference_if_known(call->start_ns, from_ns);
	call->end_ns = difference_if_known(call->end_ns, from_ns);
	return true;
}

static bool clip_wait(struct io_wait *wait, int64_t from_ns, int64_t end_ns)
{
	if (wait_time_ns(wait) > end_ns) {
		/* Nothing tells which of a sum's waits came in time. */
		if (wait->start_ns > end_ns || wait->state == WAIT_SUMMED)
			return false;
		wait->end_ns = wait->wait_ns = wait->completion_ns = UNKNOWN;
		wait->completion_disk = 0;
		wait->state = WAIT_UNFINISHED;
	}
	wait->start_ns -= from_ns;
	wait->end_ns = difference_if_known(wait->end_ns, from_ns);
	wait->completion_ns = difference_if_known(wait->completion_ns, from_ns);
	return true;
}

static bool clip_mark(struct captured_mark *mark, int64_t from_ns, int64_t end_ns)
{
	mark->time_ns -= from_ns;
	return mark->time_ns >= 0 && mark->time_ns <= end_ns - from_ns;
}

void batch_clip(struct batch *batch, int64_t from_ns, int64_t end_ns)
{
	vector_keep_if(request, &batch->requests, clip_request(request, from_ns, end_ns));
	vector_keep_if(call, &batch->calls, clip_call(call, from_ns, end_ns));
	vector_keep_if(wait, &batch->waits, clip_wait(wait, from_ns, end_ns));
	vector_keep_if(mark, &batch->marks, clip_mark(mark, from_ns, end_ns));
}

size_t batch_bytes(const struct batch *batch)
{
	return sizeof(*batch) + batch->extra_bytes +
	       batch->calls.capacity * sizeof(struct file_call) +
	       batch->waits.capacity * sizeof(struct io_wait) +
	       (batch->requests.capacity + batch->in_flight.capacity) * sizeof(struct request);
}

void batch_clear(struct batch *batch)
{
	vector_for_each(request, &batch->requests)
		free(request->parts);
	vector_for_each(text, &batch->texts)
		free(*text);
	vector_free(&batch->in_flight);
	vector_free(&batch->waits);
	vector_free(&batch->sleepers);
	vector_free(&batch->devices);
	vector_free(&batch->processes);
	vector_free(&batch->threads);
	vector_free(&batch->files);
	vector_free(&batch->cached);
	vector_free(&batch->deletions);
	vector_free(&batch->stacks);
	vector_free(&batch->marks);
	vector_free(&batch->figures);
	vector_free(&batch->texts);
	*batch = (struct batch){
		.requests = { batch->requests.items, 0, batch->requests.capacity },
		.calls = { batch->calls.items, 0, batch->calls.capacity },
		.horizon_ns = UNKNOWN,
	};
}

void batch_release(struct batch *batch)
{
	batch_clear(batch);
	vector_free(&batch->requests);
	vector_free(&batch->calls);
}

void batch_free(struct batch *batch)
{
	if (batch)
		batch_release(batch);
	free(batch);
}
