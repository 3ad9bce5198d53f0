#include "import/disk_events.h"

/* How far to search past bytes whose bio was not seen: further than any disk's requests reach. */
#define LONGEST_GAP_BYTES (8 * MIB)

/* For appends that are marked as such, any size will do. */
#define MIN_SEARCHED_BYTES (4 * KIB)
#define MAX_ZONE_BYTES (256 * GIB)
#define MAX_WRITES_SINCE 1024

/*
 * A zone append is sent to the start of its zone, and completes wherever the disk put it. Where no
 * letter marks them, they are found by counting: more requests begin at the start of a zone than
 * end there.
 */

static bool is_append(const struct disk_pairing *disk, const struct pending *pending,
		      uint8_t pending_kind, const struct request *seen)
{
	uint8_t io_type = pending->request.io_type;
	if (pending->request.flags & ZONE_APPEND_BIT)
		return true;
	/* The tracepoints' letter for one is N, and blktrace's W. */
	if (pending->offset_bytes % MIN_ZONE_BYTES ||
	    (io_type == IO_WRITE && !disk->events->from_blktrace))
		return false;
	/* Where the kernel does the appending, it issues the bio as a plain write. */
	if (io_type != seen->io_type)
		return io_type == IO_OTHER && pending_kind != EVENT_ISSUE;
	/* One too many may be a lost completion. */
	return events_zone_surplus(disk->events, disk->number, pending->offset_bytes, pending_kind,
				   disk->last_kind) > disk->events_lost;
}

static struct pending *find_at(const struct disk_pairing *disk, const struct pending_table *table,
			       int64_t zone_bytes, const struct request *seen)
{
	static const uint8_t types[] = { IO_WRITE, IO_OTHER };
	uint8_t kind = table == &disk->issued ? EVENT_ISSUE : disk->first_kind;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		for (struct pending *pending = pending_at(table, types[i], zone_bytes); pending;
		     pending = pending->next) {
			bool fits = known(seen->size_bytes) ?
					    pending->size_bytes == seen->size_bytes :
					    pending->size_bytes > 0;
			if (fits && !pending->requeued && is_append(disk, pending, kind, seen))
				return pending;
		}
	}
	return NULL;
}

static struct pending *find_append(const struct disk_pairing *disk,
				   const struct pending_table *table, const struct request *seen)
{
	int64_t tried_bytes = UNKNOWN;
	for (int64_t size = MIN_SEARCHED_BYTES; size <= MAX_ZONE_BYTES; size *= 2) {
		int64_t zone_bytes = seen->offset_bytes & -size;
		struct pending *pending =
			zone_bytes == tried_bytes ? NULL : find_at(disk, table, zone_bytes, seen);
		if (pending)
			return pending;
		tried_bytes = zone_bytes;
	}
	return NULL;
}

/* If `seen` belongs to a zone append in the table, moves that append to the place of `seen`. */
static struct error *place_append(struct disk_pairing *disk, struct pending_table *table,
				  const struct request *seen)
{
	if (!table->count || (seen->io_type != IO_WRITE && seen->io_type != IO_OTHER) ||
	    !known(seen->offset_bytes) || !seen->size_bytes || pending_like(table, seen))
		return NULL;
	struct pending *append = find_append(disk, table, seen);
	if (!append)
		return NULL;
	if (!map_put(&disk->rows->zoned_disks, &disk->id, NULL))
		return error_no_memory();
	pending_take(table, append);
	vector_for_each(piece, &append->pieces)
		piece->offset_bytes += seen->offset_bytes - append->offset_bytes;
	append->request.offset_bytes = append->offset_bytes = seen->offset_bytes;
	append->request.io_type = seen->io_type;
	append->request.flags |= ZONE_APPEND_BIT;
	return pending_put(table, append);
}

/*
 * A request is the queued bios that tile its range. Going by ranges, and not by merge events, works
 * whichever events were recorded, and for requests merged with each other too.
 */

