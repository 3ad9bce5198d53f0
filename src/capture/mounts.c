#include "capture/mounts.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/block_devices.h"

#define STILL_MOUNTED INT64_MAX
/* How long a name may wait in its ring and still find a mount that has gone. */
#define KEEP_UNMOUNTED_NS (60 * NS_PER_S)

/* mountinfo writes spaces, tabs, newlines and backslashes as \ooo. */
static char *unescape(char *text)
{
	char *out = text;
	for (const char *in = text; *in; out++) {
		bool octal = in[0] == '\\' && strspn(in + 1, "01234567") >= 3;
		*out = octal ? (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0')) :
			       *in;
		in += octal ? 4 : 1;
	}
	*out = '\0';
	return text;
}

static bool parse_line(char *line, struct mount *mount)
{
	mount->id = strtol(line, &line, 10);
	mount->parent_id = strtol(line, &line, 10);
	unsigned long major = strtoul(line, &line, 10);
	if (*line != ':')
		return false;
	mount->device = KERNEL_DEVICE(major, strtoul(line + 1, &line, 10));
	char *root = strtok_r(NULL, " ", &line), *point = strtok_r(NULL, " ", &line);
	if (!root || !point)
		return false;
	mount->root = unescape(root) + (strcmp(root, "/") == 0);
	mount->point = unescape(point);
	const char *type = strstr(line, " - ");
	type = type ? type + strlen(" - ") : "";
	mount->is_on_disk = major || text_starts_with(type, "btrfs ");
	static const char *const in_memory[] = { "tmpfs ", "devtmpfs ", "ramfs ", "rootfs ",
						 "overlay " };
	mount->is_local = mount->is_on_disk && !text_starts_with(type, "fuse");
	for (size_t i = 0; i < ARRAY_SIZE(in_memory); i++)
		mount->is_local |= text_starts_with(type, in_memory[i]);
	return true;
}

/* Lines keep their order between reads, so the search starts where the last one ended. */
static struct mount *find_same(struct mounts *mounts, const struct mount *wanted, size_t *hint)
{
	for (size_t i = 0; i < mounts->all.count; i++) {
		size_t index = (*hint + i) % mounts->all.count;
		struct mount *mount = &mounts->all.items[index];
		if (mount->id == wanted->id && mount->device == wanted->device &&
		    mount->absent_from_ns == STILL_MOUNTED &&
		    strcmp(mount->root, wanted->root) == 0 &&
		    strcmp(mount->point, wanted->point) == 0) {
			*hint = index + 1;
			return mount;
		}
	}
	return NULL;
}

static struct error *add_mount(struct mounts *mounts, struct mount mount)
{
	AUTO_FREE char *root = strdup(mount.root);
	AUTO_FREE char *point = strdup(mount.point);
	if (!root || !point)
		return error_no_memory();
	TRY(vector_reserve(&mounts->all, mounts->all.count + 1));
	mount.root = TAKE(root);
	mount.point = TAKE(point);
	mounts->all.items[mounts->all.count++] = mount;
	return NULL;
}

struct error *mounts_update(struct mounts *mounts, char *mountinfo, int64_t now_ns)
{
	size_t hint = 0, kept = 0;
	for (char *line; (line = strtok_r(NULL, "\n", &mountinfo));) {
		struct mount read = {
			.absent_until_ns = mounts->checked_ns, now_ns, now_ns, STILL_MOUNTED
		};
		if (!parse_line(line, &read))
			continue;
		struct mount *same = find_same(mounts, &read, &hint);
		if (same)
			same->present_until_ns = now_ns;
		else
			TRY(add_mount(mounts, read));
	}
	vector_for_each(mount, &mounts->all) {
		if (mount->present_until_ns != now_ns && mount->absent_from_ns == STILL_MOUNTED)
			mount->absent_from_ns = now_ns;
		if (mount->absent_from_ns > now_ns - KEEP_UNMOUNTED_NS) {
			mounts->all.items[kept++] = *mount;
		} else {
			free(mount->root);
			free(mount->point);
		}
	}
	mounts->all.count = kept;
	mounts->checked_ns = now_ns;
	return NULL;
}

void mounts_confirm(struct mounts *mounts, int64_t now_ns)
{
	vector_for_each(mount, &mounts->all) {
		if (mount->absent_from_ns == STILL_MOUNTED)
			mount->present_until_ns = now_ns;
	}
	mounts->checked_ns = now_ns;
}

void mounts_set_generations(struct mounts *mounts, uint64_t first, uint64_t last)
{
	memmove(mounts->versions + 1, mounts->versions,
		sizeof(mounts->versions) - sizeof(*mounts->versions));
	mounts->versions[0] = (struct mount_version){ mounts->checked_ns, first, last };
}

int64_t mounts_time_of(const struct mounts *mounts, uint64_t generation, int64_t time_ns)
{
	for (size_t i = 0; i < ARRAY_SIZE(mounts->versions); i++) {
		const struct mount_version *version = &mounts->versions[i];
		if (version->time_ns && version->first_generation <= generation &&
		    generation <= version->last_generation)
			return version->time_ns;
	}
	return time_ns;
}

bool lies_under(const char *path, const char *directory)
{
	size_t length = strlen(directory);
	return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}

bool mounts_path_is_local(const struct mounts *mounts, const char *path)
{
	vector_for_each(mount, &mounts->all) {
		if (!mount->is_local && mount->absent_from_ns == STILL_MOUNTED &&
		    (!mount->point[1] || lies_under(path, mount->point)))
			return false;
	}
	return true;
}

static bool surely_present(const struct mount *mount, int64_t time_ns)
{
	return mount->present_from_ns <= time_ns && time_ns <= mount->present_until_ns;
}

/* Whether another mount lay over the place where this one would show the path. */
static bool covered(const struct mounts *mounts, const struct mount *mount, const char *path,
		    int64_t time_ns)
{
	size_t point_length = strcmp(mount->point, "/") == 0 ? 0 : strlen(mount->point);
	vector_for_each(over, &mounts->all) {
		if (over->parent_id == mount->id && over != mount &&
		    surely_present(over, time_ns) &&
		    strncmp(over->point, mount->point, point_length) == 0 &&
		    lies_under(path + strlen(mount->root), over->point + point_length))
			return true;
	}
	return false;
}

/* Of several, the one that shows most of the file system and is oldest: one file, one path. */
const struct mount *mounts_find(const struct mounts *mounts, uint32_t device, const char *path,
				int64_t time_ns)
{
	const struct mount *sure = NULL, *likely = NULL;
	bool ambiguous = false;
	vector_for_each(mount, &mounts->all) {
		if (mount->device != device || time_ns < mount->absent_until_ns ||
		    time_ns > mount->absent_from_ns || !lies_under(path, mount->root) ||
		    covered(mounts, mount, path, time_ns))
			continue;
		const struct mount **best = surely_present(mount, time_ns) ? &sure : &likely;
		/* One went and another came between two reads. */
		if (best == &likely && likely && likely->absent_from_ns <= mount->present_from_ns &&
		    (strcmp(likely->point, mount->point) != 0 ||
		     strcmp(likely->root, mount->root) != 0))
			ambiguous = true;
		if (!*best || strlen(mount->root) < strlen((*best)->root))
			*best = mount;
	}
	return sure ? sure : ambiguous ? NULL : likely;
}

void mounts_free(struct mounts *mounts)
{
	vector_for_each(mount, &mounts->all) {
		free(mount->root);
		free(mount->point);
	}
	vector_free(&mounts->all);
}
