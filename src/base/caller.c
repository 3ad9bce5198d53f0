#include "base/caller.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"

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
	if (getuid() == 0 && id_from_environment("SUDO_UID", &uid) &&
	    id_from_environment("SUDO_GID", &gid))
		return (struct caller){ uid, gid };
	return (struct caller){ getuid(), getgid() };
}
