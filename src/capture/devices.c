#include "capture/devices.h"

#include <stdio.h>

#include "base/cleanup.h"

struct error *devices_choose(struct devices *devices, const char *const *targets, size_t count)
{
	devices->seen = MAP_OF(uint32_t, struct seen_device);
	devices->first_sequences = MAP_OF(uint32_t, uint64_t);
	TRY(block_devices_read(&devices->present));
	vector_for_each(device, &devices->present) {
		uint64_t *sequence = map_put(&devices->first_sequences, &device->number, NULL);
		if (!sequence)
			return error_no_memory();
		*sequence = block_sequence(device->name);
	}
	for (size_t i = 0; i < count; i++)
		TRY(add_disks_beneath(&devices->present, targets[i], &devices->chosen));
	return NULL;
}

static struct error *watch(volatile struct probe_settings *settings, uint32_t number)
{
	volatile __u32 *vacant = NULL;
	for (uint32_t step = 0; step < WATCHED_PROBES; step++) {
		volatile __u32 *slot =
			&settings->watched[(WATCHED_SLOT(number) + step) % (2 * MAX_WATCHED)];
		if (*slot == number)
			return NULL;
		if (!vacant && (!*slot || *slot == NO_LONGER_WATCHED))
			vacant = slot;
	}
	if (vacant) {
		*vacant = number;
		return NULL;
	}
	return error_new("--disk can follow about %d disks and volumes; leave it out to record all",
			 MAX_WATCHED);
}

struct error *devices_refresh(struct devices *devices, volatile struct probe_settings *settings)
{
	/* A device that has gone stays listed, since its last I/O may still be in the rings. */
	AUTO_VECTOR block_device_list now = { 0 };
	TRY(block_devices_read(&now));
	vector_for_each(device, &now) {
		struct block_device *listed = (struct block_device *)block_device_numbered(
			&devices->present, device->number);
		if (listed)
			*listed = *device;
		else
			TRY(vector_push(&devices->present, *device));
	}
	settings->watch_all = !devices->chosen.count;
	AUTO_VECTOR device_numbers watched = { 0 };
	vector_for_each(number, &devices->chosen)
		TRY(vector_push(&watched, *number));
	TRY(add_volumes_above(&now, &watched));
	/* The number of a volume that has gone may next be one's on another disk. */
	for (size_t i = 0; i < ARRAY_SIZE(settings->watched); i++) {
		if (settings->watched[i] && !device_numbers_contain(&watched, settings->watched[i]))
			settings->watched[i] = NO_LONGER_WATCHED;
	}
	vector_for_each(number, &watched)
		TRY(watch(settings, *number));
	return NULL;
}

static struct error *find_backing_disk(const struct devices *devices, const char *loop,
				       struct batch *batch, struct device_name *name)
{
	struct attribute_text file = block_attribute(loop, "loop/backing_file");
	AUTO_VECTOR device_numbers disks = { 0 };
	if (file.text[0] == '/')
		error_free(add_disks_beneath(&devices->present, file.text, &disks));
	if (!disks.count)
		return NULL;
	return batch_copy_text(batch,
			       block_device_numbered(&devices->present, disks.items[0])->name,
			       &name->backing_disk);
}

static bool is_still_there(const struct seen_device *device)
{
	return block_sequence(device->name) == device->sequence &&
	       block_start_sector(device->name) == device->start_sector;
}

/*
 * The probes give the scheduler of a disk that has had I/O. sysfs is asked only of one with none in
 * flight, since it blocks while someone changes a setting of a stalled disk.
 */
static void read_idle_scheduler(struct seen_device *device)
{
	if (strpbrk(block_attribute(device->name, "inflight").text, "123456789"))
		return;
	struct attribute_text choices = block_attribute(device->name, "queue/scheduler");
	const char *bracket = strchr(choices.text, '[');
	sscanf(bracket ? bracket + 1 : choices.text, "%15[^]]", device->scheduler);
}

