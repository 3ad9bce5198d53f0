/* The person behind the command: under sudo, the user who called sudo. */
#pragma once

#include <sys/types.h>

struct caller {
	uid_t uid;
	gid_t gid;
};

struct caller calling_user(void);
