#include "import/disk.h"

#define MAX_AT_ONE_PLACE 4096
#define FIRST_SWEEP 65536
/* See looks_lost(). */
#define SLOWEST_MULTIPLE 4
#define TIMEOUT_NS NS_PER_S
#define SHORT_TIMEOUT_NS (100 * NS_PER_MS)

struct disk_pairing disk_pairing_new(struct rows *rows, uint32_t id, const struct events *events,
				     uint32_t number)
{
	const struct device_summary *summary = map_get(&events->devices, &number);
	const bool *has = summary->has;
	uint8_t last_kind = has[EVENT_COMPLETE]	    ? EVENT_COMPLETE :
			    has[EVENT_DONE]	    ? EVENT_DONE :
			    has[EVENT_BIO_COMPLETE] ? EVENT_BIO_COMPLETE :
						      EVENT_OTHER;
	return (struct disk_pairing){
		.rows = rows,
		.events = events,
		.id = id,
		.number = number,
		.has_bios = has[EVENT_QUEUE],
		.has_issues = has[EVENT_ISSUE],
		.has_completions = last_kind != EVENT_OTHER,
		.has_flush_commands = summary->has_flush_commands,
		.has_flush_ends = summary->has_flush_ends,
		.first_kind = has[EVENT_QUEUE]	? EVENT_QUEUE :
			      has[EVENT_START]	? EVENT_START :
			      has[EVENT_INSERT] ? EVENT_INSERT :
						  EVENT_OTHER,
		.last_kind = last_kind,
		.queued = pending_table_new(),
		.issued = pending_table_new(),
		.newest_completed_ns = UNKNOWN,
		.split_rest = request_blank(),
	};
}

void disk_pairing_free(struct disk_pairing *disk)
{
	pending_table_free(&disk->queued);
	pending_table_free(&disk->issued);
	vector_free(&disk->flushes.waiters);
	pending_free(disk->ended_flush);
}

struct error *disk_emit(struct disk_pairing *disk, struct pending *pending, bool in_flight)
{
	struct request request = pending->request;
	if (request.io_type == IO_FLUSH && disk->has_flush_commands) {
		if (!disk->has_bios)
			request.init_ns = request.issue_ns;
		else
			request.origin = (struct origin){ 0 };
		flushes_find_first_waiter(&disk->flushes, &request);
		/* With no completion to wait for, every waiter so far has had its flush. */
		if (!disk->has_completions)
			disk->flushes.waiters.count = 0;
	}
	if (request.io_type == IO_OTHER && request.size_bytes > 0 && known(request.offset_bytes) &&
	    request.offset_bytes % MIN_ZONE_BYTES == 0)
		request.flags |= ZONE_APPEND_BIT;
	request.disk = disk->id;
	if (!known(request.init_ns))
		request.state = STATE_PARTIAL;
	else if (known(request.complete_ns))
		request.state = STATE_COMPLETE;
	else
		request.state = in_flight ? STATE_UNFINISHED : STATE_PARTIAL;
	if (pending->pieces.count < 2)
		return rows_add(disk->rows, &request);
	int64_t order = disk->rows->next_order++;
	vector_for_each(piece, &pending->pieces) {
		request.origin = piece->origin;
		request.offset_bytes = piece->offset_bytes;
		request.size_bytes = piece->size_bytes;
		TRY(rows_add_piece(disk->rows, &request,
				   (struct row_tag){ order, piece != pending->pieces.items }));
	}
	return NULL;
}

struct error *disk_finish_request(struct disk_pairing *disk, struct pending *pending,
				  int64_t complete_ns)
{
	struct request *request = &pending->request;
	int64_t start_ns = known(request->init_ns) ? request->init_ns : request->issue_ns;
	if (known(start_ns)) {
		disk->longest_ns = MAX(disk->longest_ns, complete_ns - start_ns);
		disk->newest_completed_ns = MAX(disk->newest_completed_ns, start_ns);
	}
	request->complete_ns = complete_ns;
	if (pending->flush_follows && !request->error && disk->has_flush_commands)
		TRY(flushes_wait(&disk->flushes, WAIT_AFTER_DATA, complete_ns, request));
	return disk_emit(disk, pending, false);
}

