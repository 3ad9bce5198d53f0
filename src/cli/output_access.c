#include "cli/output_access.h"

#include <sys/xattr.h>
#include <unistd.h>

#include "base/privilege.h"

#define NO_ID ((id_t)-1)

/* Of the inputs that not everyone can read: the one owner and group that can read them all. */
static struct {
	bool is_restricted;
	uid_t owner;
	gid_t group;
} readers;

void restrict_outputs_to_readers_of(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		status = (struct stat){ .st_mode = S_IFREG, .st_uid = NO_ID };
	if (!S_ISREG(status.st_mode))
		return;
	/* With an ACL the mode does not tell who can read. */
	bool group_reads =
		(status.st_mode & S_IRGRP) && getxattr(path, ACL_ATTRIBUTE, NULL, 0) <= 0;
	if (group_reads && (status.st_mode & S_IROTH))
		return;
	bool is_first = !readers.is_restricted;
	readers.is_restricted = true;
	readers.owner = is_first || readers.owner == status.st_uid ? status.st_uid : NO_ID;
	readers.group =
		group_reads && (is_first || readers.group == status.st_gid) ? status.st_gid : NO_ID;
	struct caller caller = calling_user();
	if (caller.uid != status.st_uid && !(group_reads && caller.gid == status.st_gid))
		disregard_sudo();
}

bool outputs_are_restricted(void)
{
	return readers.is_restricted;
}

mode_t restricted_mode(mode_t mode, gid_t group)
{
	if (!readers.is_restricted)
		return mode;
	return mode & ~(S_IRWXO | (group == readers.group ? 0 : S_IRWXG));
}

bool may_own_outputs(uid_t user)
{
	return !readers.is_restricted || !user || user == geteuid() || user == readers.owner ||
	       user == calling_user().uid;
}
