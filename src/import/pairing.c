#include "import/pairing.h"

#include <errno.h>

#include "import/disk_events.h"
#include "store/info_keys.h"

/* Without completions nothing leaves the table, so it starts afresh at this size. */
#define MAX_BIOS 262144

struct device {
	struct device_summary summary;
	bool is_volume;
	bool queued_by_remap;
	uint32_t volume_id;	  /* 0 until it is named as a volume */
	struct disk_pairing disk; /* its id is 0 if this is no disk */
};

struct pairing {
	struct job *job;
	struct map devices;	/* number to struct device */
	struct map task_names;	/* tid to text id */
	struct map volume_bios; /* those queued on volumes, by device and offset */
	struct map remaps;	/* each task's last, by tid */
	/* A task seldom submits just once, so the last one's origin is kept. */
	struct event last_task;
	struct origin last_origin;
};

static struct error *name_device(struct job *job, uint32_t number, bool is_disk, uint32_t *id)
{
	return names_numbered_device(&job->names, number >> MINOR_BITS,
				     number & ((1U << MINOR_BITS) - 1), is_disk, id);
}

static bool has_own_events(const struct device_summary *summary)
{
	const bool *has = summary->has;
	return has[EVENT_QUEUE] || has[EVENT_START] || has[EVENT_INSERT] || has[EVENT_ISSUE] ||
	       has[EVENT_COMPLETE] || has[EVENT_DONE] || has[EVENT_BIO_COMPLETE];
}

static struct error *note_gaps(struct job *job, const struct disk_pairing *disk)
{
	if (disk->first_kind == EVENT_START)
		TRY(job_note(
			job, "init_is_start",
			"The file has no bios, so a request begins at block_io_start. Its process is that of its first bio."));
	if (disk->last_kind == EVENT_DONE)
		TRY(job_note(
			job, "done",
			"block_io_done does not say whether a request failed, so no row has an error."));
	if (disk->last_kind == EVENT_DONE && !disk->has_issues)
		TRY(job_warn(
			job, "first_bio",
			"The file has no block_rq_issue or block_rq_complete, so a merged request has the size of its first bio alone."));
	if (disk->first_kind == EVENT_INSERT)
		TRY(job_note(
			job, "init_is_insert",
			"The file has no init times, so a request begins at its insert, or else its issue. Its process is the task that ran then."));
	if (disk->first_kind == EVENT_OTHER && disk->has_issues)
		TRY(job_note(
			job, "init_is_issue",
			"The file has no init times, so a request begins at its issue. Its process is the task that issued it, which can be a kernel worker."));
	if (!disk->has_completions)
		return job_warn(
			job, "no_completions",
			"A disk has no completions in the file, so its I/Os are partial, with no latency or queue columns.");
	if (disk->first_kind == EVENT_OTHER && !disk->has_issues)
		return job_warn(
			job, "only_completions",
			"A disk has only completions in the file, so its I/Os are partial, with no process, latency or queue columns.");
	return NULL;
}

/* A device is a volume if what lies beneath it was recorded too; otherwise it must do as a disk. */
static struct error *add_devices(struct pairing *pairing)
{
	struct job *job = pairing->job;
	const struct map *summaries = &job->events.devices;
	for (size_t i = 0; i < summaries->count; i++) {
		const uint32_t *number = map_key_at(summaries, i);
		const struct device_summary *summary = map_value_at(summaries, i);
		const struct device_summary *below =
			summary->remaps ? map_get(summaries, &summary->remapped_to) : NULL;
		struct device *device = map_put(&pairing->devices, number, NULL);
		if (!device)
			return error_no_memory();
		device->summary = *summary;
		device->is_volume = below && (below->remaps || has_own_events(below));
		if (device->is_volume || !has_own_events(summary))
			continue;
		uint32_t id;
		TRY(name_device(job, *number, true, &id));
		device->disk = disk_pairing_new(job->rows, id, &job->events, *number);
		/* Multipath, of NVMe or dm, hands I/O down without queueing it again. */
		const struct device_summary *above = map_get(summaries, &summary->remapped_from);
		device->queued_by_remap =
			!summary->has[EVENT_QUEUE] &&
			(summary->has[EVENT_REQUEST_REMAP] || (above && above->has[EVENT_QUEUE]));
		if (device->queued_by_remap) {
			device->disk.has_bios = true;
			device->disk.first_kind = EVENT_QUEUE;
		}
		device->disk.events_lost = job->lost.count > 0;
		TRY(note_gaps(job, &device->disk));
		if (summary->has_empty_writes && !summary->has_flush_commands)
			TRY(job_note(
				job, "flushes",
				"The file shows requests for a flush but no flush commands, so each request is a flush row, though one command can serve several."));
	}
	return NULL;
}

static struct error *name_volume(struct pairing *pairing, uint32_t number, struct origin *origin)
{
	struct device *device = map_get(&pairing->devices, &number);
	if (!device->volume_id)
		TRY(name_device(pairing->job, number, false, &device->volume_id));
	origin->volume = device->volume_id;
	return NULL;
}

