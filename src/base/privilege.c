#include "base/privilege.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capset, &header, none) == 0;
}

static struct error *become_owner(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return error_system(errno, "cannot open %s", path);
	if (!status.st_uid)
		return NULL;
	const struct passwd *user = getpwuid(status.st_uid);
	if (setgroups(0, NULL) != 0 || setgid(user ? user->pw_gid : status.st_gid) != 0 ||
	    setuid(status.st_uid) != 0)
		return error_system(errno, "cannot become the owner of %s", path);
	unsetenv("XDG_CONFIG_HOME");
	setenv("HOME", user ? user->pw_dir : "", true);
	if (access(path, R_OK) != 0)
		return error_system(errno, "this runs as the owner of %s, who cannot open it there",
				    path);
	return NULL;
}

struct error *drop_privilege_for(const char *path)
{
	bool is_root = geteuid() == 0;
	if (is_root)
		TRY(become_owner(path));
	/* A browser that a user's viewer starts may need a privileged helper for its sandbox. */
	if (!drop_capabilities() || (is_root && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0))
		return error_system(errno, "cannot give up privilege");
	return NULL;
}
