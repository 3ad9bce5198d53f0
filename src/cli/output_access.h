/* Who may read the files that this command makes: nobody who cannot read all that it has read. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

/* For each trace or other input, before any file is made. */
void restrict_outputs_to_readers_of(const char *path);

bool outputs_are_restricted(void);
/* `mode`, less the access that a file of this group must not give. */
mode_t restricted_mode(mode_t mode, gid_t group);
/* An owner can always get to read a file. */
bool may_own_outputs(uid_t user);
