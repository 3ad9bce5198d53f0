/* Who runs the command, which capabilities it has, and giving them up. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The person behind the command: under sudo, the user who called sudo. */
struct caller {
	uid_t uid;
	gid_t gid;
};

struct caller calling_user(void);
/* From now on, root is the caller under sudo too. */
void disregard_sudo(void);
MUST_CHECK struct error *give_file_to_caller(int fd, const char *path);

/* Whether a CAP_ value is in the effective set. */
bool has_capability(int capability);
/* Gives up every capability, for good. False, with errno set, if it cannot. */
bool drop_capabilities(void);
/* The same, but root first becomes the owner of the file, to be able to read it. */
MUST_CHECK struct error *drop_privilege_for(const char *path);