/* For a device that has gone, only what the probes sent is kept: sysfs may now show another. */
static struct error *describe(const struct devices *devices, const struct seen_device *device,
			      struct batch *batch)
{
	struct device_name name = { .id = device->id, .is_disk = device->is_disk };
	struct attribute_text sectors = block_attribute(device->name, "size");
	name.size_bytes = sectors.text[0] ? strtoll(sectors.text, NULL, 10) * 512 : UNKNOWN;
	TRY(batch_copy_text(
		batch,
		block_attribute(device->name, device->is_disk ? "device/model" : "dm/name").text,
		&name.model));
	TRY(find_backing_disk(devices, device->name, batch, &name));
	if (!is_still_there(device))
		name = (struct device_name){ device->id, NULL, device->is_disk, UNKNOWN };
	TRY(batch_copy_text(batch, device->name, &name.name));
	TRY(batch_copy_text(batch, device->scheduler, &name.scheduler));
	return vector_push(&batch->devices, name);
}

static struct error *name_by_number(const struct devices *devices, struct seen_device *device)
{
	AUTO_VECTOR block_device_list now = { 0 };
	TRY(block_devices_read(&now));
	const struct block_device *listed = block_device_numbered(&now, device->number);
	if (!listed)
		listed = block_device_numbered(&devices->present, device->number);
	if (listed)
		memcpy(device->name, listed->name, sizeof(device->name));
	else
		snprintf(device->name, sizeof(device->name), "%u:%u", device->number >> 20,
			 device->number & 0xfffff);
	return NULL;
}

struct error *devices_take_record(struct devices *devices, const struct device_record *record)
{
	bool added;
	struct seen_device *device = map_put(&devices->seen, &record->number, &added);
	if (!device)
		return error_no_memory();
	bool is_renamed = *device->disk_name && strncmp(record->disk_name, device->disk_name,
							sizeof(device->disk_name)) != 0;
	if (!added && !is_renamed && device->sequence == record->sequence &&
	    device->start_sector == record->start_sector) {
		/* Two CPUs may announce it at once. */
		device->since_ns = MIN(device->since_ns, (int64_t)record->time_ns);
		return NULL;
	}
	/* A bio that was on its way when the disk was replaced. */
	if (record->sequence < device->sequence &&
	    strncmp(record->disk_name, device->disk_name, sizeof(device->disk_name)) == 0)
		return NULL;
	if (!added)
		TRY(vector_push(&devices->replaced, *device));
	*device = (struct seen_device){ .id = ++devices->last_id,
					.number = record->number,
					.follows_another = !added,
					.sequence = record->sequence,
					.start_sector = record->start_sector,
					.since_ns = added ? 0 : (int64_t)record->time_ns };
	memcpy(device->disk_name, record->disk_name, sizeof(device->disk_name));
	if (record->is_partition)
		return name_by_number(devices, device);
	snprintf(device->scheduler, sizeof(device->scheduler), "%.15s",
		 *record->scheduler ? record->scheduler : "none");
	snprintf(device->name, sizeof(device->name), "%.32s", record->disk_name);
	return NULL;
}

struct error *devices_find(struct devices *devices, uint32_t number, int64_t time_ns, bool is_disk,
			   struct batch *batch, struct seen_device **result)
{
	bool added;
	struct seen_device *device = map_put(&devices->seen, &number, &added);
	if (!device)
		return error_no_memory();
	if (added) {
		device->id = ++devices->last_id;
		device->number = number;
		TRY(name_by_number(devices, device));
		device->sequence = block_sequence(device->name);
		device->start_sector = block_start_sector(device->name);
		if (is_disk)
			read_idle_scheduler(device);
	}
	for (size_t i = devices->replaced.count; time_ns < device->since_ns && i--;) {
		if (devices->replaced.items[i].number == number)
			device = &devices->replaced.items[i];
	}
	*result = device;
	if (TAKE_VALUE(device->is_described, true))
		return NULL;
	device->is_disk = is_disk;
	return describe(devices, device, batch);
}

/* Whether /proc/diskstats, at the start and now, counts this device alone. */
static bool has_kernel_figures(const struct devices *devices, const struct seen_device *disk)
{
	const uint64_t *first = map_get(&devices->first_sequences, &disk->number);
	return is_still_there(disk) && (first ? *first == disk->sequence : !disk->follows_another);
}

