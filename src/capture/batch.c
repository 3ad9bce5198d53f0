#include "capture/batch.h"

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

size_t batch_bytes(const struct batch *batch)
{
	return sizeof(*batch) + batch->extra_bytes +
	       batch->calls.capacity * sizeof(struct file_call) +
	       (batch->requests.capacity + batch->in_flight.capacity) * sizeof(struct request);
}

void batch_clear(struct batch *batch)
{
	vector_for_each(request, &batch->requests)
		free(request->parts);
	vector_for_each(text, &batch->texts)
		free(*text);
	vector_free(&batch->in_flight);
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

void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	batch_clear(batch);
	vector_free(&batch->requests);
	vector_free(&batch->calls);
	free(batch);
}
