/* The probes on requests. One takes its bios' state at issue, and is sent once, at completion. */
#pragma once

#include "flushes.bpf.h"
#include "multipath.bpf.h"

/* A pass over the bios of a request, which joins them into runs of one origin. */
struct bio_walk {
	struct piece_record run; /* the latest bios, while they have one origin */
	__u64 bio;
	__u64 request;
	__u64 next_sector;
};

/* Writes are matched to writeback by their place in the file. */
INLINE bool continues_in_file(const struct piece_record *run, const struct probe_origin *next)
{
	return !next->file || (run->origin.contiguous && next->contiguous &&
			       run->origin.file_offset + run->size == next->file_offset);
}

INLINE bool continues_run(const struct piece_record *run, const struct probe_origin *next)
{
	const __u64 *a = (const __u64 *)&run->origin, *b = (const __u64 *)next;
	return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] &&
	       run->origin.attribution == next->attribution && run->origin.kind == next->kind &&
	       run->origin.io_mode == next->io_mode && !next->owner_list &&
	       (!stack_mode || run->origin.stack == next->stack) &&
	       (!records_calls || continues_in_file(run, next));
}

INLINE void send_run_as_piece(struct bio_walk *walk, struct request_state *request)
{
	if (!request->record.pieces_key)
		request->record.pieces_key = mix(walk->request, bpf_ktime_get_ns()) | 1;
	walk->run.type = RECORD_PIECE;
	walk->run.pieces_key = request->record.pieces_key;
	send_piece(&walk->run, request->ring);
}

/* Where zone append is emulated, it gets its sector between queue and issue. */
INLINE bool is_state_of(const struct bio_state *state, __u64 sector)
{
	return state && (state->sector == sector || is_zone_append(state->opf));
}

/* The flush sequence strips these from the request. */
INLINE __u32 flush_flags(const struct bio_state *bio)
{
	return bio->opf & (REQ_FLAG(PREFLUSH) | REQ_FLAG(FUA));
}

/* These return whether there is further to go. */
VERIFIED_ONCE int gather_bio(REFERENCE(bio_walk) walking, REFERENCE(request_state) gathering)
{
	static const struct bio_state unseen = { .origin.file_offset = NO_FILE_OFFSET };
	struct bio_walk *walk = DEREFERENCE(walking);
	struct request_state *request = DEREFERENCE(gathering);
	if (!walk || !request)
		return false;
	struct bio *bio = AS(bio, walk->bio);
	__u64 sector = READ(bio, bi_iter.bi_sector);
	__u32 size = READ(bio, bi_iter.bi_size);
	struct io_record *record = &request->record;
	if (walk->run.size && !record->issue_ns && !may_visit_in_interrupt())
		return false;
	int slot = find_bio(original_bio(record, walk->bio));
	const struct bio_state *state = bio_at(slot);
	if (!is_state_of(state, sector))
		state = &unseen;

	struct piece_record *run = &walk->run;
	/* One bio that began unseen leaves the whole request without an init. */
	if (!run->size || state->init_ns < record->init_ns)
		record_from_bio(record, state);
	if (run->size && (sector != walk->next_sector || !continues_run(run, &state->origin))) {
		send_run_as_piece(walk, request);
		run->size = 0;
	}
	if (!run->size) {
		run->origin = state->origin;
		run->sector = sector;
		run->init_ns = state->init_ns;
	} else if (state->init_ns < run->init_ns) {
		run->init_ns = state->init_ns;
	}
	run->size += size;
	record->opf |= flush_flags(state);
	hand_over_bio(record, slot);
	walk->next_sector = sector + (size >> SECTOR_SHIFT);
	walk->bio = (__u64)READ(bio, bi_next);
	return walk->bio != 0;
}

VERIFIED_ONCE int gather_stride(REFERENCE(bio_walk) walk, REFERENCE(request_state) request)
{
	BOUNDED_LOOP(step, BIO_STRIDE)
	{
		if (!gather_bio(walk, request))
			return false;
	}
	return true;
}

