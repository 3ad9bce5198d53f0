#include "store/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/draft.h"
#include "base/text.h"
#include "store/schema.h"
#include "store/trace_file.h"
#include "store/upgrade.h"

/* Of the two bytes of SQLite's header that are 2 in log mode, and else 1. */
#define VERSIONS_OFFSET 18

struct copy {
	const struct trace *trace;
	struct trace_file file;
	int directory_fd, fd;
	sqlite3 *db;
};

static void copy_release(struct copy *copy)
{
	sqlite3_close_v2(copy->db);
	note_draft(NULL);
	trace_file_release(&copy->file);
	close_cleanup(&copy->fd);
	close_cleanup(&copy->directory_fd);
}

#define AUTO_COPY __attribute__((cleanup(copy_release)))

static struct error *keep_owner(int fd, const struct stat *original)
{
	struct stat status;
	if (fchown(fd, original->st_uid, original->st_gid) == 0)
		return NULL;
	if (fstat(fd, &status) != 0)
		return error_system(errno, "cannot make its copy");
	if (status.st_uid != original->st_uid)
		return error_new(
			"it would cease to be its owner's; annotate it as that user or with "
			"sudo, or annotate a copy");
	/* 'chown USER' leaves root's group, which matters only if the mode sets it apart. */
	if (status.st_gid != original->st_gid &&
	    (original->st_mode >> 3 & S_IRWXO) != (original->st_mode & S_IRWXO))
		return error_new("it would lose its group, which you are not in; change that with "
				 "chgrp, or annotate it with sudo");
	return NULL;
}

/* Only the ACL must arrive, since labels such as SELinux's are not everyone's to set. */
static struct error *keep_attributes(int from, int to)
{
	AUTO_FREE char *names = malloc(XATTR_LIST_MAX);
	AUTO_FREE char *value = malloc(XATTR_SIZE_MAX);
	if (!names || !value)
		return error_no_memory();
	/* The directory may have given it one. */
	fremovexattr(to, XATTR_NAME_POSIX_ACL_ACCESS);
	ssize_t length = flistxattr(from, names, XATTR_LIST_MAX);
	for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
		ssize_t size = fgetxattr(from, names + at, value, XATTR_SIZE_MAX);
		if ((size < 0 || fsetxattr(to, names + at, value, size, 0) != 0) &&
		    strcmp(names + at, XATTR_NAME_POSIX_ACL_ACCESS) == 0)
			return error_system(errno, "cannot keep its ACL");
	}
	return NULL;
}