struct gathering {
	struct disk_pairing *disk;
	struct pending *whole;
	struct request earliest;
	int64_t found_bytes;
	size_t count;
};

/* Cuts a queued bio down to size_bytes, and queues the rest. */
static struct error *cut_bio(struct disk_pairing *disk, struct pending *bio, int64_t size_bytes)
{
	struct pending *rest = malloc(sizeof(*rest));
	if (!rest)
		return error_no_memory();
	*rest = *bio;
	rest->request.offset_bytes = rest->offset_bytes += size_bytes;
	rest->request.size_bytes = rest->size_bytes -= size_bytes;
	bio->request.size_bytes = bio->size_bytes = size_bytes;
	disk->split_rest = rest->request;
	TRY(pending_put(&disk->queued, rest));
	/* Both halves keep the flag, and each waits for a flush. */
	if (bio->request.flags & 1 << FLAG_PREFLUSH)
		return flushes_wait(&disk->flushes, WAIT_BEFORE_DATA, bio->request.init_ns,
				    &disk->split_rest);
	return NULL;
}

/* Of the bios at one place: an exact fit, else the oldest that fits, else the oldest. */
static struct pending *best_fit(struct pending *oldest, int64_t room_bytes)
{
	struct pending *best = oldest;
	for (struct pending *bio = oldest; bio; bio = bio->next) {
		if (bio->size_bytes == room_bytes)
			return bio;
		if (best->size_bytes > room_bytes && bio->size_bytes < room_bytes)
			best = bio;
	}
	return best;
}

static struct part part_of(const struct request *bio)
{
	return (struct part){ bio->origin, bio->size_bytes, bio->offset_bytes, UNKNOWN };
}

static struct error *absorb(struct gathering *gathering, struct pending *queued)
{
	AUTO(pending_free) struct pending *taken = pending_take(&gathering->disk->queued, queued);
	const struct request *bio = &taken->request;
	struct pending *whole = gathering->whole;
	bool is_earliest = !gathering->count++ || bio->init_ns < gathering->earliest.init_ns;
	if (is_earliest)
		gathering->earliest = *bio;
	gathering->found_bytes += MAX(bio->size_bytes, 0);
	if (gathering->count == 1 && bio->size_bytes >= whole->size_bytes)
		return NULL;
	TRY(vector_push(&whole->pieces, part_of(bio)));
	if (is_earliest) {
		whole->pieces.items[whole->pieces.count - 1] = whole->pieces.items[0];
		whole->pieces.items[0] = part_of(bio);
	}
	return NULL;
}

/* One discard can hold ranges that lie apart, and its events show only where the first begins. */
static struct error *gather_discards(struct gathering *gathering)
{
	const struct pending_table *queued = &gathering->disk->queued;
	for (;;) {
		int64_t room_bytes = gathering->whole->size_bytes - gathering->found_bytes;
		struct pending *oldest = NULL;
		for (size_t i = 0; room_bytes && i < queued->places.count; i++) {
			struct pending *bio = pending_at_index(queued, i);
			if (bio->request.io_type == IO_DISCARD && bio->size_bytes <= room_bytes &&
			    (!oldest || bio->request.init_ns < oldest->request.init_ns))
				oldest = bio;
		}
		if (!oldest)
			return NULL;
		TRY(absorb(gathering, oldest));
	}
}

