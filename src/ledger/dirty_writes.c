#include "ledger/dirty_writes.h"

#include "base/cleanup.h"
#include "base/hash.h"

#define BLOCK_BYTES 4096
#define CHUNK_BLOCKS 64
#define CHUNK_BYTES ((int64_t)CHUNK_BLOCKS * BLOCK_BYTES)
#define GRAIN_BYTES (BLOCK_BYTES / 64)
#define MAX_SPANS (UINT64_C(2) * MAX_DIRTY_WRITES)
#define BUCKET_COUNT (1 << 17)
#define DEVICE_BUCKETS 256

struct dirty_write {
	int64_t call_id, start_ns, end_ns;
	int64_t written_back_ns; /* UNKNOWN until some of it is */
	int64_t offset_bytes;
	uint32_t size_bytes, identity, device;
	uint32_t dirty_blocks : 30;
	bool is_synchronous : 1;
	bool is_uncertain : 1; /* a writeback may or may not have carried it */
	struct call_effect effect;
};

/* One write's blocks in one chunk. Serials count from 1, and tell when a slot has been reused. */
struct dirty_span {
	uint64_t older, write;
	uint64_t blocks; /* a bit for each that is still dirty */
	uint32_t identity, chunk;
};

/* Of a file or a device. One that loses its slot to another only leaves more writes unknown. */
struct sync_state {
	uint32_t id;
	bool is_deleted;
	int64_t synced_ns; /* when its latest sync began */
};

struct dirty_tables {
	struct dirty_write writes[MAX_DIRTY_WRITES];
	struct dirty_span spans[MAX_SPANS];
	uint64_t newest_spans[BUCKET_COUNT]; /* serials, by the hash of a file and a chunk */
	int64_t unplaced_ns[BUCKET_COUNT];   /* by file: its last writeback of unknown bytes */
	struct sync_state files[BUCKET_COUNT], devices[DEVICE_BUCKETS];
};

/* One write in one chunk of a file. Each set of blocks has a bit for each. */
struct written_blocks {
	uint64_t write; /* a serial; 0 for a write in progress */
	int64_t offset_bytes, size_bytes;
	uint64_t blocks;
	uint64_t rewriting, displaced; /* of those; 0 until they are found */
};

/* How many blocks of a write the current writeback carries. */
struct carried_write {
	uint64_t write;
	int64_t blocks;
};

struct error *dirty_writes_init(struct dirty_writes *dirty, const struct call_sink *sink)
{
	*dirty = (struct dirty_writes){ sink, calloc(1, sizeof(*dirty->tables)) };
	return dirty->tables ? NULL : error_no_memory();
}

void dirty_writes_free(struct dirty_writes *dirty)
{
	free(TAKE(dirty->tables));
	vector_free(&dirty->carried);
	vector_free(&dirty->writes_carried);
}

static struct dirty_write *write_at(const struct dirty_writes *dirty, uint64_t serial)
{
	return &dirty->tables->writes[serial % MAX_DIRTY_WRITES];
}

static uint64_t *newest_span(const struct dirty_writes *dirty, uint32_t identity, uint32_t chunk)
{
	return &dirty->tables->newest_spans[hash_mix(hash_mix(1, identity), chunk) % BUCKET_COUNT];
}

/* Those of the chunk's blocks that the range touches. */
static uint64_t blocks_in(int64_t chunk, int64_t from_bytes, int64_t size_bytes)
{
	int64_t from = from_bytes - chunk * CHUNK_BYTES;
	if (from >= CHUNK_BYTES || from + size_bytes <= 0)
		return 0;
	int first = MAX(from, 0) / BLOCK_BYTES;
	int last = MIN(from + size_bytes - 1, CHUNK_BYTES - 1) / BLOCK_BYTES;
	return UINT64_MAX >> (CHUNK_BLOCKS - 1 - last) & UINT64_MAX << first;
}

#define FOR_EACH_CHUNK(chunk, from_bytes, size_bytes)                         \
	for (int64_t chunk = (from_bytes) / CHUNK_BYTES; /* NOLINT: a name */ \
	     (chunk) <= ((from_bytes) + ((size_bytes)-1)) / CHUNK_BYTES; (chunk)++)