TAKES_POINTER int gather_bios(struct request_state *request, __u64 address, __u64 first_bio)
{
	if (!request)
		return 0;
	struct bio_walk walk;
	__builtin_memset(&walk, 0, sizeof(walk));
	walk.bio = first_bio;
	walk.request = address;
	REFERENCE(bio_walk) walking = BEGIN_REFERENCE(&walk);
	REFERENCE(request_state) gathering = BEGIN_REFERENCE(request);
	BOUNDED_LOOP(stride, BIO_STRIDE)
	{
		if (!gather_stride(walking, gathering))
			break;
	}
	END_REFERENCE(gathering, request);
	END_REFERENCE(walking, &walk);
	if (walk.bio)
		count_loss(LOSS_PARTS);
	if (request->record.pieces_key || walk.bio)
		send_run_as_piece(&walk, request);
	else
		request->record.origin = walk.run.origin;
	return 0;
}

/* Most requests are one bio, whose state needs only copying. */
INLINE bool adopt_sole_bio(struct io_record *record, struct bio *bio)
{
	int slot = bio && !bio->bi_next && !is_multipath(record) ? find_bio(address_of(bio)) : -1;
	const struct bio_state *state = bio_at(slot);
	if (!bio || !is_state_of(state, bio->bi_iter.bi_sector))
		return false;
	record_from_bio(record, state);
	record->opf |= flush_flags(state);
	release_bio(slot);
	return true;
}

INLINE __u32 watched_disk(struct request *request)
{
	struct gendisk *disk = request_disk(request);
	if (!disk)
		return 0;
	__u32 device = disk_number(disk);
	return is_watched(device) && role_of(disk) == ROLE_DISK ? device : 0;
}

INLINE void describe_request(struct request_state *state, struct request *request, __u64 address,
			     __u32 disk, bool issuing)
{
	__u64 issue_ns = issuing ? bpf_ktime_get_ns() : 0;
	struct io_record *record = &state->record;
	__builtin_memset(state, 0, sizeof(*state));
	state->ring = this_cpus_ring();
	state->first_bio = address_of(request->bio);
	record->disk = disk;
	record->issue_ns = issue_ns;
	record->sector = request->__sector;
	record->size = request->__data_len;
	record->opf = request->cmd_flags;
	record->ioprio = PRIORITY_UNKNOWN;
	record->origin.file_offset = NO_FILE_OFFSET;
	record->is_clone = request->end_io &&
			   end_io_of(address_of(request->end_io)) == END_IO_DM_CLONED_REQUEST;
	__u32 operation = record->opf & REQ_OP_MASK;
	if (operation == REQ_OP_FLUSH)
		visit_flush_waiters(record, address);
	else if (operation < FIRST_PASSTHROUGH &&
		 !(issuing && adopt_sole_bio(record, request->bio)))
		gather_bios(state, address, address_of(request->bio));
	if (record->is_clone)
		begin_at_issue(record);
}

/* A passthrough command has no bio_queue: it begins when inserted, or else when issued. */
INLINE struct bio_state *begin_passthrough(const __u64 *arguments, __u64 address, __u32 disk)
{
	struct bio_state *state = take_bio_slot(address, find_bio(address));
	if (state) {
		__builtin_memset(state, 0, sizeof(*state));
		state->origin.file_offset = NO_FILE_OFFSET;
		state->init_ns = bpf_ktime_get_ns();
		state->device = disk;
		state->opf = REQ_OP_DRV_IN;
		state->ioprio = PRIORITY_UNKNOWN;
		state->role = ROLE_DISK;
		attribute_to_current(&state->origin);
		state->origin.stack = current_stack(arguments);
	}
	return state;
}

