#include "ledger/cache_misses.h"

#include "base/cleanup.h"
#include "base/hash.h"

#define CHUNK_BYTES (64 * KIB)
#define CHUNK_BUCKETS (1 << 17)
#define FILE_BUCKETS (1 << 16)
#define PROCESS_BUCKETS (1 << 12)
#define OPEN_FILE_BUCKETS (1 << 16)

struct byte_range {
	int64_t from, to;
};

/* Bytes of one chunk that came from a disk and that no call has asked for. Serials start at 1. */
struct unread_extent {
	uint64_t older;
	int64_t arrived_ns;
	uint32_t identity, chunk, process;
	uint16_t first, last; /* in the chunk */
};

/* What one process has done with one file. */
struct open_file {
	uint32_t identity, process;
	int64_t since_ns; /* when it first asked for bytes; INT64_MAX until then */
	bool was_opened, was_read;
};

/* Each time is the nanosecond after the latest such event, and 0 if there was none. */
struct cache_tables {
	uint64_t extent_count;
	struct unread_extent extents[MAX_UNREAD_EXTENTS];
	uint64_t newest_extents[CHUNK_BUCKETS];
	struct open_file open_files[OPEN_FILE_BUCKETS];
	/* Files and processes that share a bucket can only make more reads unknown. */
	struct file_times {
		int64_t fetched_ns;
		int64_t unplaced_ns; /* unknown bytes of it were fetched, or asked for */
	} files[FILE_BUCKETS];
	int64_t unnamed_ns[PROCESS_BUCKETS]; /* the process fetched bytes of an unknown file */
};

struct error *cache_misses_init(struct cache_misses *misses)
{
	*misses = (struct cache_misses){ calloc(1, sizeof(*misses->tables)) };
	return misses->tables ? NULL : error_no_memory();
}

void cache_misses_free(struct cache_misses *misses)
{
	free(TAKE(misses->tables));
	vector_free(&misses->missed);
}

static uint64_t hash_pair(uint32_t first, uint32_t second)
{
	return hash_mix(hash_mix(1, first), second);
}

static struct open_file *find_open_file(struct cache_tables *tables, uint32_t identity,
					uint32_t process)
{
	struct open_file *file =
		&tables->open_files[hash_pair(identity, process) % OPEN_FILE_BUCKETS];
	return file->identity == identity && file->process == process ? file : NULL;
}

static struct open_file *put_open_file(struct cache_tables *tables, uint32_t identity,
				       uint32_t process, int64_t since_ns)
{
	struct open_file *file = find_open_file(tables, identity, process);
	if (!file) {
		file = &tables->open_files[hash_pair(identity, process) % OPEN_FILE_BUCKETS];
		*file = (struct open_file){ identity, process, INT64_MAX };
	}
	file->since_ns = MIN(file->since_ns, MAX(since_ns, 0));
	return file;
}

/*
 * Another process's readahead was simply cached if it was there before this one began to read. So
 * is what a process fetched without reading, as a tool that warms the cache does.
 */
static bool is_miss(struct cache_tables *tables, const struct unread_extent *extent,
		    const struct open_file *reader)
{
	if (extent->process == reader->process)
		return true;
	if (extent->arrived_ns < reader->since_ns)
		return false;
	const struct open_file *fetcher = find_open_file(tables, extent->identity, extent->process);
	return !fetcher || fetcher->was_read || !fetcher->was_opened;
}

static uint64_t *newest_extent(struct cache_tables *tables, uint32_t identity, uint32_t chunk)
{
	return &tables->newest_extents[hash_pair(identity, chunk) % CHUNK_BUCKETS];
}

static void add_extent(struct cache_tables *tables, struct unread_extent extent)
{
	uint64_t *newest = newest_extent(tables, extent.identity, extent.chunk);
	extent.older = TAKE_VALUE(*newest, ++tables->extent_count);
	tables->extents[*newest % MAX_UNREAD_EXTENTS] = extent;
}

/* The range's bytes in one chunk. */
static struct unread_extent extent_in(uint32_t identity, int64_t chunk, struct byte_range range)
{
	int64_t base = chunk * CHUNK_BYTES;
	return (struct unread_extent){ .identity = identity,
				       .chunk = chunk,
				       .first = MAX(range.from - base, 0),
				       .last = MIN(range.to - base, CHUNK_BYTES) - 1 };
}

static struct error *remove_in_chunk(struct cache_misses *misses, struct unread_extent asked,
				     int64_t base, const struct open_file *reader)
{
	struct cache_tables *tables = misses->tables;
	uint64_t *link = newest_extent(tables, asked.identity, asked.chunk);
	while (*link && tables->extent_count - *link < MAX_UNREAD_EXTENTS) {
		struct unread_extent *extent = &tables->extents[*link % MAX_UNREAD_EXTENTS];
		int first = MAX(extent->first, asked.first), last = MIN(extent->last, asked.last);
		if (extent->identity != asked.identity || extent->chunk != asked.chunk ||
		    first > last || (reader && !is_miss(tables, extent, reader))) {
			link = &extent->older;
			continue;
		}
		if (reader)
			TRY(vector_push(&misses->missed,
					(struct byte_range){ base + first, base + last + 1 }));
		struct unread_extent whole = *extent;
		if (first > whole.first)
			extent->last = first - 1;
		else if (last < whole.last)
			extent->first = last + 1;
		else
			*link = extent->older;
		/* Extents do not overlap, so no other has any of these bytes. */
		if (whole.first <= asked.first && asked.last <= whole.last) {
			if (first > whole.first && last < whole.last) {
				whole.first = last + 1;
				add_extent(tables, whole);
			}
			break;
		}
	}
	return NULL;
}

