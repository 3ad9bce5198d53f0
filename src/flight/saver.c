#include "flight/saver.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/privilege.h"

#define DATED_NAME "ioledger-%Y%m%d-%H%M%S"
#define DATED_SUFFIX "-slow.db"
#define DATED_PATTERN "ioledger-*" DATED_SUFFIX
#define MIN_SNAPSHOT_BYTES MIB

static struct error *cannot_save(int errno_value, const char *path)
{
	return error_system(errno_value, "cannot save snapshots in %s", path);
}

/* For this thread alone, and for good. */
static struct error *act_as_caller(void)
{
	struct caller caller = calling_user();
	bool dropped_groups = syscall(SYS_setgroups, 0, NULL) == 0;
	setfsgid(caller.gid);
	setfsuid(caller.uid);
	return dropped_groups && (uid_t)setfsuid(-1) == caller.uid ?
		       NULL :
		       error_system(EPERM, "cannot act as the calling user");
}

static struct error *enter_directory(const struct snapshot_directory *directory)
{
	if (directory->as_caller)
		TRY(act_as_caller());
	struct stat status;
	if (lstat(directory->path, &status) == 0 &&
	    (status.st_dev != directory->device || status.st_ino != directory->inode))
		return error_new("%s is no longer the directory that it was at the start",
				 directory->path);
	if (faccessat(AT_FDCWD, directory->path, W_OK | X_OK, AT_EACCESS) != 0)
		return cannot_save(errno, directory->path);
	return NULL;
}

/* The owner of any directory on the way can swap what lies beneath it for a symbolic link. */
static struct error *check_owners(struct snapshot_directory *directory)
{
	AUTO_FREE char *copy = strdup(directory->path);
	if (!copy)
		return error_no_memory();
	for (char *above = copy; strcmp(above, "/") != 0; above = dirname(above)) {
		struct stat status;
		if (lstat(above, &status) != 0)
			return cannot_save(errno, directory->path);
		if (status.st_uid && status.st_uid != calling_user().uid)
			return error_new(
				"%s belongs to another user, who could redirect what is saved there; choose another directory",
				above);
		directory->as_caller |= status.st_uid != 0;
	}
	return NULL;
}

static void *try_directory(void *directory)
{
	return enter_directory(directory);
}

struct error *snapshot_directory_open(struct snapshot_directory *directory, const char *path)
{
	struct stat status;
	directory->path = realpath(path, NULL);
	if (!directory->path || stat(directory->path, &status) != 0)
		return cannot_save(errno, path);
	if (!S_ISDIR(status.st_mode))
		return cannot_save(ENOTDIR, path);
	directory->device = status.st_dev;
	directory->inode = status.st_ino;
	if (geteuid() == 0)
		TRY(check_owners(directory));
	pthread_t thread;
	void *error = NULL;
	int failure = pthread_create(&thread, NULL, try_directory, directory);
	if (failure)
		return error_system(failure, "cannot start a thread");
	pthread_join(thread, &error);
	return error;
}

/* Those on disk, and not those since the start: a recorder that is restarted must not fill it. */
static struct error *measure_snapshots(const char *path, int64_t *count, int64_t *bytes)
{
	AUTO(closedir) DIR *directory = opendir(path);
	if (!directory)
		return cannot_save(errno, path);
	/* Checking must not write to the disk. */
	fcntl(dirfd(directory), F_SETFL, O_NOATIME);
	for (const struct dirent *entry; (entry = readdir(directory));) {
		struct stat status;
		if (fnmatch(DATED_PATTERN, entry->d_name, 0) == 0 &&
		    fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
			++*count;
			*bytes += status.st_blocks * 512;
		}
	}
	return NULL;
}

/* One snapshot leaves as much free as it takes. With no limit on their number, so do all together.
 */
static struct error *find_room(const struct saver *saver, int64_t *room_bytes)
{
	const char *path = saver->directory->path;
	int64_t count = 0, taken_bytes = 0;
	if (!saver->name)
		TRY(measure_snapshots(path, &count, &taken_bytes));
	if (saver->max_snapshots && count >= saver->max_snapshots)
		return error_new(
			"%s has reached --max-snapshots; remove some of its " DATED_PATTERN, path);
	struct statvfs space;
	if (statvfs(path, &space) != 0 || !space.f_blocks)
		return NULL;
	int64_t free_bytes = (int64_t)(space.f_bavail * space.f_frsize);
	*room_bytes = (free_bytes - (saver->max_snapshots ? 0 : taken_bytes)) / 2 + 1;
	if (saver->name || *room_bytes >= MIN_SNAPSHOT_BYTES)
		return NULL;
	return error_new(
		"%s is out of room, with %s of snapshots and %s free; make room on its disk", path,
		format_size(taken_bytes).text, format_size(free_bytes).text);
}

static struct error *choose_path(struct saver *saver)
{
	const char *directory = saver->directory->path[1] ? saver->directory->path : "";
	int length = 0;
	if (saver->name)
		length = snprintf(saver->path, PATH_MAX, "%s/%s", directory, saver->name);
	/* Two may fall within a second, and the clock may be set back. */
	for (time_t when = time(NULL); !saver->name && length < PATH_MAX; when++) {
		char date[64];
		struct tm local;
		strftime(date, sizeof(date), DATED_NAME, localtime_r(&when, &local));
		length = snprintf(saver->path, PATH_MAX, "%s/%s" DATED_SUFFIX, directory, date);
		if (lstat(saver->path, &(struct stat){ 0 }) != 0)
			break;
	}
	return length < PATH_MAX ? NULL : cannot_save(ENAMETOOLONG, directory);
}

static struct error *save(struct saver *saver)
{
	TRY(enter_directory(saver->directory));
	int64_t room_bytes = INT64_MAX;
	TRY(find_room(saver, &room_bytes));
	if (saver->dump_fd < 0)
		return NULL;
	TRY(choose_path(saver));
	return snapshot_save(saver->dump_fd, &(struct store_options){ saver->path, saver->replace },
			     MIN(saver->max_bytes, room_bytes), NULL, &saver->result);
}

static void *run(void *argument)
{
	struct saver *saver = argument;
	saver->error = save(saver);
	close_cleanup(&saver->dump_fd);
	saver->done = true;
	return NULL;
}

void saver_start(struct saver *saver)
{
	int failure = pthread_create(&saver->thread, NULL, run, saver);
	saver->running = !failure;
	if (!failure)
		return;
	close_cleanup(&saver->dump_fd);
	saver->error = error_system(failure, "cannot start a thread");
	saver->done = true;
}

struct error *saver_finish(struct saver *saver)
{
	if (TAKE_VALUE(saver->running, false))
		pthread_join(saver->thread, NULL);
	saver->done = false;
	return TAKE(saver->error);
}
