#include "capture/in_flight.h"

#define CLAIM_US 500

/* The probes go on writing, so a copy counts only if the slot held the same request throughout. */
static bool copy_request(const struct probes *probes, int slot, struct io_record *record)
{
	const struct request_bucket *bucket = &probes->requests[slot / BUCKET_SLOTS];
	int place = slot % BUCKET_SLOTS;
	const struct request_state *state = &bucket->states[place];
	if (!__atomic_load_n(&bucket->keys[place], __ATOMIC_ACQUIRE))
		return false;
	__u64 issue_ns = __atomic_load_n(&state->record.issue_ns, __ATOMIC_ACQUIRE);
	__u32 stage = __atomic_load_n(&state->stage, __ATOMIC_ACQUIRE);
	*record = state->record;
	record->requeued |= stage == STAGE_REQUEUED;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return (stage == STAGE_ISSUED || stage == STAGE_REQUEUED) && !record->complete_ns &&
	       (record->init_ns || record->issue_ns) &&
	       __atomic_load_n(&state->record.issue_ns, __ATOMIC_ACQUIRE) == issue_ns &&
	       __atomic_load_n(&state->stage, __ATOMIC_ACQUIRE) == stage;
}

static bool is_requeued(const struct probes *probes, int slot)
{
	return probes->requests[slot / BUCKET_SLOTS].states[slot % BUCKET_SLOTS].stage ==
	       STAGE_REQUEUED;
}

static bool is_known_ended(const struct decoder *decoder, int slot, const struct io_record *record)
{
	const __u64 *issue_ns = map_get(&decoder->ended_requests, &slot);
	return issue_ns && *issue_ns == record->issue_ns;
}

/*
 * Copies a request that began before `before_ns`, and that the kernel still holds. The completion
 * probe runs before a request is freed. So if a freed one keeps its slot, its completion was
 * missed.
 */
static struct error *copy_if_live(const struct probes *probes, struct decoder *decoder, int slot,
				  int64_t before_ns, io_records *copies)
{
	struct io_record record, again;
	if (!copy_request(probes, slot, &record) || (int64_t)record.init_ns >= before_ns ||
	    is_known_ended(decoder, slot, &record))
		return NULL;
	uint32_t has_ended;
	TRY(probes_run(probes->request_has_ended_fd, (uint64_t[2]){ slot }, &has_ended));
	if (!has_ended)
		return vector_push(copies, record);

	if (!copy_request(probes, slot, &again) || again.issue_ns != record.issue_ns)
		return NULL;
	__u64 *issue_ns = map_put(&decoder->ended_requests, &slot, NULL);
	if (!issue_ns)
		return error_no_memory();
	*issue_ns = record.issue_ns;
	return NULL;
}

static struct error *copy_live_requests(const struct probes *probes, struct decoder *decoder,
					int64_t before_ns, io_records *copies)
{
	for (int bucket = 0; bucket < REQUEST_BUCKETS; bucket++) {
		const volatile __u64 *keys = probes->requests[bucket].keys;
		for (int place = 0; place < BUCKET_SLOTS; place++) {
			if (keys[place])
				TRY(copy_if_live(probes, decoder, bucket * BUCKET_SLOTS + place,
						 before_ns, copies));
		}
	}
	return NULL;
}

struct error *report_slow_requests(const struct probes *probes, struct decoder *decoder,
				   int64_t before_ns)
{
	AUTO_VECTOR io_records copies = { 0 };
	TRY(copy_live_requests(probes, decoder, before_ns, &copies));
	vector_for_each(record, &copies) {
		if (record->init_ns)
			TRY(decode_in_flight(decoder, record));
	}
	return NULL;
}

struct error *find_ended_requests(const struct probes *probes, struct decoder *decoder)
{
	AUTO_VECTOR io_records live = { 0 };
	return copy_live_requests(probes, decoder, INT64_MAX, &live);
}

/* Whether something left in the tables is in fact over, and its completion was missed. */
static bool was_over(const struct decoder *decoder, uint32_t disk, __u32 opf, bool counts_are_whole)
{
	return counts_are_whole && (opf & REQ_OP_MASK) < FIRST_PASSTHROUGH &&
	       devices_missed_one(&decoder->devices, disk, figure_counting(opf));
}

