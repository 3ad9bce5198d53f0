#include "ledger/correlator.h"

#include "base/sort.h"
#include "ledger/cache_misses.h"
#include "ledger/dirty_writes.h"
#include "ledger/file_identities.h"

#define READER_BUCKETS 1024
#define READERS_PER_BUCKET 8
/* If a fault's start is not known, its read is looked for among this many. */
#define MAX_FAULT_SEARCH 4096
/* A write that is in progress during a writeback is looked for among this many calls. */
#define MAX_WRITE_SEARCH 4096

/* A call that has ended while reads that it began were in flight. */
struct reader {
	int64_t call_id, start_ns;
	int64_t coming_bytes; /* UNKNOWN for a fault that has no start */
	struct issue_period period;
	struct call_effect effect;
};

struct correlator {
	struct call_sink sink;
	VECTOR(struct file_call) calls;
	size_t stored_count;					  /* of those, at the front */
	size_t synchronous_write_count, asynchronous_write_count; /* of the others */
	bool is_sorted;
	int64_t last_call_id;
	uint64_t io_count;
	struct dirty_writes dirty;
	struct cache_misses misses;
	struct extent_io ios[KEPT_EXTENT_IOS];
	struct reader readers[READER_BUCKETS][READERS_PER_BUCKET];
	struct file_identities identities;
};

struct error *correlator_new(const struct call_sink *sink, struct correlator **result)
{
	AUTO(correlator_free) struct correlator *correlator = calloc(1, sizeof(*correlator));
	if (!correlator)
		return error_no_memory();
	correlator->sink = *sink;
	TRY(dirty_writes_init(&correlator->dirty, &correlator->sink));
	TRY(cache_misses_init(&correlator->misses));
	*result = TAKE(correlator);
	return NULL;
}

void correlator_free(struct correlator *correlator)
{
	if (!correlator)
		return;
	vector_free(&correlator->calls);
	dirty_writes_free(&correlator->dirty);
	cache_misses_free(&correlator->misses);
	free(correlator);
}

void correlator_note_name(struct correlator *correlator, uint32_t file, uint32_t identity)
{
	note_identity(&correlator->identities, file, identity);
}

void correlator_note_deletion(struct correlator *correlator, uint32_t identity)
{
	dirty_writes_note_deletion(&correlator->dirty, identity);
}

size_t correlator_waiting(const struct correlator *correlator)
{
	return correlator->calls.count - correlator->stored_count;
}

static bool is_synchronous_write(const struct file_call *call)
{
	return call->type == CALL_WRITE && call->is_synchronous;
}

static bool is_asynchronous_write(const struct file_call *call)
{
	return call->type == CALL_WRITE && is_asynchronous(call->interface);
}

struct error *correlator_add(struct correlator *correlator, const struct file_call *calls,
			     size_t count)
{
	if (!count)
		return NULL;
	vector_drop_front(&correlator->calls, TAKE_VALUE(correlator->stored_count, 0));
	TRY(vector_reserve(&correlator->calls, correlator->calls.count + count));
	memcpy(correlator->calls.items + correlator->calls.count, calls, count * sizeof(*calls));
	correlator->calls.count += count;
	correlator->is_sorted = false;
	for (size_t i = 0; i < count; i++) {
		correlator->synchronous_write_count += is_synchronous_write(&calls[i]);
		correlator->asynchronous_write_count += is_asynchronous_write(&calls[i]);
	}
	return NULL;
}

/* The latest is 0. NULL past the earliest that is kept. */
static struct extent_io *io_before(struct correlator *correlator, uint64_t age)
{
	if (age >= MIN(correlator->io_count, KEPT_EXTENT_IOS))
		return NULL;
	return &correlator->ios[(correlator->io_count - 1 - age) % KEPT_EXTENT_IOS];
}

static bool is_writeback(const struct extent_io *io)
{
	return io->io_mode == MODE_WRITEBACK && io->identity && io->is_complete;
}

