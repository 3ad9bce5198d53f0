#include "capture/stacks/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "capture/symbols/function_name.h"
#include "capture/symbols/procfs.h"
#include "capture/symbols/roots.h"
#include "capture/worker.h"
#include "stack_records.h"

#define DELETED " (deleted)"
#define LOOKUP_TIMEOUT_NS (2 * NS_PER_S)
/* FAT's, which is the coarsest. */
#define WHOLE_SECONDS_STEP_NS (2 * NS_PER_S)
/* Of a file server's clock. */
#define MAX_SKEW_NS (600 * NS_PER_S)
#define MIN_BUILD_ID_BYTES 8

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
	file->references = 1;
	file->path = (char *)(file + 1);
	file->module = file->path + length + 1;
	snprintf(file->path, length + 1, "%.*s", (int)length, name);
	snprintf(file->module, base_length + 1, "%.*s", (int)base_length, base);
	replace_separators(file->module);
	return file;
}

void mapped_file_set_binary(struct mapped_file *file, struct binary *binary, unsigned *references)
{
	if (file->binary)
		--*file->binary_references;
	file->binary = binary;
	file->binary_references = references;
	if (binary)
		++*references;
}

void mapped_file_release(struct mapped_file *file)
{
	if (!file || --file->references)
		return;
	mapped_file_set_binary(file, NULL, NULL);
	free(file->first_page);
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
		status.stx_nlink,
		(uint64_t)status.stx_mtime.tv_sec * NS_PER_S + status.stx_mtime.tv_nsec,
		(uint64_t)status.stx_ctime.tv_sec * NS_PER_S + status.stx_ctime.tv_nsec,
	};
	return S_ISREG(status.stx_mode);
}

struct file_origin read_file_origin(int fd)
{
	struct statfs file_system;
	long generation = 0;
	if (fstatfs(fd, &file_system) != 0)
		return (struct file_origin){ 0 };
	/* Each subvolume counts its inodes from the same number. */
	bool is_btrfs = file_system.f_type == BTRFS_SUPER_MAGIC;
	if (is_btrfs)
		ioctl(fd, FS_IOC_GETVERSION, &generation);
	return (struct file_origin){ generation,
				     is_btrfs || file_system.f_type == OVERLAYFS_SUPER_MAGIC };
}

/* A time far ahead is from before the clock was set back, since a write would have replaced it. */
static int64_t earliest_moment_ns(int64_t stamp_ns)
{
	return stamp_ns > clock_ns(CLOCK_REALTIME) + MAX_SKEW_NS ? 0 : MAX(stamp_ns, 0);
}

int64_t file_time_step_ns(int64_t stamp_ns)
{
	return FILE_TICK_NS + (stamp_ns % NS_PER_S ? 0 : WHOLE_SECONDS_STEP_NS);
}

static int64_t latest_moment_ns(int64_t stamp_ns)
{
	return earliest_moment_ns(stamp_ns) + file_time_step_ns(stamp_ns);
}

/* A write sets both times. Deleting sets only one, and the other can be set to anything. */
static int64_t last_write_ns(const struct file_identity *identity)
{
	return MIN(identity->modified_ns, identity->changed_ns);
}

int64_t file_unsettled_ns(const struct file_identity *identity)
{
	int64_t left_ns = latest_moment_ns(last_write_ns(identity)) - clock_ns(CLOCK_REALTIME);
	return MIN(MAX(left_ns, 0), FILE_TICK_NS + WHOLE_SECONDS_STEP_NS);
}

/* This works for a deleted file too, and in any namespace, for as long as the process lives. */
static int open_mapping(const struct mapped_file *file, uint32_t pid)
{
	char name[64];
	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, file->start, file->end);
	int fd = open(process_path(pid, name).text, O_PATH | O_CLOEXEC);
	if (fd >= 0 || errno != ENOENT)
		return fd;
	/* A loader may map a whole library as code, and then its data over the end. */
	AUTO(closedir) DIR *directory = opendir(process_path(pid, "map_files").text);
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (entry->d_type == DT_LNK && strtoull(entry->d_name, NULL, 16) == file->start)
			return openat(dirfd(directory), entry->d_name, O_PATH | O_CLOEXEC);
	}
	return -1;
}