void dirty_writes_add(struct dirty_writes *dirty, const struct call_row *row, uint32_t identity)
{
	const struct file_call *call = row->call;
	struct dirty_write *write = write_at(dirty, ++dirty->write_count);
	*write = (struct dirty_write){ row->call_id,
				       call->start_ns,
				       call->end_ns,
				       UNKNOWN,
				       call->file_offset_bytes,
				       call->result,
				       identity,
				       call_device(call),
				       .is_synchronous = call->is_synchronous,
				       .effect = row->effect };
	FOR_EACH_CHUNK(chunk, call->file_offset_bytes, call->result)
	{
		uint64_t *newest = newest_span(dirty, identity, chunk);
		uint64_t blocks = blocks_in(chunk, call->file_offset_bytes, call->result);
		dirty->tables->spans[++dirty->span_count % MAX_SPANS] =
			(struct dirty_span){ *newest, dirty->write_count, blocks, identity, chunk };
		*newest = dirty->span_count;
		write->dirty_blocks += __builtin_popcountll(blocks);
	}
}

static struct sync_state *put_sync_state(struct sync_state *states, size_t count, uint32_t id)
{
	struct sync_state *state = &states[id % count];
	if (state->id != id)
		*state = (struct sync_state){ id };
	return state;
}

static struct sync_state get_sync_state(const struct sync_state *states, size_t count, uint32_t id)
{
	return id && states[id % count].id == id ? states[id % count] : (struct sync_state){ id };
}

void dirty_writes_note_sync(struct dirty_writes *dirty, const struct file_call *call,
			    uint32_t identity)
{
	struct dirty_tables *tables = dirty->tables;
	if (call->result != 0 || call->kind == KIND_RAW)
		return;
	int64_t *synced_ns =
		call->type == CALL_SYNC ?
			&dirty->synced_ns :
		call->type == CALL_SYNCFS ?
			&put_sync_state(tables->devices, DEVICE_BUCKETS, call_device(call))
				 ->synced_ns :
			&put_sync_state(tables->files, BUCKET_COUNT, identity)->synced_ns;
	*synced_ns = MAX(*synced_ns, call->start_ns);
}

void dirty_writes_note_deletion(struct dirty_writes *dirty, uint32_t identity)
{
	put_sync_state(dirty->tables->files, BUCKET_COUNT, identity)->is_deleted = true;
}

void dirty_writes_note_unplaced(struct dirty_writes *dirty, const struct extent_io *io)
{
	dirty->unplaced_ns = MAX(dirty->unplaced_ns, io->start_ns);
}

static bool was_synced(const struct dirty_writes *dirty, const struct dirty_write *write)
{
	const struct dirty_tables *tables = dirty->tables;
	return write->end_ns < dirty->synced_ns ||
	       write->end_ns <
		       get_sync_state(tables->files, BUCKET_COUNT, write->identity).synced_ns ||
	       write->end_ns <
		       get_sync_state(tables->devices, DEVICE_BUCKETS, write->device).synced_ns;
}

/* Its data may have gone with a writeback of its file that could not be placed. */
static bool may_have_gone_unplaced(const struct dirty_writes *dirty,
				   const struct dirty_write *write)
{
	return write->start_ns < dirty->tables->unplaced_ns[write->identity % BUCKET_COUNT];
}

/* One that never reached a disk has no async time. */
static struct error *amend(struct dirty_writes *dirty, struct dirty_write *write)
{
	if (!write->dirty_blocks && !write->is_uncertain) {
		write->effect.disk_written_bytes = MAX(write->effect.disk_written_bytes, 0);
		if (known(write->written_back_ns) || write->effect.disk_written_bytes)
			write->effect.async_ns =
				MAX(write->end_ns, write->written_back_ns) - write->start_ns;
	}
	return dirty->sink->amend(dirty->sink->target, write->call_id, &write->effect);
}