/* An operation's completion can be posted after that of a sync which wrote its data back. */
static bool awaits_its_write(const struct correlator *correlator, const struct extent_io *io)
{
	size_t left = is_writeback(io) ? correlator->asynchronous_write_count : 0;
	for (size_t i = 0; left && i < MIN(correlator_waiting(correlator), MAX_WRITE_SEARCH); i++) {
		const struct file_call *call =
			&correlator->calls.items[correlator->stored_count + i];
		struct call_search search = { call,
					      identity_of(&correlator->identities, call->file) };
		if (is_asynchronous_write(call) && call->start_ns <= io->start_ns &&
		    call->result > 0 && overlaps_call(&search, io) == ANSWER_YES)
			return true;
		left -= is_asynchronous_write(call);
	}
	return false;
}

struct matching {
	struct call_row row;
	struct call_search search;
	int64_t start_ns;
	int64_t waited_from_ns, waited_id; /* of the I/Os so far */
	uint64_t age;			   /* of the first that ended before the call */
	bool may_have_waited_more;
};

static struct error *link_to_call(struct correlator *correlator, struct matching *matching,
				  struct extent_io *io, struct dependency dependency)
{
	struct call_row *row = &matching->row;
	struct call_link link = { row->call_id, io->io_id, .waited = dependency.waited };
	link.caused = dependency.caused && (io->unclaimed_bytes || !io->is_claimed) &&
		      !(is_sync(row->call->type) && awaits_its_write(correlator, io));
	if (link.caused)
		link.caused_bytes = extent_io_claim(
			io, dependency.own_bytes ? dependency.own_bytes : INT64_MAX, &row->effect);
	matching->may_have_waited_more |= link.waited == ANSWER_UNKNOWN;
	if (link.waited == ANSWER_YES) {
		int64_t from_ns = MAX(io->start_ns, matching->start_ns);
		row->disk_ns += MAX(MIN(io->end_ns, matching->waited_from_ns) - from_ns, 0);
		matching->waited_from_ns = MIN(matching->waited_from_ns, from_ns);
		row->waited_count += TAKE_VALUE(matching->waited_id, link.io_id) != link.io_id;
	}
	if (!link.caused && link.waited != ANSWER_YES)
		return NULL;
	return correlator->sink.link(correlator->sink.target, &link);
}

/* A file system may choose to buffer a direct read, which then queues nothing of its own. */
static bool got_bytes_through_cache(const struct file_call *call)
{
	return call->type == CALL_READ && call->result > 0 &&
	       (call->io_mode != MODE_DIRECT ||
		(!call->queued_read_bytes && !is_asynchronous(call->interface)));
}

static struct error *match_call(struct correlator *correlator, struct matching *matching)
{
	const struct extent_io *earliest = io_before(correlator, KEPT_EXTENT_IOS - 1);
	struct call_row *row = &matching->row;
	/* A snapshot has no rows from before its time 0. */
	if (matching->start_ns < 0 || (earliest && earliest->end_ns >= matching->start_ns)) {
		row->effect = unknown_effect;
		row->waited_count = row->disk_ns = UNKNOWN;
		return NULL;
	}
	for (struct extent_io *io;
	     (io = io_before(correlator, matching->age)) && io->end_ns >= matching->start_ns;
	     matching->age++) {
		TRY(link_to_call(correlator, matching, io, find_dependency(&matching->search, io)));
		if (got_bytes_through_cache(row->call) && is_cached_read(io) &&
		    overlaps_call(&matching->search, io) == ANSWER_YES)
			TRY(cache_misses_note_late(&correlator->misses, io));
		if (has_found_all(&matching->search, &row->effect))
			break;
	}
	/* Its bytes went in a request that does not tell whose they are. */
	if (matching->search.saw_unplaced && !matching->search.direct_bytes) {
		row->effect = unknown_effect;
		row->waited_count = UNKNOWN;
	}
	return NULL;
}

