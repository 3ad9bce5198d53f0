/*
 * The proc file system through which stacks' processes are reached. In a container with a pid
 * namespace of its own, that is the host's if it is mounted anywhere there.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct procfs {
	char path[256];
	uint32_t pid_namespace; /* whose pids it has; 0 if unknown */
	bool is_foreign;	/* that is not ours */
};

/* It is chosen at the first call. */
const struct procfs *procfs_get(void);

struct process_path {
	char text[384];
};

struct process_path process_path(uint32_t pid, const char *name);

/* A sentence on which processes cannot be reached and what would help, or NULL if all can. */
const char *procfs_limitation(void);
