/* Where a new trace lives: made under a hidden name, and given its own once it is fit to open. */
#pragma once

#include "store/database.h"

struct trace_file {
	char *path;	  /* absolute, with the directory's symbolic links resolved */
	char *draft_path; /* NULL once published */
	bool replace;
	dev_t device;
	ino_t inode;
	bool has_lock_fd;
	int lock_fd; /* for trace_file_is_being_made() */
};

/* Whether a recording, or a reader of one, has the trace open. */
bool trace_file_in_use(const char *path);
bool trace_file_is_being_made(int fd);
/* Doubles SQLite's read lock, which a process loses when it closes any descriptor of the file. */
void trace_file_set_read_lock(int fd, bool is_held);
/* Makes every SQLite connection wait, until the descriptor is closed. */
void trace_file_shut_out(int fd);
/* Whether the path has ceased to name the open file. */
bool trace_file_has_moved(int fd, const char *path);
/* Its -wal, -shm and -journal. */
MUST_CHECK struct error *trace_file_remove_side_files(const char *path);
MUST_CHECK struct error *trace_file_check(const char *path, bool replace);
MUST_CHECK struct error *trace_file_draft(struct trace_file *file, const char *path, bool replace);
MUST_CHECK struct error *trace_file_open(const struct trace_file *file, sqlite3 **db);
/* No connection may be open. */
MUST_CHECK struct error *trace_file_publish(struct trace_file *file);
/* Removes the draft, if it was never published. No connection may be open. */
void trace_file_release(struct trace_file *file);
