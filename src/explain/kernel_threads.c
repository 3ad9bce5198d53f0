#include "explain/kernel_threads.h"

#include <fnmatch.h>

#include "explain/inquiry.h"
#include "explain/ranking.h"

static const struct {
	const char *name, *pattern, *job;
} sorts[] = {
	{ NULL },
	{ "jbd2", "jbd2/*",
	  "commits ext4's journal, when a program calls fsync and otherwise every few seconds" },
	{ "ext4lazyinit", "ext4lazyinit",
	  "zeroes the inode tables of a new ext4 file system, and stops for good when done" },
	{ "kmmpd", "kmmpd-*",
	  "writes one block every few seconds, to keep ext4 from being mounted twice" },
	{ "kswapd", "kswapd[0-9]*",
	  "frees memory when it runs short, by dropping cache and swapping" },
	{ "xfsaild", "xfsaild/*",
	  "writes XFS's logged metadata to its place, so that the log can be reused" },
	{ "btrfs-transaction", "btrfs-transacti*",
	  "commits btrfs's changes, by default every 30 seconds" },
	{ "btrfs-cleaner", "btrfs-cleaner",
	  "frees the space of deleted btrfs snapshots and files" },
	{ "kworker", "kworker/*",
	  "does deferred work for others, such as writing cached data back or sending discards" },
	{ "dmcrypt_write", "dmcrypt_write*", "submits the writes that dm-crypt has encrypted" },
	{ "md_raid", "md[0-9]*_raid*",
	  "submits I/O for a software RAID array, and keeps its bitmap" },
	{ "md_resync", "md[0-9]*_resync", "checks or rebuilds a software RAID array" },
};

struct kernel_threads {
	struct inquiry *inquiry;
	struct submitted {
		int64_t count, last_id, bytes, discarded_bytes;
	} submitted[ARRAY_SIZE(sorts)];
};

uint8_t kernel_thread_sort(const char *name)
{
	for (size_t sort = 1; name && sort < ARRAY_SIZE(sorts); sort++) {
		if (fnmatch(sorts[sort].pattern, name, 0) == 0)
			return sort;
	}
	return 0;
}

const char *kernel_thread_job(uint8_t sort)
{
	return sorts[sort].job;
}

static struct error *take(void *state, const struct io *io)
{
	struct kernel_threads *threads = state;
	if (io->is_selected && io->role.kernel_thread) {
		struct submitted *submitted = &threads->submitted[io->role.kernel_thread];
		submitted->count += is_new_request(&submitted->last_id, io);
		*(io->role.io_type == IO_DISCARD ? &submitted->discarded_bytes :
						   &submitted->bytes) += io->size_bytes;
	}
	return NULL;
}

static struct error *emit(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "thread", "Thread" },
		{ "count", "Count", .unit = UNIT_COUNT },
		{ "size", "Size", .unit = UNIT_BYTES },
		{ "discarded", "Discarded", .unit = UNIT_BYTES },
		{ "job", "What it does", .is_prose = true },
	};
	const struct kernel_threads *threads = state;
	RANKING(busiest, max_rows);
	for (size_t sort = 1; sort < ARRAY_SIZE(sorts); sort++) {
		if (threads->submitted[sort].count)
			TRY(ranking_offer(&busiest, threads->submitted[sort].count, sort));
	}
	ranking_settle(&busiest);
	TRY(BEGIN_TABLE(sink, fields));
	vector_for_each(sort, &busiest.list)
		TRY(EMIT_ROW(sink, text_cell(sorts[sort->index].name), integer_cell(sort->weight),
			     integer_cell(threads->submitted[sort->index].bytes),
			     integer_cell(threads->submitted[sort->index].discarded_bytes),
			     text_cell(sorts[sort->index].job)));
	return NULL;
}

const struct examiner kernel_threads_examiner = {
	.state_size = sizeof(struct kernel_threads),
	.take = take,
	.tables =
		(const struct table_maker[]){
			{ "threads",
			  "Kernel threads that submitted I/O, for themselves or others",
			  emit,
			  { "submitter,process,io_type", "requests,size" } },
			{ NULL },
		},
};