TASK_PROBE("tp_btf/block_rq_insert", request_insert)
{
	struct request *request = REQUEST_ARGUMENT();
	if ((request->cmd_flags & REQ_OP_MASK) < FIRST_PASSTHROUGH)
		return;
	__u32 disk = watched_disk(request);
	__u64 address = address_of(request);
	if (disk && find_request(address) < 0)
		begin_passthrough(arguments, address, disk);
}

/* Newer kernels insert a passthrough command with no tracepoint, but have this one. */
TASK_PROBE("tp_btf/block_io_start", request_start)
{
	struct request *request = AS(request, arguments[0]);
	__u32 disk =
		(request->cmd_flags & REQ_OP_MASK) < FIRST_PASSTHROUGH ? 0 : watched_disk(request);
	if (disk)
		begin_passthrough(arguments, address_of(request), disk);
}

INLINE void describe_passthrough(const __u64 *arguments, struct io_record *record, __u64 address,
				 bool issuing)
{
	int slot = find_bio(address);
	struct bio_state *begun = bio_at(slot);
	if (begun) {
		record_from_bio(record, begun);
		release_bio(slot);
	} else if (issuing) {
		record->init_ns = record->issue_ns;
		/* A worker that runs the queue is not the sender. */
		if (!(LOAD(current_task(), flags) & PF_WQ_WORKER)) {
			attribute_to_current(&record->origin);
			record->origin.stack = current_stack(arguments);
		}
	}
}

/* A requeued request can be merged into another, and is then freed with no completion. */
INLINE bool is_same_request(const struct io_record *record, struct request *request)
{
	__u32 operation = record->opf & REQ_OP_MASK;
	if (operation != (request->cmd_flags & REQ_OP_MASK))
		return false;
	__u64 end = record->sector + (record->size >> SECTOR_SHIFT);
	return operation > REQ_OP_WRITE ||
	       (request->__sector < end &&
		request->__sector + (request->__data_len >> SECTOR_SHIFT) >= end);
}

INLINE void request_issued(const __u64 *arguments, bool twin)
{
	struct request *request = REQUEST_ARGUMENT();
	__u32 disk = watched_disk(request);
	if (!disk)
		return;
	__u64 address = address_of(request);
	int slot = find_request(address);
	struct request_state *state = request_at(slot);
	if (state && state->stage == STAGE_REQUEUED && is_same_request(&state->record, request)) {
		state->record.issue_ns = bpf_ktime_get_ns();
		state->record.requeued = true;
		/* More may have been merged into it meanwhile. */
		if (request->__data_len > state->record.size) {
			state->record.size = request->__data_len;
			state->record.sector = request->__sector;
			gather_bios(state, address, (__u64)READ(request, bio));
		}
		state->stage = STAGE_ISSUED;
		return;
	}
	if (state && twin && state->stage == STAGE_ISSUED &&
	    is_same_request(&state->record, request))
		return;
	/* The request is in use again, so its last use is over. */
	if (state && state->stage == STAGE_ISSUED && state->record.issue_ns) {
		state->record.completion_missed = true;
		send_completion(&state->record, state->ring);
	}
	if (!state)
		state = request_at(claim_request(address));
	if (!state) {
		count_loss(LOSS_REQUEST_TABLE_FULL);
		return;
	}
	if ((request->cmd_flags & REQ_OP_MASK) >= FIRST_PASSTHROUGH)
		note_disk(request_disk(request));
	describe_request(state, request, address, disk, true);
	if ((request->cmd_flags & REQ_OP_MASK) >= FIRST_PASSTHROUGH)
		describe_passthrough(arguments, &state->record, address, true);
	barrier();
	state->stage = STAGE_ISSUED;
}

TASK_PROBES("tp_btf/block_rq_issue", request_issue, request_issued)

