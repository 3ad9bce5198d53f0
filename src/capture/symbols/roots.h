/* Looks up paths as another process sees them, and opens only stored files. */
#pragma once

#include <stdint.h>

/* Its root is the host's, even where ours is a container's. */
#define INIT_PID 1

/* These return O_PATH descriptors, or -1 with errno set. A pid of 0 is this process. */
int open_root_of(uint32_t pid);
/* No link or `..` leads out of the root. `resolve` holds further flags of openat2. */
int open_in_root(int root_fd, const char *path, uint64_t resolve);
/* Opens for reading what an O_PATH descriptor stands for, if that is a stored file. Else -1. */
int reopen_regular_file(int path_fd);
