#include "capture/symbols/roots.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "capture/symbols/procfs.h"

int open_root_of(uint32_t pid)
{
	return open(pid ? process_path(pid, "root").text : "/", O_PATH | O_CLOEXEC);
}

int open_in_root(int root_fd, const char *path, uint64_t resolve)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve };
	return syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

/* Their files look regular, but reading one runs a driver. */
static bool is_kernel_interface(const struct statfs *file_system)
{
	return file_system->f_type == PROC_SUPER_MAGIC || file_system->f_type == SYSFS_MAGIC ||
	       file_system->f_type == DEBUGFS_MAGIC || file_system->f_type == TRACEFS_MAGIC;
}

int reopen_regular_file(int path_fd)
{
	struct stat status;
	struct statfs file_system;
	if (fstat(path_fd, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
	    fstatfs(path_fd, &file_system) != 0 || is_kernel_interface(&file_system))
		return -1;
	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
	/* A lease would block the opening, and a new access time be a write in the trace. */
	int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	int fd = open(link, flags | O_NOATIME);
	return fd >= 0 ? fd : open(link, flags);
}