static int open_executable(uint32_t pid)
{
	return open(process_path(pid, "exe").text, O_PATH | O_CLOEXEC);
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
	struct worker *worker = worker_start(look_up, discard_lookup, lookup);
	if (worker && !worker_join(worker, LOOKUP_TIMEOUT_NS)) {
		worker_abandon(worker);
		return -1;
	}
	int fd = TAKE_FD(lookup->fd);
	discard_lookup(lookup);
	return fd;
}

/* The kernel's paths hold no links, so one on the way was put there since. */
static int open_by_path(const struct mapped_file *file, int root_fd, bool may_wait)
{
	int fd = open_in_root(root_fd, file->path, RESOLVE_NO_SYMLINKS | RESOLVE_CACHED);
	return fd < 0 && errno == EAGAIN && may_wait ? open_slowly(root_fd, file->path) : fd;
}

bool is_root_of(int root_fd, struct process_ids process)
{
	struct statx status;
	return statx(root_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) == 0 &&
	       status.stx_attributes & STATX_ATTR_MOUNT_ROOT && process.root_mount &&
	       status.stx_mnt_id == process.root_mount;
}

uint32_t mapped_file_route_pid(const struct mapped_file *file, struct process_ids process,
			       enum route route)
{
	const uint32_t pids[ROUTE_COUNT] = {
		[ROUTE_MAPPING] = process.pid,	       [ROUTE_FIRST_MAPPING] = file->mapped_by,
		[ROUTE_EXECUTABLE] = process.pid,      [ROUTE_ITS_ROOT] = process.pid,
		[ROUTE_PARENTS_ROOT] = process.parent, [ROUTE_HOSTS_ROOT] = INIT_PID
	};
	return pids[route];
}

/*
 * An inode's number outlives both its contents and itself, so it must be older than the mapping.
 * btrfs and overlayfs show other device numbers than they map, and overlayfs may add high bits to
 * an inode's. That is let pass only where no other snapshot can be meant.
 */
int mapped_file_open(const struct mapped_file *file, struct process_ids process, enum route route,
		     bool may_wait, struct found_file *found)
{
	uint32_t pid = mapped_file_route_pid(file, process, route);
	const struct file_identity *identity = &found->identity;
	errno = 0;
	AUTO_CLOSE int root_fd = route < ROUTE_ITS_ROOT ? -1 : open_root_of(pid);
	AUTO_CLOSE int fd = route < ROUTE_EXECUTABLE  ? open_mapping(file, pid) :
			    route == ROUTE_EXECUTABLE ? open_executable(pid) :
			    root_fd >= 0	      ? open_by_path(file, root_fd, may_wait) :
							-1;
	if (fd < 0 || !read_file_identity(fd, &found->identity) ||
	    (uint32_t)identity->inode != (uint32_t)file->inode ||
	    (identity->device != file->device && major(identity->device)))
		return -1;
	/* A library may share its number with a program on another file system. */
	bool is_placed = identity->device == file->device ||
			 (route == ROUTE_EXECUTABLE ?
				  !!file->first_page :
				  route <= ROUTE_ITS_ROOT || is_root_of(root_fd, process));
	bool may_be_mapped = is_placed && route < ROUTE_ITS_ROOT &&
			     earliest_moment_ns(last_write_ns(identity)) <= file->mapped_unix_ns;
	found->is_older =
		is_placed && latest_moment_ns(identity->changed_ns) < file->mapped_unix_ns;
	found->is_mapped = may_be_mapped && !file_unsettled_ns(identity);
	return found->is_older || may_be_mapped || file->first_page ? TAKE_FD(fd) : -1;
}

bool mapped_file_matches(struct mapped_file *file, const struct file_identity *identity,
			 const struct file_origin *origin, const struct build_id *id)
{
	if ((identity->device != file->device && !origin->shows_other_device) ||
	    (file->generation && origin->generation && file->generation != origin->generation))
		return false;
	/* Linkers put the note in the first page. Searching for it needs no parsing. */
	if (!file->proven)
		file->proven = file->first_page && id->size >= MIN_BUILD_ID_BYTES &&
			       memmem(file->first_page, FIRST_PAGE_BYTES, id->bytes, id->size);
	return file->proven;
}