static bool is_kept(const struct dirty_writes *dirty, uint64_t serial)
{
	return serial && dirty->span_count - serial < MAX_SPANS &&
	       dirty->write_count - dirty->tables->spans[serial % MAX_SPANS].write <
		       MAX_DIRTY_WRITES;
}

/* Cleans the blocks that the writeback carries, and lists the writes, from `first_write` on. */
static struct error *clean_chunk(struct dirty_writes *dirty, const struct extent_io *io,
				 int64_t chunk, uint64_t first_write)
{
	uint64_t carried = blocks_in(chunk, io->file_offset_bytes, io->size_bytes);
	uint64_t *link = newest_span(dirty, io->identity, chunk);
	while (is_kept(dirty, *link)) {
		struct dirty_span *span = &dirty->tables->spans[*link % MAX_SPANS];
		const struct dirty_write *write = write_at(dirty, span->write);
		if (span->write < first_write)
			break;
		if (span->identity == io->identity && span->chunk == (uint32_t)chunk &&
		    span->blocks & carried && write->start_ns <= io->start_ns) {
			TRY(vector_push(&dirty->carried,
					(struct written_blocks){ span->write, write->offset_bytes,
								 write->size_bytes,
								 span->blocks & carried }));
			span->blocks &= ~carried;
		}
		if (span->blocks)
			link = &span->older;
		else
			*link = span->older;
	}
	return NULL;
}

struct block_range {
	int from, to;
};

static struct block_range range_in_block(const struct written_blocks *write, int64_t chunk,
					 int block)
{
	int64_t from = write->offset_bytes - (chunk * CHUNK_BYTES + (int64_t)block * BLOCK_BYTES);
	return (struct block_range){ MAX(from, 0), MIN(from + write->size_bytes, BLOCK_BYTES) };
}

static void find_rewriting(int64_t chunk, struct written_blocks *writes, size_t count)
{
	uint64_t written_grains[CHUNK_BLOCKS] = { 0 };
	int ends[CHUNK_BLOCKS] = { 0 };
	for (size_t i = count; i--;) {
		struct written_blocks *write = &writes[i];
		for (uint64_t left = write->blocks; left; left &= left - 1) {
			int block = __builtin_ctzll(left);
			struct block_range range = range_in_block(write, chunk, block);
			uint64_t grains = UINT64_MAX >> (63 - (range.to - 1) / GRAIN_BYTES) &
					  UINT64_MAX << range.from / GRAIN_BYTES;
			/* An append can share a grain with the write before it. */
			if (!write->offset_bytes ||
			    (range.from < ends[block] && grains & written_grains[block]))
				write->rewriting |= UINT64_C(1) << block;
			written_grains[block] |= grains;
			ends[block] = MAX(ends[block], range.to);
		}
	}
}

/*
 * Finds which writes no longer have bytes in a dirty block. No probe reports a truncation, and it
 * looks just like an overwrite. So a write over earlier bytes, or at the start of the file,
 * displaces the earlier writes from its own offset to the end of the block. The newest comes first.
 */
static void find_displaced_blocks(int64_t chunk, struct written_blocks *writes, size_t count)
{
	if (count < 2)
		return;
	find_rewriting(chunk, writes, count);
	int rewritten_bytes[CHUNK_BLOCKS] = { 0 }; /* at the end of each block */
	for (struct written_blocks *write = writes; write < writes + count; write++) {
		for (uint64_t left = write->blocks; left; left &= left - 1) {
			int block = __builtin_ctzll(left);
			int rest_bytes = BLOCK_BYTES - range_in_block(write, chunk, block).from;
			if (rest_bytes <= rewritten_bytes[block])
				write->displaced |= UINT64_C(1) << block;
			else if (write->rewriting >> block & 1)
				rewritten_bytes[block] = rest_bytes;
		}
	}
}

