/* The person behind the command: under sudo, the user who called sudo. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct caller {
	uid_t uid;
	gid_t gid;
};

struct caller calling_user(void);
/* From now on, root is the caller under sudo too. */
void disregard_sudo(void);
MUST_CHECK struct error *give_file_to_caller(int fd, const char *path);