/* With a reader, only its misses are removed, and are listed: the rest await their own reader. */
static struct error *remove_range(struct cache_misses *misses, uint32_t identity,
				  struct byte_range range, const struct open_file *reader)
{
	if (!misses->tables->files[identity % FILE_BUCKETS].fetched_ns || range.from >= range.to)
		return NULL;
	for (int64_t chunk = range.from / CHUNK_BYTES; chunk <= (range.to - 1) / CHUNK_BYTES;
	     chunk++)
		TRY(remove_in_chunk(misses, extent_in(identity, chunk, range), chunk * CHUNK_BYTES,
				    reader));
	return NULL;
}

static struct byte_range range_of(int64_t offset_bytes, int64_t size_bytes)
{
	return (struct byte_range){
		offset_bytes, offset_bytes + MIN(size_bytes, INT64_MAX - MAX(offset_bytes, 0))
	};
}

struct error *cache_misses_note_io(struct cache_misses *misses, const struct extent_io *io)
{
	struct cache_tables *tables = misses->tables;
	uint32_t identity = io->identity;
	if (!may_carry_cached_data(io) || io->io_type != IO_READ)
		return NULL;
	if (!identity) {
		tables->unnamed_ns[io->process % PROCESS_BUCKETS] = io->end_ns + 1;
		return NULL;
	}
	struct file_times *times = &tables->files[identity % FILE_BUCKETS];
	put_open_file(tables, identity, io->process, io->start_ns);
	times->fetched_ns = io->end_ns + 1;
	if (!known(io->file_offset_bytes)) {
		times->unplaced_ns = times->fetched_ns;
		return NULL;
	}
	struct byte_range range = range_of(io->file_offset_bytes, io->size_bytes);
	TRY(remove_range(misses, identity, range, NULL));
	for (int64_t chunk = range.from / CHUNK_BYTES; chunk <= (range.to - 1) / CHUNK_BYTES;
	     chunk++) {
		struct unread_extent extent = extent_in(identity, chunk, range);
		extent.arrived_ns = io->end_ns;
		extent.process = io->process;
		add_extent(tables, extent);
	}
	return NULL;
}

struct error *cache_misses_note_call(struct cache_misses *misses, const struct file_call *call,
				     uint32_t identity)
{
	if (identity && call->type == CALL_OPEN)
		put_open_file(misses->tables, identity, call->process, INT64_MAX)->was_opened =
			true;
	if (!identity || (call->type != CALL_WRITE && call->type != CALL_FAULT) ||
	    !known(call->file_offset_bytes) || call_size_bytes(call) <= 0)
		return NULL;
	return remove_range(misses, identity,
			    range_of(call->file_offset_bytes, call_size_bytes(call)), NULL);
}

struct error *cache_misses_note_late(struct cache_misses *misses, const struct extent_io *io)
{
	return vector_push(&misses->missed, range_of(io->file_offset_bytes, io->size_bytes));
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct byte_range *)left)->from,
		       ((const struct byte_range *)right)->from);
}

/* Empties the list, in which a byte may be more than once. */
static int64_t take_missed_bytes(struct cache_misses *misses, struct byte_range asked)
{
	int64_t bytes = 0;
	vector_sort(&misses->missed, compare_starts);
	vector_for_each(range, &misses->missed) {
		int64_t from = MAX(range->from, asked.from), to = MIN(range->to, asked.to);
		if (from < to) {
			bytes += to - from;
			asked.from = to;
		}
	}
	misses->missed.count = 0;
	return bytes;
}

struct error *cache_misses_count(struct cache_misses *misses, struct call_row *row,
				 uint32_t identity)
{
	const struct file_call *call = row->call;
	struct cache_tables *tables = misses->tables;
	row->hit_bytes = UNKNOWN;
	if (!identity)
		return NULL;
	struct file_times *times = &tables->files[identity % FILE_BUCKETS];
	struct open_file *reader = put_open_file(tables, identity, call->process, call->start_ns);
	reader->was_read = true;
	int64_t missed_bytes = 0;
	if (known(call->file_offset_bytes)) {
		struct byte_range asked = range_of(call->file_offset_bytes, call->result);
		TRY(remove_range(misses, identity, asked, reader));
		missed_bytes = take_missed_bytes(misses, asked);
	} else if (times->fetched_ns > reader->since_ns) {
		times->unplaced_ns = row->time_ns + 1;
	}
	/* No row stands for what it slept on, as on RAID 5, whose reads are not the file's own. */
	bool slept_unexplained = call->slept_for_io && !row->waited_count && !missed_bytes;
	if (slept_unexplained && call->queued_read_bytes && !row->effect.disk_count)
		times->unplaced_ns = row->time_ns + 1;
	bool may_have_missed_more =
		slept_unexplained || !known(row->effect.disk_count) ||
		tables->unnamed_ns[call->process % PROCESS_BUCKETS] > reader->since_ns;
	if (times->unplaced_ns <= reader->since_ns &&
	    (missed_bytes == call->result || !may_have_missed_more))
		row->hit_bytes = call->result - missed_bytes;
	return NULL;
}
