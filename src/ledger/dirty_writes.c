#include "ledger/dirty_writes.h"

#include "base/hash.h"

#define BLOCK_BYTES 4096
#define CHUNK_BLOCKS 64
#define CHUNK_BYTES ((int64_t)CHUNK_BLOCKS * BLOCK_BYTES)
#define MOST_SPANS (UINT64_C(2) * MOST_DIRTY_WRITES)
#define BUCKET_COUNT (1 << 17)

struct dirty_write {
	int64_t call_id, start_ns, end_ns;
	int64_t dirty_blocks;
	struct call_effect effect;
};

/* One write's blocks in one chunk. Serials count from 1, and tell when a slot has been reused. */
struct dirty_span {
	uint64_t older, write;
	uint64_t blocks; /* a bit for each that is still dirty */
	uint32_t identity, chunk;
};

/* How many blocks of a write the writeback in hand carries. */
struct cover {
	uint64_t write;
	int64_t blocks;
};

void dirty_writes_free(struct dirty_writes *dirty)
{
	free(dirty->writes);
	free(dirty->spans);
	free(dirty->newest_spans);
	free(dirty->doubts_ns);
	vector_free(&dirty->covers);
	*dirty = (struct dirty_writes){ 0 };
}

static struct error *allocate(struct dirty_writes *dirty)
{
	dirty->writes = calloc(MOST_DIRTY_WRITES, sizeof(*dirty->writes));
	dirty->spans = calloc(MOST_SPANS, sizeof(*dirty->spans));
	dirty->newest_spans = calloc(BUCKET_COUNT, sizeof(*dirty->newest_spans));
	dirty->doubts_ns = calloc(BUCKET_COUNT, sizeof(*dirty->doubts_ns));
	if (dirty->writes && dirty->spans && dirty->newest_spans && dirty->doubts_ns)
		return NULL;
	dirty_writes_free(dirty);
	return error_no_memory();
}

static size_t bucket_of(uint32_t identity, uint32_t chunk)
{
	return hash_mix(hash_mix(1, identity), chunk) % BUCKET_COUNT;
}

/* Those of the chunk's blocks that the range touches. */
static uint64_t blocks_in(int64_t chunk, int64_t from_bytes, int64_t size_bytes)
{
	int64_t from = from_bytes - chunk * CHUNK_BYTES;
	int first = MAX(from, 0) / BLOCK_BYTES;
	int last = MIN(from + size_bytes - 1, CHUNK_BYTES - 1) / BLOCK_BYTES;
	return UINT64_MAX >> (CHUNK_BLOCKS - 1 - last) & UINT64_MAX << first;
}

#define FOR_EACH_CHUNK(chunk, from_bytes, size_bytes)                         \
	for (int64_t chunk = (from_bytes) / CHUNK_BYTES; /* NOLINT: a name */ \
	     (chunk) <= ((from_bytes) + ((size_bytes)-1)) / CHUNK_BYTES; (chunk)++)

struct error *dirty_writes_add(struct dirty_writes *dirty, const struct call_row *row,
			       uint32_t identity)
{
	if (!dirty->writes)
		TRY(allocate(dirty));
	const struct file_call *call = row->call;
	struct dirty_write *write = &dirty->writes[++dirty->write_count % MOST_DIRTY_WRITES];
	*write = (struct dirty_write){ row->call_id, call->start_ns, call->end_ns, 0, row->effect };
	FOR_EACH_CHUNK(chunk, call->file_offset_bytes, call->result)
	{
		uint64_t *newest = &dirty->newest_spans[bucket_of(identity, chunk)];
		uint64_t blocks = blocks_in(chunk, call->file_offset_bytes, call->result);
		dirty->spans[++dirty->span_count % MOST_SPANS] =
			(struct dirty_span){ *newest, dirty->write_count, blocks, identity, chunk };
		*newest = dirty->span_count;
		write->dirty_blocks += __builtin_popcountll(blocks);
	}
	return NULL;
}

static bool is_kept(const struct dirty_writes *dirty, uint64_t serial)
{
	return serial && dirty->span_count - serial < MOST_SPANS &&
	       dirty->write_count - dirty->spans[serial % MOST_SPANS].write < MOST_DIRTY_WRITES;
}

