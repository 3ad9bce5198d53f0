#include "import/disk.h"

#define MOST_AT_ONE_PLACE 4096
#define FIRST_SWEEP 65536
/* See looks_lost(). */
#define SLOWEST_MULTIPLE 4
#define PATIENCE_NS NS_PER_S
#define SHORT_PATIENCE_NS (100 * NS_PER_MS)

struct disk_pairing disk_pairing_new(struct rows *rows, uint32_t id,
				     const struct device_census *census)
{
	const bool *has = census->has;
	return (struct disk_pairing){
		.rows = rows,
		.id = id,
		.has_bios = has[EVENT_QUEUE],
		.has_inserts = has[EVENT_INSERT],
		.has_issues = has[EVENT_ISSUE],
		.has_completions = has[EVENT_COMPLETE] || has[EVENT_BIO_COMPLETE],
		.has_flush_commands = has[EVENT_ISSUE] || census->has_flush_commands,
		.queued = pending_table_new(),
		.issued = pending_table_new(),
		.next_sweep = FIRST_SWEEP,
		.newest_completed_ns = UNKNOWN,
		.split_rest = request_blank(),
	};
}

void disk_pairing_free(struct disk_pairing *disk)
{
	pending_table_free(&disk->queued);
	pending_table_free(&disk->issued);
	vector_free(&disk->flushes.waiters);
}

static bool is_empty_write(const struct request *request)
{
	return request->io_type == IO_WRITE && !request->size_bytes;
}

static struct request as_flush(const struct request *seen)
{
	struct request flush = *seen;
	flush.io_type = IO_FLUSH;
	flush.flags = 1 << FLAG_PREFLUSH;
	flush.offset_bytes = UNKNOWN;
	flush.size_bytes = 0;
	return flush;
}

static struct pending *pending_new(const struct request *request)
{
	struct pending *pending = malloc(sizeof(*pending));
	if (pending)
		*pending = (struct pending){ NULL, *request, request->offset_bytes,
					     request->size_bytes };
	return pending;
}

/* Makes the row. `in_flight` says what to call a request whose completion was not seen. */
static struct error *emit(struct disk_pairing *disk, struct pending *pending, bool in_flight)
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

/*
 * A lost event cannot be told from a stuck request for certain. But taken as stuck, it would keep
 * the disk busy to the end and pair every later I/O at its place with the wrong event. So one that
 * later requests overtook, and that is far slower than any that completed, is given up as partial.
 */
static bool looks_lost(const struct disk_pairing *disk, const struct pending *pending,
		       int64_t now_ns, int64_t patience_ns)
{
	int64_t seen_ns = request_time_ns(&pending->request), age_ns = now_ns - seen_ns;
	return seen_ns < disk->newest_completed_ns &&
	       age_ns / SLOWEST_MULTIPLE > disk->longest_ns &&
	       (disk->events_lost || age_ns > patience_ns);
}

static struct error *give_up(struct disk_pairing *disk, struct pending_table *table,
			     struct pending *pending)
{
	AUTO(pending_free) struct pending *taken = pending_take(table, pending);
	disk->unpaired++;
	return emit(disk, taken, false);
}

static struct error *sweep(struct disk_pairing *disk, struct pending_table *table, int64_t now_ns)
{
	for (size_t i = table->places.count; i--;) {
		for (struct pending *pending = pending_at_index(table, i), *next; pending;
		     pending = next) {
			next = pending->next;
			if (looks_lost(disk, pending, now_ns, PATIENCE_NS))
				TRY(give_up(disk, table, pending));
		}
	}
	return NULL;
}

/* Takes over `added`. */
static struct error *hold(struct disk_pairing *disk, struct pending_table *table,
			  struct pending *added)
{
	AUTO(pending_free) struct pending *pending = added;
	int64_t now_ns = request_time_ns(&pending->request);
	for (;;) {
		size_t count;
		struct pending *oldest =
			pending_at(table, pending->request.io_type, pending->offset_bytes, &count);
		/* Flushes all share one place, so a new one says nothing of the last. */
		int64_t patience_ns =
			known(pending->offset_bytes) ? SHORT_PATIENCE_NS : PATIENCE_NS;
		if (!oldest ||
		    (count < MOST_AT_ONE_PLACE && !looks_lost(disk, oldest, now_ns, patience_ns)))
			break;
		TRY(give_up(disk, table, oldest));
	}
	if (disk->queued.count + disk->issued.count >= disk->next_sweep) {
		TRY(sweep(disk, &disk->queued, now_ns));
		TRY(sweep(disk, &disk->issued, now_ns));
		disk->next_sweep = FIRST_SWEEP + 2 * (disk->queued.count + disk->issued.count);
	}
	return pending_put(table, TAKE(pending));
}

