/*
 * A file's path as a process in another mount namespace sees it. The probes send the mount point
 * while that process runs (bpf/namespaces.bpf.h). It is remembered here, for the writeback that
 * comes after the process has gone.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"

struct container_paths {
	/* From a view and a device to its mounts. When the first is full, it replaces the second.
	 */
	struct map recent, older;
	size_t recent_bytes;
};

struct viewed_file {
	uint64_t view;
	uint32_t device;
	const char *path; /* from the top of its file system */
};

void container_paths_init(struct container_paths *paths);
void container_paths_free(struct container_paths *paths);

/* These set *result to a new string, or to NULL if the path is not known. */

/* For a file that lies `levels` below the mount point, which is "" for the root. */
MUST_CHECK struct error *container_path_learn(struct container_paths *paths,
					      const struct viewed_file *file, const char *point,
					      int levels, char **result);
MUST_CHECK struct error *container_path_recall(const struct container_paths *paths,
					       const struct viewed_file *file, char **result);