/* A disk that was not there yet had done nothing. */
static const struct block_device *stats_of(const block_device_list *list, const char *name)
{
	static const struct block_device absent;
	const struct block_device *device = block_device_named(list, name);
	return device ? device : &absent;
}

/* As the kernel sorts them: an odd operation is a write. */
enum disk_figure figure_counting(uint32_t opf)
{
	int operation = opf & REQ_OP_MASK;
	if (operation == REQ_OP_FLUSH)
		return FIGURE_FLUSHES;
	return operation == REQ_OP_DISCARD ? FIGURE_DISCARDS :
	       operation & 1		   ? FIGURE_WRITES :
					     FIGURE_READS;
}

bool devices_missed_one(const struct devices *devices, uint32_t number, enum disk_figure figure)
{
	const struct block_device *last = block_device_numbered(&devices->stop.before, number);
	const struct seen_device *seen = map_get(&devices->seen, &number);
	return last && !last->in_flight && (!seen || has_kernel_figures(devices, seen)) &&
	       last->figures[figure] -
			       stats_of(&devices->start.after, last->name)->figures[figure] >
		       (seen ? seen->traced[figure] + seen->passthrough[figure] : 0);
}

static struct error *reconcile_disk(const struct devices *devices, const struct seen_device *disk,
				    struct batch *batch)
{
	static const char *const figure_names[FIGURE_COUNT] = {
		"reads",    "read_bytes",      "writes",  "written_bytes",
		"discards", "discarded_bytes", "flushes",
	};
	const struct block_device *first = stats_of(&devices->start.before, disk->name);
	const struct block_device *second = stats_of(&devices->start.after, disk->name);
	const struct block_device *third = stats_of(&devices->stop.before, disk->name);
	const struct block_device *last = stats_of(&devices->stop.after, disk->name);
	bool is_same = last->name[0] && has_kernel_figures(devices, disk);
	/* With iostats off the kernel counts nothing, or only flushes. */
	bool counted = is_same && (memcmp(first->figures, last->figures,
					  FIGURE_FLUSHES * sizeof(int64_t)) != 0 ||
				   !(disk->traced[FIGURE_READS] + disk->traced[FIGURE_WRITES] +
				     disk->traced[FIGURE_DISCARDS]));
	for (int i = 0; i < FIGURE_COUNT; i++) {
		int64_t kernel = last->figures[i] - first->figures[i];
		bool known_figure = kernel >= 0 && (counted || (is_same && kernel));
		int64_t slack = second->figures[i] - first->figures[i] + last->figures[i] -
				third->figures[i] + disk->passthrough[i];
		TRY(vector_push(&batch->figures,
				(struct reconciled_figure){ disk->id, i, figure_names[i],
							    known_figure ? kernel : UNKNOWN,
							    disk->traced[i],
							    known_figure ? slack : 0 }));
	}
	return NULL;
}

struct error *devices_reconcile(struct devices *devices, struct batch *batch)
{
	vector_for_each(device, &devices->present) {
		bool moved = memcmp(stats_of(&devices->start.before, device->name)->figures,
				    stats_of(&devices->stop.after, device->name)->figures,
				    sizeof(device->figures)) != 0;
		bool recorded =
			devices->chosen.count ?
				device_numbers_contain(&devices->chosen, device->number) :
				moved && block_device_named(&devices->stop.after, device->name) &&
					is_whole_disk(&devices->present, device);
		if (!recorded)
			continue;
		struct seen_device *disk;
		TRY(devices_find(devices, device->number, INT64_MAX, true, batch, &disk));
		TRY(reconcile_disk(devices, disk, batch));
	}
	vector_for_each(device, &devices->replaced) {
		if (device->is_disk)
			TRY(reconcile_disk(devices, device, batch));
	}
	return NULL;
}

void devices_free(struct devices *devices)
{
	vector_free(&devices->present);
	vector_free(&devices->chosen);
	vector_free(&devices->start.before);
	vector_free(&devices->start.after);
	vector_free(&devices->stop.before);
	vector_free(&devices->stop.after);
	map_free(&devices->seen);
	map_free(&devices->first_sequences);
	vector_free(&devices->replaced);
}
