#include "capture/stacks/perf_map_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "capture/symbols/procfs.h"
#include "capture/symbols/roots.h"

/* Each mount namespace has mounts of its own, so whoever has the same root has the same /tmp. */
static int open_owners_root(struct process_ids process)
{
	const uint32_t pids[] = { process.pid, process.parent, INIT_PID, 0 };
	for (size_t i = 0; i < ARRAY_SIZE(pids); i++) {
		AUTO_CLOSE int fd = open_root_of(pids[i]);
		if (fd >= 0 && (is_root_of(fd, process) || (!i && !process.root_mount)))
			return TAKE_FD(fd);
	}
	return -1;
}

int perf_map_file_find(const struct map_owner *owner)
{
	AUTO_CLOSE int root_fd = open_owners_root(owner->process);
	AUTO_CLOSE int directory_fd = root_fd < 0 ? -1 : open_in_root(root_fd, "/tmp", 0);
	char name[32];
	snprintf(name, sizeof(name), "perf-%u.map", owner->own_pid);
	return directory_fd < 0 ? -1 : openat(directory_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static int64_t unix_ns(struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
}

/*
 * Anyone can make the name first, or link another process's map to it. Nobody removes a map, so one
 * that was last written before the program began is that of an earlier holder of the pid.
 */
bool perf_map_file_is_owned(int fd, const struct map_owner *owner)
{
	struct statx status;
	if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
	    !S_ISREG(status.stx_mode) || status.stx_uid != owner->uid ||
	    status.stx_mode & S_IWOTH || status.stx_nlink > 1)
		return false;
	int64_t start_ns = owner->start_unix_ns - FILE_TICK_NS;
	/* Python appends to what it finds, and a fork runs code that it has not listed anew. */
	if (owner->is_fork && status.stx_mask & STATX_BTIME && unix_ns(status.stx_btime) < start_ns)
		return false;
	return MIN(unix_ns(status.stx_mtime), unix_ns(status.stx_ctime)) >=
	       MAX(start_ns, owner->exec_unix_ns);
}

bool jvm_keeps_frame_pointers(uint32_t pid)
{
	static const char *const sources[] = { "environ", "cmdline" };
	AUTO_FREE char *word = NULL;
	size_t size = 0;
	bool is_on = false, is_off = false;
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		AUTO(fclose) FILE *file = fopen(process_path(pid, sources[i]).text, "re");
		while (file && getdelim(&word, &size, '\0', file) > 0) {
			/* A start script's own variables, such as JAVA_OPTS, may go unused. */
			if (!i && !strstr(word, "JAVA_TOOL_OPTIONS=") &&
			    !strstr(word, "JAVA_OPTIONS="))
				continue;
			is_on = is_on || strstr(word, "-XX:+PreserveFramePointer");
			is_off = is_off || strstr(word, "-XX:-PreserveFramePointer");
		}
	}
	return is_on && !is_off;
}
