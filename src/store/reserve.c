#include "store/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/text.h"

#define STEP_BYTES (256 * KIB)
/* The index takes 8 bytes for each 8 KiB page of the log. */
#define LOG_BYTES_PER_INDEX_BYTE 512
#define OPEN_FLAGS (O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

void reserve_init(struct reserve *reserve)
{
	*reserve = (struct reserve){ .fds = { -1, -1, -1 } };
}

/* On btrfs, rewriting a page would need new room. The other file systems refuse the flag. */
static void write_in_place(int fd)
{
	int flags;
	if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0)
		ioctl(fd, FS_IOC_SETFLAGS, &(int){ (flags | FS_NOCOW_FL) & ~FS_COMPR_FL });
}

struct error *reserve_open_database(struct reserve *reserve, const struct trace_file *file)
{
	int fd = reserve->fds[RESERVED_DATABASE] = open(file->draft_path, OPEN_FLAGS);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_system(errno, "cannot open it");
	if (status.st_dev != file->device || status.st_ino != file->inode)
		return error_new("%s was replaced while it was being made", file->path);
	write_in_place(fd);
	return NULL;
}

static struct error *create_beside(const char *path, const char *suffix, int *fd)
{
	char side_path[PATH_MAX + 16];
	snprintf(side_path, sizeof(side_path), "%s%s", path, suffix);
	*fd = open(side_path, OPEN_FLAGS | O_CREAT | O_EXCL, 0600);
	if (*fd < 0)
		return error_system(errno, "cannot create its %s file", suffix);
	write_in_place(*fd);
	return NULL;
}

struct error *reserve_create_log(struct reserve *reserve, const struct trace_file *file)
{
	TRY(create_beside(file->path, "-wal", &reserve->fds[RESERVED_LOG]));
	return create_beside(file->path, "-shm", &reserve->fds[RESERVED_LOG_INDEX]);
}

/* Returns an errno, or 0. */
static int allocate(struct reserve *reserve, enum reserved_file file, int64_t end_bytes)
{
	int fd = reserve->fds[file];
	int64_t from_bytes = reserve->allocated_bytes[file];
	if (end_bytes <= from_bytes)
		return 0;
	int64_t size_bytes = (end_bytes + STEP_BYTES - 1) / STEP_BYTES * STEP_BYTES - from_bytes;
	/* An allocation that fails may keep what it got, and root's would eat the reserved blocks.
	 */
	struct statvfs space;
	if (fstatvfs(fd, &space) == 0 && space.f_blocks &&
	    (int64_t)(space.f_bavail * space.f_frsize) < size_bytes)
		return ENOSPC;
	if (fallocate(fd, FALLOC_FL_KEEP_SIZE, from_bytes, size_bytes) != 0)
		return errno;
	reserve->allocated_bytes[file] += size_bytes;
	return 0;
}

int64_t reserve_extend(struct reserve *reserve, int64_t database_bytes, int64_t log_bytes,
		       int64_t wanted_bytes)
{
	int64_t log_end_bytes = log_bytes + wanted_bytes;
	int failure =
		allocate(reserve, RESERVED_LOG_INDEX, log_end_bytes / LOG_BYTES_PER_INDEX_BYTE);
	if (!failure)
		failure = allocate(reserve, RESERVED_LOG, log_end_bytes);
	if (!failure)
		failure = allocate(reserve, RESERVED_DATABASE, database_bytes + wanted_bytes);
	if (failure && failure != ENOSPC && failure != EDQUOT)
		return UNKNOWN;
	return MAX(MIN(reserve->allocated_bytes[RESERVED_DATABASE] - database_bytes,
		       reserve->allocated_bytes[RESERVED_LOG] - log_bytes),
		   0);
}

void reserve_renew_database(struct reserve *reserve)
{
	int64_t *allocated_bytes = &reserve->allocated_bytes[RESERVED_DATABASE];
	int64_t end_bytes = *allocated_bytes;
	struct stat status;
	if (fstat(reserve->fds[RESERVED_DATABASE], &status) != 0)
		return;
	*allocated_bytes = status.st_size;
	allocate(reserve, RESERVED_DATABASE, end_bytes);
}

void reserve_close(struct reserve *reserve)
{
	for (int file = 0; file < RESERVED_FILE_COUNT; file++)
		close_cleanup(&reserve->fds[file]);
	reserve_init(reserve);
}