/* Another thread's read that does not tell its place in the file may be of any page. */
static bool may_answer_fault(const struct matching *matching, const struct extent_io *io)
{
	enum answer overlaps = overlaps_call(&matching->search, io);
	return io->io_type == IO_READ &&
	       (overlaps == ANSWER_YES ||
		(overlaps == ANSWER_UNKNOWN && is_from_thread(io, matching->row.call->thread, 0)));
}

/* A fault waited for the latest read of its page, and caused those that went out with it. */
static struct error *match_fault(struct correlator *correlator, struct matching *matching)
{
	struct extent_io *awaited = NULL, *io;
	for (int age = 0; !awaited && age < MAX_FAULT_SEARCH && (io = io_before(correlator, age));
	     age++) {
		if (may_answer_fault(matching, io))
			awaited = io;
	}
	if (!awaited) {
		matching->row.effect = unknown_effect;
		matching->row.waited_count = UNKNOWN;
		return NULL;
	}
	matching->start_ns = awaited->start_ns;
	for (uint64_t age = 0; (io = io_before(correlator, age)) && io->end_ns >= awaited->start_ns;
	     age++) {
		bool caused = io->identity == awaited->identity &&
			      is_from_thread(io, matching->row.call->thread, 0);
		enum answer waited =
			io == awaited ? overlaps_call(&matching->search, io) : ANSWER_NO;
		TRY(link_to_call(correlator, matching, io, (struct dependency){ caused, waited }));
	}
	return NULL;
}

static void await_reads(struct correlator *correlator, const struct matching *matching,
			int64_t coming_bytes)
{
	const struct call_row *row = &matching->row;
	struct issue_period period = issue_period_of(row->call, matching->start_ns, row->time_ns);
	struct reader *bucket = correlator->readers[period.thread % READER_BUCKETS];
	struct reader *oldest = bucket;
	for (int i = 1; i < READERS_PER_BUCKET; i++)
		oldest = bucket[i].call_id < oldest->call_id ? &bucket[i] : oldest;
	*oldest = (struct reader){ row->call_id, matching->start_ns, coming_bytes, period,
				   row->effect };
}

static struct error *give_to_reader(struct correlator *correlator, struct extent_io *io)
{
	struct reader *reader = correlator->readers[io->thread % READER_BUCKETS];
	for (int i = 0; i < READERS_PER_BUCKET; i++, reader++) {
		if (!reader->call_id || !was_queued_in(io, reader->period))
			continue;
		struct call_link link = { reader->call_id, io->io_id,
					  extent_io_claim(io, INT64_MAX, &reader->effect), true };
		if (known(reader->coming_bytes) &&
		    (reader->coming_bytes -= link.caused_bytes) <= 0 && io->is_complete) {
			reader->effect.async_ns = io->end_ns - reader->start_ns;
			reader->call_id = 0;
		}
		TRY(correlator->sink.link(correlator->sink.target, &link));
		return correlator->sink.amend(correlator->sink.target, link.call_id,
					      &reader->effect);
	}
	return NULL;
}

/* A long or synchronous write sees some of its own data written back before it ends. */
static struct error *await_writeback(struct correlator *correlator, const struct matching *matching)
{
	const struct call_row *row = &matching->row;
	uint32_t identity = matching->search.identity;
	if (!identity || !known(row->call->file_offset_bytes) || !known(row->effect.disk_count))
		return NULL;
	dirty_writes_add(&correlator->dirty, row, identity);
	for (uint64_t age = matching->age; age--;) {
		struct extent_io *io = io_before(correlator, age);
		if (is_writeback(io) && io->identity == identity &&
		    (io->unclaimed_bytes || row->call->is_synchronous))
			TRY(dirty_writes_settle(&correlator->dirty, io, NULL,
						correlator->dirty.write_count));
	}
	return NULL;
}

/* A direct write that the file system chose to buffer has sent no data of its own. */
static bool left_data_dirty(const struct call_row *row)
{
	return row->call->type == CALL_WRITE && row->call->result > 0 &&
	       (row->call->io_mode != MODE_DIRECT || !row->effect.disk_written_bytes);
}

/*
 * A request is also in flight while its thread submits others, or waits for a CPU. So the disk gets
 * no more than the time for which the thread slept.
 */