/* A bio that is not yet issued is a row of its own: what it would have merged with is unknown. */
static struct io_record record_of_bio(const struct bio_state *bio)
{
	return (struct io_record){
		.type = carries_flush(bio) ? RECORD_EMPTY_WRITE : RECORD_IO,
		.ioprio = bio->ioprio,
		.disk = bio->role == ROLE_VOLUME ? 0 : bio->device,
		.init_ns = bio->init_ns,
		.entered_ns = bio->entered_ns,
		.sector = bio->sector,
		.size = bio->size,
		.opf = bio->opf,
		.origin = bio->origin,
	};
}

static bool stands_for_itself(const struct bio_state *bio)
{
	return bio->init_ns && !bio->passed_down;
}

static struct error *take_bio(struct decoder *decoder, const struct bio_state *bio,
			      bool counts_are_whole)
{
	if (!stands_for_itself(bio) ||
	    (carries_flush(bio) && !was_over(decoder, bio->device, bio->opf, counts_are_whole)))
		return NULL;
	struct io_record record = record_of_bio(bio);
	return decode_io_record(decoder, &record);
}

static struct error *copy_open_calls(const struct call_bucket *buckets, call_records *copies)
{
	for (int slot = 0; buckets && slot < CALL_BUCKETS * BUCKET_SLOTS; slot++) {
		const struct call_bucket *bucket = &buckets[slot / BUCKET_SLOTS];
		const struct call_record *shared = &bucket->states[slot % BUCKET_SLOTS].record;
		if (!bucket->keys[slot % BUCKET_SLOTS])
			continue;
		__u64 start_ns = __atomic_load_n(&shared->start_ns, __ATOMIC_ACQUIRE);
		struct call_record record = *shared;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (start_ns && start_ns == __atomic_load_n(&shared->start_ns, __ATOMIC_ACQUIRE) &&
		    is_on_recorded_disk(&record))
			TRY(vector_push(copies, record));
	}
	return NULL;
}

struct error *take_unfinished(const struct probes *probes, struct decoder *decoder,
			      bool counts_are_whole)
{
	struct io_record record;
	for (int slot = 0; slot < REQUEST_BUCKETS * BUCKET_SLOTS; slot++) {
		if (!copy_request(probes, slot, &record))
			continue;
		record.completion_missed =
			was_over(decoder, record.disk, record.opf, counts_are_whole);
		if (!record.completion_missed && is_known_ended(decoder, slot, &record)) {
			/* It was merged into another request, which stands for its bios. */
			if (is_requeued(probes, slot))
				continue;
			record.completion_missed = true;
		}
		TRY(decode_io_record(decoder, &record));
	}
	for (int slot = 0; slot < BIO_BUCKETS * BUCKET_SLOTS; slot++) {
		const struct bio_bucket *bucket = &probes->bios[slot / BUCKET_SLOTS];
		if (bucket->keys[slot % BUCKET_SLOTS])
			TRY(take_bio(decoder, &bucket->states[slot % BUCKET_SLOTS],
				     counts_are_whole));
	}

	AUTO_VECTOR call_records calls = { 0 };
	TRY(copy_open_calls(probes->calls, &calls));
	vector_for_each(call, &calls)
		TRY(decode_call(decoder, call));
	return NULL;
}

static bool is_unchanged(const struct probes *probes, const struct bio_copy *copy)
{
	const struct bio_bucket *bucket = &probes->bios[copy->slot / BUCKET_SLOTS];
	return __atomic_load_n(&bucket->keys[copy->slot % BUCKET_SLOTS], __ATOMIC_ACQUIRE) &&
	       bucket->states[copy->slot % BUCKET_SLOTS].init_ns == copy->state.init_ns &&
	       bucket->states[copy->slot % BUCKET_SLOTS].sector == copy->state.sector;
}

static struct error *copy_bios(const struct probes *probes, int64_t until_ns, bio_copies *copies)
{
	for (int slot = 0; slot < BIO_BUCKETS * BUCKET_SLOTS; slot++) {
		const struct bio_bucket *bucket = &probes->bios[slot / BUCKET_SLOTS];
		if (!__atomic_load_n(&bucket->keys[slot % BUCKET_SLOTS], __ATOMIC_ACQUIRE))
			continue;
		struct bio_copy copy = { slot, bucket->states[slot % BUCKET_SLOTS] };
		if (stands_for_itself(&copy.state) && !carries_flush(&copy.state) &&
		    (int64_t)copy.state.init_ns <= until_ns)
			TRY(vector_push(copies, copy));
	}
	/* A slot that has just been claimed still shows its last bio, for a moment. */
	if (copies->count)
		usleep(CLAIM_US);
	vector_keep_if(copy, copies, is_unchanged(probes, copy));
	return NULL;
}

