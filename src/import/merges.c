#include "import/merges.h"

#include "import/zones.h"

/* How far to search past bytes whose bio was not seen: further than any disk's requests reach. */
#define LONGEST_GAP_BYTES (8 * MIB)

struct gathering {
	struct disk_pairing *disk;
	struct pending *whole;
	struct request earliest;
	int64_t found_bytes;
	size_t count;
};

struct error *disk_cut(struct disk_pairing *disk, struct pending *bio, int64_t size_bytes)
{
	struct pending *rest = malloc(sizeof(*rest));
	if (!rest)
		return error_no_memory();
	*rest = *bio;
	rest->request.offset_bytes = rest->offset_bytes += size_bytes;
	rest->request.size_bytes = rest->size_bytes -= size_bytes;
	bio->request.size_bytes = bio->size_bytes = size_bytes;
	disk->split_rest = rest->request;
	TRY(pending_put(&disk->queued, rest));
	/* Both halves keep the flag, and each waits for a flush. */
	if (bio->request.flags & 1 << FLAG_PREFLUSH)
		return flushes_wait(&disk->flushes, WAIT_BEFORE_DATA, bio->request.init_ns,
				    &disk->split_rest);
	return NULL;
}

/* Of the bios at one place: an exact fit, else the oldest that fits, else the oldest. */
static struct pending *best_fit(struct pending *oldest, int64_t room_bytes)
{
	struct pending *best = oldest;
	for (struct pending *bio = oldest; bio; bio = bio->next) {
		if (bio->size_bytes == room_bytes)
			return bio;
		if (best->size_bytes > room_bytes && bio->size_bytes < room_bytes)
			best = bio;
	}
	return best;
}

static struct part part_of(const struct request *bio)
{
	return (struct part){ bio->origin, bio->size_bytes, bio->offset_bytes, UNKNOWN };
}

static struct error *absorb(struct gathering *gathering, struct pending *queued)
{
	AUTO(pending_free) struct pending *taken = pending_take(&gathering->disk->queued, queued);
	const struct request *bio = &taken->request;
	struct pending *whole = gathering->whole;
	bool is_earliest = !gathering->count++ || bio->init_ns < gathering->earliest.init_ns;
	if (is_earliest)
		gathering->earliest = *bio;
	gathering->found_bytes += MAX(bio->size_bytes, 0);
	if (gathering->count == 1 && bio->size_bytes >= whole->size_bytes)
		return NULL;
	TRY(vector_push(&whole->pieces, part_of(bio)));
	if (is_earliest) {
		whole->pieces.items[whole->pieces.count - 1] = whole->pieces.items[0];
		whole->pieces.items[0] = part_of(bio);
	}
	return NULL;
}

/* One discard can hold ranges that lie apart, and its events show only where the first begins. */
static struct error *gather_discards(struct gathering *gathering)
{
	const struct pending_table *queued = &gathering->disk->queued;
	for (;;) {
		int64_t room_bytes = gathering->whole->size_bytes - gathering->found_bytes;
		struct pending *oldest = NULL;
		for (size_t i = 0; room_bytes && i < queued->places.count; i++) {
			struct pending *bio = pending_at_index(queued, i);
			if (bio->request.io_type == IO_DISCARD && bio->size_bytes <= room_bytes &&
			    (!oldest || bio->request.init_ns < oldest->request.init_ns))
				oldest = bio;
		}
		if (!oldest)
			return NULL;
		TRY(absorb(gathering, oldest));
	}
}

static struct error *gather_range(struct gathering *gathering)
{
	struct disk_pairing *disk = gathering->disk;
	const struct pending *whole = gathering->whole;
	uint8_t io_type = whole->request.io_type;
	if (!known(whole->offset_bytes) || !whole->size_bytes) {
		struct pending *bio = pending_at(&disk->queued, io_type, whole->offset_bytes, NULL);
		return bio ? absorb(gathering, bio) : NULL;
	}
	int64_t at = whole->offset_bytes, end = at + whole->size_bytes, gap_bytes = 0;
	while (at < end && disk->queued.count && gap_bytes < LONGEST_GAP_BYTES) {
		struct pending *bio =
			best_fit(pending_at(&disk->queued, io_type, at, NULL), end - at);
		/* Only a bio can be split unseen; an inserted request never shrinks. */
		if (bio && bio->size_bytes > end - at && !gap_bytes && disk->has_bios)
			TRY(disk_cut(disk, bio, end - at));
		if (bio && bio->size_bytes > 0 && bio->size_bytes <= end - at) {
			at += bio->size_bytes;
			TRY(absorb(gathering, bio));
		} else if (io_type == IO_DISCARD && gathering->count) {
			return gather_discards(gathering);
		} else {
			at += SECTOR_BYTES;
			gap_bytes += SECTOR_BYTES;
		}
	}
	return NULL;
}

struct error *disk_gather(struct disk_pairing *disk, struct pending *whole)
{
	struct gathering gathering = { disk, whole };
	struct request *request = &whole->request;
	TRY(disk_place_append(disk, &disk->queued, request));
	TRY(gather_range(&gathering));
	/* A passthrough command never has a bio. */
	bool bios_expected = disk->has_bios && request->io_type != IO_PASSTHROUGH;
	if (!gathering.count) {
		if (bios_expected)
			request->origin = (struct origin){ .io_mode = request->origin.io_mode };
		else
			request->init_ns = request->issue_ns;
		return NULL;
	}
	const struct request *earliest = &gathering.earliest;
	whole->flush_follows = earliest->flags & ~request->flags & 1 << FLAG_FUA;
	request->flags |= earliest->flags;
	request->origin = earliest->origin;
	if (request->priority == PRIORITY_UNKNOWN)
		request->priority = earliest->priority;
	request->volume_ns = earliest->volume_ns;
	request->init_ns = earliest->init_ns;
	if (earliest->flags & 1 << FLAG_PREFLUSH) {
		int64_t flushed_ns = flushes_release_data(&disk->flushes, earliest->offset_bytes);
		if (known(flushed_ns))
			request->init_ns = MIN(flushed_ns + 1, request_time_ns(request));
	}
	int64_t unseen_bytes = difference_if_known(whole->size_bytes, gathering.found_bytes);
	if (unseen_bytes <= 0 || !whole->pieces.count)
		return NULL;
	if (bios_expected) {
		/* The bio that was not seen may be the earliest. */
		request->init_ns = UNKNOWN;
		int64_t lowest_bytes = INT64_MAX, highest_bytes = 0;
		vector_for_each(piece, &whole->pieces) {
			lowest_bytes = MIN(lowest_bytes, piece->offset_bytes);
			highest_bytes = MAX(highest_bytes, piece->offset_bytes + piece->size_bytes);
		}
		bool in_front = lowest_bytes > whole->offset_bytes;
		bool behind = highest_bytes == whole->offset_bytes + gathering.found_bytes;
		int64_t offset_bytes = !in_front && behind ? highest_bytes : whole->offset_bytes;
		return vector_push(&whole->pieces,
				   (struct part){ { 0 }, unseen_bytes, offset_bytes, UNKNOWN });
	}
	/* Bios merged into an inserted request are not seen, and count as its own. */
	whole->pieces.items[0].size_bytes += unseen_bytes;
	bool starts_request = false;
	vector_for_each(piece, &whole->pieces)
		starts_request |= piece->offset_bytes == whole->offset_bytes;
	if (!starts_request)
		whole->pieces.items[0].offset_bytes = whole->offset_bytes;
	return NULL;
}
