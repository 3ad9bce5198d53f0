#include "import/volumes.h"

/* Without completions nothing leaves the table, so it starts afresh at this size. */
#define MAX_BIOS 262144

struct place {
	int64_t device, offset_bytes;
};

/* It stays after a remap, since a mirror sends it down again. */
struct volume_bio {
	struct request request; /* init_ns is when it entered the top volume */
	bool sent_down;
};

struct remap {
	int64_t offset_bytes, size_bytes;
	int64_t entered_ns; /* UNKNOWN, as is the task, unless the volume was recorded */
	struct origin origin;
};

struct volumes volumes_new(void)
{
	return (struct volumes){ MAP_OF(struct place, struct volume_bio),
				 MAP_OF(int32_t, struct remap) };
}

void volumes_free(struct volumes *volumes)
{
	map_free(&volumes->bios);
	map_free(&volumes->remaps);
}

static struct error *put_bio(struct volumes *volumes, uint32_t device, struct volume_bio bio)
{
	if (volumes->bios.count == MAX_BIOS)
		map_clear(&volumes->bios);
	struct volume_bio *slot =
		map_put(&volumes->bios, &(struct place){ device, bio.request.offset_bytes }, NULL);
	if (!slot)
		return error_no_memory();
	*slot = bio;
	return NULL;
}

struct error *volumes_remap(struct volumes *volumes, const struct event *event,
			    const struct request *seen)
{
	bool added;
	struct remap *remap = map_put(&volumes->remaps, &event->tid, &added);
	if (!remap)
		return error_no_memory();
	/* From a volume to a partition, and on to its disk, with no queueing between. */
	bool chained = !added && remap->offset_bytes == event->other_offset_bytes &&
		       remap->size_bytes == event->size_bytes;
	remap->offset_bytes = event->offset_bytes;
	remap->size_bytes = event->size_bytes;
	struct volume_bio *bio = map_get(
		&volumes->bios, &(struct place){ event->other_device, event->other_offset_bytes });
	if (!bio) {
		if (!chained) {
			remap->entered_ns = UNKNOWN;
			remap->origin = seen->origin;
		}
		return NULL;
	}
	remap->entered_ns = bio->request.init_ns;
	remap->origin = bio->request.origin;
	bio->sent_down = true;
	if (!event->size_bytes || bio->request.size_bytes <= event->size_bytes ||
	    !known(bio->request.offset_bytes))
		return NULL;
	struct volume_bio rest = *bio;
	rest.request.offset_bytes += event->size_bytes;
	rest.request.size_bytes -= event->size_bytes;
	return put_bio(volumes, event->other_device, rest);
}

void volumes_trace_back(struct volumes *volumes, const struct event *event, struct request *seen)
{
	struct remap *remap = map_get(&volumes->remaps, &event->tid);
	if (!remap)
		return;
	if (remap->offset_bytes == event->offset_bytes && remap->size_bytes == event->size_bytes) {
		if (known(remap->entered_ns))
			seen->origin = remap->origin;
		seen->origin.volume = remap->origin.volume;
		seen->volume_ns = difference_if_known(event->time_ns, remap->entered_ns);
	}
	remap->size_bytes = UNKNOWN;
}

struct error *volumes_queue(struct volumes *volumes, const struct event *event,
			    const struct request *seen)
{
	struct volume_bio bio = { *seen };
	bio.request.init_ns -= MAX(seen->volume_ns, 0);
	bio.request.volume_ns = UNKNOWN;
	return put_bio(volumes, event->device, bio);
}

struct error *volumes_complete(struct volumes *volumes, const struct event *event,
			       struct rows *rows)
{
	struct place place = { event->device, event->offset_bytes };
	const struct volume_bio *found = map_get(&volumes->bios, &place);
	if (!found)
		return NULL;
	struct volume_bio bio = *found;
	map_remove(&volumes->bios, &place);
	if (bio.sent_down || !event->error)
		return NULL;
	bio.request.complete_ns = event->time_ns;
	bio.request.error = event->error;
	return rows_add(rows, &bio.request);
}
