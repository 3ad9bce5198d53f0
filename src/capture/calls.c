#include "capture/calls.h"

#include <errno.h>

/* The kernel's own codes for a call that a signal cut short, and that may begin again. */
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516

static struct error *identify_device(struct decoder *decoder, const struct call_record *record,
				     uint32_t number, bool is_disk, uint32_t *id)
{
	struct seen_device *device;
	/* An open meets its device only as it ends. */
	int64_t time_ns = record->end_ns ? record->end_ns : record->start_ns;
	if (number) {
		TRY(devices_find(&decoder->devices, number, time_ns, is_disk, decoder->batch,
				 &device));
		*id = device->id;
	}
	return NULL;
}

static int64_t result_of(const struct call_record *record)
{
	if (!record->end_ns || record->call == CALL_FAULT)
		return UNKNOWN;
	return record->result <= -FIRST_RESTART_CODE && record->result >= -LAST_RESTART_CODE ?
		       -EINTR :
		       record->result;
}

struct error *decode_call(struct decoder *decoder, const struct call_record *record)
{
	struct file_call call = {
		.start_ns = decoder_time(decoder, record->start_ns),
		.end_ns = decoder_time(decoder, record->end_ns),
		.cpu_ns = UNKNOWN,
		.ready_ns = UNKNOWN,
		.file_offset_bytes = record->file_offset < 0 ? UNKNOWN : record->file_offset,
		.requested_bytes = record->requested_bytes < 0 ? UNKNOWN : record->requested_bytes,
		.result = result_of(record),
		.process = record->process,
		.thread = record->thread,
		.file = record->file,
		.queued_read_bytes = record->queued_read_bytes,
		.type = record->call,
		.kind = record->kind,
		.io_mode = record->io_mode,
		.is_synchronous = record->is_synchronous,
		.is_undisturbed = !record->queued_io && !record->left_cpu,
		.slept_for_io = record->slept_for_io,
	};
	if (known(call.start_ns) && known(call.end_ns)) {
		call.end_ns = MAX(call.end_ns, call.start_ns);
		call.cpu_ns = MAX(call.end_ns - call.start_ns - (int64_t)record->off_cpu_ns, 0);
		/* The scheduler has a clock of its own. */
		if (record->ready_ns >= 0)
			call.ready_ns =
				MIN(record->ready_ns, call.end_ns - call.start_ns - call.cpu_ns);
	}
	TRY(identify_device(decoder, record, record->disk, true, &call.disk));
	TRY(identify_device(decoder, record, record->volume, false, &call.volume));
	/* Storing the recorder's own at once would cause more of them, for ever. */
	decoder->batch->eventful |= !call.process || call.process != decoder->namer.own_process;
	decoder->counters.calls++;
	return vector_push(&decoder->batch->calls, call);
}

struct error *copy_open_calls(const struct call_bucket *buckets, call_records *copies)
{
	for (int slot = 0; buckets && slot < CALL_BUCKETS * BUCKET_SLOTS; slot++) {
		const struct call_bucket *bucket = &buckets[slot / BUCKET_SLOTS];
		const struct call_record *shared = &bucket->states[slot % BUCKET_SLOTS].record;
		if (!bucket->keys[slot % BUCKET_SLOTS])
			continue;
		__u64 start_ns = __atomic_load_n(&shared->start_ns, __ATOMIC_ACQUIRE);
		struct call_record record = *shared;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		/* An open that has not returned has no file, and may be of anything. */
		if (start_ns && start_ns == __atomic_load_n(&shared->start_ns, __ATOMIC_ACQUIRE) &&
		    record.call != CALL_OPEN)
			TRY(vector_push(copies, record));
	}
	return NULL;
}

struct error *take_unfinished_calls(const struct call_bucket *buckets, struct decoder *decoder)
{
	AUTO_VECTOR call_records copies = { 0 };
	TRY(copy_open_calls(buckets, &copies));
	vector_for_each(record, &copies)
		TRY(decode_call(decoder, record));
	return NULL;
}

struct error *add_open_calls(const call_records *copies, struct decoder *decoder)
{
	struct batch *batch = decoder->batch;
	AUTO_MAP struct map ended = MAP_OF(int64_t[2], bool);
	vector_for_each(call, &batch->calls) {
		if (call->end_ns > batch->horizon_ns &&
		    !map_put(&ended, (int64_t[]){ call->start_ns, call->thread }, NULL))
			return error_no_memory();
	}
	vector_for_each(record, copies) {
		if (map_get(&ended,
			    (int64_t[]){ decoder_time(decoder, record->start_ns), record->thread }))
			continue;
		TRY(decode_call(decoder, record));
		decoder->counters.calls--;
	}
	return NULL;
}
