#include "capture/symbols/debug_search.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/symbols/roots.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* Around the binary's directory. */
static const struct {
	const char *before, *after;
} named_places[] = { { "", "" }, { "", "/.debug" }, { DEBUG_DIRECTORY, "" } };

#define PLACE_COUNT (1 + ARRAY_SIZE(named_places))

static char *path_by_build_id(const struct build_id *id)
{
	char digits[2 * sizeof(id->bytes) + 1];
	if (!id->size || id->size > sizeof(id->bytes))
		return NULL;
	for (size_t i = 0; i < id->size; i++)
		sprintf(digits + 2 * i, "%02x", id->bytes[i]);
	return text_format(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", digits, digits + 2);
}

static char *path_by_name(const char *binary_path, const struct debug_link *link, size_t place)
{
	const char *slash = strrchr(binary_path, '/');
	if (!slash || !*link->name || !memchr(link->name, '\0', sizeof(link->name)) ||
	    strchr(link->name, '/'))
		return NULL;
	return text_format("%s%.*s%s/%s", named_places[place].before, (int)(slash - binary_path),
			   binary_path, named_places[place].after, link->name);
}

/* The path may be a user's link to any file, which the parser must not get to read. */
static bool begins_as_elf(int fd)
{
	char magic[SELFMAG];
	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

int debug_search_next(struct debug_search *search, const struct debug_link *link)
{
	while (search->tried < ARRAY_SIZE(search->root_fds) * PLACE_COUNT) {
		int root_fd = search->root_fds[search->tried / PLACE_COUNT];
		size_t place = search->tried++ % PLACE_COUNT;
		AUTO_FREE char *path = place ? path_by_name(search->path, link, place - 1) :
					       path_by_build_id(&link->build_id);
		AUTO_CLOSE int path_fd = path ? open_in_root(root_fd, path, 0) : -1;
		AUTO_CLOSE int fd = path_fd < 0 ? -1 : reopen_regular_file(path_fd);
		if (fd >= 0 && begins_as_elf(fd))
			return TAKE_FD(fd);
	}
	return -1;
}