static struct error *find_origin(struct pairing *pairing, const struct event *event,
				 struct origin *origin)
{
	const uint32_t *noted =
		event->task_name ? NULL : map_get(&pairing->task_names, &event->tid);
	uint32_t name = noted ? *noted : event->task_name;
	struct event *last = &pairing->last_task;
	if (event->tid != last->tid || event->pid != last->pid || name != last->task_name) {
		*last = *event;
		last->task_name = name;
		/* Most tracers give only the thread's id, which then stands for the process too. */
		int64_t tid = event->tid == NO_TASK ? UNKNOWN : event->tid;
		pairing->last_origin = (struct origin){ 0 };
		TRY(names_task(&pairing->job->names, event->pid == NO_TASK ? tid : event->pid, tid,
			       name, &pairing->last_origin));
	}
	uint8_t io_mode = origin->io_mode;
	*origin = pairing->last_origin;
	origin->io_mode = io_mode;
	return NULL;
}

static struct request describe(const struct event *event)
{
	struct request seen = request_blank();
	seen.io_type = event->io_type;
	seen.offset_bytes = event->io_type == IO_PASSTHROUGH ? UNKNOWN : event->offset_bytes;
	seen.size_bytes = event->size_bytes;
	seen.flags = event->flags;
	seen.priority = event->priority;
	seen.error = event->error;
	if (event->io_type == IO_READ && event->flags & 1 << FLAG_READAHEAD)
		seen.origin.io_mode = MODE_READAHEAD;
	return seen;
}

/* A bio is followed from the partition, dm or md device by which it entered, down to a disk. */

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

static struct error *put_bio(struct pairing *pairing, uint32_t device, struct volume_bio bio)
{
	if (pairing->volume_bios.count == MAX_BIOS)
		map_clear(&pairing->volume_bios);
	struct volume_bio *slot = map_put(
		&pairing->volume_bios, &(struct place){ device, bio.request.offset_bytes }, NULL);
	if (!slot)
		return error_no_memory();
	*slot = bio;
	return NULL;
}

/* `seen` is the event as a request, whose origin names the volume that it came from or is on. */
static struct error *note_remap(struct pairing *pairing, const struct event *event,
				const struct request *seen)
{
	bool added;
	struct remap *remap = map_put(&pairing->remaps, &event->tid, &added);
	if (!remap)
		return error_no_memory();
	/* From a volume to a partition, and on to its disk, with no queueing between. */
	bool chained = !added && remap->offset_bytes == event->other_offset_bytes &&
		       remap->size_bytes == event->size_bytes;
	remap->offset_bytes = event->offset_bytes;
	remap->size_bytes = event->size_bytes;
	struct volume_bio *bio =
		map_get(&pairing->volume_bios,
			&(struct place){ event->other_device, event->other_offset_bytes });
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
	return put_bio(pairing, event->other_device, rest);
}

