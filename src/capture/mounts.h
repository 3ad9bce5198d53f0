/* Where each file system is mounted on the host, now and a moment ago. */
#pragma once

#include "base/numbers.h"
#include "base/vector.h"

struct mount {
	int id, parent_id;
	uint32_t device;
	char *root; /* the directory of the file system that is mounted; "" for its top */
	char *point;
	/* It was mounted between the first two of these, and unmounted between the last two. */
	int64_t absent_until_ns, present_from_ns, present_until_ns, absent_from_ns;
	bool is_on_disk, is_local; /* a local one answers a lookup without asking a server */
};

/* A version of the table, and the probes' generations for which it is known to be exact. */
struct mount_version {
	int64_t time_ns;
	uint64_t first_generation, last_generation;
};

struct mounts {
	VECTOR(struct mount) all;
	int64_t checked_ns;
	struct mount_version versions[3]; /* the latest first */
};

/* Takes a new version from the text of mountinfo, which it overwrites. */
MUST_CHECK struct error *mounts_update(struct mounts *mounts, char *mountinfo, int64_t now_ns);
/* Notes that nothing has changed since the last update. */
void mounts_confirm(struct mounts *mounts, int64_t now_ns);
/* For the version just taken. */
void mounts_set_generations(struct mounts *mounts, uint64_t first, uint64_t last);
/* A time at which the table is known as it was in that generation, or else `time_ns`. */
int64_t mounts_time_of(const struct mounts *mounts, uint64_t generation, int64_t time_ns);
/* Whether `path` is that directory or beneath it. The top is "". */
bool lies_under(const char *path, const char *directory);
/* Whether every file system on the way to `path` is local. */
bool mounts_path_is_local(const struct mounts *mounts, const char *path);
/* The mount that showed `path`, which starts at its file system's top. NULL if none is known to. */
const struct mount *mounts_find(const struct mounts *mounts, uint32_t device, const char *path,
				int64_t time_ns);
void mounts_free(struct mounts *mounts);
