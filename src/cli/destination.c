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
#include "output/sheet.h"

bool same_file(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/*
 * Fails if the file is a database, or belongs to one.
 * Closing any descriptor of a file drops the locks that this process holds on it, but only a
 * database has locks, and then the command fails.
 */
static struct error *refuse_database(const char *path)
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

/* clang-format off */
static const char *const database_endings[] = { ".db", ".db3", ".sqlite", ".sqlite3", NULL };

static const char *const compressed_endings[] = {
	".7z", ".br", ".bz2", ".gz", ".gzip", ".lz", ".lz4", ".lzma", ".lzo", ".rar", ".snappy", ".tar",
	".tbz2", ".tgz", ".txz", ".xz", ".z", ".zip", ".zst", ".zstd", NULL,
};

/* Neither rows nor traces are written in these. */
static const char *const other_endings[] = {
	/* Data */
	".arrow", ".arrows", ".avro", ".bson", ".cbor", ".dta", ".duckdb", ".feather", ".h5", ".hdf5",
	".ipc", ".jsonl", ".mat", ".msgpack", ".ndjson", ".npy", ".npz", ".orc", ".parq", ".parquet",
	".pickle", ".pkl", ".pq", ".rdata", ".rds", ".sql", ".toml", ".xml", ".yaml", ".yml",
	/* Spreadsheets and documents */
	".doc", ".docx", ".htm", ".html", ".markdown", ".numbers", ".ods", ".odt", ".pdf", ".pptx",
	".rtf", ".tex", ".xls", ".xlsb", ".xlsm", ".xlsx",
	/* Pictures */
	".bmp", ".eps", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".svgz", ".tif", ".tiff", ".webp",
	/* Traces and profiles */
	".etl", ".folded", ".iolog", ".pb", ".pcap", ".perfetto-trace", ".pftrace", ".pprof",
	".speedscope.json", ".trace.json", NULL,
};
/* clang-format on */

bool path_has_ending(const char *path, const char *ending)
{
	size_t length = strlen(path), tail = strlen(ending);
	return length >= tail && strcasecmp(path + length - tail, ending) == 0;
}

/* As the path spells it; or NULL. */
static const char *find_ending(const char *path, const char *const *endings)
{
	for (; *endings; endings++) {
		if (path_has_ending(path, *endings))
			return path + strlen(path) - strlen(*endings);
	}
	return NULL;
}

struct error *check_ending_for_rows(const char *path)
{
	const char *ending = find_ending(path, compressed_endings);
	if (ending)
		return error_usage("cannot write a %s file; leave out -o, and pipe the output to a "
				   "program that compresses it",
				   ending);
	if ((ending = find_ending(path, database_endings)))
		TRY(refuse_database(path));
	else if (!(ending = find_ending(path, other_endings)))
		return NULL;
	return error_usage("cannot write a %s file; end the name in .csv, which spreadsheets open, "
			   "or in .tsv, .json, .md or .txt, or choose with --format",
			   ending);
}

struct error *check_ending_for_trace(const char *path)
{
	const char *ending = find_ending(path, compressed_endings);
	if (!ending)
		ending = find_ending(path, other_endings);
	if (!ending && format_by_ending(path))
		ending = strrchr(path, '.');
	return ending ? error_usage("cannot write a %s file; a trace is a SQLite database, so end "
				    "the name in .db",
				    ending) :
			NULL;
}

struct error *option_set_trace_path(void *field, const char *value)
{
	*(const char **)field = value;
	return check_ending_for_trace(value);
}

#define ACL_ATTRIBUTE "system.posix_acl_access"
#define NO_ID ((id_t)-1)

/* Of the inputs that not everyone can read: the one owner and group that can read them all. */
static struct {
	bool is_restricted;
	uid_t owner;
	gid_t group;
} readers;

void restrict_outputs_to_readers_of(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		status = (struct stat){ .st_mode = S_IFREG, .st_uid = NO_ID };
	if (!S_ISREG(status.st_mode))
		return;
	/* With an ACL the mode does not tell who can read. */
	bool group_reads =
		(status.st_mode & S_IRGRP) && getxattr(path, ACL_ATTRIBUTE, NULL, 0) <= 0;
	if (group_reads && (status.st_mode & S_IROTH))
		return;
	bool is_first = !readers.is_restricted;
	readers.is_restricted = true;
	readers.owner = is_first || readers.owner == status.st_uid ? status.st_uid : NO_ID;
	readers.group =
		group_reads && (is_first || readers.group == status.st_gid) ? status.st_gid : NO_ID;
	struct caller caller = calling_user();
	if (caller.uid != status.st_uid && !(group_reads && caller.gid == status.st_gid))
		disregard_sudo();
}

/* `mode`, less the access that a file of this group must not give. */
static mode_t restricted_mode(mode_t mode, gid_t group)
{
	if (!readers.is_restricted)
		return mode;
	return mode & ~(S_IRWXO | (group == readers.group ? 0 : S_IRWXG));
}

/* An owner can always get to read a file. */
static bool may_own_outputs(uid_t user)
{
	return !readers.is_restricted || !user || user == geteuid() || user == readers.owner ||
	       user == calling_user().uid;
}

static mode_t default_mode(mode_t widest)
{
	mode_t mask = umask(0);
	umask(mask);
	return widest & ~mask;
}

/* Under sudo, a private file of root's would be of no use to the caller. */
static struct error *give_to_caller(int fd, const char *path)
{
	return readers.is_restricted ? give_file_to_caller(fd, path) : NULL;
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
	if (readers.is_restricted && (mode & S_IRWXG) && fgetxattr(fd, ACL_ATTRIBUTE, NULL, 0) > 0)
		mode &= ~S_IRWXG;
	/* Some file systems have no modes, which matters only if there is something to hide. */
	fchmod(fd, mode);
	if (readers.is_restricted &&
	    (fstat(fd, &status) != 0 || (status.st_mode & ~mode & (S_IRGRP | S_IROTH))))
		return error_new("%s cannot be made as private as the trace; name another file, or "
				 "redirect the output if others may read it",
				 path);
	return NULL;
}

struct error *make_output_directory(const char *path)
{
	if (mkdir(path, 0700) != 0)
		return errno == EEXIST ? NULL : error_system(errno, "cannot create %s", path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return error_system(errno, "cannot create %s", path);
	TRY(give_to_caller(fd, path));
	return set_access(fd, path, default_mode(0777));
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
		TRY(set_access(fd, path, exists ? status.st_mode : default_mode(0666)));
		if (ftruncate(fd, 0) != 0)
			return error_system(errno, "cannot write %s", path);
	}
	return open_stream(destination, &fd);
}

struct error *destination_open(struct destination *destination, const char *path)
{
	if (!path || strcmp(path, "-") == 0) {
		destination->file = stdout;
		return NULL;
	}
	destination->path = path;

	struct stat status, link;
	bool exists = stat(path, &status) == 0;
	TRY(refuse_database(path));
	uid_t new_owner = readers.is_restricted ? calling_user().uid : geteuid();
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
	TRY(set_access(fd, path, exists ? status.st_mode : default_mode(0666)));
	return open_stream(destination, &fd);
}

static struct error *commit(struct destination *destination)
{
	if (!destination->path)
		return fflush(stdout) || ferror(stdout) ?
			       error_system(errno, "cannot write the output") :
			       NULL;
	if (ferror(destination->file) || fclose(TAKE(destination->file)) != 0 ||
	    (destination->draft_path && rename(destination->draft_path, destination->path) != 0))
		return error_system(errno, "cannot write %s", destination->path);
	return NULL;
}

struct error *destination_close(struct destination *destination, struct error *error)
{
	if (!error)
		error = commit(destination);
	if (destination->path && destination->file)
		fclose(destination->file);
	if (error && destination->draft_path)
		unlink(destination->draft_path);
	note_draft(NULL);
	free(destination->draft_path);
	return error;
}