static void settle_waits(struct matching *matching)
{
	struct call_row *row = &matching->row;
	const struct file_call *call = row->call;
	if (matching->may_have_waited_more)
		row->waited_count = row->disk_ns = UNKNOWN;
	if (call_is_concurrent(call))
		row->disk_ns = UNKNOWN;
	if (known(row->disk_ns) && known(call->cpu_ns))
		row->disk_ns = MIN(row->disk_ns, MAX(row->time_ns - call->start_ns - call->cpu_ns -
							     MAX(call->ready_ns, 0),
						     0));
}

/* An asynchronous read never sleeps, and a copy may have slept for its destination. */
static int64_t was_cache_hit(const struct call_row *row)
{
	const struct file_call *call = row->call;
	if (row->waited_count > 0)
		return false;
	if (call_is_concurrent(call) && (call->slept_for_io || !known(row->waited_count)))
		return UNKNOWN;
	return !call->slept_for_io;
}

static struct error *count_hits(struct correlator *correlator, struct matching *matching)
{
	struct call_row *row = &matching->row;
	const struct file_call *call = row->call;
	bool got_bytes = call->type == CALL_READ && call->result > 0;
	if (got_bytes && call->io_mode == MODE_BUFFERED)
		row->cache_hit = was_cache_hit(row);
	if (got_bytes_through_cache(call))
		return cache_misses_count(&correlator->misses, row, matching->search.identity);
	/* A direct operation with no read to show for it may have been given cached bytes. */
	if (got_bytes ? call->queued_read_bytes || row->effect.disk_read_bytes > 0 :
			call->type == CALL_FAULT)
		row->hit_bytes = 0;
	return cache_misses_note_call(&correlator->misses, call, matching->search.identity);
}

static struct error *store_call(struct correlator *correlator, const struct file_call *call,
				int64_t time_ns)
{
	struct matching matching = {
		{ ++correlator->last_call_id, time_ns, call,
		  .effect.async_ns = difference_if_known(call->end_ns, call->start_ns),
		  .cache_hit = UNKNOWN, .hit_bytes = UNKNOWN },
		{ call, identity_of(&correlator->identities, call->file) },
		call->start_ns,
		.waited_from_ns = time_ns,
	};
	struct call_row *row = &matching.row;
	if (!known(call->start_ns)) {
		TRY(match_fault(correlator, &matching));
		row->disk_ns = UNKNOWN;
		if (row->effect.disk_count > 0)
			await_reads(correlator, &matching, UNKNOWN);
	} else if (!call->is_undisturbed) {
		TRY(match_call(correlator, &matching));
	}
	bool is_direct_operation = is_asynchronous(call->interface) && call->io_mode == MODE_DIRECT;
	if (known(row->effect.disk_read_bytes) && !is_direct_operation &&
	    row->effect.disk_read_bytes < call->queued_read_bytes) {
		row->effect.async_ns = UNKNOWN;
		await_reads(correlator, &matching,
			    call->queued_read_bytes - row->effect.disk_read_bytes);
	}
	settle_waits(&matching);
	TRY(count_hits(correlator, &matching));
	if (is_sync(call->type) && !call_syncs_range(call))
		dirty_writes_note_sync(&correlator->dirty, call, matching.search.identity);
	correlator->synchronous_write_count -= is_synchronous_write(call);
	correlator->asynchronous_write_count -= is_asynchronous_write(call);
	bool is_dirty = left_data_dirty(row);
	if (is_dirty) {
		row->effect.async_ns = UNKNOWN;
		if (!row->effect.disk_written_bytes)
			row->effect.disk_written_bytes = UNKNOWN;
	}
	TRY(correlator->sink.store(correlator->sink.target, row));
	return is_dirty ? await_writeback(correlator, &matching) : NULL;
}

/* An unknown end wraps round to the last place. */
static bool ends_before(const void *left, const void *right)
{
	const struct file_call *a = left, *b = right;
	return (uint64_t)a->end_ns < (uint64_t)b->end_ns;
}