/* Adds to *explained the blocks that the write has a share in. */
static struct error *add_carried_write(struct dirty_writes *dirty,
				       const struct written_blocks *carried, uint64_t *explained)
{
	struct dirty_write *write = write_at(dirty, carried->write);
	uint64_t kept = carried->blocks & ~carried->displaced;
	/* If it outlasted a sync it was truncated away, or else lay in a journal until now. */
	write->is_uncertain |=
		may_have_gone_unplaced(dirty, write) || (kept && was_synced(dirty, write));
	if (write->is_uncertain)
		return NULL;
	write->dirty_blocks -= __builtin_popcountll(carried->displaced);
	if (!kept)
		return write->dirty_blocks ? NULL : amend(dirty, write);
	*explained |= kept;
	struct carried_write share = { carried->write, __builtin_popcountll(kept) };
	size_t count = dirty->writes_carried.count;
	if (!count || dirty->writes_carried.items[count - 1].write != share.write)
		return vector_push(&dirty->writes_carried, share);
	dirty->writes_carried.items[count - 1].blocks += share.blocks;
	return NULL;
}

static struct error *credit(struct dirty_writes *dirty, struct extent_io *io,
			    const struct carried_write *share, int64_t bytes)
{
	struct dirty_write *write = write_at(dirty, share->write);
	bytes = extent_io_claim(io, bytes, &write->effect);
	write->dirty_blocks -= share->blocks;
	write->written_back_ns = MAX(write->written_back_ns, io->end_ns);
	TRY(dirty->sink->link(dirty->sink->target,
			      &(struct call_link){ write->call_id, io->io_id, bytes, true }));
	return amend(dirty, write);
}

struct error *dirty_writes_settle(struct dirty_writes *dirty, struct extent_io *io,
				  const struct file_call *in_progress, uint64_t first_write)
{
	if (!known(io->file_offset_bytes)) {
		int64_t *latest_ns = &dirty->tables->unplaced_ns[io->identity % BUCKET_COUNT];
		*latest_ns = MAX(*latest_ns, io->start_ns);
		return NULL;
	}
	int64_t bytes = 0, all_blocks = 0, blocks_before = 0;
	dirty->writes_carried.count = 0;
	FOR_EACH_CHUNK(chunk, io->file_offset_bytes, io->size_bytes)
	{
		dirty->carried.count = 0;
		if (in_progress) {
			int64_t from = in_progress->file_offset_bytes, size = in_progress->result;
			TRY(vector_push(&dirty->carried,
					(struct written_blocks){ 0, from, size,
								 blocks_in(chunk, from, size) }));
		}
		TRY(clean_chunk(dirty, io, chunk, first_write));
		find_displaced_blocks(chunk, dirty->carried.items, dirty->carried.count);
		uint64_t explained = 0;
		vector_for_each(carried, &dirty->carried) {
			if (carried->write)
				TRY(add_carried_write(dirty, carried, &explained));
		}
		bytes += (int64_t)__builtin_popcountll(explained) * BLOCK_BYTES;
	}
	bytes = MIN(bytes, io->unclaimed_bytes);
	vector_for_each(share, &dirty->writes_carried)
		all_blocks += share->blocks;
	vector_for_each(share, &dirty->writes_carried) {
		TRY(credit(dirty, io, share,
			   part_share(bytes, blocks_before, share->blocks, all_blocks)));
		blocks_before += share->blocks;
	}
	return NULL;
}

/* Where the device is unknown, the writeback may have gone to one that is not recorded. */
static bool is_gone(const struct dirty_writes *dirty, const struct dirty_write *write)
{
	if (!write->device || write->start_ns < dirty->unplaced_ns ||
	    may_have_gone_unplaced(dirty, write))
		return false;
	return write->is_synchronous || was_synced(dirty, write) ||
	       get_sync_state(dirty->tables->files, BUCKET_COUNT, write->identity).is_deleted;
}

struct error *dirty_writes_finish(struct dirty_writes *dirty)
{
	for (uint64_t age = MIN(dirty->write_count, MAX_DIRTY_WRITES); age--;) {
		struct dirty_write *write = write_at(dirty, dirty->write_count - age);
		if (write->dirty_blocks && is_gone(dirty, write)) {
			write->dirty_blocks = 0;
			TRY(amend(dirty, write));
		}
	}
	return NULL;
}
