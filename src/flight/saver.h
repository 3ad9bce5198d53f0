/* A thread that saves a snapshot on the recorder's own account, however long its disk takes. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "flight/snapshot.h"

/* It is written to long after it was named, by when its path may lead elsewhere. */
struct snapshot_directory {
	char *path; /* absolute, with no symbolic link in it */
	dev_t device;
	ino_t inode;
	bool as_caller; /* the user who called sudo could redirect it, so it is written as that user
			 */
};

/* Fails unless a snapshot could be saved there now. */
MUST_CHECK struct error *snapshot_directory_open(struct snapshot_directory *directory,
						 const char *path);

struct saver {
	const struct snapshot_directory *directory;
	int image_fd; /* -1 only to check that a snapshot could be saved */
	int64_t max_bytes;
	/* Either a name, or a dated one. Those are limited to max_snapshots, or if that is 0, by
	 * room. */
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

/* Takes over image_fd. A failure to start shows at saver_finish(). */
void saver_start(struct saver *saver);
/* Waits unless it is done. */
MUST_CHECK struct error *saver_finish(struct saver *saver);
