#include "capture/block_devices.h"

#include <errno.h>

#include "base/cleanup.h"

static bool parse_line(char *line, struct block_device *device)
{
	/* Columns after the name; sectors there are always 512 bytes. */
	static const struct {
		int column, scale;
	} places[FIGURE_COUNT] = {
		{ 0, 1 }, { 2, 512 }, { 4, 1 }, { 6, 512 }, { 11, 1 }, { 13, 512 }, { 15, 1 },
	};
	unsigned long major = strtoul(line, &line, 10), minor = strtoul(line, &line, 10);
	const char *name = strtok_r(NULL, " ", &line);
	if (!name)
		return false;
	device->number = KERNEL_DEVICE(major, minor);
	snprintf(device->name, sizeof(device->name), "%s", name);
	int64_t columns[17];
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		columns[i] = strtoll(line, &line, 10);
	for (int figure = 0; figure < FIGURE_COUNT; figure++)
		device->figures[figure] = columns[places[figure].column] * places[figure].scale;
	device->in_flight = columns[8];
	return true;
}

struct error *block_devices_read(block_device_list *list)
{
	AUTO(fclose) FILE *file = fopen("/proc/diskstats", "re");
	if (!file)
		return error_system(errno, "cannot read /proc/diskstats");
	list->count = 0;
	char line[512];
	struct block_device device;
	while (fgets(line, sizeof(line), file)) {
		if (parse_line(line, &device))
			TRY(vector_push(list, device));
	}
	return NULL;
}

const struct block_device *block_device_numbered(const block_device_list *list, uint32_t number)
{
	vector_for_each(device, list) {
		if (device->number == number)
			return device;
	}
	return NULL;
}

const struct block_device *block_device_named(const block_device_list *list, const char *name)
{
	vector_for_each(device, list) {
		if (strcmp(device->name, name) == 0)
			return device;
	}
	return NULL;
}

struct attribute_text block_path(const char *name, const char *entry)
{
	static const char directory[] = "/sys/class/block/";
	struct attribute_text path;
	snprintf(path.text, sizeof(path.text), "%s%.39s/%.256s", directory, name, entry);
	/* sysfs spells a slash in a name so. */
	for (size_t i = 0; i < 39 && name[i]; i++) {
		if (name[i] == '/')
			path.text[strlen(directory) + i] = '!';
	}
	return path;
}

struct attribute_text block_attribute(const char *name, const char *attribute)
{
	struct attribute_text value;
	AUTO(fclose) FILE *file = fopen(block_path(name, attribute).text, "re");
	if (!file || !fgets(value.text, sizeof(value.text), file))
		value.text[0] = '\0';
	size_t length = strcspn(value.text, "\n");
	while (length && value.text[length - 1] == ' ')
		length--;
	value.text[length] = '\0';
	return value;
}

bool block_is_partition(const char *name)
{
	return access(block_path(name, "partition").text, F_OK) == 0;
}

uint64_t block_start_sector(const char *name)
{
	return strtoull(block_attribute(name, "start").text, NULL, 10);
}

uint64_t block_sequence(const char *name)
{
	return strtoull(
		block_attribute(name, block_is_partition(name) ? "../diskseq" : "diskseq").text,
		NULL, 10);
}
