#include "top/frame_writer.h"

#include <inttypes.h>

#include "store/info_keys.h"

struct name_key {
	uint32_t kind, id;
};

struct error *frame_writer_open(struct frame_writer *writer, int64_t from_ns, int64_t to_ns)
{
	*writer = (struct frame_writer){ calloc(1, sizeof(struct frame)),
					 .used_names = MAP_OF(struct name_key, bool),
					 .latest_ns = from_ns };
	if (!writer->frame)
		return error_no_memory();
	*writer->frame = (struct frame){ .from_ns = from_ns, .to_ns = to_ns };
	TRY(store_create_in_memory(&writer->store));
	struct ledger_sink sink = store_ledger_sink(writer->store);
	sink.never_corrects = true;
	TRY(ledger_new(&sink, &writer->ledger));
	/* So the busy time of what began earlier counts from the interval's start. */
	return ledger_advance(writer->ledger, from_ns - 1);
}

void frame_writer_close(struct frame_writer *writer)
{
	ledger_free(TAKE(writer->ledger));
	store_close(TAKE(writer->store));
	frame_free(TAKE(writer->frame));
	map_free(&writer->used_names);
}

static struct error *use_name(struct frame_writer *writer, enum name_kind kind, uint32_t id,
			      uint32_t last_id)
{
	if (!id || id == last_id ||
	    map_put(&writer->used_names, &(struct name_key){ kind, id }, NULL))
		return NULL;
	return error_no_memory();
}

static struct error *use_origin(struct frame_writer *writer, const struct origin *origin)
{
	const struct origin last = TAKE_VALUE(writer->last_origin, *origin);
	TRY(use_name(writer, NAME_PROCESS, origin->process, last.process));
	TRY(use_name(writer, NAME_PROCESS, origin->submitter, last.submitter));
	TRY(use_name(writer, NAME_THREAD, origin->thread, last.thread));
	TRY(use_name(writer, NAME_DEVICE, origin->volume, last.volume));
	return use_name(writer, NAME_FILE, origin->file, last.file);
}

static void note_if_stuck(struct frame *frame, const struct book *book,
			  const struct request *request)
{
	struct stuck_requests *stuck = &frame->stuck;
	int64_t age_ns = frame->to_ns - request->init_ns;
	stuck->count += age_ns >= STUCK_NS;
	if (age_ns < STUCK_NS || age_ns <= stuck->oldest_ns)
		return;
	stuck->oldest_ns = age_ns;
	const struct device_name *disk = book_device(book, request->disk);
	const struct process_name *process = book_process(book, request->origin.process);
	char by[64] = "";
	if (process && process->name)
		snprintf(by, sizeof(by), " by %s (%" PRId64 ")", process->name, process->pid);
	snprintf(stuck->oldest, sizeof(stuck->oldest), "%s on %s%s",
		 request->io_type ? io_type_names[request->io_type] : "I/O",
		 disk ? disk->name : "a volume", by);
}

struct error *frame_writer_add(struct frame_writer *writer, const struct book *book,
			       const struct request *request)
{
	int64_t to_ns = writer->frame->to_ns;
	struct request copy = *request;
	if (copy.state == STATE_UNFINISHED || request_time_ns(request) >= to_ns) {
		if (!known(copy.init_ns) || copy.init_ns >= to_ns || copy.state == STATE_PARTIAL)
			return NULL;
		copy.state = STATE_UNFINISHED;
		copy.complete_ns = UNKNOWN;
		copy.issue_ns = copy.issue_ns < to_ns ? copy.issue_ns : UNKNOWN;
		note_if_stuck(writer->frame, book, request);
	}
	writer->request_count++;
	writer->latest_ns = MAX(writer->latest_ns, request_time_ns(&copy));
	TRY(use_name(writer, NAME_DEVICE, copy.disk, TAKE_VALUE(writer->last_disk, copy.disk)));
	TRY(use_origin(writer, &copy.origin));
	for (size_t i = 0; i < copy.part_count; i++)
		TRY(use_origin(writer, &copy.parts[i].origin));
	TRY(request_copy_parts(&copy));
	return ledger_add(writer->ledger, &copy);
}

static struct error *put_name(struct store_writer *store, const struct book *book,
			      const struct name_key *key)
{
	if (key->kind == NAME_DEVICE) {
		const struct device_name *device = book_device(book, key->id);
		return device ? store_put_device(store, device) : NULL;
	}
	if (key->kind == NAME_PROCESS) {
		const struct process_name *process = book_process(book, key->id);
		return process ? store_put_process(store, process) : NULL;
	}
	if (key->kind == NAME_THREAD) {
		const struct thread_name *thread = book_thread(book, key->id);
		return thread ? store_put_thread(store, thread) : NULL;
	}
	const struct file_name *file = book_file(book, key->id);
	if (file && book_is_deleted(book, file))
		TRY(store_put_deletion(store, file->identity));
	return file ? store_put_file(store, file) : NULL;
}

struct error *frame_writer_finish(struct frame_writer *writer, const struct book *book,
				  struct frame **result)
{
	struct frame *frame = writer->frame;
	TRY(ledger_finish(writer->ledger, frame->to_ns));
	for (size_t i = 0; i < writer->used_names.count; i++)
		TRY(put_name(writer->store, book, map_key_at(&writer->used_names, i)));
	TRY(store_put_info_number(writer->store, INFO_DURATION, frame->to_ns));
	AUTO(trace_close) struct trace *trace = NULL;
	TRY(store_finish_in_memory(writer->store, &trace));
	TRY(dataset_of_trace(&trace, &frame->dataset));
	*result = TAKE(writer->frame);
	return NULL;
}
