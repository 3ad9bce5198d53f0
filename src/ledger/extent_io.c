#include "ledger/extent_io.h"

#include "ledger/thread_ids.h"

static bool is_same_file(const struct call_search *search, const struct extent_io *io)
{
	return search->identity && io->identity == search->identity;
}

/* A sync of a range with no length goes to the end of the file. */
static int64_t range_bytes(const struct file_call *call)
{
	if (is_sync(call->type))
		return known(call->requested_bytes) ? call->requested_bytes : INT64_MAX;
	return call->result >= 0 ? call_size_bytes(call) : call->requested_bytes;
}

enum answer overlaps_call(const struct call_search *search, const struct extent_io *io)
{
	const struct file_call *call = search->call;
	int64_t size_bytes = range_bytes(call);
	if (!is_same_file(search, io))
		return ANSWER_NO;
	if (!known(call->file_offset_bytes) || !known(io->file_offset_bytes) || !known(size_bytes))
		return ANSWER_UNKNOWN;
	return io->file_offset_bytes - call->file_offset_bytes < size_bytes &&
	       call->file_offset_bytes - io->file_offset_bytes < io->size_bytes;
}

bool is_from_thread(const struct extent_io *io, uint32_t thread, int64_t from_ns)
{
	return thread && is_same_thread(io->thread, thread) && io->start_ns >= from_ns &&
	       (io->attribution == BY_SUBMITTER || io->attribution == BY_FSYNC);
}

struct issue_period issue_period_of(const struct file_call *call, int64_t start_ns, int64_t end_ns)
{
	if (!is_asynchronous(call->interface))
		return (struct issue_period){ call->thread, start_ns, end_ns };
	int64_t from_ns = start_ns + call->issued_from_ns;
	return (struct issue_period){ call->issuer, from_ns,
				      known(call->issued_for_ns) ?
					      MIN(from_ns + call->issued_for_ns, end_ns) :
					      end_ns };
}

bool was_queued_in(const struct extent_io *io, struct issue_period period)
{
	return is_from_thread(io, period.thread, period.from_ns) && io->start_ns <= period.until_ns;
}

static bool was_queued_by(const struct file_call *call, const struct extent_io *io)
{
	return was_queued_in(io, issue_period_of(call, call->start_ns, INT64_MAX));
}

bool is_cached_read(const struct extent_io *io)
{
	return io->io_type == IO_READ && io->kind == KIND_DATA && io->io_mode != MODE_DIRECT;
}

static bool is_commit_step(const struct extent_io *io)
{
	return io->kind == KIND_JOURNAL || io->io_type == IO_FLUSH;
}

/* A journal commits in order, so whoever needs one commit has sat through those before it. */
static struct dependency dependency_of_commit(struct call_search *search,
					      const struct extent_io *io)
{
	const struct file_call *call = search->call;
	bool by_sibling = io->attribution != BY_SEVERAL && !io->thread && io->process &&
			  io->process == call->process;
	bool is_own =
		io->start_ns >= call->start_ns && (by_sibling || io->attribution == BY_SEVERAL);
	search->saw_own_commit |= is_own && io->kind == KIND_JOURNAL;
	return (struct dependency){ is_own && by_sibling, is_own || search->saw_own_commit };
}

static struct dependency dependency_of_sync(struct call_search *search, const struct extent_io *io)
{
	const struct file_call *call = search->call;
	uint32_t device = call_device(call);
	if (device && io->device != device)
		return (struct dependency){ 0 };
	if (is_commit_step(io))
		return call->type == CALL_SYNC_FILE_RANGE ? (struct dependency){ 0 } :
							    dependency_of_commit(search, io);
	if (io->io_type != IO_WRITE || io->io_mode == MODE_DIRECT)
		return (struct dependency){ 0 };
	if (call->type == CALL_WRITE)
		return (struct dependency){ .waited = overlaps_call(search, io) };
	enum answer needed = call->type == CALL_SYNCFS || call->type == CALL_SYNC ?
				     io->kind != KIND_SWAP :
			     call_syncs_range(call) ? overlaps_call(search, io) :
						      is_same_file(search, io);
	/* What no write explains, such as changes to a mapping, goes to the call that pushed it. */
	bool pushed =
		io->start_ns >= call->start_ns && io->submitter && io->submitter == call->process;
	/* btrfs writes all of the file, but so may another thread's sync. */
	if (!needed && pushed && is_same_file(search, io) && call->type != CALL_SYNC_FILE_RANGE)
		needed = ANSWER_UNKNOWN;
	/* Unless it is asked to wait for its own, it waits at most for those already under way. */
	bool waits = call->type != CALL_SYNC_FILE_RANGE || call->is_synchronous ||
		     (call->slept_for_io && io->start_ns < call->start_ns);
	return (struct dependency){ needed == ANSWER_YES && pushed, waits ? needed : ANSWER_NO };
}

static bool may_have_waited(const struct file_call *call)
{
	return call->slept_for_io || is_asynchronous(call->interface);
}

