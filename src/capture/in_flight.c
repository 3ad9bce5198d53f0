#include "capture/in_flight.h"

/* The probes go on writing, so a copy counts only if the slot held the same request throughout. */
static bool copy_request(const struct request_bucket *bucket, int place, struct io_record *record)
{
	const struct request_state *state = &bucket->states[place];
	if (!__atomic_load_n(&bucket->keys[place], __ATOMIC_ACQUIRE))
		return false;
	__u64 issue_ns = __atomic_load_n(&state->record.issue_ns, __ATOMIC_ACQUIRE);
	__u32 stage = __atomic_load_n(&state->stage, __ATOMIC_ACQUIRE);
	*record = state->record;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return (stage == STAGE_ISSUED || stage == STAGE_REQUEUED) && !record->complete_ns &&
	       __atomic_load_n(&state->record.issue_ns, __ATOMIC_ACQUIRE) == issue_ns &&
	       __atomic_load_n(&state->stage, __ATOMIC_ACQUIRE) == stage;
}

struct error *report_slow_requests(const struct probes *probes, struct decoder *decoder,
				   int64_t before_ns)
{
	struct io_record record;
	for (int slot = 0; slot < REQUEST_BUCKETS * BUCKET_SLOTS; slot++) {
		if (copy_request(&probes->requests[slot / BUCKET_SLOTS], slot % BUCKET_SLOTS,
				 &record) &&
		    record.init_ns && (int64_t)record.init_ns < before_ns)
			TRY(decode_in_flight(decoder, &record));
	}
	return NULL;
}

/* Whether something left in the tables is in fact over, and its completion was missed. */
static bool was_over(const struct decoder *decoder, uint32_t disk, __u32 opf, bool counts_are_whole)
{
	return counts_are_whole && (opf & REQ_OP_MASK) < REQ_OP_DRV_IN &&
	       devices_missed_one(&decoder->devices, disk, figure_counting(opf));
}

/* A bio that is not yet issued is a row of its own: what it would have merged with is unknown. */
static struct error *take_bio(struct decoder *decoder, const struct bio_state *bio,
			      bool counts_are_whole)
{
	bool in_volume = bio->role == ROLE_VOLUME;
	if (!bio->init_ns || (in_volume && bio->passed_down))
		return NULL;
	if (carries_flush(bio) && !was_over(decoder, bio->device, bio->opf, counts_are_whole))
		return NULL;
	struct io_record record = {
		.type = carries_flush(bio) ? RECORD_EMPTY_WRITE : RECORD_IO,
		.ioprio = bio->ioprio,
		.disk = in_volume ? 0 : bio->device,
		.init_ns = bio->init_ns,
		.entered_ns = bio->entered_ns,
		.sector = bio->sector,
		.size = bio->size,
		.opf = bio->opf,
		.origin = bio->origin,
	};
	return decode_io_record(decoder, &record);
}

struct error *take_unfinished(const struct probes *probes, struct decoder *decoder,
			      bool counts_are_whole)
{
	struct io_record record;
	for (int slot = 0; slot < REQUEST_BUCKETS * BUCKET_SLOTS; slot++) {
		if (!copy_request(&probes->requests[slot / BUCKET_SLOTS], slot % BUCKET_SLOTS,
				  &record) ||
		    (!record.init_ns && !record.issue_ns))
			continue;
		record.completion_missed =
			was_over(decoder, record.disk, record.opf, counts_are_whole);
		TRY(decode_io_record(decoder, &record));
	}
	for (int slot = 0; slot < BIO_BUCKETS * BUCKET_SLOTS; slot++) {
		const struct bio_bucket *bucket = &probes->bios[slot / BUCKET_SLOTS];
		if (bucket->keys[slot % BUCKET_SLOTS])
			TRY(take_bio(decoder, &bucket->states[slot % BUCKET_SLOTS],
				     counts_are_whole));
	}
	return NULL;
}