INLINE void request_requeued(const __u64 *arguments, bool twin)
{
	struct request *request = REQUEST_ARGUMENT();
	int slot = find_request(address_of(request));
	struct request_state *state = request_at(slot);
	struct gendisk *disk = request_disk(request);
	/* dm-multipath queues them again, until it has a path. */
	if (!twin && !state && request->bio && disk && role_of(disk) == ROLE_VOLUME)
		visit_kept_bios(address_of(request->bio), request->__data_len, 0, false);
	/* dm may drop a clone that a driver hands back, and its bios have kept their slots. */
	if (state && state->record.is_clone)
		release_request(slot);
	else if (state)
		state->stage = STAGE_REQUEUED;
}

TWIN_PROBES("tp_btf/block_rq_requeue", request_requeue, request_requeued)

VERIFIED_ONCE int empty_write_completed(__u64 bio, __u32 disk, bool twin)
{
	int slot = find_bio(bio);
	if (slot >= 0 || !twin)
		send_empty_write(disk);
	release_bio(slot);
	return 0;
}

INLINE void request_completed(const __u64 *arguments, bool twin)
{
	struct request *request = AS(request, arguments[0]);
	__u32 operation = request->cmd_flags & REQ_OP_MASK;
	bool more_steps = operation != REQ_OP_FLUSH &&
			  request->rq_flags >> settings.layout.flush_sequence_bit & 1;
	__u32 disk = watched_disk(request);
	if (!disk) {
		/* dm-multipath is a volume that takes requests. */
		if (!is_watched(request_device(request)))
			note_completion(arguments, NULL);
		else if (!more_steps)
			end_multipath_bios(arguments, twin);
		return;
	}
	__u64 address = address_of(request);
	bool last_bytes = (__u32)arguments[2] >= request->__data_len;
	int slot = find_request(address);
	struct request_state spare, *state = request_at(slot);
	if (state && state->stage == STAGE_DATA_DONE) {
		if (more_steps)
			return;
		release_request(slot);
		if (request->cmd_flags & REQ_FLAG(DRV))
			end_multipath_bios(arguments, twin);
		return;
	}
	if (!state) {
		if (operation == REQ_OP_WRITE && !request->__data_len) {
			if (!more_steps)
				empty_write_completed((__u64)READ(request, bio), disk, twin);
			return;
		}
		if (twin)
			return;
		/* Its issue was not seen: it came before the recording, or never. */
		slot = claim_request(address);
		state = request_at(slot);
		if (!state)
			state = &spare;
		describe_request(state, request, address, disk, false);
		if (operation >= FIRST_PASSTHROUGH)
			describe_passthrough(arguments, &state->record, address, false);
		state->stage = STAGE_ISSUED;
	}
	if ((__s32)arguments[1] && !state->record.status)
		state->record.status = arguments[1];
	if (request->cmd_flags & REQ_FLAG(DRV) && !more_steps)
		end_multipath_bios(arguments, twin);
	if (!last_bytes)
		return;
	/* NVMe takes the bios out of a request whose path has failed, and ends it with no error. */
	state->record.failed_over =
		request->cmd_flags & REQ_FLAG(DRV) && state->record.size && !request->bio;
	if (state->record.failed_over)
		return_to_volume(state->first_bio, state->record.issue_ns);
	if (is_zone_append(request->cmd_flags))
		state->record.sector = request->__sector;
	send_completion(&state->record, state->ring);
	note_completion(arguments, &state->record);
	if (operation == REQ_OP_FLUSH)
		visit_flush_waiters(&state->record, address);
	state->stage = more_steps ? STAGE_DATA_DONE : STAGE_FILLING;
	if (!more_steps)
		release_request(slot);
}

TWIN_PROBES("tp_btf/block_rq_complete", request_complete, request_completed)

/* Never attached: the daemon runs it, for a slot that it has seen in use for long. */
SEC("raw_tp")
int request_has_ended(__u64 *arguments)
{
	int slot = arguments[0];
	const struct request_bucket *bucket = request_bucket_at(slot);
	if (!bucket)
		return false;
	barrier_var(bucket); /* or the sum may be moved above the test */
	__u64 request = bucket->keys[slot & (BUCKET_SLOTS - 1)];
	return request && !request_references(request);
}