struct error *correlator_advance(struct correlator *correlator, int64_t horizon_ns)
{
	if (!correlator->is_sorted)
		TRY(sort_nearly_sorted(correlator->calls.items, correlator->calls.count,
				       sizeof(struct file_call), ends_before));
	correlator->is_sorted = true;
	for (; correlator_waiting(correlator); correlator->stored_count++) {
		const struct file_call *call = &correlator->calls.items[correlator->stored_count];
		if (!known(call->end_ns) || call->end_ns > horizon_ns)
			break;
		TRY(store_call(correlator, call, call->end_ns));
	}
	return NULL;
}

struct error *correlator_finish(struct correlator *correlator, int64_t end_ns)
{
	TRY(correlator_advance(correlator, INT64_MAX));
	for (; correlator_waiting(correlator); correlator->stored_count++)
		TRY(store_call(correlator, &correlator->calls.items[correlator->stored_count],
			       end_ns));
	return dirty_writes_finish(&correlator->dirty);
}

/* The synchronous write that this writeback is for, which has yet to return. */
static const struct file_call *find_write_in_progress(const struct correlator *correlator,
						      const struct extent_io *io)
{
	size_t left = correlator->synchronous_write_count;
	for (size_t i = 0; left && i < MIN(correlator_waiting(correlator), MAX_WRITE_SEARCH); i++) {
		const struct file_call *call =
			&correlator->calls.items[correlator->stored_count + i];
		if (!is_synchronous_write(call))
			continue;
		struct call_search search = { call,
					      identity_of(&correlator->identities, call->file) };
		if (call->start_ns <= io->start_ns && call->result > 0 &&
		    overlaps_call(&search, io) == ANSWER_YES)
			return call;
		left--;
	}
	return NULL;
}

static struct error *take_extent(struct correlator *correlator, const struct ledger_row *row,
				 const struct part *extent, bool is_first)
{
	const struct request *request = row->request;
	const struct origin *origin = &extent->origin;
	uint32_t size_bytes = MIN(MAX(extent->size_bytes, 0), UINT32_MAX);
	struct extent_io *io = &correlator->ios[correlator->io_count++ % KEPT_EXTENT_IOS];
	*io = (struct extent_io){
		row->io_id,
		known(request->init_ns) ? request->init_ns - MAX(request->volume_ns, 0) :
					  row->time_ns,
		row->time_ns,
		origin->kind == KIND_RAW ? extent->offset_bytes : extent->file_offset_bytes,
		size_bytes,
		size_bytes,
		origin->process,
		origin->thread,
		origin->submitter,
		identity_of(&correlator->identities, origin->file),
		origin->volume ? origin->volume : request->disk,
		request->disk,
		request->io_type,
		origin->kind,
		origin->io_mode,
		origin->attribution,
		.has_count = is_first,
		.is_complete = known(request->complete_ns),
	};
	if (is_writeback(io))
		return dirty_writes_settle(&correlator->dirty, io,
					   find_write_in_progress(correlator, io), 0);
	if (io->io_type == IO_WRITE && may_carry_cached_data(io))
		dirty_writes_note_unplaced(&correlator->dirty, io);
	TRY(cache_misses_note_io(&correlator->misses, io));
	return io->io_type == IO_READ ? give_to_reader(correlator, io) : NULL;
}

struct error *correlator_take_rows(struct correlator *correlator, const struct ledger_row *rows,
				   size_t count)
{
	for (const struct ledger_row *row = rows; row < rows + count; row++) {
		const struct request *request = row->request;
		TRY(correlator_advance(correlator, row->time_ns - 1));
		for (uint32_t i = 0; i < request->extent_count; i++)
			TRY(take_extent(correlator, row, &request->parts[request->part_count + i],
					!i));
		if (!request->extent_count)
			TRY(take_extent(correlator, row,
					&(struct part){ request->origin, request->size_bytes,
							request->offset_bytes,
							request->file_offset_bytes },
					true));
	}
	return NULL;
}