/* For a bio being queued: if it was just remapped, sets its volume, volume time and origin. */
static void trace_back(struct pairing *pairing, const struct event *event, struct request *seen)
{
	struct remap *remap = map_get(&pairing->remaps, &event->tid);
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

/* Makes a row, with no disk, of a bio that the volume failed by itself. */
static struct error *complete_on_volume(struct pairing *pairing, const struct event *event)
{
	struct place place = { event->device, event->offset_bytes };
	const struct volume_bio *found = map_get(&pairing->volume_bios, &place);
	if (!found)
		return NULL;
	struct volume_bio bio = *found;
	map_remove(&pairing->volume_bios, &place);
	if (bio.sent_down || !event->error)
		return NULL;
	bio.request.complete_ns = event->time_ns;
	bio.request.error = event->error;
	return rows_add(pairing->job->rows, &bio.request);
}

static struct error *queue(struct pairing *pairing, struct device *device,
			   const struct event *event)
{
	struct request seen = describe(event);
	seen.init_ns = event->time_ns;
	TRY(find_origin(pairing, event, &seen.origin));
	trace_back(pairing, event, &seen);
	if (!device->is_volume)
		return device->disk.id ? disk_queue(&device->disk, &seen) : NULL;
	if (!seen.origin.volume)
		TRY(name_volume(pairing, event->device, &seen.origin));
	seen.init_ns -= MAX(seen.volume_ns, 0);
	seen.volume_ns = UNKNOWN;
	return put_bio(pairing, event->device, (struct volume_bio){ seen });
}

static struct error *remap(struct pairing *pairing, struct device *device,
			   const struct event *event)
{
	struct request seen = describe(event);
	if (event->other_device != event->device)
		TRY(name_volume(pairing, event->other_device, &seen.origin));
	TRY(note_remap(pairing, event, &seen));
	return device->queued_by_remap || event->kind == EVENT_REQUEST_REMAP ?
		       queue(pairing, device, event) :
		       NULL;
}

static struct error *pair_on_disk(struct pairing *pairing, struct device *device,
				  const struct event *event)
{
	struct disk_pairing *disk = &device->disk;
	struct request seen = describe(event);
	switch (event->kind) {
	case EVENT_SPLIT:
		return disk_split(disk, &seen, event->other_offset_bytes);
	case EVENT_START:
	case EVENT_INSERT:
		return event->kind == disk->first_kind ? queue(pairing, device, event) : NULL;
	case EVENT_DONE:
		seen.complete_ns = event->time_ns;
		return event->kind == disk->last_kind ? disk_done(disk, &seen) : NULL;
	case EVENT_ISSUE:
		seen.issue_ns = event->time_ns;
		if (!disk->has_bios || seen.io_type == IO_PASSTHROUGH)
			TRY(find_origin(pairing, event, &seen.origin));
		return disk_issue(disk, &seen);
	case EVENT_REQUEUE:
		disk_requeue(disk, &seen);
		return NULL;
	default:
		break;
	}
	/* blkparse writes a bio's completion as a request's, but no request fails with EAGAIN. */
	bool of_bio = event->kind == EVENT_BIO_COMPLETE && disk->last_kind != EVENT_BIO_COMPLETE;
	if (of_bio || (event->error == EAGAIN && pending_like(&disk->queued, &seen))) {
		if (event->error)
			disk_withdraw(disk, &seen);
		return NULL;
	}
	seen.complete_ns = event->time_ns;
	return disk_complete(disk, &seen);
}

static struct error *pair_event(struct pairing *pairing, const struct event *event)
{
	if (event->kind == EVENT_TASK_NAME) {
		uint32_t *name = map_put(&pairing->task_names, &event->tid, NULL);
		if (!name)
			return error_no_memory();
		*name = event->task_name;
		return NULL;
	}
	struct device *device = map_get(&pairing->devices, &event->device);
	if (event->kind == EVENT_QUEUE)
		return queue(pairing, device, event);
	if (event->kind == EVENT_REMAP || event->kind == EVENT_REQUEST_REMAP)
		return remap(pairing, device, event);
	if (device->is_volume &&
	    (event->kind == EVENT_COMPLETE || event->kind == EVENT_BIO_COMPLETE))
		return complete_on_volume(pairing, event);
	return device->disk.id ? pair_on_disk(pairing, device, event) : NULL;
}

static struct error *finish(struct pairing *pairing)
{
	struct job *job = pairing->job;
	const struct events *events = &job->events;
	int64_t empty_writes = 0, unpaired = 0, untimed_flushes = 0;
	for (size_t i = 0; i < pairing->devices.count; i++) {
		struct device *device = map_value_at(&pairing->devices, i);
		TRY(disk_finish(&device->disk, events->last_ns - events->first_ns));
		empty_writes += device->disk.empty_writes;
		unpaired += device->disk.unpaired;
		untimed_flushes += device->disk.untimed_flushes;
	}
	if (untimed_flushes)
		TRY(job_note(
			job, "untimed_flushes",
			"This kernel traces no end of a flush. Where no write that waited for one shows its end, it is partial."));
	if (unpaired)
		TRY(job_warn(
			job, "unpaired",
			"Later I/Os completed, but no end was found for %s: either events were lost, or they were stuck. Their state is partial.",
			format_count(unpaired).text));
	if (known(events->wall_clock_offset_ns))
		TRY(store_put_info_number(job->store, INFO_STARTED,
					  events->first_ns + events->wall_clock_offset_ns));
	return store_put_info_number(job->store, INFO_EMPTY_WRITES, empty_writes);
}

static struct error *pair_all(struct pairing *pairing)
{
	struct events *events = &pairing->job->events;
	TRY(add_devices(pairing));
	TRY(spool_sort(&events->spool));
	while (events->spool.taken < events->spool.added) {
		struct event event;
		TRY(job_take(pairing->job, "pairing", &events->spool, &event));
		event.time_ns -= events->first_ns;
		TRY(pair_event(pairing, &event));
	}
	spool_free(&events->spool);
	return finish(pairing);
}

struct error *pair_events(struct job *job)
{
	struct pairing pairing = {
		.job = job,
		.devices = MAP_OF(uint32_t, struct device),
		.task_names = MAP_OF(int32_t, uint32_t),
		.volume_bios = MAP_OF(struct place, struct volume_bio),
		.remaps = MAP_OF(int32_t, struct remap),
		.last_task = event_blank(),
	};
	struct error *error = pair_all(&pairing);
	for (size_t i = 0; i < pairing.devices.count; i++) {
		struct device *device = map_value_at(&pairing.devices, i);
		disk_pairing_free(&device->disk);
	}
	map_free(&pairing.devices);
	map_free(&pairing.task_names);
	map_free(&pairing.volume_bios);
	map_free(&pairing.remaps);
	return error;
}
