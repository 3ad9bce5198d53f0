#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"

struct destination {
	FILE *file;
	char *draft_path; /* NULL when writing in place */
};

/* The draft is hidden and may be large, so a signal that ends the command must remove it. */
static const char *volatile doomed_path;

static void remove_draft_and_end(int number)
{
	if (doomed_path)
		unlink(doomed_path);
	raise(number);
}

static void remove_on_signal(const char *path)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGXFSZ };
	const struct sigaction ending = { .sa_handler = remove_draft_and_end,
					  .sa_flags = SA_RESETHAND };
	doomed_path = path;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction before;
		if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(numbers[i], &ending, NULL);
	}
}

static void destination_release(struct destination *destination)
{
	if (destination->file)
		fclose(destination->file);
	if (destination->draft_path)
		unlink(destination->draft_path);
	doomed_path = NULL;
	free(destination->draft_path);
}

/*
 * Closing any descriptor of a file drops the locks that this process holds on it, but only a
 * database has locks, and then the command fails.
 */
static struct error *refuse_database(const char *path)
{
	static const char magic[] = "SQLite format 3";
	char start[sizeof(magic)];
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return error_system(errno, "cannot write %s", path);
	if ((read(fd, start, sizeof(start)) == sizeof(start) &&
	     !memcmp(start, magic, sizeof(magic))) ||
	    text_ends_with(path, "-wal") || text_ends_with(path, "-shm"))
		return error_usage("%s is a trace or another database, and -o would destroy it; "
				   "name another file",
				   path);
	return NULL;
}

static struct error *open_in_place(struct destination *destination, const char *path)
{
	destination->file = fopen(path, "we");
	return destination->file ? NULL : error_system(errno, "cannot write %s", path);
}

static struct error *destination_open(struct destination *destination, const char *path)
{
	struct stat status, link;
	bool exists = stat(path, &status) == 0;
	if (exists && S_ISREG(status.st_mode))
		TRY(refuse_database(path));
	/* Devices, pipes and links are written through, as a shell's > would. */
	if (lstat(path, &link) == 0 &&
	    (!S_ISREG(link.st_mode) || link.st_nlink > 1 || link.st_uid != geteuid()))
		return open_in_place(destination, path);
	const char *slash = strrchr(path, '/');
	AUTO_FREE char *draft_path =
		text_format("%.*s.ioledger-XXXXXX", slash ? (int)(slash - path + 1) : 0, path);
	if (!draft_path)
		return error_no_memory();
	int fd = mkostemp(draft_path, O_CLOEXEC);
	if (fd < 0)
		return open_in_place(destination, path);
	destination->draft_path = TAKE(draft_path);
	remove_on_signal(destination->draft_path);
	mode_t mask = umask(0);
	umask(mask);
	/* Some file systems have no modes; the file is wanted all the same. */
	fchmod(fd, exists ? status.st_mode & 0777 : 0666 & ~mask);
	destination->file = fdopen(fd, "w");
	if (destination->file)
		return NULL;
	close(fd);
	return error_no_memory();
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
	doomed_path = NULL;
	free(TAKE(destination.draft_path));
	return NULL;
}