/* The name is fixed, so that the next change removes a copy that SIGKILL left behind. */
static struct error *create_copy(struct copy *copy)
{
	const char *path = sqlite3_db_filename(copy->trace->db, "main");
	struct stat original, status;
	if (fstat(copy->trace->fd, &original) != 0)
		return error_system(errno, "cannot make its copy");
	AUTO_FREE char *directory = strndup(path, strrchr(path, '/') + 1 - path);
	if (!directory || !(copy->file.path = strdup(path)) ||
	    !(copy->file.draft_path =
		      text_format("%s.ioledger-copy-%ju", directory, (uintmax_t)original.st_ino)))
		return error_no_memory();
	note_draft(copy->file.draft_path);
	unlink(copy->file.draft_path);
	copy->directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (copy->directory_fd >= 0)
		copy->fd = open(copy->file.draft_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (copy->fd < 0 || fstat(copy->fd, &status) != 0)
		return error_system(errno, "cannot make its copy in %s", directory);
	copy->file.device = status.st_dev;
	copy->file.inode = status.st_ino;
	TRY(keep_owner(copy->fd, &original));
	TRY(keep_attributes(copy->trace->fd, copy->fd));
	mode_t mode = original.st_mode & ALLPERMS;
	/* A file system that has no modes gives both files the same. */
	if (fchmod(copy->fd, mode) != 0 && (status.st_mode & ALLPERMS) != mode)
		return error_system(errno, "cannot keep its mode");
	return NULL;
}

/* Where the file system can, the two share their blocks. */
static struct error *copy_bytes(const struct copy *copy)
{
	for (off_t offset = 0;;) {
		ssize_t length = copy_file_range(copy->trace->fd, &offset, copy->fd, NULL, GIB, 0);
		if (!length)
			return NULL;
		if (length < 0 && errno != EINTR)
			return error_system(errno, "cannot write its copy");
	}
}

static struct error *set_log_mode(const struct copy *copy, bool is_on)
{
	if (pwrite(copy->fd, is_on ? "\2\2" : "\1\1", 2, VERSIONS_OFFSET) != 2)
		return error_system(errno, "cannot write its copy");
	return NULL;
}

static struct error *connect_to_copy(struct copy *copy)
{
	TRY(trace_file_open(&copy->file, &copy->db));
	TRY(harden_connection(copy->db));
	return database_execute(copy->db, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
}

static struct error *publish(struct copy *copy)
{
	if (fsync(copy->fd) != 0)
		return error_system(errno, "cannot write its copy");
	/* Until the old file's log has gone. */
	trace_file_shut_out(copy->fd);
	if (trace_file_has_moved(copy->trace->fd, copy->file.path))
		return error_new("it was moved or replaced meanwhile");
	if (rename(copy->file.draft_path, copy->file.path) != 0)
		return error_system(errno, "cannot put its copy in its place");
	note_draft(NULL);
	free(TAKE(copy->file.draft_path));
	/* A power cut must not keep the log's removal and lose the rename. */
	if (fsync(copy->directory_fd) != 0 && errno != EINVAL)
		return error_system(errno, "cannot sync its directory");
	return trace_file_remove_side_files(copy->file.path);
}

static struct error *explain_failure(const struct trace *trace, struct error *error)
{
	if (!error)
		return NULL;
	if (error->errno_value != ENOSPC && error->errno_value != EDQUOT)
		return error_wrap(error, "cannot change %s", trace->facts.path);
	struct error *explained = error_system(
		error->errno_value, "cannot change %s without room for a copy of it beside it",
		trace->facts.path);
	error_free(error);
	return explained;
}

static struct error *replace(const struct trace *trace,
			     struct error *(*change)(void *target, sqlite3 *copy), void *target)
{
	AUTO_COPY struct copy copy = { trace, .directory_fd = -1, .fd = -1 };
	TRY(create_copy(&copy));
	TRY(copy_bytes(&copy));
	TRY(set_log_mode(&copy, false));
	TRY(connect_to_copy(&copy));
	if (trace->facts.format < NEWEST_FORMAT)
		TRY(upgrade_copy(trace, copy.db));
	TRY(database_execute(copy.db, "BEGIN"));
	TRY(change(target, copy.db));
	TRY(database_execute(copy.db, "COMMIT"));
	sqlite3_close_v2(TAKE(copy.db));
	/* So that readers go on saying that the log is missing. */
	if (trace->facts.missing_log)
		TRY(set_log_mode(&copy, true));
	return publish(&copy);
}

struct error *trace_replace(struct trace *trace,
			    struct error *(*change)(void *target, sqlite3 *copy), void *target)
{
	return explain_failure(trace, replace(trace, change, target));
}

static struct error *absorb_log(const struct trace *trace)
{
	AUTO_COPY struct copy copy = { trace, .directory_fd = -1, .fd = -1 };
	/* SQLite will not copy from a connection that holds the write lock. */
	AUTO(sqlite3_close_v2) sqlite3 *source = NULL;
	TRY(create_copy(&copy));
	TRY(connect_to_copy(&copy));
	if (sqlite3_open_v2(copy.file.path, &source, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK)
		return database_error(source);
	sqlite3_backup *backup = sqlite3_backup_init(copy.db, "main", source, "main");
	if (!backup)
		return database_error(copy.db);
	sqlite3_backup_step(backup, -1);
	if (sqlite3_backup_finish(backup) != SQLITE_OK)
		return database_error(copy.db);
	sqlite3_close_v2(TAKE(copy.db));
	TRY(set_log_mode(&copy, false));
	return publish(&copy);
}

struct error *trace_absorb_log(struct trace *trace)
{
	return explain_failure(trace, absorb_log(trace));
}