/* Cleans the chunk's blocks, and adds to *explained those that some write had dirtied. */
static struct error *cover_chunk(struct dirty_writes *dirty, const struct transfer *transfer,
				 int64_t chunk, int64_t only_call_id, int64_t *explained)
{
	uint64_t carried = blocks_in(chunk, transfer->file_offset_bytes, transfer->size_bytes);
	uint64_t cleaned = 0;
	uint64_t *link = &dirty->newest_spans[bucket_of(transfer->identity, chunk)];
	while (is_kept(dirty, *link)) {
		struct dirty_span *span = &dirty->spans[*link % MOST_SPANS];
		const struct dirty_write *write = &dirty->writes[span->write % MOST_DIRTY_WRITES];
		if (only_call_id && write->call_id != only_call_id)
			break;
		if (span->identity == transfer->identity && span->chunk == (uint32_t)chunk &&
		    span->blocks & carried && write->start_ns <= transfer->start_ns) {
			struct cover cover = { span->write,
					       __builtin_popcountll(span->blocks & carried) };
			struct cover *last = dirty->covers.count ?
						     &dirty->covers.items[dirty->covers.count - 1] :
						     NULL;
			if (last && last->write == cover.write)
				last->blocks += cover.blocks;
			else
				TRY(vector_push(&dirty->covers, cover));
			cleaned |= span->blocks & carried;
			span->blocks &= ~carried;
		}
		if (span->blocks)
			link = &span->older;
		else
			*link = span->older;
	}
	*explained += (int64_t)__builtin_popcountll(cleaned) * BLOCK_BYTES;
	return NULL;
}

static struct error *credit(struct dirty_writes *dirty, struct transfer *transfer,
			    const struct cover *cover, int64_t bytes, const struct call_sink *sink)
{
	struct dirty_write *write = &dirty->writes[cover->write % MOST_DIRTY_WRITES];
	bytes = transfer_claim(transfer, bytes, &write->effect);
	write->dirty_blocks -= cover->blocks;
	if (!write->dirty_blocks)
		write->effect.async_ns = MAX(write->end_ns, transfer->end_ns) - write->start_ns;
	TRY(sink->link(sink->target,
		       &(struct call_link){ write->call_id, transfer->io_id, bytes, true }));
	return sink->amend(sink->target, write->call_id, &write->effect);
}

/* Its data may have gone with a writeback that could not be placed, and this be another's. */
static void drop_doubtful(struct dirty_writes *dirty, int64_t doubt_ns)
{
	size_t kept = 0;
	vector_for_each(cover, &dirty->covers) {
		if (dirty->writes[cover->write % MOST_DIRTY_WRITES].start_ns >= doubt_ns)
			dirty->covers.items[kept++] = *cover;
	}
	dirty->covers.count = kept;
}

struct error *dirty_writes_settle(struct dirty_writes *dirty, struct transfer *transfer,
				  int64_t only_call_id, const struct call_sink *sink)
{
	if (!dirty->writes)
		return NULL;
	int64_t *doubt_ns = &dirty->doubts_ns[bucket_of(transfer->identity, 0)];
	if (!known(transfer->file_offset_bytes)) {
		*doubt_ns = MAX(*doubt_ns, transfer->start_ns);
		return NULL;
	}
	int64_t bytes = 0, all_blocks = 0, blocks_before = 0;
	dirty->covers.count = 0;
	FOR_EACH_CHUNK(chunk, transfer->file_offset_bytes, transfer->size_bytes)
	TRY(cover_chunk(dirty, transfer, chunk, only_call_id, &bytes));
	drop_doubtful(dirty, *doubt_ns);
	bytes = MIN(bytes, transfer->unclaimed_bytes);
	vector_for_each(cover, &dirty->covers)
		all_blocks += cover->blocks;
	vector_for_each(cover, &dirty->covers) {
		TRY(credit(dirty, transfer, cover,
			   part_share(bytes, blocks_before, cover->blocks, all_blocks), sink));
		blocks_before += cover->blocks;
	}
	return NULL;
}
