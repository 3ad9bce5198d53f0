#include "store/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/privilege.h"
#include "base/text.h"

/* SQLite's locks lie in a page where it stores nothing. It takes the shared one to read. */
#define LOCKS_START GIB
#define SHARED_LOCK_START (LOCKS_START + 2)
#define SHARED_LOCK_BYTES 510
/* Locked by the process that is making the trace. */
#define MAKER_LOCK_BYTE (SHARED_LOCK_START + SHARED_LOCK_BYTES)

static const char *const side_suffixes[] = { "-wal", "-shm", "-journal" };

static struct error *already_exists(const char *path)
{
	return error_new(
		"%s already exists; choose another name with -o, or replace it with --force", path);
}

/* A writer of a live trace holds a shared lock on it throughout. */
bool trace_file_in_use(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE char *log_path = text_format("%s-wal", path);
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	return fd >= 0 && log_path && access(log_path, F_OK) == 0 &&
	       fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool trace_file_is_being_made(int fd)
{
	struct flock lock = { F_WRLCK, SEEK_SET, MAKER_LOCK_BYTE, 1 };
	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void trace_file_set_read_lock(int fd, bool is_held)
{
	fcntl(fd, F_OFD_SETLK,
	      &(struct flock){ is_held ? F_RDLCK : F_UNLCK, SEEK_SET, SHARED_LOCK_START,
			       SHARED_LOCK_BYTES });
}

void trace_file_shut_out(int fd)
{
	fcntl(fd, F_OFD_SETLK,
	      &(struct flock){ F_WRLCK, SEEK_SET, LOCKS_START, MAKER_LOCK_BYTE - LOCKS_START });
}

bool trace_file_has_moved(int fd, const char *path)
{
	struct stat opened, named;
	return fstat(fd, &opened) != 0 || stat(path, &named) != 0 ||
	       opened.st_dev != named.st_dev || opened.st_ino != named.st_ino;
}

static struct error *resolve_directory(const char *path, char **directory)
{
	AUTO_FREE char *copy = strdup(path);
	if (!copy)
		return error_no_memory();
	*directory = realpath(dirname(copy), NULL);
	if (!*directory || faccessat(AT_FDCWD, *directory, W_OK | X_OK, AT_EACCESS) != 0)
		return error_system(errno, "cannot create %s", path);
	return NULL;
}

struct error *trace_file_check(const char *path, bool replace)
{
	struct stat status;
	if (!*path || text_ends_with(path, "/"))
		return error_usage("'%s' is not a file name", path);
	if (lstat(path, &status) != 0) {
		if (errno != ENOENT)
			return error_system(errno, "cannot create %s", path);
	} else if (S_ISLNK(status.st_mode)) {
		return error_new(
			"%s is a symbolic link, which ioledger does not follow; name the file itself",
			path);
	} else if (!S_ISREG(status.st_mode)) {
		return error_new("%s is not a regular file; name a file for the trace", path);
	} else if (!replace) {
		return already_exists(path);
	} else if (trace_file_in_use(path)) {
		return error_new(
			"%s is in use, perhaps by a recording; choose another name with -o", path);
	}
	AUTO_FREE char *directory = NULL;
	return resolve_directory(path, &directory);
}

struct error *trace_file_draft(struct trace_file *file, const char *path, bool replace)
{
	TRY(trace_file_check(path, replace));
	AUTO_FREE char *directory = NULL;
	TRY(resolve_directory(path, &directory));
	const char *slash = strrchr(path, '/');
	const char *prefix = strcmp(directory, "/") == 0 ? "" : directory;
	file->replace = replace;
	file->path = text_format("%s/%s", prefix, slash ? slash + 1 : path);
	AUTO_FREE char *draft_path = text_format("%s/.ioledger-XXXXXX", prefix);
	if (!file->path || !draft_path)
		return error_no_memory();

	AUTO_CLOSE int fd = mkostemp(draft_path, O_CLOEXEC);
	if (fd < 0)
		return error_system(errno, "cannot create %s", path);
	file->draft_path = TAKE(draft_path);
	TRY(give_file_to_caller(fd, path));
	struct stat status;
	if (fstat(fd, &status) != 0)
		return error_system(errno, "cannot create %s", path);
	file->device = status.st_dev;
	file->inode = status.st_ino;
	/* Where locks fail, so do SQLite's, which says so. */
	fcntl(fd, F_OFD_SETLK, &(struct flock){ F_RDLCK, SEEK_SET, MAKER_LOCK_BYTE, 1 });
	file->lock_fd = TAKE_FD(fd);
	file->has_lock_fd = true;
	return NULL;
}

struct error *trace_file_open(const struct trace_file *file, sqlite3 **db)
{
	const char *path = file->draft_path ? file->draft_path : file->path;
	if (sqlite3_open_v2(path, db,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return database_error(*db);
	/* The directory may be another user's, who could have swapped the file since it was made.
	 */
	struct stat status;
	int moved = 0;
	if (lstat(path, &status) != 0 || status.st_dev != file->device ||
	    status.st_ino != file->inode ||
	    (sqlite3_file_control(*db, "main", SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK &&
	     moved))
		return error_new("%s was replaced while it was being made", file->path);
	return NULL;
}

/* With `if_orphaned`, each is looked for before the trace is, since a recorder makes it after. */
static struct error *remove_side_files(const char *path, bool if_orphaned)
{
	for (size_t i = 0; i < ARRAY_SIZE(side_suffixes); i++) {
		char side_path[PATH_MAX + 16];
		struct stat status;
		snprintf(side_path, sizeof(side_path), "%s%s", path, side_suffixes[i]);
		if (lstat(side_path, &status) != 0 || (if_orphaned && lstat(path, &status) == 0))
			continue;
		if (unlink(side_path) != 0 && errno != ENOENT)
			return error_system(errno, "cannot remove %s", side_path);
	}
	return NULL;
}

struct error *trace_file_remove_side_files(const char *path)
{
	return remove_side_files(path, false);
}

static int rename_if_free(const char *from, const char *to)
{
	int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
	/* NFS and some FUSE file systems lack the flag. */
	if (result != 0 && errno == EINVAL)
		result = link(from, to) == 0 ? unlink(from) : -1;
	return result;
}

struct error *trace_file_publish(struct trace_file *file)
{
	/* First, or a kill would leave SQLite to apply an earlier trace's log to this one. */
	TRY(remove_side_files(file->path, !file->replace));
	if ((file->replace ? rename : rename_if_free)(file->draft_path, file->path) != 0)
		return errno == EEXIST ? already_exists(file->path) :
					 error_system(errno, "cannot create %s", file->path);
	free(TAKE(file->draft_path));
	return NULL;
}

void trace_file_release(struct trace_file *file)
{
	if (TAKE_VALUE(file->has_lock_fd, false))
		close(file->lock_fd);
	if (file->draft_path) {
		unlink(file->draft_path);
		error_free(remove_side_files(file->draft_path, false));
	}
	free(TAKE(file->draft_path));
	free(TAKE(file->path));
}
