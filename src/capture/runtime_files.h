/*
 * Reads a container's names from the files that Docker, containerd, CRI-O and podman keep. A user
 * may have written those, and their file system may never answer.
 */
#pragma once

#include "base/units.h"
#include "capture/host.h"

#define CONTAINER_ID_DIGITS 64
/* Kubernetes' limit for a pod's name. */
#define MAX_CONTAINER_NAME 253

/* "" where not known. They have only letters, digits and "_.-". */
struct container_identity {
	char name[MAX_CONTAINER_NAME + 1], pod[MAX_CONTAINER_NAME + 1],
		pod_namespace[MAX_CONTAINER_NAME + 1];
};

/* The first 12 digits of the container id in a cgroup's path, as runtimes show it; "" if none. */
struct short_text container_of_cgroup(const char *cgroup);
/* It has an id, or is /NAMESPACE/NAME as containerd's own client makes them. */
bool cgroup_may_be_container(const char *cgroup);
/* The user whose rootless runtime would have made it; else 0. */
uint32_t cgroup_owner(const char *cgroup);

/* Whatever is missing, malformed or out of reach leaves a name unknown. */
void read_container_identity(const struct host *host, const char *cgroup,
			     struct container_identity *identity);
/* A runtime's directory that exists, and that the recorder may not read; NULL if there is none. */
const char *unreadable_runtime_directory(const struct host *host);