/* The oldest issued request at the event's place; one of the same size if there is one. */
static struct pending *find_issued(const struct disk_pairing *disk, const struct request *seen)
{
	struct pending *oldest = pending_at(&disk->issued, seen->io_type, seen->offset_bytes, NULL);
	for (struct pending *pending = oldest; pending; pending = pending->next) {
		if (!pending->requeued &&
		    (pending->size_bytes == seen->size_bytes || !known(seen->offset_bytes)))
			return pending;
	}
	return oldest;
}

static struct pending *find_requeued(const struct disk_pairing *disk, const struct request *seen)
{
	struct pending *pending =
		pending_at(&disk->issued, seen->io_type, seen->offset_bytes, NULL);
	while (pending && !(pending->requeued && pending->size_bytes == seen->size_bytes))
		pending = pending->next;
	return pending;
}

/* Before Linux 4.12 the second half of a split is queued again, at once and by the same task. */
static bool repeats_split(struct disk_pairing *disk, const struct request *seen)
{
	const struct request *rest = &disk->split_rest;
	if (seen->offset_bytes != rest->offset_bytes || seen->size_bytes != rest->size_bytes ||
	    seen->origin.thread != rest->origin.thread ||
	    !pending_at(&disk->queued, seen->io_type, seen->offset_bytes, NULL))
		return false;
	disk->split_rest = request_blank();
	return true;
}

struct error *disk_queue(struct disk_pairing *disk, const struct request *seen)
{
	struct request bio = *seen;
	if (is_empty_write(seen) || seen->io_type == IO_FLUSH) {
		if (disk->has_flush_commands) {
			disk->empty_writes += disk->has_bios;
			return flushes_wait(&disk->flushes,
					    disk->has_bios ? WAIT_EMPTY_WRITE : WAIT_INSERTED,
					    seen->init_ns, seen);
		}
		/* On a device that makes no requests, the bio is the flush. */
		bio = as_flush(seen);
	} else if (disk->has_bios ? repeats_split(disk, seen) : find_requeued(disk, seen) != NULL) {
		return NULL;
	} else if (seen->flags & 1 << FLAG_PREFLUSH && disk->has_flush_commands) {
		TRY(flushes_wait(&disk->flushes, WAIT_BEFORE_DATA, seen->init_ns, seen));
	}
	AUTO(pending_free) struct pending *pending = pending_new(&bio);
	if (!pending)
		return error_no_memory();
	if (!disk->has_issues && !disk->has_completions)
		return emit(disk, pending, false);
	return hold(disk, &disk->queued, TAKE(pending));
}

struct error *disk_split(struct disk_pairing *disk, const struct request *seen, int64_t at_bytes)
{
	int64_t front_bytes = difference_if_known(at_bytes, seen->offset_bytes);
	struct pending *newest = NULL;
	for (struct pending *bio =
		     pending_at(&disk->queued, seen->io_type, seen->offset_bytes, NULL);
	     bio; bio = bio->next) {
		if (bio->size_bytes > front_bytes)
			newest = bio;
	}
	return newest && front_bytes > 0 && disk->has_bios ? disk_cut(disk, newest, front_bytes) :
							     NULL;
}

/* Where requeues were not recorded, a second issue that has no bio of its own gives one away. */
static struct pending *find_reissued(const struct disk_pairing *disk, const struct request *seen)
{
	struct pending *pending = find_requeued(disk, seen);
	if (pending || !disk->has_bios || !known(seen->offset_bytes) || !disk->issued.count ||
	    pending_at(&disk->queued, seen->io_type, seen->offset_bytes, NULL))
		return pending;
	pending = find_issued(disk, seen);
	return pending && pending->size_bytes == seen->size_bytes ? pending : NULL;
}

struct error *disk_issue(struct disk_pairing *disk, const struct request *seen)
{
	if (is_empty_write(seen)) {
		disk->flushes_look_like_writes = true;
		/* Some of those kernels trace one completion for both a flush and its waiter. */
		while (flushes_completion_due(&disk->flushes))
			flushes_end_wait(&disk->flushes, 0);
	}
	struct request request =
		is_empty_write(seen) || seen->io_type == IO_FLUSH ? as_flush(seen) : *seen;
	struct pending *again = find_reissued(disk, &request);
	if (again) {
		again->requeued = false;
		again->request.issue_ns = request.issue_ns;
		again->request.flags |= 1 << FLAG_REQUEUED;
		return NULL;
	}
	AUTO(pending_free) struct pending *pending = pending_new(&request);
	if (!pending)
		return error_no_memory();
	if (request.io_type != IO_FLUSH)
		TRY(disk_gather(disk, pending));
	if (!disk->has_completions)
		return emit(disk, pending, false);
	return hold(disk, &disk->issued, TAKE(pending));
}

