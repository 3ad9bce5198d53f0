/* A thread that saves a snapshot for the recorder itself, however long its disk takes. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "flight/snapshot.h"

/* It is written to long after it was named, by when its path may lead elsewhere. */
struct snapshot_directory {
	char *path; /* absolute, with no symbolic link in it */
	dev_t device;
	ino_t inode;
	bool as_caller; /* written as the user who called sudo, who could redirect it */
};

/* Fails unless a snapshot could be saved there now. */
MUST_CHECK struct error *snapshot_directory_open(struct snapshot_directory *directory,
						 const char *path);

struct saver {
	const struct snapshot_directory *directory;
	int dump_fd; /* -1 only to check that a snapshot could be saved */
	int64_t max_bytes;
	/* NULL for a dated name. Those are limited to max_snapshots, or if that is 0, by room. */
	const char *name;
	bool replace;
	int64_t max_snapshots;

	pthread_t thread;
	bool running;
	atomic_bool done;
	char path[PATH_MAX];
	struct snapshot_result result;
	struct error *error;
};

/* Takes over dump_fd. A failure to start shows at saver_finish(). */
void saver_start(struct saver *saver);
/* Waits unless it is done. */
MUST_CHECK struct error *saver_finish(struct saver *saver);
