#include "ledger/linker.h"

#include "base/sort.h"
#include "ledger/dirty_writes.h"
#include "ledger/relation.h"

#define KEPT_RENAMINGS (1 << 18)
#define READER_BUCKETS 1024
#define READERS_PER_BUCKET 8
/* A fault's start is not known, so its read is looked for among this many. */
#define FAULT_REACH 4096

/* A call that has ended while reads that it began were in flight. */
struct reader {
	int64_t call_id, start_ns, end_ns;
	int64_t coming_bytes; /* UNKNOWN for a fault */
	uint32_t thread;
	struct call_effect effect;
};

struct linker {
	struct call_sink sink;
	VECTOR(struct file_call) calls;
	size_t stored_count; /* of those, at the front */
	bool is_sorted;
	int64_t last_call_id;
	uint64_t transfer_count;
	struct dirty_writes dirty;
	struct transfer transfers[KEPT_TRANSFERS];
	struct reader readers[READER_BUCKETS][READERS_PER_BUCKET];
	struct {
		uint32_t file, identity;
	} renamings[KEPT_RENAMINGS];
};

struct error *linker_new(const struct call_sink *sink, struct linker **result)
{
	if (!(*result = calloc(1, sizeof(**result))))
		return error_no_memory();
	(*result)->sink = *sink;
	return NULL;
}

void linker_free(struct linker *linker)
{
	if (!linker)
		return;
	vector_free(&linker->calls);
	dirty_writes_free(&linker->dirty);
	free(linker);
}

void linker_note_name(struct linker *linker, uint32_t file, uint32_t identity)
{
	if (identity && identity != file) {
		linker->renamings[file % KEPT_RENAMINGS].file = file;
		linker->renamings[file % KEPT_RENAMINGS].identity = identity;
	}
}

/* A file's identity is the id of its first name. */
static uint32_t identity_of(const struct linker *linker, uint32_t file)
{
	return linker->renamings[file % KEPT_RENAMINGS].file == file ?
		       linker->renamings[file % KEPT_RENAMINGS].identity :
		       file;
}

size_t linker_waiting(const struct linker *linker)
{
	return linker->calls.count - linker->stored_count;
}

struct error *linker_add(struct linker *linker, const struct file_call *calls, size_t count)
{
	if (!count)
		return NULL;
	vector_drop_front(&linker->calls, TAKE_VALUE(linker->stored_count, 0));
	TRY(vector_reserve(&linker->calls, linker->calls.count + count));
	memcpy(linker->calls.items + linker->calls.count, calls, count * sizeof(*calls));
	linker->calls.count += count;
	linker->is_sorted = false;
	return NULL;
}

/* The latest is 0. NULL past the earliest that is kept. */
static struct transfer *transfer_before(struct linker *linker, uint64_t age)
{
	if (age >= MIN(linker->transfer_count, KEPT_TRANSFERS))
		return NULL;
	return &linker->transfers[(linker->transfer_count - 1 - age) % KEPT_TRANSFERS];
}

struct matching {
	struct call_row row;
	struct relating relating;
	int64_t start_ns;
	int64_t waited_from_ns, waited_id; /* of the transfers so far */
	uint64_t age;			   /* of the first that ended before the call */
};

static struct error *take_related(struct linker *linker, struct matching *matching,
				  struct transfer *transfer, struct relation relation)
{
	struct call_row *row = &matching->row;
	struct call_link link = { row->call_id, transfer->io_id, .waited = relation.waited };
	link.caused = relation.caused && (transfer->unclaimed_bytes || !transfer->is_claimed);
	if (link.caused)
		link.caused_bytes = transfer_claim(transfer, INT64_MAX, &row->effect);
	if (link.waited) {
		int64_t from_ns = MAX(transfer->start_ns, matching->start_ns);
		row->disk_ns += MAX(MIN(transfer->end_ns, matching->waited_from_ns) - from_ns, 0);
		matching->waited_from_ns = MIN(matching->waited_from_ns, from_ns);
		row->waited_count += TAKE_VALUE(matching->waited_id, link.io_id) != link.io_id;
	}
	return link.caused || link.waited ? linker->sink.link(linker->sink.target, &link) : NULL;
}

