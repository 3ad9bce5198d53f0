#include "capture/symbols/procfs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/capability.h>
#include <mntent.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/privilege.h"
#include "base/text.h"

/* The kernel gives the first pid namespace this inode number. */
#define HOST_PID_NAMESPACE 0xeffffffc

DEFINE_CLEANUP(FILE *, endmntent)

static struct procfs chosen = { "/proc" };

/* Only the host's has kernel threads, and the first of them has pid 2. */
static bool is_hosts(const char *directory)
{
	AUTO_FREE char *path = text_format("%s/2/stat", directory);
	AUTO_FREE char *status = path ? text_read_file(AT_FDCWD, path) : NULL;
	return status && fnmatch("2 (kthreadd) ? 0 0 0 *", status, 0) == 0;
}

static void choose(void)
{
	struct stat status;
	if (stat("/proc/self/ns/pid", &status) == 0)
		chosen.pid_namespace = status.st_ino;
	if (chosen.pid_namespace == HOST_PID_NAMESPACE)
		return;
	AUTO(endmntent) FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char line[PATH_MAX];
	while (mounts && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (strcmp(mount.mnt_type, "proc") != 0 ||
		    strlen(mount.mnt_dir) >= sizeof(chosen.path) || !is_hosts(mount.mnt_dir))
			continue;
		chosen = (struct procfs){ "", HOST_PID_NAMESPACE, true };
		memcpy(chosen.path, mount.mnt_dir, strlen(mount.mnt_dir));
		return;
	}
}

const struct procfs *procfs_get(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, choose);
	return &chosen;
}

struct process_path process_path(uint32_t pid, const char *name)
{
	struct process_path path;
	snprintf(path.text, sizeof(path.text), "%s/%u/%s", procfs_get()->path, pid, name);
	return path;
}

const char *procfs_limitation(void)
{
	if (procfs_get()->pid_namespace != HOST_PID_NAMESPACE)
		return "processes outside this container get no user frames; share the host's pid "
		       "namespace, or mount the host's /proc anywhere here";
	if (!has_capability(CAP_SYS_PTRACE))
		return "programs in other containers, and other users' that are running already, may go "
		       "unnamed; run as root with CAP_SYS_PTRACE";
	return NULL;
}
