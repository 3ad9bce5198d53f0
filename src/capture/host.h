/* The way to the host's mounts and files, for a recorder that may be in a container itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum recorder_place {
	ON_HOST,	       /* perhaps with mounts of its own, as a systemd service has */
	IN_HOST_PID_CONTAINER, /* it has another root than the host's init, and can see that */
	IN_CLOSED_CONTAINER,   /* it has a pid namespace of its own, and so sees nothing of the host
				*/
};

#define CLOSED_CONTAINER_LIMITS \
	"in a container without the host's pids (hostPID, --pid=host): paths will be this container's, so files and runtimes that are mounted only outside will have no names"

struct host {
	enum recorder_place place;
	const char *mountinfo; /* the table that files are named by */
	const char *root; /* goes before that table's paths; following it takes CAP_SYS_PTRACE */
};

struct host find_host(void);

/*
 * A regular file of the host, open for reading, or -1. One that the recorder cannot reach is looked
 * for among its own, where it may have been mounted. It must belong to `owner`, if that is not 0.
 */
int host_open_file(const struct host *host, const char *path, uint32_t owner);

struct host_user {
	char *name, *home; /* the caller frees them; NULL if not known */
};

/* This can block for long. */
struct host_user host_find_user(const struct host *host, uint32_t uid);
