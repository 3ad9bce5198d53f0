/*
 * Keeps the table of mounts current. The kernel announces a mount or an unmount, but not that a
 * directory above a mount point was renamed, so inotify watches those. The probes see both at once,
 * and stamp each name with a generation (bpf/mounts.bpf.h).
 */
#pragma once

#include "capture/host.h"
#include "capture/mounts.h"
#include "capture/probes.h"

struct mount_watch {
	int mountinfo_fd; /* gives POLLPRI */
	int inotify_fd;
	bool is_incomplete; /* some directory could not be watched */
	int64_t read_ns;
	struct host host;
};

MUST_CHECK struct error *mount_watch_open(struct mount_watch *watch);
/* Reads the table again if it may have changed, and then sets *was_read. */
MUST_CHECK struct error *mount_watch_update(struct mount_watch *watch, const struct probes *probes,
					    struct mounts *mounts, int64_t now_ns, bool *was_read);
void mount_watch_close(struct mount_watch *watch);