static struct error *gather_range(struct gathering *gathering)
{
	struct disk_pairing *disk = gathering->disk;
	const struct pending *whole = gathering->whole;
	uint8_t io_type = whole->request.io_type;
	if (!known(whole->offset_bytes) || !whole->size_bytes) {
		struct pending *bio = pending_at(&disk->queued, io_type, whole->offset_bytes);
		return bio ? absorb(gathering, bio) : NULL;
	}
	int64_t at = whole->offset_bytes, end = at + whole->size_bytes, gap_bytes = 0;
	while (at < end && disk->queued.count && gap_bytes < LONGEST_GAP_BYTES) {
		struct pending *bio = best_fit(pending_at(&disk->queued, io_type, at), end - at);
		/* Only a bio can be split unseen; an inserted request never shrinks. */
		if (bio && bio->size_bytes > end - at && !gap_bytes && disk->has_bios)
			TRY(cut_bio(disk, bio, end - at));
		if (bio && bio->size_bytes > 0 && bio->size_bytes <= end - at) {
			at += bio->size_bytes;
			TRY(absorb(gathering, bio));
		} else if (io_type == IO_DISCARD && gathering->count) {
			return gather_discards(gathering);
		} else {
			at += SECTOR_BYTES;
			gap_bytes += SECTOR_BYTES;
		}
	}
	return NULL;
}

