/* Where each file system is mounted in the recorder's namespace, now and a moment ago. */
#pragma once

#include "base/numbers.h"
#include "base/vector.h"

#define MOUNTINFO_PATH "/proc/self/mountinfo"

struct mount {
	int id, parent_id;
	uint32_t device;
	char *root; /* the folder of the file system that is mounted; "" for its top */
	char *point;
	/* It was mounted between the first two of these, and unmounted between the last two. */
	int64_t absent_until_ns, present_from_ns, present_until_ns, absent_from_ns;
};

struct mounts {
	VECTOR(struct mount) all;
	int64_t checked_ns;
};

/* Takes a new reading, the text of mountinfo, which it changes. */
MUST_CHECK struct error *mounts_update(struct mounts *mounts, char *mountinfo, int64_t now_ns);
/* Notes that nothing has changed since the last reading. */
void mounts_confirm(struct mounts *mounts, int64_t now_ns);
/* The mount that showed `path`, which starts at its file system's top. NULL if none is known to. */
const struct mount *mounts_find(const struct mounts *mounts, uint32_t device, const char *path,
				int64_t time_ns);
void mounts_free(struct mounts *mounts);
