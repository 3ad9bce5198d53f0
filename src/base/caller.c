#include "base/caller.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"

static bool sudo_is_disregarded;

static bool id_from_environment(const char *name, int64_t *id)
{
	const char *text = secure_getenv(name);
	if (!text)
		return false;
	struct error *error = parse_integer(text, 0, UINT32_MAX - 1, id);
	bool valid = !error;
	error_free(error);
	return valid;
}

struct caller calling_user(void)
{
	int64_t uid, gid;
	if (getuid() == 0 && !sudo_is_disregarded && id_from_environment("SUDO_UID", &uid) &&
	    id_from_environment("SUDO_GID", &gid))
		return (struct caller){ uid, gid };
	return (struct caller){ getuid(), getgid() };
}

void disregard_sudo(void)
{
	sudo_is_disregarded = true;
}

struct error *give_file_to_caller(int fd, const char *path)
{
	struct caller caller = calling_user();
	/* Some file systems, such as FAT, have no owners; a file there is still wanted. */
	if (caller.uid != geteuid() && fchown(fd, caller.uid, caller.gid) != 0 && errno != EPERM &&
	    errno != EINVAL)
		return error_system(errno, "cannot give %s to its user", path);
	return NULL;
}
