#include "capture/block_devices.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/suggest.h"
#include "base/text.h"
#include "records.h"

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
	uint64_t words[2] = { 0 };
	memcpy(words, name, strnlen(name, sizeof(words)));
	device->number = major ? KERNEL_DEVICE(major, minor) : NUMBER_FOR_NAME(words);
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

static bool block_is_partition(const char *name)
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

bool device_numbers_contain(const device_numbers *numbers, uint32_t number)
{
	vector_for_each(listed, numbers) {
		if (*listed == number)
			return true;
	}
	return false;
}

static struct error *add_number(device_numbers *numbers, uint32_t number)
{
	return device_numbers_contain(numbers, number) ? NULL : vector_push(numbers, number);
}

/* nvme0c1n2 is a hidden path of nvme0n2, and sysfs has no link between them before 6.15. */
static bool is_nvme_path_of(const char *path, const char *head)
{
	if (!text_starts_with(head, "nvme"))
		return false;
	size_t subsystem = 4 + strspn(head + 4, "0123456789");
	if (strncmp(path, head, subsystem) != 0 || path[subsystem] != 'c')
		return false;
	path += subsystem + 1;
	return strcmp(path + strspn(path, "0123456789"), head + subsystem) == 0;
}

static const struct block_device *disk_of_partition(const block_device_list *all, const char *name)
{
	AUTO_FREE char *directory = realpath(block_path(name, "..").text, NULL);
	return directory ? block_device_named(all, strrchr(directory, '/') + 1) : NULL;
}

static struct error *add_linked(const block_device_list *all, const char *directory,
				device_numbers *numbers)
{
	AUTO(closedir) DIR *links = opendir(directory);
	for (const struct dirent *link; links && (link = readdir(links));) {
		const struct block_device *device = block_device_named(all, link->d_name);
		if (device)
			TRY(add_number(numbers, device->number));
	}
	return NULL;
}

/* The devices one level down. */
static struct error *add_lower(const block_device_list *all, const struct block_device *device,
			       device_numbers *lower)
{
	if (block_is_partition(device->name)) {
		const struct block_device *disk = disk_of_partition(all, device->name);
		return disk ? add_number(lower, disk->number) : NULL;
	}
	vector_for_each(other, all) {
		if (is_nvme_path_of(other->name, device->name))
			TRY(add_number(lower, other->number));
	}
	return add_linked(all, block_path(device->name, "slaves").text, lower);
}

static struct error *descend(const block_device_list *all, const device_numbers *from,
			     device_numbers *disks)
{
	vector_for_each(number, from) {
		const struct block_device *device = block_device_numbered(all, *number);
		AUTO_VECTOR device_numbers lower = { 0 };
		if (!device)
			continue;
		TRY(add_lower(all, device, &lower));
		TRY(lower.count ? descend(all, &lower, disks) : add_number(disks, *number));
	}
	return NULL;
}

bool is_whole_disk(const block_device_list *all, const struct block_device *device)
{
	AUTO_VECTOR device_numbers lower = { 0 };
	error_free(add_lower(all, device, &lower));
	return !lower.count && !text_starts_with(device->name, "dm-") &&
	       !text_starts_with(device->name, "md");
}

/* A btrfs has a made-up device number, and may span several real ones. */
static struct error *add_btrfs_devices(const block_device_list *all, const char *path,
				       device_numbers *numbers)
{
	struct btrfs_ioctl_fs_info_args info = { 0 };
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || ioctl(fd, BTRFS_IOC_FS_INFO, &info) != 0)
		return NULL;
	char directory[80], *end = stpcpy(directory, "/sys/fs/btrfs/");
	for (int i = 0; i < BTRFS_FSID_SIZE; i++)
		end += sprintf(end, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
			       info.fsid[i]);
	snprintf(end, directory + sizeof(directory) - end, "/devices");
	return add_linked(all, directory, numbers);
}

static struct error *no_such_disk(const block_device_list *all, const char *target)
{
	struct suggestion suggestion = { .typed = text_starts_with(target, "/dev/") ? target + 5 :
										      target };
	vector_for_each(device, all)
		suggestion_offer(&suggestion, device->name);
	if (suggestion.best)
		return error_new("no such disk or path: %s; did you mean %s?", target,
				 suggestion.best);
	return error_new("no such disk or path: %s; lsblk lists the disks", target);
}

static struct error *add_named(const block_device_list *all, const char *target,
			       device_numbers *numbers)
{
	const struct block_device *device = block_device_named(all, target);
	if (device)
		return add_number(numbers, device->number);
	struct stat status;
	if (stat(target, &status) != 0) {
		if (errno != ENOENT)
			return error_system(errno, "cannot look at %s", target);
		AUTO_FREE char *mapped = text_format("/dev/mapper/%s", target);
		if (!mapped || stat(mapped, &status) != 0 || !S_ISBLK(status.st_mode))
			return no_such_disk(all, target);
	}
	dev_t number = S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev;
	if (major(number))
		return add_number(numbers, KERNEL_DEVICE(major(number), minor(number)));
	return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ?
		       add_btrfs_devices(all, target, numbers) :
		       NULL;
}

struct error *add_disks_beneath(const block_device_list *all, const char *target,
				device_numbers *disks)
{
	AUTO_VECTOR device_numbers named = { 0 };
	AUTO_VECTOR device_numbers found = { 0 };
	TRY(add_named(all, target, &named));
	TRY(descend(all, &named, &found));
	if (!found.count)
		return error_new(
			"%s is on no disk that can be told (tmpfs, overlay and network file systems have none of their own); name the disk itself",
			target);
	vector_for_each(number, &found)
		TRY(add_number(disks, *number));
	return NULL;
}

struct error *add_volumes_above(const block_device_list *all, device_numbers *devices)
{
	for (size_t i = 0; i < devices->count; i++) {
		const struct block_device *lower = block_device_numbered(all, devices->items[i]);
		if (!lower)
			continue;
		vector_for_each(other, all) {
			if (is_nvme_path_of(lower->name, other->name))
				TRY(add_number(devices, other->number));
			/* The device itself, and its partitions. */
			else if (other == lower ||
				 (text_starts_with(other->name, lower->name) &&
				  access(block_path(lower->name, other->name).text, F_OK) == 0))
				TRY(add_linked(all, block_path(other->name, "holders").text,
					       devices));
		}
	}
	return NULL;
}
