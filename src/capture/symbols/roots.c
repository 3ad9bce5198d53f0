#include "capture/symbols/roots.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int open_root_of(uint32_t pid)
{
	char link[32];
	snprintf(link, sizeof(link), "/proc/%u/root", pid);
	return open(pid ? link : "/", O_PATH | O_CLOEXEC);
}

int open_in_root(int root_fd, const char *path, uint64_t resolve)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve };
	return syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}
