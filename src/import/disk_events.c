#include "import/disk_events.h"

#include "import/merges.h"
#include "import/zones.h"

#define MAX_WRITES_SINCE 1024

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
					    disk->first_kind == EVENT_INSERT ? WAIT_INSERTED :
									       WAIT_EMPTY_WRITE,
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
	return disk_add_pending(disk, &disk->queued, TAKE(pending));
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

static struct error *complete_issued(struct disk_pairing *disk, struct pending *issued,
				     const struct request *seen)
{
	AUTO(pending_free) struct pending *pending = pending_take(&disk->issued, issued);
	if (!pending->request.error)
		pending->request.error = seen->error;
	if (!known(pending->offset_bytes) || seen->size_bytes >= pending->size_bytes)
		return disk_finish_request(disk, pending, seen);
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
	return disk_finish_request(disk, pending, seen);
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

static struct error *end_flush(struct disk_pairing *disk, struct pending *flush, int64_t end_ns)
{
	AUTO(pending_free) struct pending *taken = flush;
	struct request end = flush->request;
	end.complete_ns = end_ns;
	return disk_finish_request(disk, taken, &end);
}

/*
 * Before Linux 3.15 a flush's completion is not traced. Its waiters show it: a post-flush ends when
 * its write completes again, and a pre-flush when the data is issued.
 */
static struct error *issue_after_old_flush(struct disk_pairing *disk, const struct request *seen)
{
	struct pending *flush = pending_at(&disk->issued, IO_FLUSH, UNKNOWN, NULL);
	if (!flush || flush->requeued || seen->io_type != IO_WRITE)
		return NULL;
	/* Those kernels have one flush in flight at a time. */
	if (!seen->size_bytes) {
		if (disk->has_flush_ends)
			return disk_give_up(disk, &disk->issued, flush);
		TRY(disk_drop_old_flush(disk));
		disk->ended_flush = pending_take(&disk->issued, flush);
		return NULL;
	}
	if (flushes_precede_data(&disk->flushes, seen->offset_bytes))
		return end_flush(disk, pending_take(&disk->issued, flush), seen->issue_ns);
	/* Without its bio, the write that waited is known only when it completes again. */
	if (disk->has_bios || disk->has_flush_ends || flush->writes_since.count == MAX_WRITES_SINCE)
		return NULL;
	return vector_push(&flush->writes_since,
			   (struct issued_write){ seen->offset_bytes, seen->issue_ns });
}

static int64_t issue_time_of(const struct pending *flush, int64_t offset_bytes)
{
	for (size_t i = 0; flush && offset_bytes > 0 && i < flush->writes_since.count; i++) {
		if (flush->writes_since.items[i].offset_bytes == offset_bytes)
			return flush->writes_since.items[i].issue_ns;
	}
	return UNKNOWN;
}

/* For an empty completion on such a kernel. `issued` may be NULL. */
static struct error *end_old_flush(struct disk_pairing *disk, struct pending *issued,
				   const struct request *seen)
{
	int64_t data_ns = issue_time_of(disk->ended_flush, seen->offset_bytes);
	bool had_flush = known(data_ns);
	TRY(had_flush ? end_flush(disk, TAKE(disk->ended_flush), data_ns) :
			disk_drop_old_flush(disk));
	if (!issued || (disk->has_flush_ends && seen->offset_bytes > 0))
		return NULL;
	data_ns = had_flush ? UNKNOWN : issue_time_of(issued, seen->offset_bytes);
	if (!issued->request.error)
		issued->request.error = seen->error;
	return end_flush(disk, pending_take(&disk->issued, issued),
			 known(data_ns) ? data_ns : seen->complete_ns);
}

struct error *disk_issue(struct disk_pairing *disk, const struct request *seen)
{
	disk->flushes.look_like_writes |= is_empty_write(seen);
	if (disk->flushes.look_like_writes)
		TRY(issue_after_old_flush(disk, seen));
	struct request request = is_about_flush(seen) ? as_flush(seen) : *seen;
	struct pending *again = find_reissued(disk, &request);
	if (again) {
		again->requeued = false;
		again->writes_since.count = 0;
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
	return disk_add_pending(disk, &disk->issued, TAKE(pending));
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
	if (disk->flushes.look_like_writes) {
		TRY(end_old_flush(disk, issued, seen));
		if (issued && !known(seen->offset_bytes))
			return NULL;
	}
	disk->empty_writes += !disk->has_bios && at_start;
	flushes_end_wait(&disk->flushes, seen->offset_bytes);
	return NULL;
}

/* Whether a write has just completed there. Says so once for each. */
static bool take_recent_write(struct disk_pairing *disk, int64_t offset_bytes)
{
	for (size_t i = 0; i < MIN(disk->recent_count, RECENT_WRITES); i++) {
		if (disk->recent_offsets[i] == offset_bytes) {
			disk->recent_offsets[i] = UNKNOWN;
			return true;
		}
	}
	return false;
}

struct error *disk_complete(struct disk_pairing *disk, const struct request *seen)
{
	if (is_about_flush(seen))
		return complete_empty(disk, seen);
	/* blktrace writes a second completion when a zone append is told its place. */
	if (seen->flags & ZONE_APPEND_BIT && disk->events->from_blktrace &&
	    take_recent_write(disk, seen->offset_bytes))
		return NULL;
	if (seen->io_type == IO_WRITE)
		disk->recent_offsets[disk->recent_count++ % RECENT_WRITES] = seen->offset_bytes;
	TRY(disk_place_append(disk, &disk->issued, seen));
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

struct error *disk_done(struct disk_pairing *disk, const struct request *seen)
{
	struct pending_table *table = disk->has_issues ? &disk->issued : &disk->queued;
	struct request done = *seen;
	done.priority = PRIORITY_UNKNOWN;
	if (done.io_type == IO_FLUSH)
		return complete_empty(disk, &done);
	done.size_bytes = UNKNOWN;
	TRY(disk_place_append(disk, table, &done));
	const struct pending *pending = pending_at(table, done.io_type, done.offset_bytes, NULL);
	bool has_starts = disk->has_issues || disk->first_kind != EVENT_OTHER;
	/* A write that waits for a flush is done twice, and an empty one has sector 0. */
	if (pending)
		done.size_bytes = pending->size_bytes;
	else if (done.io_type == IO_WRITE &&
		 (done.offset_bytes <= 0 ||
		  flushes_follow_data(&disk->flushes, done.offset_bytes) ||
		  (has_starts && take_recent_write(disk, done.offset_bytes))))
		done.size_bytes = 0;
	return disk_complete(disk, &done);
}
