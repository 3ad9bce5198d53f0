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
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	/* A browser that a user's viewer starts may need a privileged helper for its sandbox. */
	if (syscall(SYS_capset, &header, none) != 0 ||
	    (is_root && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0))
		return error_system(errno, "cannot give up privilege");
	return NULL;
}