/* Where an offset is unknown, only a call that never slept for I/O is known not to have waited. */
static enum answer waited_for_pages(const struct call_search *search, const struct extent_io *io)
{
	enum answer overlaps = overlaps_call(search, io);
	return overlaps == ANSWER_UNKNOWN && !may_have_waited(search->call) ? ANSWER_NO : overlaps;
}

static bool is_direct_transfer(const struct file_call *call)
{
	return call->io_mode == MODE_DIRECT &&
	       (call->type == CALL_READ || call->type == CALL_WRITE);
}

/* How many of its bytes a direct I/O carries; UNKNOWN if either has no place. */
static int64_t direct_overlap_bytes(const struct call_search *search, const struct extent_io *io)
{
	const struct file_call *call = search->call;
	bool is_raw = call->kind == KIND_RAW;
	if (io->process != call->process ||
	    io->io_type != (call->type == CALL_READ ? IO_READ : IO_WRITE) ||
	    (is_raw ? io->kind != KIND_RAW || io->device != call_device(call) :
		      !is_same_file(search, io)))
		return 0;
	int64_t offset_bytes = is_raw ? call->disk_offset_bytes : call->file_offset_bytes;
	if (!known(offset_bytes) || !known(io->file_offset_bytes) || !known(range_bytes(call)))
		return UNKNOWN;
	int64_t ahead_bytes = io->file_offset_bytes - offset_bytes;
	if (ahead_bytes >= range_bytes(call))
		return 0;
	return ahead_bytes < 0 ? MAX(MIN(io->size_bytes + ahead_bytes, range_bytes(call)), 0) :
				 MIN(range_bytes(call) - ahead_bytes, io->size_bytes);
}

/*
 * Operations that are submitted together merge into one request, which begins with the first of
 * them. So each takes its own bytes, by their place. Beneath a mirror a write goes to several
 * disks.
 */
static struct dependency dependency_of_direct(struct call_search *search,
					      const struct extent_io *io)
{
	const struct file_call *call = search->call;
	int64_t bytes = direct_overlap_bytes(search, io);
	int64_t whole_bytes = known(range_bytes(call)) ? range_bytes(call) : INT64_MAX;
	if (!known(bytes) && !was_queued_by(call, io)) {
		search->saw_unplaced = true;
		return (struct dependency){ 0 };
	}
	bytes = MIN(known(bytes) ? bytes : whole_bytes, io->unclaimed_bytes);
	struct disk_share *share = search->shares;
	while (call->type == CALL_WRITE && share->bytes && share->disk != io->disk &&
	       share + 1 < search->shares + MAX_MIRRORS)
		share++;
	bytes = MIN(bytes, whole_bytes - share->bytes);
	*share = (struct disk_share){ io->disk, share->bytes + bytes };
	search->direct_bytes += bytes;
	return (struct dependency){ bytes > 0, bytes > 0, bytes };
}

bool has_found_all(const struct call_search *search, const struct call_effect *effect)
{
	const struct file_call *call = search->call;
	return call->type == CALL_READ && search->direct_bytes &&
	       search->direct_bytes == range_bytes(call) &&
	       effect->disk_read_bytes >= call->queued_read_bytes;
}

/* What the submitting thread queued for it later, in turn with its other operations. */
static bool is_follow_up(const struct call_search *search, const struct extent_io *io)
{
	const struct file_call *call = search->call;
	if (!is_asynchronous(call->interface) || !is_from_thread(io, call->thread, call->start_ns))
		return false;
	if (call->type == CALL_READ)
		return is_cached_read(io) && overlaps_call(search, io) == ANSWER_YES;
	return call->is_synchronous && io->attribution == BY_FSYNC;
}

struct dependency find_dependency(struct call_search *search, const struct extent_io *io)
{
	const struct file_call *call = search->call;
	bool reads_cache = (call->type == CALL_READ || call->type == CALL_FAULT) &&
			   call->io_mode == MODE_BUFFERED;
	if (call->is_source && io->io_type != IO_READ)
		return (struct dependency){ 0 };
	if (is_asynchronous(call->interface) && io->io_mode == MODE_DIRECT)
		return is_direct_transfer(call) ? dependency_of_direct(search, io) :
						  (struct dependency){ 0 };
	if (was_queued_by(call, io) || is_follow_up(search, io)) {
		search->saw_own_commit |= io->kind == KIND_JOURNAL;
		bool may_read_ahead = reads_cache && is_cached_read(io) && is_same_file(search, io);
		return (struct dependency){ true, may_read_ahead ? waited_for_pages(search, io) :
								   ANSWER_YES };
	}
	if (reads_cache)
		return (struct dependency){ .waited = may_have_waited(call) && is_cached_read(io) ?
							      overlaps_call(search, io) :
							      ANSWER_NO };
	/* btrfs may hand a direct write to a worker. */
	if (call->type == CALL_WRITE && io->io_mode == MODE_DIRECT) {
		bool is_own = is_same_thread(io->thread, call->thread) &&
			      io->start_ns >= call->start_ns &&
			      overlaps_call(search, io) != ANSWER_NO;
		return (struct dependency){ is_own, is_own };
	}
	if (is_sync(call->type) || (call->type == CALL_WRITE && call->is_synchronous))
		return dependency_of_sync(search, io);
	return (struct dependency){ 0 };
}
