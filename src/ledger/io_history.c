#include "ledger/io_history.h"

#include <stdlib.h>

#include "base/cleanup.h"

/* About a seek. A disk that was never seen idle is not taken to need longer by itself. */
#define MAX_ASSUMED_LATENCY_NS (10 * NS_PER_MS)

struct error *io_history_init(struct io_history *history)
{
	*history = (struct io_history){ calloc(KEPT_SERVED_IOS, sizeof(struct served_io)),
					.disks = MAP_OF(uint32_t, struct disk_service) };
	return history->ios ? NULL : error_no_memory();
}

void io_history_free(struct io_history *history)
{
	free(TAKE(history->ios));
	map_free(&history->disks);
}

static struct disk_service *find_disk(struct io_history *history, uint32_t disk)
{
	if (history->recent && history->recent_disk == disk)
		return history->recent;
	bool added;
	history->recent_disk = disk;
	history->recent = map_put(&history->disks, &disk, &added);
	if (history->recent && added) {
		history->recent->last_end_ns = INT64_MIN;
		for (int type = 0; type < IO_TYPE_COUNT; type++)
			history->recent->best_ns[type] = INT64_MAX;
	}
	return history->recent;
}

static inline __attribute__((always_inline)) void
add_part(struct io_history *history, struct served_io io, const struct origin *origin)
{
	/* Of all that a worker does, only a file system's discards are its own doing. */
	io.is_workers = origin->is_workers && io.io_type != IO_DISCARD;
	io.process = io.is_workers ? 0 : origin->process;
	io.thread = io.is_workers ? 0 : origin->thread;
	io.submitter = origin->submitter;
	io.file = origin->file;
	io.volume = origin->volume;
	io.kind = origin->kind;
	io.io_mode = origin->io_mode;
	io.attribution = origin->attribution;
	history->ios[history->count++ % KEPT_SERVED_IOS] = io;
}

struct error *io_history_add(struct io_history *history, const struct ledger_row *row)
{
	const struct request *request = row->request;
	bool is_complete = known(request->complete_ns);
	if (!request->disk || (!is_complete && request->state != STATE_UNFINISHED))
		return NULL;
	struct disk_service *disk = find_disk(history, request->disk);
	if (!disk)
		return error_no_memory();
	/* One whose start was not seen was ahead of all that were. */
	int64_t init_ns = known(request->init_ns) ? request->init_ns : MIN(row->time_ns, 0);
	int64_t issue_ns = known(request->issue_ns) ? request->issue_ns :
			   is_complete		    ? init_ns :
						      INT64_MAX;
	if (request->state == STATE_COMPLETE && !request->error) {
		int64_t *best_ns = &disk->best_ns[request->io_type];
		*best_ns = MIN(*best_ns, row->time_ns - issue_ns);
		disk->was_alone[request->io_type] |= !row->derived.qd_init;
	}
	struct served_io io = {
		row->io_id,
		init_ns - MAX(request->volume_ns, 0),
		issue_ns,
		row->time_ns,
		row->time_ns - MAX(init_ns, disk->last_end_ns),
		MIN(MAX(request->size_bytes, 0), UINT32_MAX),
		.disk = request->disk,
		.share = WHOLE_SHARE,
		.io_type = request->io_type,
		.was_throttled = request->flags >> FLAG_THROTTLED & 1,
	};
	disk->last_end_ns = row->time_ns;
	if (!request->part_count)
		add_part(history, io, &request->origin);
	int64_t before_bytes = 0;
	for (const struct part *part = request->parts;
	     part && part < request->parts + request->part_count;
	     before_bytes += part++->size_bytes) {
		io.size_bytes = part->size_bytes;
		io.share = part_share(WHOLE_SHARE, before_bytes, part->size_bytes,
				      request->size_bytes);
		add_part(history, io, &part->origin);
	}
	return NULL;
}

uint64_t io_history_age_at(const struct io_history *history, int64_t time_ns)
{
	uint64_t low = 0, high = MIN(history->count, KEPT_SERVED_IOS);
	if (high && io_history_at(history, 0)->end_ns <= time_ns)
		return 0;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (io_history_at(history, middle)->end_ns > time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int64_t io_history_idle_latency_ns(const struct io_history *history, const struct served_io *io)
{
	const struct disk_service *disk = map_get(&history->disks, &io->disk);
	int64_t best_ns = disk->best_ns[io->io_type];
	return disk->was_alone[io->io_type] ? best_ns : MIN(best_ns, MAX_ASSUMED_LATENCY_NS);
}