struct error *list_waiting_bios(const struct probes *probes, const struct decoder *decoder,
				int64_t until_ns, request_list *list)
{
	AUTO_VECTOR bio_copies copies = { 0 };
	TRY(copy_bios(probes, until_ns, &copies));
	vector_for_each(copy, &copies) {
		struct io_record record = record_of_bio(&copy->state);
		TRY(vector_push(list, decode_outline(decoder, &record)));
	}
	return NULL;
}

/* An I/O goes from bio to request to ring, so looking in that order finds it at least once. */
struct error *in_flight_copy_take(struct in_flight_copy *copy, const struct probes *probes,
				  struct decoder *decoder, int64_t until_ns)
{
	TRY(copy_bios(probes, until_ns, &copy->bios));
	TRY(copy_live_requests(probes, decoder, INT64_MAX, &copy->requests));
	return copy_open_calls(probes->calls, &copy->calls);
}

static bool is_same(const struct request *request, const struct request *seen)
{
	return request->disk == seen->disk && request->init_ns == seen->init_ns &&
	       (known(seen->init_ns) || request->issue_ns == seen->issue_ns) &&
	       request->offset_bytes == seen->offset_bytes;
}

static bool contains_bio(const struct request *request, const struct request *bio)
{
	return request->disk == bio->disk && request->init_ns <= bio->init_ns &&
	       request->offset_bytes <= bio->offset_bytes &&
	       bio->offset_bytes < request->offset_bytes + MAX(request->size_bytes, 1);
}

/* `repeats` may be NULL. */
static struct error *add_unless_repeated(struct decoder *decoder, const struct io_record *record,
					 const request_list *others,
					 bool (*repeats)(const struct request *,
							 const struct request *))
{
	decoder->parts.keeps_pieces = true;
	struct error *error = decode_io_record(decoder, record);
	decoder->parts.keeps_pieces = false;
	TRY(error);
	decoder->counters.requests--;
	struct batch *batch = decoder->batch;
	struct request *added = &batch->requests.items[batch->requests.count - 1];
	for (size_t i = 0; repeats && i < others->count; i++) {
		if (repeats(&others->items[i], added)) {
			free(added->parts);
			batch->requests.count--;
			break;
		}
	}
	return NULL;
}

/* From `first` on, those that were not complete at the horizon. Their parts stay the batch's. */
static struct error *list_open(const struct batch *batch, size_t first, request_list *open)
{
	for (size_t i = first; i < batch->requests.count; i++) {
		const struct request *request = &batch->requests.items[i];
		if (!known(request->complete_ns) || request->complete_ns > batch->horizon_ns)
			TRY(vector_push(open, *request));
	}
	return NULL;
}

static struct error *add_open_calls(const call_records *copies, struct decoder *decoder)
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

struct error *in_flight_copy_add(const struct in_flight_copy *copy, const struct probes *probes,
				 struct decoder *decoder)
{
	TRY(add_open_calls(&copy->calls, decoder));
	AUTO_VECTOR request_list open = { 0 };
	size_t drained_count = decoder->batch->requests.count;
	TRY(list_open(decoder->batch, 0, &open));
	vector_for_each(record, &copy->requests)
		TRY(add_unless_repeated(decoder, record, &open, is_same));
	TRY(list_open(decoder->batch, drained_count, &open));
	vector_for_each(bio, &copy->bios) {
		struct io_record record = record_of_bio(&bio->state);
		bool moved_on = !is_unchanged(probes, bio);
		if (record.disk || !moved_on)
			TRY(add_unless_repeated(decoder, &record, &open,
						moved_on ? contains_bio : NULL));
	}
	return NULL;
}

void in_flight_copy_free(struct in_flight_copy *copy)
{
	vector_free(&copy->requests);
	vector_free(&copy->bios);
	vector_free(&copy->calls);
}
