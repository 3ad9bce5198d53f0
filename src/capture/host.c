#include "capture/host.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/mounts.h"
#include "capture/probes.h"

/* The kernel gives the first pid namespace this inode number. */
#define FIRST_PID_NAMESPACE 0xeffffffc
#define OWN_MOUNTINFO "/proc/self/mountinfo"
#define INIT_MOUNTINFO "/proc/1/mountinfo"

#define AUTO_MOUNTS __attribute__((cleanup(mounts_free)))

/* The mount at "/", or NULL. */
static const struct mount *read_root(const char *mountinfo, struct mounts *mounts)
{
	AUTO_FREE char *text = text_read_file(AT_FDCWD, mountinfo);
	const struct mount *root = NULL;
	if (text)
		error_free(mounts_update(mounts, text, 0));
	vector_for_each(mount, &mounts->all)
		root = strcmp(mount->point, "/") == 0 ? mount : root;
	return root;
}

/* Anyone may read init's table of mounts, but not its links to its root or its namespace. */
static bool has_other_root_than_init(void)
{
	AUTO_MOUNTS struct mounts own_mounts = { 0 };
	AUTO_MOUNTS struct mounts init_mounts = { 0 };
	const struct mount *own = read_root(OWN_MOUNTINFO, &own_mounts);
	const struct mount *init = read_root(INIT_MOUNTINFO, &init_mounts);
	if (!own || !init)
		return false;
	/* An id is in one namespace only, so this is a mere chroot. */
	vector_for_each(mount, &init_mounts.all) {
		if (mount->id == own->id)
			return false;
	}
	return own->device != init->device || strcmp(own->root, init->root) != 0;
}

struct host find_host(void)
{
	struct stat status;
	if (stat(PID_NAMESPACE_PATH, &status) == 0 && status.st_ino != FIRST_PID_NAMESPACE)
		return (struct host){ IN_CLOSED_CONTAINER, OWN_MOUNTINFO, "" };
	if (has_other_root_than_init())
		return (struct host){ IN_HOST_PID_CONTAINER, INIT_MOUNTINFO, "/proc/1/root" };
	return (struct host){ ON_HOST, OWN_MOUNTINFO, "" };
}

/* Without opening it, since that could act on a device or wait for a pipe. */
static int find_beneath(const char *root, const char *path)
{
	AUTO_CLOSE int directory = open(*root ? root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return -1;
	struct open_how how = { O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd = syscall(SYS_openat2, directory, path, &how, sizeof(how));
	/* Some seccomp filters are older than that call, and any rename can make it give up. */
	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		return openat(directory, path + 1, O_PATH | O_CLOEXEC);
	return fd;
}

static int open_regular_file(const char *root, const char *path, uint32_t owner)
{
	AUTO_CLOSE int found = find_beneath(root, path);
	struct stat status;
	if (found < 0 || fstat(found, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (owner && status.st_uid != owner))
		return -1;
	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", found);
	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int host_open_file(const struct host *host, const char *path, uint32_t owner)
{
	int fd = *path == '/' ? open_regular_file(host->root, path, owner) : -1;
	return fd < 0 && *path == '/' && *host->root ? open_regular_file("", path, owner) : fd;
}

struct host_user host_find_user(const struct host *host, uint32_t uid)
{
	struct passwd entry, *found = NULL;
	char buffer[4096];
	if (host->place != IN_HOST_PID_CONTAINER) {
		getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found);
	} else {
		/* The image's own list gives these numbers to other users. */
		int fd = open_regular_file(host->root, "/etc/passwd", 0);
		AUTO(fclose) FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
		if (!file)
			close_cleanup(&fd);
		while (file && fgetpwent_r(file, &entry, buffer, sizeof(buffer), &found) == 0 &&
		       found->pw_uid != uid)
			found = NULL;
	}
	return found ? (struct host_user){ strdup(found->pw_name), strdup(found->pw_dir) } :
		       (struct host_user){ 0 };
}