void disk_requeue(struct disk_pairing *disk, const struct request *seen)
{
	struct request request =
		is_empty_write(seen) || seen->io_type == IO_FLUSH ? as_flush(seen) : *seen;
	/* There may be none: a driver can refuse a request before it counts as issued. */
	struct pending *newest = NULL;
	for (struct pending *pending =
		     pending_at(&disk->issued, request.io_type, request.offset_bytes, NULL);
	     pending; pending = pending->next) {
		if (!pending->requeued &&
		    (pending->size_bytes == request.size_bytes || !known(request.offset_bytes)))
			newest = pending;
	}
	if (newest)
		newest->requeued = true;
}

void disk_withdraw(struct disk_pairing *disk, const struct request *seen)
{
	for (struct pending *bio =
		     pending_at(&disk->queued, seen->io_type, seen->offset_bytes, NULL);
	     bio; bio = bio->next) {
		if (bio->size_bytes == seen->size_bytes) {
			pending_free(pending_take(&disk->queued, bio));
			return;
		}
	}
}

static struct error *finish_request(struct disk_pairing *disk, struct pending *pending,
				    const struct request *seen)
{
	struct request *request = &pending->request;
	int64_t start_ns = known(request->init_ns) ? request->init_ns : request->issue_ns;
	if (known(start_ns)) {
		disk->longest_ns = MAX(disk->longest_ns, seen->complete_ns - start_ns);
		disk->newest_completed_ns = MAX(disk->newest_completed_ns, start_ns);
	}
	request->complete_ns = seen->complete_ns;
	if (pending->flush_follows && !request->error && disk->has_flush_commands)
		TRY(flushes_wait(&disk->flushes, WAIT_AFTER_DATA, seen->complete_ns, request));
	return emit(disk, pending, false);
}

static struct error *complete_issued(struct disk_pairing *disk, struct pending *issued,
				     const struct request *seen)
{
	AUTO(pending_free) struct pending *pending = pending_take(&disk->issued, issued);
	if (!pending->request.error)
		pending->request.error = seen->error;
	if (!known(pending->offset_bytes) || seen->size_bytes >= pending->size_bytes)
		return finish_request(disk, pending, seen);
	pending->offset_bytes += seen->size_bytes;
	pending->size_bytes -= seen->size_bytes;
	return pending_put(&disk->issued, TAKE(pending));
}

static struct error *complete_unissued(struct disk_pairing *disk, const struct request *seen)
{
	AUTO(pending_free) struct pending *pending = pending_new(seen);
	if (!pending)
		return error_no_memory();
	if (seen->io_type != IO_FLUSH || !disk->has_flush_commands)
		TRY(disk_gather(disk, pending));
	return finish_request(disk, pending, seen);
}

/* A flush, or else a waiter being let go. Only the first is a request. */
static struct error *complete_empty(struct disk_pairing *disk, const struct request *seen)
{
	struct request flush = as_flush(seen);
	struct pending *issued = find_issued(disk, &flush);
	bool at_start = seen->offset_bytes <= 0;
	if (issued && (seen->io_type == IO_FLUSH || (disk->flushes_look_like_writes && at_start &&
						     !flushes_completion_due(&disk->flushes))))
		return complete_issued(disk, issued, &flush);
	if (disk->has_flush_commands ?
		    seen->io_type == IO_FLUSH && !flushes_completion_due(&disk->flushes) :
		    pending_at(&disk->queued, IO_FLUSH, UNKNOWN, NULL) != NULL)
		return complete_unissued(disk, &flush);
	disk->empty_writes += !disk->has_bios && at_start;
	flushes_end_wait(&disk->flushes, seen->offset_bytes);
	return NULL;
}

struct error *disk_complete(struct disk_pairing *disk, const struct request *seen)
{
	if (is_empty_write(seen) || seen->io_type == IO_FLUSH)
		return complete_empty(disk, seen);
	struct pending *issued = find_issued(disk, seen);
	/* A passthrough command's completion can look like any other, at sector 0. */
	if (!issued && seen->offset_bytes <= 0)
		issued = pending_at(&disk->issued, IO_PASSTHROUGH, UNKNOWN, NULL);
	if (issued)
		return complete_issued(disk, issued, seen);
	return complete_unissued(disk, seen);
}

static struct error *emit_all(struct disk_pairing *disk, struct pending_table *table,
			      int64_t end_ns)
{
	TRY(sweep(disk, table, end_ns));
	for (size_t i = 0; i < table->places.count; i++) {
		for (struct pending *pending = pending_at_index(table, i); pending;
		     pending = pending->next)
			TRY(emit(disk, pending, disk->has_completions));
	}
	return NULL;
}

struct error *disk_finish(struct disk_pairing *disk, int64_t end_ns)
{
	TRY(emit_all(disk, &disk->issued, end_ns));
	return emit_all(disk, &disk->queued, end_ns);
}