static struct error *match_call(struct linker *linker, struct matching *matching)
{
	const struct transfer *earliest = transfer_before(linker, KEPT_TRANSFERS - 1);
	struct call_row *row = &matching->row;
	/* A snapshot has no rows from before its time 0. */
	if (matching->start_ns < 0 || (earliest && earliest->end_ns >= matching->start_ns)) {
		row->effect = (struct call_effect){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
		row->waited_count = row->disk_ns = UNKNOWN;
		return NULL;
	}
	for (struct transfer *transfer; (transfer = transfer_before(linker, matching->age)) &&
					transfer->end_ns >= matching->start_ns;
	     matching->age++)
		TRY(take_related(linker, matching, transfer,
				 relate(&matching->relating, transfer)));
	return NULL;
}

/* Another thread's read that does not tell its place in the file may be of any page. */
static bool may_answer_fault(const struct matching *matching, const struct transfer *transfer)
{
	return transfer->io_type == IO_READ && overlaps_call(&matching->relating, transfer) &&
	       (known(transfer->file_offset_bytes) ||
		is_from_thread(transfer, matching->row.call->thread, 0));
}

/* It waited for the latest read of its page, and asked for those that went out together with that.
 */
static struct error *match_fault(struct linker *linker, struct matching *matching)
{
	struct transfer *awaited = NULL, *transfer;
	for (int age = 0;
	     !awaited && age < FAULT_REACH && (transfer = transfer_before(linker, age)); age++) {
		if (may_answer_fault(matching, transfer))
			awaited = transfer;
	}
	if (!awaited) {
		matching->row.effect = (struct call_effect){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
		matching->row.waited_count = UNKNOWN;
		return NULL;
	}
	matching->start_ns = awaited->start_ns;
	for (uint64_t age = 0;
	     (transfer = transfer_before(linker, age)) && transfer->end_ns >= awaited->start_ns;
	     age++) {
		bool caused = transfer->identity == awaited->identity &&
			      is_from_thread(transfer, matching->row.call->thread, 0);
		TRY(take_related(linker, matching, transfer,
				 (struct relation){ caused, transfer == awaited }));
	}
	return NULL;
}

static void await_reads(struct linker *linker, const struct matching *matching,
			int64_t coming_bytes)
{
	const struct call_row *row = &matching->row;
	struct reader *bucket = linker->readers[row->call->thread % READER_BUCKETS];
	struct reader *oldest = bucket;
	for (int i = 1; i < READERS_PER_BUCKET; i++)
		oldest = bucket[i].call_id < oldest->call_id ? &bucket[i] : oldest;
	*oldest = (struct reader){ row->call_id, matching->start_ns, row->time_ns,
				   coming_bytes, row->call->thread,  row->effect };
}

static struct error *give_to_reader(struct linker *linker, struct transfer *transfer)
{
	struct reader *reader = linker->readers[transfer->thread % READER_BUCKETS];
	for (int i = 0; i < READERS_PER_BUCKET; i++, reader++) {
		if (!reader->call_id || transfer->start_ns > reader->end_ns ||
		    !is_from_thread(transfer, reader->thread, reader->start_ns))
			continue;
		struct call_link link = { reader->call_id, transfer->io_id,
					  transfer_claim(transfer, INT64_MAX, &reader->effect),
					  true };
		if (known(reader->coming_bytes) &&
		    (reader->coming_bytes -= link.caused_bytes) <= 0 && transfer->is_complete) {
			reader->effect.async_ns = transfer->end_ns - reader->start_ns;
			reader->call_id = 0;
		}
		TRY(linker->sink.link(linker->sink.target, &link));
		return linker->sink.amend(linker->sink.target, link.call_id, &reader->effect);
	}
	return NULL;
}

static bool is_writeback(const struct transfer *transfer)
{
	return transfer->io_mode == MODE_WRITEBACK && transfer->identity && transfer->is_complete;
}

/* A long or synchronous write sees some of its own data written back before it ends. */
static struct error *await_writeback(struct linker *linker, const struct matching *matching)
{
	const struct call_row *row = &matching->row;
	uint32_t identity = matching->relating.identity;
	if (!identity || !known(row->call->file_offset_bytes) || !known(row->effect.count))
		return NULL;
	TRY(dirty_writes_add(&linker->dirty, row, identity));
	for (uint64_t age = matching->age; age--;) {
		struct transfer *transfer = transfer_before(linker, age);
		if (is_writeback(transfer) && transfer->identity == identity &&
		    (transfer->unclaimed_bytes || row->call->is_synchronous))
			TRY(dirty_writes_settle(&linker->dirty, transfer, row->call_id,
						&linker->sink));
	}
	return NULL;
}

/* A direct write that the file system chose to buffer has sent no data of its own. */
static bool left_data_dirty(const struct call_row *row)
{
	return row->call->type == CALL_WRITE && row->call->result > 0 &&
	       (row->call->io_mode != MODE_DIRECT || !row->effect.written_bytes);
}

static struct error *store_call(struct linker *linker, const struct file_call *call,
				int64_t time_ns)
{
	struct matching matching = {
		{ ++linker->last_call_id, time_ns, call,
		  .effect.async_ns = difference_if_known(call->end_ns, call->start_ns),
		  .cache_hit = UNKNOWN },
		{ call, identity_of(linker, call->file) },
		call->start_ns,
		.waited_from_ns = time_ns,
	};
	struct call_row *row = &matching.row;
	if (call->type == CALL_FAULT) {
		TRY(match_fault(linker, &matching));
		row->disk_ns = UNKNOWN;
		if (row->effect.count > 0)
			await_reads(linker, &matching, UNKNOWN);
	} else if (!call->is_undisturbed) {
		TRY(match_call(linker, &matching));
	}
	if (known(row->effect.read_bytes) && row->effect.read_bytes < call->queued_read_bytes) {
		row->effect.async_ns = UNKNOWN;
		await_reads(linker, &matching, call->queued_read_bytes - row->effect.read_bytes);
	}
	if (call->type == CALL_READ && call->io_mode == MODE_BUFFERED && call->result > 0)
		row->cache_hit = !call->slept_for_io && row->waited_count <= 0;
	bool is_dirty = left_data_dirty(row);
	if (is_dirty) {
		row->effect.async_ns = UNKNOWN;
		if (!row->effect.written_bytes)
			row->effect.written_bytes = UNKNOWN;
	}
	TRY(linker->sink.store(linker->sink.target, row));
	return is_dirty ? await_writeback(linker, &matching) : NULL;
}

/* An unknown end wraps round to the last place. */
static bool ends_before(const void *left, const void *right)
{
	const struct file_call *a = left, *b = right;
	return (uint64_t)a->end_ns < (uint64_t)b->end_ns;
}

struct error *linker_advance(struct linker *linker, int64_t horizon_ns)
{
	if (!linker->is_sorted)
		TRY(sort_nearly_sorted(linker->calls.items, linker->calls.count,
				       sizeof(struct file_call), ends_before));
	linker->is_sorted = true;
	for (; linker_waiting(linker); linker->stored_count++) {
		const struct file_call *call = &linker->calls.items[linker->stored_count];
		if (!known(call->end_ns) || call->end_ns > horizon_ns)
			break;
		TRY(store_call(linker, call, call->end_ns));
	}
	return NULL;
}

struct error *linker_finish(struct linker *linker, int64_t end_ns)
{
	TRY(linker_advance(linker, INT64_MAX));
	for (; linker_waiting(linker); linker->stored_count++)
		TRY(store_call(linker, &linker->calls.items[linker->stored_count], end_ns));
	return NULL;
}

static struct error *take_stretch(struct linker *linker, const struct ledger_row *row,
				  const struct part *stretch, bool is_first)
{
	const struct request *request = row->request;
	const struct origin *origin = &stretch->origin;
	uint32_t size_bytes = MIN(MAX(stretch->size_bytes, 0), UINT32_MAX);
	struct transfer *transfer = &linker->transfers[linker->transfer_count++ % KEPT_TRANSFERS];
	*transfer = (struct transfer){
		row->io_id,
		known(request->init_ns) ? request->init_ns - MAX(request->volume_time_ns, 0) :
					  row->time_ns,
		row->time_ns,
		stretch->file_offset_bytes,
		size_bytes,
		size_bytes,
		origin->process,
		origin->thread,
		origin->submitter,
		identity_of(linker, origin->file),
		origin->volume ? origin->volume : request->disk,
		request->io_type,
		origin->kind,
		origin->io_mode,
		origin->attribution,
		.holds_count = is_first,
		.is_complete = known(request->complete_ns),
	};
	if (is_writeback(transfer))
		return dirty_writes_settle(&linker->dirty, transfer, 0, &linker->sink);
	return transfer->io_type == IO_READ ? give_to_reader(linker, transfer) : NULL;
}

struct error *linker_take_rows(struct linker *linker, const struct ledger_row *rows, size_t count)
{
	for (const struct ledger_row *row = rows; row < rows + count; row++) {
		const struct request *request = row->request;
		TRY(linker_advance(linker, row->time_ns - 1));
		for (uint32_t i = 0; i < request->stretch_count; i++)
			TRY(take_stretch(linker, row, &request->parts[request->part_count + i],
					 !i));
		if (!request->stretch_count)
			TRY(take_stretch(linker, row,
					 &(struct part){ request->origin, request->size_bytes,
							 UNKNOWN, request->file_offset_bytes },
					 true));
	}
	return NULL;
}
