/* The table that goes with every topic: which kernel threads submitted I/O. */
#include "explain/topic.h"

struct submitters {
	struct explanation *explanation;
	struct submitted {
		int64_t count, last_id, bytes, discarded_bytes;
	} submitted[MAX_KERNEL_THREADS];
};

static struct error *take(void *state, const struct io *io)
{
	struct submitters *submitters = state;
	if (io->is_selected && io->context.kernel_thread) {
		struct submitted *submitted = &submitters->submitted[io->context.kernel_thread];
		submitted->count += is_new_request(&submitted->last_id, io);
		*(io->context.io_type == IO_DISCARD ? &submitted->discarded_bytes :
						      &submitted->bytes) += io->size_bytes;
	}
	return NULL;
}

static struct error *emit(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "thread", "Thread" },
		{ "count", "Count", .unit = UNIT_COUNT },
		{ "size", "Size", .unit = UNIT_BYTES },
		{ "discarded", "Discarded", .unit = UNIT_BYTES },
		{ "job", "What it does", .is_prose = true },
	};
	const struct submitters *submitters = state;
	RANK(busiest, max_rows, i, MAX_KERNEL_THREADS, submitters->submitted[i].count,
	     submitters->submitted[i].count);
	TRY(BEGIN_TABLE(sink, fields));
	for_each_ranked(thread, &busiest)
		TRY(EMIT_ROW(sink, text_cell(kernel_threads[thread->index].name),
			     integer_cell(thread->weight),
			     integer_cell(submitters->submitted[thread->index].bytes),
			     integer_cell(submitters->submitted[thread->index].discarded_bytes),
			     text_cell(kernel_threads[thread->index].job)));
	return NULL;
}

const struct topic_steps kernel_threads_topic = {
	.state_size = sizeof(struct submitters),
	.take = take,
	.tables =
		(const struct table_maker[]){
			{ "threads",
			  "Kernel threads that submitted I/O, for themselves or others",
			  emit,
			  { "submitter,process,io_type", "requests,size" } },
			{ NULL },
		},
};