/* Finds the queued bios that a request is made of, and takes them. */
static struct error *gather_bios(struct disk_pairing *disk, struct pending *whole)
{
	struct gathering gathering = { disk, whole };
	struct request *request = &whole->request;
	TRY(place_append(disk, &disk->queued, request));
	TRY(gather_range(&gathering));
	/* A passthrough command never has a bio. */
	bool bios_expected = disk->has_bios && request->io_type != IO_PASSTHROUGH;
	if (!gathering.count) {
		if (bios_expected)
			request->origin = (struct origin){ .io_mode = request->origin.io_mode };
		else
			request->init_ns = request->issue_ns;
		return NULL;
	}
	const struct request *earliest = &gathering.earliest;
	whole->flush_follows = earliest->flags & ~request->flags & 1 << FLAG_FUA;
	request->flags |= earliest->flags;
	request->origin = earliest->origin;
	if (request->priority == PRIORITY_UNKNOWN)
		request->priority = earliest->priority;
	request->volume_ns = earliest->volume_ns;
	request->init_ns = earliest->init_ns;
	if (earliest->flags & 1 << FLAG_PREFLUSH) {
		int64_t flushed_ns = flushes_release_data(&disk->flushes, earliest->offset_bytes);
		if (known(flushed_ns))
			request->init_ns = MIN(flushed_ns + 1, request_time_ns(request));
	}
	int64_t unseen_bytes = difference_if_known(whole->size_bytes, gathering.found_bytes);
	if (unseen_bytes <= 0 || !whole->pieces.count)
		return NULL;
	if (bios_expected) {
		/* The bio that was not seen may be the earliest. */
		request->init_ns = UNKNOWN;
		int64_t lowest_bytes = INT64_MAX, highest_bytes = 0;
		vector_for_each(piece, &whole->pieces) {
			lowest_bytes = MIN(lowest_bytes, piece->offset_bytes);
			highest_bytes = MAX(highest_bytes, piece->offset_bytes + piece->size_bytes);
		}
		bool in_front = lowest_bytes > whole->offset_bytes;
		bool behind = highest_bytes == whole->offset_bytes + gathering.found_bytes;
		int64_t offset_bytes = !in_front && behind ? highest_bytes : whole->offset_bytes;
		return vector_push(&whole->pieces,
				   (struct part){ { 0 }, unseen_bytes, offset_bytes, UNKNOWN });
	}
	/* Bios merged into an inserted request are not seen, and count as its own. */
	whole->pieces.items[0].size_bytes += unseen_bytes;
	bool starts_request = false;
	vector_for_each(piece, &whole->pieces)
		starts_request |= piece->offset_bytes == whole->offset_bytes;
	if (!starts_request)
		whole->pieces.items[0].offset_bytes = whole->offset_bytes;
	return NULL;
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

/* An issued request at the event's place that the event could be about. */
static bool fits(const struct pending *pending, const struct request *seen)
{
	return !pending->requeued &&
	       (pending->size_bytes == seen->size_bytes || !known(seen->offset_bytes));
}

/* The oldest issued request at the event's place; one of the same size if there is one. */
static struct pending *find_issued(const struct disk_pairing *disk, const struct request *seen)
{
	struct pending *oldest = pending_like(&disk->issued, seen);
	for (struct pending *pending = oldest; pending; pending = pending->next) {
		if (fits(pending, seen))
			return pending;
	}
	return oldest;
}

static struct pending *find_requeued(const struct disk_pairing *disk, const struct request *seen)
{
	struct pending *pending = pending_like(&disk->issued, seen);
	while (pending && !(pending->requeued && pending->size_bytes == seen->size_bytes))
		pending = pending->next;
	return pending;
}

/* Before Linux 4.12 the second half of a split is queued again, at once and by the same task. */
static bool repeats_split(struct disk_pairing *disk, const struct request *seen)
{
	const struct request *rest = &disk->split_rest;
	if (seen->offset_bytes != rest->offset_bytes || seen->size_bytes != rest->size_bytes ||
	    seen->origin.thread != rest->origin.thread || !pending_like(&disk->queued, seen))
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
	for (struct pending *bio = pending_like(&disk->queued, seen); bio; bio = bio->next) {
		if (bio->size_bytes > front_bytes)
			newest = bio;
	}
	return newest && front_bytes > 0 && disk->has_bios ? cut_bio(disk, newest, front_bytes) :
							     NULL;
}

void disk_requeue(struct disk_pairing *disk, const struct request *seen)
{
	struct request request = is_about_flush(seen) ? as_flush(seen) : *seen;
	/* There may be none: a driver can refuse a request before it counts as issued. */
	struct pending *newest = NULL;
	for (struct pending *pending = pending_like(&disk->issued, &request); pending;
	     pending = pending->next) {
		if (fits(pending, &request))
			newest = pending;
	}
	if (newest)
		newest->requeued = true;
}

void disk_withdraw(struct disk_pairing *disk, const struct request *seen)
{
	for (struct pending *bio = pending_like(&disk->queued, seen); bio; bio = bio->next) {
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
		return disk_finish_request(disk, pending, seen->complete_ns);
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
		TRY(gather_bios(disk, pending));
	return disk_finish_request(disk, pending, seen->complete_ns);
}

/* Where requeues were not recorded, a second issue that has no bio of its own gives one away. */
static struct pending *find_reissued(const struct disk_pairing *disk, const struct request *seen)
{
	struct pending *pending = find_requeued(disk, seen);
	if (pending || !disk->has_bios || !known(seen->offset_bytes) || !disk->issued.count ||
	    pending_like(&disk->queued, seen))
		return pending;
	pending = find_issued(disk, seen);
	return pending && pending->size_bytes == seen->size_bytes ? pending : NULL;
}

static struct error *end_flush(struct disk_pairing *disk, struct pending *flush, int64_t end_ns)
{
	AUTO(pending_free) struct pending *taken = flush;
	return disk_finish_request(disk, taken, end_ns);
}

/*
 * Before Linux 3.15 a flush's completion is not traced. Its waiters show it: a post-flush ends when
 * its write completes again, and a pre-flush when the data is issued.
 */
static struct error *issue_after_old_flush(struct disk_pairing *disk, const struct request *seen)
{
	struct pending *flush = pending_at(&disk->issued, IO_FLUSH, UNKNOWN);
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
		TRY(gather_bios(disk, pending));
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
		bool asked = pending_at(&disk->queued, IO_FLUSH, UNKNOWN);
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
	TRY(place_append(disk, &disk->issued, seen));
	struct pending *issued = find_issued(disk, seen);
	/* SCSI completes no bytes of a read that fails, and blktrace then shows no direction. */
	if (!issued && seen->io_type == IO_OTHER && !seen->size_bytes)
		issued = pending_at(&disk->issued, IO_READ, seen->offset_bytes);
	/* A passthrough command's completion can look like any other, at sector 0. */
	if (!issued && seen->offset_bytes <= 0)
		issued = pending_at(&disk->issued, IO_PASSTHROUGH, UNKNOWN);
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
	TRY(place_append(disk, table, &done));
	const struct pending *pending = pending_like(table, &done);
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
