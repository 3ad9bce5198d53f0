#include "capture/devices.h"

#include <stdio.h>

struct error *devices_choose(struct devices *devices, const char *const *targets, size_t count)
{
	devices->seen = MAP_OF(uint32_t, struct seen_device);
	TRY(block_devices_read(&devices->present));
	for (size_t i = 0; i < count; i++)
		TRY(add_disks_beneath(&devices->present, targets[i], &devices->chosen));
	return NULL;
}

static struct error *watch(volatile struct probe_settings *settings, uint32_t number)
{
	for (uint32_t step = 0; step < WATCHED_PROBES; step++) {
		volatile __u32 *slot =
			&settings->watched[(WATCHED_SLOT(number) + step) % (2 * MOST_WATCHED)];
		if (!*slot || *slot == number) {
			*slot = number;
			return NULL;
		}
	}
	return error_new("--disk can follow about %d disks and volumes; leave it out to record all",
			 MOST_WATCHED);
}

struct error *devices_refresh(struct devices *devices, volatile struct probe_settings *settings)
{
	/* A device that has gone stays listed, since its last I/O may still be in the rings. */
	AUTO_VECTOR block_device_list now = { 0 };
	TRY(block_devices_read(&now));
	vector_for_each(device, &now) {
		struct block_device *listed = (struct block_device *)block_device_numbered(
			&devices->present, device->number);
		if (!listed) {
			TRY(vector_push(&devices->present, *device));
		} else if (strcmp(listed->name, device->name) != 0) {
			map_remove(&devices->seen, &device->number);
			*listed = *device;
		}
	}
	settings->watch_all = !devices->chosen.count;
	AUTO_VECTOR device_numbers watched = { 0 };
	vector_for_each(number, &devices->chosen)
		TRY(vector_push(&watched, *number));
	TRY(add_volumes_above(&now, &watched));
	vector_for_each(number, &watched)
		TRY(watch(settings, *number));
	return NULL;
}

static struct error *find_backing_disk(const struct devices *devices, struct batch *batch,
				       struct device_name *name)
{
	struct attribute_text file = block_attribute(name->name, "loop/backing_file");
	AUTO_VECTOR device_numbers disks = { 0 };
	if (file.text[0] == '/')
		error_free(add_disks_beneath(&devices->present, file.text, &disks));
	if (!disks.count)
		return NULL;
	return batch_copy_text(batch,
			       block_device_numbered(&devices->present, disks.items[0])->name,
			       &name->backing_disk);
}

static struct error *describe(const struct devices *devices, const struct seen_device *device,
			      bool is_disk, struct batch *batch)
{
	struct device_name name = { .id = device->id, .is_disk = is_disk };
	struct attribute_text sectors = block_attribute(device->name, "size");
	name.size_bytes = sectors.text[0] ? strtoll(sectors.text, NULL, 10) * 512 : UNKNOWN;
	struct attribute_text schedulers = block_attribute(device->name, "queue/scheduler");
	char *scheduler = strchr(schedulers.text, '[');
	scheduler = scheduler ? scheduler + 1 : schedulers.text;
	scheduler[strcspn(scheduler, "]")] = '\0';
	TRY(batch_copy_text(batch, device->name, &name.name));
	TRY(batch_copy_text(batch, scheduler, &name.scheduler));
	TRY(batch_copy_text(
		batch, block_attribute(device->name, is_disk ? "device/model" : "dm/name").text,
		&name.model));
	TRY(find_backing_disk(devices, batch, &name));
	return vector_push(&batch->devices, name);
}

struct error *devices_find(struct devices *devices, uint32_t number, bool is_disk,
			   struct batch *batch, struct seen_device **result)
{
	bool added;
	struct seen_device *device = *result = map_put(&devices->seen, &number, &added);
	if (!device)
		return error_no_memory();
	if (!added)
		return NULL;
	AUTO_VECTOR block_device_list now = { 0 };
	TRY(block_devices_read(&now));
	const struct block_device *listed = block_device_numbered(&now, number);
	if (!listed)
		listed = block_device_numbered(&devices->present, number);
	device->id = ++devices->last_id;
	if (listed)
		memcpy(device->name, listed->name, sizeof(device->name));
	else
		snprintf(device->name, sizeof(device->name), "%u:%u", number >> 20,
			 number & 0xfffff);
	return describe(devices, device, is_disk, batch);
}

/* A disk that was not there yet had done nothing. */
static const struct block_device *reading(const block_device_list *list, const char *name)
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
	return last && !last->in_flight &&
	       last->figures[figure] - reading(&devices->start.after, last->name)->figures[figure] >
		       (seen ? seen->traced[figure] : 0);
}

static struct error *reconcile_disk(const struct devices *devices, const struct seen_device *disk,
				    struct batch *batch)
{
	static const char *const figure_names[FIGURE_COUNT] = {
		"reads",    "read_bytes",      "writes",  "written_bytes",
		"discards", "discarded_bytes", "flushes",
	};
	const struct block_device *first = reading(&devices->start.before, disk->name);
	const struct block_device *second = reading(&devices->start.after, disk->name);
	const struct block_device *third = reading(&devices->stop.before, disk->name);
	const struct block_device *last = reading(&devices->stop.after, disk->name);
	bool counted = last->name[0] &&
		       strcmp(block_attribute(disk->name, "queue/iostats").text, "0") != 0;
	for (int i = 0; i < FIGURE_COUNT; i++) {
		int64_t kernel = last->figures[i] - first->figures[i];
		/* Bio-based disks count their I/O even with iostats off. */
		bool known_figure = kernel >= 0 && (counted || (last->name[0] && kernel));
		int64_t slack = second->figures[i] - first->figures[i] + last->figures[i] -
				third->figures[i];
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
		bool moved = memcmp(reading(&devices->start.before, device->name)->figures,
				    reading(&devices->stop.after, device->name)->figures,
				    sizeof(device->figures)) != 0;
		bool recorded =
			devices->chosen.count ?
				device_numbers_contain(&devices->chosen, device->number) :
				moved && block_device_named(&devices->stop.after, device->name) &&
					is_whole_disk(&devices->present, device);
		if (!recorded)
			continue;
		struct seen_device *disk;
		TRY(devices_find(devices, device->number, true, batch, &disk));
		TRY(reconcile_disk(devices, disk, batch));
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
}
