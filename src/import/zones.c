#include "import/zones.h"

/* For appends that are marked as such, any size will do. */
#define MIN_SEARCHED_BYTES (4 * KIB)
#define MAX_ZONE_BYTES (256 * GIB)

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
		for (struct pending *pending = pending_at(table, types[i], zone_bytes, NULL);
		     pending; pending = pending->next) {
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

struct error *disk_place_append(struct disk_pairing *disk, struct pending_table *table,
				const struct request *seen)
{
	if (!table->count || (seen->io_type != IO_WRITE && seen->io_type != IO_OTHER) ||
	    !known(seen->offset_bytes) || !seen->size_bytes ||
	    pending_at(table, seen->io_type, seen->offset_bytes, NULL))
		return NULL;
	struct pending *append = find_append(disk, table, seen);
	if (!append)
		return NULL;
	TRY(rows_note_zoned(disk->rows, disk->id));
	pending_take(table, append);
	vector_for_each(piece, &append->pieces)
		piece->offset_bytes += seen->offset_bytes - append->offset_bytes;
	append->request.offset_bytes = append->offset_bytes = seen->offset_bytes;
	append->request.io_type = seen->io_type;
	append->request.flags |= ZONE_APPEND_BIT;
	return pending_put(table, append);
}