struct error *disk_drop_old_flush(struct disk_pairing *disk)
{
	AUTO(pending_free) struct pending *flush = TAKE(disk->ended_flush);
	disk->untimed_flushes += flush != NULL;
	return flush ? disk_emit(disk, flush, false) : NULL;
}

/*
 * A lost event cannot be told from a stuck request for certain. But taken as stuck, it would keep
 * the disk busy to the end and pair every later I/O at its place with the wrong event. So one that
 * later requests overtook, and that is far slower than any that completed, is given up as partial.
 */
static bool looks_lost(const struct disk_pairing *disk, const struct pending *pending,
		       int64_t now_ns, int64_t timeout_ns)
{
	int64_t seen_ns = request_time_ns(&pending->request), age_ns = now_ns - seen_ns;
	return seen_ns < disk->newest_completed_ns &&
	       age_ns / SLOWEST_MULTIPLE > disk->longest_ns &&
	       (disk->events_lost || age_ns > timeout_ns);
}

struct error *disk_give_up(struct disk_pairing *disk, struct pending_table *table,
			   struct pending *pending)
{
	AUTO(pending_free) struct pending *taken = pending_take(table, pending);
	if (taken->request.io_type == IO_FLUSH && disk->flushes.look_like_writes &&
	    !disk->has_flush_ends)
		disk->untimed_flushes++;
	else
		disk->unpaired++;
	return disk_emit(disk, taken, false);
}

static struct error *sweep(struct disk_pairing *disk, struct pending_table *table, int64_t now_ns)
{
	for (size_t i = table->places.count; i--;) {
		for (struct pending *pending = pending_at_index(table, i), *next; pending;
		     pending = next) {
			next = pending->next;
			if (looks_lost(disk, pending, now_ns, TIMEOUT_NS))
				TRY(disk_give_up(disk, table, pending));
		}
	}
	return NULL;
}

struct error *disk_add_pending(struct disk_pairing *disk, struct pending_table *table,
			       struct pending *added)
{
	AUTO(pending_free) struct pending *pending = added;
	int64_t now_ns = request_time_ns(&pending->request);
	/* Flushes all share one place, so a new one says nothing of the last. */
	int64_t timeout_ns = known(pending->offset_bytes) ? SHORT_TIMEOUT_NS : TIMEOUT_NS;
	for (struct pending *oldest;
	     (oldest = pending_at(table, pending->request.io_type, pending->offset_bytes));) {
		if (pending_count_beside(table, oldest) < MAX_AT_ONE_PLACE &&
		    !looks_lost(disk, oldest, now_ns, timeout_ns))
			break;
		TRY(disk_give_up(disk, table, oldest));
	}
	if (disk->queued.count + disk->issued.count >= FIRST_SWEEP + disk->left_by_sweep * 2) {
		TRY(sweep(disk, &disk->queued, now_ns));
		TRY(sweep(disk, &disk->issued, now_ns));
		disk->left_by_sweep = disk->queued.count + disk->issued.count;
	}
	return pending_put(table, TAKE(pending));
}

static struct error *emit_all(struct disk_pairing *disk, struct pending_table *table,
			      int64_t end_ns)
{
	TRY(sweep(disk, table, end_ns));
	for (size_t i = 0; i < table->places.count; i++) {
		for (struct pending *pending = pending_at_index(table, i); pending;
		     pending = pending->next)
			TRY(disk_emit(disk, pending, disk->has_completions));
	}
	return NULL;
}

struct error *disk_finish(struct disk_pairing *disk, int64_t end_ns)
{
	TRY(disk_drop_old_flush(disk));
	TRY(emit_all(disk, &disk->issued, end_ns));
	return emit_all(disk, &disk->queued, end_ns);
}
