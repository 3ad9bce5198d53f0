#include "import/disk.h"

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
		.has_flush_commands = census->has_flush_commands,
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
}

static bool is_empty_write(const struct request *request)
{
	return request->io_type == IO_WRITE && !request->size_bytes;
}

static bool is_about_flush(const struct request *request)
{
	return is_empty_write(request) || request->io_type == IO_FLUSH;
}

static struct request as_flush(const struct request *seen)
{
	struct request flush = *seen;
	flush.io_type = IO_FLUSH;
	flush.flags = 0;
	flush.offset_bytes = UNKNOWN;
	flush.size_bytes = 0;
	return flush;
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
	if (is_about_flush(seen)) {
		if (disk->has_flush_commands) {
			disk->empty_writes += disk->has_bios;
			return flushes_wait(&disk->flushes,
					    disk->has_bios ? WAIT_EMPTY_WRITE : WAIT_INSERTED,
					    seen->init_ns, seen);
		}
		/* A volume sends none, and blktrace on old kernels leaves them out. */
		bio = as_flush(seen);
	} else if (disk->has_bios ? repeats_split(disk, seen) : find_requeued(disk, seen) != NULL) {
		return NULL;
	} else if (seen->flags & 1 << FLAG_PREFLUSH && disk->has_flush_commands) {
		TRY(flushes_wait(&disk->flushes, WAIT_BEFORE_DATA, seen->init_ns, seen));
	}
	AUTO(pending_free) struct pending *pending = pending_new(&bio);
	if (!pending)
		return error_no_memory();
	if (!disk->has_completions && (!disk->has_issues || bio.io_type == IO_FLUSH))
		return disk_emit(disk, pending, false);
	return disk_hold(disk, &disk->queued, TAKE(pending));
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

void disk_requeue(struct disk_pairing *disk, const struct request *seen)
{
	struct request request = is_about_flush(seen) ? as_flush(seen) : *seen;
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
	return disk_emit(disk, pending, false);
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

/* Before Linux 3.15 a flush's completion is not traced, but what is issued next can show it. */
static struct error *end_untraced_flush(struct disk_pairing *disk, const struct request *seen)
{
	struct pending *flush = pending_at(&disk->issued, IO_FLUSH, UNKNOWN, NULL);
	if (!flush || flush->requeued)
		return NULL;
	/* Those kernels have one flush in flight at a time. */
	if (is_empty_write(seen))
		return disk_give_up(disk, &disk->issued, flush);
	if (!flushes_hold_data(&disk->flushes, seen->offset_bytes))
		return NULL;
	struct request end = flush->request;
	end.complete_ns = seen->issue_ns;
	return complete_issued(disk, flush, &end);
}

struct error *disk_issue(struct disk_pairing *disk, const struct request *seen)
{
	disk->flushes.look_like_writes |= is_empty_write(seen);
	if (disk->flushes.look_like_writes)
		TRY(end_untraced_flush(disk, seen));
	struct request request = is_about_flush(seen) ? as_flush(seen) : *seen;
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
		return disk_emit(disk, pending, false);
	return disk_hold(disk, &disk->issued, TAKE(pending));
}

/* A flush, or else a waiter being let go. Only the first is a request. */
static struct error *complete_empty(struct disk_pairing *disk, const struct request *seen)
{
	struct request flush = as_flush(seen);
	struct pending *issued = find_issued(disk, &flush);
	bool at_start = seen->offset_bytes <= 0;
	if (!disk->has_flush_commands) {
		bool asked = pending_at(&disk->queued, IO_FLUSH, UNKNOWN, NULL);
		return asked && (at_start || seen->flags & 1 << FLAG_PREFLUSH) ?
			       complete_unissued(disk, &flush) :
			       NULL;
	}
	if (seen->io_type == IO_FLUSH && (issued || !flushes_completion_due(&disk->flushes)))
		return issued ? complete_issued(disk, issued, &flush) :
				complete_unissued(disk, &flush);
	/* On old kernels this ends the flush; if it has a sector, it ends a waiter too. */
	if (issued && disk->flushes.look_like_writes) {
		TRY(complete_issued(disk, issued, &flush));
		if (!known(seen->offset_bytes))
			return NULL;
	}
	disk->empty_writes += !disk->has_bios && at_start;
	flushes_end_wait(&disk->flushes, seen->offset_bytes);
	return NULL;
}

struct error *disk_complete(struct disk_pairing *disk, const struct request *seen)
{
	if (is_about_flush(seen))
		return complete_empty(disk, seen);
	struct pending *issued = find_issued(disk, seen);
	/* SCSI completes no bytes of a read that fails, and blktrace then shows no direction. */
	if (!issued && seen->io_type == IO_OTHER && !seen->size_bytes)
		issued = pending_at(&disk->issued, IO_READ, seen->offset_bytes, NULL);
	/* A passthrough command's completion can look like any other, at sector 0. */
	if (!issued && seen->offset_bytes <= 0)
		issued = pending_at(&disk->issued, IO_PASSTHROUGH, UNKNOWN, NULL);
	if (issued)
		return complete_issued(disk, issued, seen);
	return complete_unissued(disk, seen);
}
