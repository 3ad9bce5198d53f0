#include "ledger/extent_io.h"

static bool is_same_file(const struct call_search *search, const struct extent_io *io)
{
	return search->identity && io->identity == search->identity;
}

enum answer overlaps_call(const struct call_search *search, const struct extent_io *io)
{
	const struct file_call *call = search->call;
	int64_t size_bytes = call->result >= 0 ? call_size_bytes(call) : call->requested_bytes;
	if (!is_same_file(search, io))
		return ANSWER_NO;
	if (!known(call->file_offset_bytes) || !known(io->file_offset_bytes) || !known(size_bytes))
		return ANSWER_UNKNOWN;
	return io->file_offset_bytes - call->file_offset_bytes < size_bytes &&
	       call->file_offset_bytes - io->file_offset_bytes < io->size_bytes;
}

bool is_from_thread(const struct extent_io *io, uint32_t thread, int64_t from_ns)
{
	return thread && io->thread == thread && io->start_ns >= from_ns &&
	       (io->attribution == BY_SUBMITTER || io->attribution == BY_FSYNC);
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
		return dependency_of_commit(search, io);
	if (io->io_type != IO_WRITE || io->io_mode == MODE_DIRECT)
		return (struct dependency){ 0 };
	if (call->type == CALL_WRITE)
		return (struct dependency){ .waited = overlaps_call(search, io) };
	bool waited = call->type >= CALL_SYNCFS ? io->kind != KIND_SWAP : is_same_file(search, io);
	/* What no write explains, such as changes to a mapping, goes to the call that pushed it. */
	bool pushed =
		io->start_ns >= call->start_ns && io->submitter && io->submitter == call->process;
	return (struct dependency){ waited && pushed, waited };
}

/* Where an offset is unknown, only a call that never slept for I/O is known not to have waited. */
static enum answer waited_for_pages(const struct call_search *search, const struct extent_io *io)
{
	enum answer overlaps = overlaps_call(search, io);
	return overlaps == ANSWER_UNKNOWN && !search->call->slept_for_io ? ANSWER_NO : overlaps;
}

struct dependency find_dependency(struct call_search *search, const struct extent_io *io)
{
	const struct file_call *call = search->call;
	bool reads_cache = call->type == CALL_READ && call->io_mode == MODE_BUFFERED;
	if (is_from_thread(io, call->thread, call->start_ns)) {
		search->saw_own_commit |= io->kind == KIND_JOURNAL;
		bool may_read_ahead = reads_cache && is_cached_read(io) && is_same_file(search, io);
		return (struct dependency){ true, may_read_ahead ? waited_for_pages(search, io) :
								   ANSWER_YES };
	}
	if (reads_cache)
		return (struct dependency){ .waited = call->slept_for_io && is_cached_read(io) ?
							      overlaps_call(search, io) :
							      ANSWER_NO };
	/* btrfs may hand a direct write to a worker. */
	if (call->type == CALL_WRITE && io->io_mode == MODE_DIRECT) {
		bool is_own = io->thread == call->thread && io->start_ns >= call->start_ns &&
			      overlaps_call(search, io) != ANSWER_NO;
		return (struct dependency){ is_own, is_own };
	}
	if (call->type >= CALL_FSYNC || (call->type == CALL_WRITE && call->is_synchronous))
		return dependency_of_sync(search, io);
	return (struct dependency){ 0 };
}
