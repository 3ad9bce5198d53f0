#include "capture/mount_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <sys/inotify.h>

#include "base/cleanup.h"
#include "base/text.h"

#define UNWATCHED_READ_EVERY_NS NS_PER_S
/* A waiting event adds 1 to the generation, so a step of 2 never returns to an earlier one. */
#define RENAME_STEP UINT64_C(2)

struct error *mount_watch_open(struct mount_watch *watch)
{
	watch->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	watch->host = find_host();
	const char *path = watch->host.mountinfo;
	watch->mountinfo_fd = open(path, O_RDONLY | O_CLOEXEC);
	return watch->mountinfo_fd < 0 ? error_system(errno, "cannot read %s", path) : NULL;
}

void mount_watch_close(struct mount_watch *watch)
{
	close_cleanup(&watch->mountinfo_fd);
	close_cleanup(&watch->inotify_fd);
}

/* A dead server on the way would hold the recorder up. */
static bool watch_directory(const struct mount_watch *watch, const struct mounts *mounts,
			    const char *path)
{
	AUTO_FREE char *reached = text_format("%s%s", watch->host.root, path);
	return reached && mounts_path_is_local(mounts, path) &&
	       inotify_add_watch(watch->inotify_fd, reached, IN_MOVE_SELF | IN_DONT_FOLLOW) >= 0;
}

static struct error *watch_new_mounts(struct mount_watch *watch, const struct mounts *mounts)
{
	bool retries = TAKE_VALUE(watch->is_incomplete, false);
	vector_for_each(mount, &mounts->all) {
		if (!mount->is_on_disk || mount->present_until_ns != mounts->checked_ns ||
		    (!retries && mount->present_from_ns != mounts->checked_ns))
			continue;
		AUTO_FREE char *path = strdup(mount->point);
		if (!path)
			return error_no_memory();
		for (char *above = dirname(path); above[0] == '/' && above[1];
		     above = dirname(above))
			watch->is_incomplete |= !watch_directory(watch, mounts, above);
	}
	return NULL;
}

static struct error *read_generation(const struct mount_watch *watch, const struct probes *probes,
				     uint64_t *generation)
{
	uint32_t ignored;
	TRY(probes_run(probes->read_mount_generation_fd,
		       (uint64_t[]){ watch->inotify_fd, watch->mountinfo_fd }, &ignored));
	*generation = *probes->mount_generation;
	return NULL;
}

/* Returns by how much the generation rose. */
static uint64_t take_renames(const struct mount_watch *watch, const struct probes *probes)
{
	if (poll(&(struct pollfd){ watch->inotify_fd, POLLIN }, 1, 0) <= 0)
		return 0;
	char events[4096];
	probes->settings->mount_renames += RENAME_STEP;
	while (read(watch->inotify_fd, events, sizeof(events)) > 0)
		continue;
	probes->settings->mount_renames += RENAME_STEP;
	return 2 * RENAME_STEP;
}

static struct error *read_table(const char *path, struct mounts *mounts, int64_t now_ns)
{
	AUTO_FREE char *text = text_read_file(AT_FDCWD, path);
	if (!text)
		return error_system(errno, "cannot read %s", path);
	return mounts_update(mounts, text, now_ns);
}

static bool has_new_mount(const struct mounts *mounts)
{
	vector_for_each(mount, &mounts->all) {
		if (mount->present_from_ns == mounts->checked_ns)
			return true;
	}
	return false;
}

struct error *mount_watch_update(struct mount_watch *watch, const struct probes *probes,
				 struct mounts *mounts, int64_t now_ns, bool *was_read)
{
	uint64_t rise = take_renames(watch, probes), before, after;
	uint64_t known_generation = mounts->versions[0].last_generation;
	TRY(read_generation(watch, probes, &before));
	bool is_unchanged = mounts->versions[0].time_ns && before == known_generation;
	*was_read = !is_unchanged ||
		    (watch->is_incomplete && now_ns - watch->read_ns >= UNWATCHED_READ_EVERY_NS);
	if (!*was_read) {
		mounts_confirm(mounts, now_ns);
		return NULL;
	}
	TRY(read_table(watch->host.mountinfo, mounts, now_ns));
	watch->read_ns = now_ns;
	TRY(watch_new_mounts(watch, mounts));
	TRY(read_generation(watch, probes, &after));
	if (after != before)
		return NULL;
	/* A rename that no watch saw. The next call finds the generation changed. */
	if (is_unchanged && has_new_mount(mounts))
		probes->settings->mount_renames += RENAME_STEP;
	else if (!is_unchanged)
		mounts_set_generations(
			mounts, before == known_generation + rise ? known_generation + 1 : before,
			before);
	return NULL;
}
