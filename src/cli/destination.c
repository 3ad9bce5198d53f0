#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/draft.h"
#include "base/privilege.h"
#include "base/text.h"
#include "cli/output_access.h"

struct destination {
	FILE *file;
	char *draft_path; /* NULL when writing in place */
};

static void destination_release(struct destination *destination)
{
	if (destination->file)
		fclose(destination->file);
	if (destination->draft_path)
		unlink(destination->draft_path);
	note_draft(NULL);
	free(destination->draft_path);
}

/*
 * Closing any descriptor of a file drops the locks that this process holds on it, but only a
 * database has locks, and then the command fails.
 */
struct error *destination_refuse_database(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	static const char magic[] = "SQLite format 3";
	char start[sizeof(magic)];
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return error_system(errno, "cannot write %s", path);
	if ((read(fd, start, sizeof(start)) == sizeof(start) &&
	     !memcmp(start, magic, sizeof(magic))) ||
	    text_ends_with(path, "-wal") || text_ends_with(path, "-shm") ||
	    text_ends_with(path, "-journal"))
		return error_usage("%s is a trace or another database, and -o would destroy it; "
				   "name another file",
				   path);
	return NULL;
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);
	umask(mask);
	return 0666 & ~mask;
}

/* Under sudo, a private file of root's would be of no use to the caller. */
static struct error *give_to_caller(int fd, const char *path)
{
	return outputs_are_restricted() ? give_file_to_caller(fd, path) : NULL;
}

/* Gives the file as much of `mode` as the inputs allow, and checks what came of it. */
static struct error *set_access(int fd, const char *path, mode_t mode)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return error_system(errno, "cannot write %s", path);
	if (!may_own_outputs(status.st_uid))
		return error_new(
			"%s belongs to a user who may not read the trace; remove it, or name "
			"another file",
			path);
	mode = restricted_mode(mode & 0777, status.st_gid);
	/* The group's bits also let in whoever an ACL names. */
	if (outputs_are_restricted() && (mode & S_IRWXG) &&
	    fgetxattr(fd, ACL_ATTRIBUTE, NULL, 0) > 0)
		mode &= ~S_IRWXG;
	/* Some file systems have no modes, which matters only if there is something to hide. */
	fchmod(fd, mode);
	if (outputs_are_restricted() &&
	    (fstat(fd, &status) != 0 || (status.st_mode & ~mode & (S_IRGRP | S_IROTH))))
		return error_new("%s cannot be made as private as the trace; name another file, or "
				 "redirect the output if others may read it",
				 path);
	return NULL;
}

static struct error *open_stream(struct destination *destination, int *fd)
{
	destination->file = fdopen(*fd, "w");
	if (!destination->file)
		return error_no_memory();
	*fd = -1;
	return NULL;
}

static struct error *open_in_place(struct destination *destination, const char *path, bool exists)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_system(errno, "cannot write %s", path);
	if (S_ISREG(status.st_mode)) {
		if (!exists && may_own_outputs(status.st_uid))
			TRY(give_to_caller(fd, path));
		TRY(set_access(fd, path, exists ? status.st_mode : default_mode()));
		if (ftruncate(fd, 0) != 0)
			return error_system(errno, "cannot write %s", path);
	}
	return open_stream(destination, &fd);
}

static struct error *destination_open(struct destination *destination, const char *path)
{
	struct stat status, link;
	bool exists = stat(path, &status) == 0;
	TRY(destination_refuse_database(path));
	uid_t new_owner = outputs_are_restricted() ? calling_user().uid : geteuid();
	/* Devices, pipes and links are written through, as a shell's > would. */
	if (lstat(path, &link) == 0 && (!S_ISREG(link.st_mode) || link.st_nlink > 1 ||
					(link.st_uid != geteuid() && link.st_uid != new_owner)))
		return open_in_place(destination, path, exists);
	const char *slash = strrchr(path, '/');
	AUTO_FREE char *draft_path =
		text_format("%.*s.ioledger-XXXXXX", slash ? (int)(slash - path + 1) : 0, path);
	if (!draft_path)
		return error_no_memory();
	AUTO_CLOSE int fd = mkostemp(draft_path, O_CLOEXEC);
	if (fd < 0)
		return open_in_place(destination, path, exists);
	destination->draft_path = TAKE(draft_path);
	note_draft(destination->draft_path);
	TRY(give_to_caller(fd, path));
	TRY(set_access(fd, path, exists ? status.st_mode : default_mode()));
	return open_stream(destination, &fd);
}

struct error *destination_write(const char *path, struct error *(*write)(void *source, FILE *file),
				void *source)
{
	__attribute__((cleanup(destination_release))) struct destination destination = { 0 };
	if (!path || strcmp(path, "-") == 0) {
		TRY(write(source, stdout));
		return fflush(stdout) || ferror(stdout) ?
			       error_system(errno, "cannot write the output") :
			       NULL;
	}
	TRY(destination_open(&destination, path));
	TRY(write(source, destination.file));
	if (ferror(destination.file) || fclose(TAKE(destination.file)) != 0 ||
	    (destination.draft_path && rename(destination.draft_path, path) != 0))
		return error_system(errno, "cannot write %s", path);
	note_draft(NULL);
	free(TAKE(destination.draft_path));
	return NULL;
}
