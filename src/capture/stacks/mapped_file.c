#include "capture/stacks/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/stacks/binaries.h"
#include "capture/stacks/errand.h"
#include "capture/symbols/function_name.h"
#include "capture/symbols/roots.h"

#define DELETED " (deleted)"
#define LOOKUP_PATIENCE_NS (2 * NS_PER_S)
/* A file's times come from a clock that lags by up to a tick. */
#define TICK_NS (10 * NS_PER_MS)

bool names_a_file(const char *name)
{
	return name[0] == '/' && name[1] != '/' && !text_starts_with(name, "/dev/zero") &&
	       !text_starts_with(name, "/SYSV") && !text_starts_with(name, "/anon_hugepage");
}

struct mapped_file *mapped_file_new(const struct mapped_file *facts, const char *name)
{
	size_t length = strlen(name) - (text_ends_with(name, DELETED) ? strlen(DELETED) : 0);
	const char *base = strrchr(name, '/') + 1;
	size_t base_length = name + length - base;
	struct mapped_file *file = calloc(1, sizeof(*file) + length + 1 + base_length + 1);
	if (!file)
		return NULL;
	*file = *facts;
	file->holders = 1;
	file->path = (char *)(file + 1);
	file->module = file->path + length + 1;
	snprintf(file->path, length + 1, "%.*s", (int)length, name);
	snprintf(file->module, base_length + 1, "%.*s", (int)base_length, base);
	replace_separators(file->module);
	return file;
}

void mapped_file_release(struct mapped_file *file)
{
	if (!file || --file->holders)
		return;
	binary_release(file->binary);
	free(file);
}

bool read_file_identity(int fd, struct file_identity *identity)
{
	struct statx status;
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) != 0)
		return false;
	*identity = (struct file_identity){
		makedev(status.stx_dev_major, status.stx_dev_minor),
		status.stx_ino,
		status.stx_size,
		(uint64_t)status.stx_mtime.tv_sec * NS_PER_S + status.stx_mtime.tv_nsec,
		(uint64_t)status.stx_ctime.tv_sec * NS_PER_S + status.stx_ctime.tv_nsec,
	};
	return S_ISREG(status.stx_mode);
}

/* This works for a deleted file too, and in any namespace, for as long as the process lives. */
static int open_mapping(const struct mapped_file *file, uint32_t pid)
{
	char path[80];
	int folder_length = snprintf(path, sizeof(path), "/proc/%u/map_files/", pid);
	sprintf(path + folder_length, "%" PRIx64 "-%" PRIx64, file->start, file->end);
	int fd = open(path, O_PATH | O_CLOEXEC);
	if (fd >= 0 || errno != ENOENT)
		return fd;
	/* A loader may map a whole library as code, and then its data over the end. */
	path[folder_length] = '\0';
	AUTO(closedir) DIR *folder = opendir(path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry->d_type == DT_LNK && strtoull(entry->d_name, NULL, 16) == file->start)
			return openat(dirfd(folder), entry->d_name, O_PATH | O_CLOEXEC);
	}
	return -1;
}

struct lookup {
	int root_fd, fd;
	char path[];
};

static void look_up(void *argument)
{
	struct lookup *lookup = argument;
	lookup->fd = open_in_root(lookup->root_fd, lookup->path, RESOLVE_NO_SYMLINKS);
}

static void discard_lookup(void *argument)
{
	struct lookup *lookup = argument;
	close_cleanup(&lookup->root_fd);
	close_cleanup(&lookup->fd);
	free(lookup);
}

static int open_slowly(int root_fd, const char *path)
{
	size_t size = strlen(path) + 1;
	struct lookup *lookup = malloc(sizeof(*lookup) + size);
	if (!lookup)
		return -1;
	*lookup = (struct lookup){ dup(root_fd), -1 };
	memcpy(lookup->path, path, size);
	struct errand *errand = errand_start(look_up, discard_lookup, lookup);
	if (errand && !errand_finish(errand, LOOKUP_PATIENCE_NS)) {
		errand_give_up(errand);
		return -1;
	}
	int fd = TAKE_FD(lookup->fd);
	discard_lookup(lookup);
	return fd;
}

/* The kernel's paths hold no links, so one on the way was put there since. */
static int open_by_path(const struct mapped_file *file, uint32_t pid, bool may_wait)
{
	AUTO_CLOSE int root_fd = open_root_of(pid);
	if (root_fd < 0)
		return -1;
	int fd = open_in_root(root_fd, file->path, RESOLVE_NO_SYMLINKS | RESOLVE_CACHED);
	return fd < 0 && errno == EAGAIN && may_wait ? open_slowly(root_fd, file->path) : fd;
}

/*
 * An inode's number outlives both its contents and itself, so its times must be older than the
 * mapping. btrfs and overlayfs show other device numbers than they map, and overlayfs may add high
 * bits to an inode's. That is let pass only where no other snapshot can be meant.
 */
static bool is_same_inode(const struct mapped_file *file, const struct file_identity *found,
			  enum route route)
{
	bool device_agrees =
		found->device == file->device || (!major(found->device) && route <= ROUTE_ITS_ROOT);
	if ((uint32_t)found->inode != (uint32_t)file->inode || !device_agrees)
		return false;
	if (route < ROUTE_ITS_ROOT)
		return MIN(found->modified_ns, found->changed_ns) <= file->mapped_unix_ns;
	return found->changed_ns < file->mapped_unix_ns - TICK_NS;
}

int mapped_file_open(const struct mapped_file *file, struct process_ids process, enum route route,
		     bool may_wait, struct file_identity *identity)
{
	const uint32_t pids[ROUTE_COUNT] = { [ROUTE_MAPPING] = process.pid,
					     [ROUTE_FIRST_MAPPING] = file->mapped_by,
					     [ROUTE_ITS_ROOT] = process.pid,
					     [ROUTE_PARENTS_ROOT] = process.parent };
	errno = 0;
	AUTO_CLOSE int fd = route < ROUTE_ITS_ROOT ? open_mapping(file, pids[route]) :
						     open_by_path(file, pids[route], may_wait);
	if (fd < 0 || !read_file_identity(fd, identity))
		return -1;
	return file->build_id.size || is_same_inode(file, identity, route) ? TAKE_FD(fd) : -1;
}
