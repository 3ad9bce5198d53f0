#include "capture/symbols/remote_image.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/message.h"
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

/* By build id, then by name, in each root. Returns a descriptor, or -1 when none is left. */
static int debug_search_next(struct debug_search *search, const struct debug_link *link)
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

static bool hand_over(int socket_fd, int fd, struct load_reply *reply)
{
	return message_send(socket_fd, "", 1, fd) &&
	       message_receive(socket_fd, reply, sizeof(*reply), NULL) == sizeof(*reply);
}

struct remote_image *remote_image_read(struct parser *parser, int fd, struct debug_search *search)
{
	AUTO_FREE struct remote_image *image = malloc(sizeof(*image));
	struct parser_request request = { PARSER_LOAD };
	AUTO_CLOSE int socket_fd = image ? parser_begin_load(parser, &request) : -1;
	struct load_reply reply;
	if (socket_fd < 0 || !hand_over(socket_fd, fd, &reply))
		return NULL;
	for (bool more = true; more && !reply.done;) {
		AUTO_CLOSE int debug_fd = debug_search_next(search, &reply.link);
		if (!hand_over(socket_fd, debug_fd, &reply))
			return NULL;
		more = debug_fd >= 0;
	}
	if (!reply.done || !reply.image ||
	    reply.link.build_id.size > sizeof(reply.link.build_id.bytes))
		return NULL;
	*image = (struct remote_image){ parser, reply.image, reply.link.build_id,
					MAP_OF(uint64_t, struct site), reply.bytes };
	return TAKE(image);
}

void remote_image_free(struct remote_image *image)
{
	if (!image)
		return;
	struct parser_request request = { PARSER_FREE, image->handle };
	message_send(image->parser->socket_fd, &request, sizeof(request), -1);
	for (size_t i = 0; i < image->sites.count; i++)
		free(((struct site *)map_value_at(&image->sites, i))->function);
	map_free(&image->sites);
	free(image);
}

struct error *remote_image_site(struct remote_image *image, uint64_t offset,
				const struct site **site)
{
	struct parser_request request = { PARSER_DESCRIBE, image->handle, offset };
	struct site_reply reply;
	*site = map_get(&image->sites, &offset);
	if (*site || !parser_ask(image->parser, &request, &reply))
		return NULL;
	AUTO_FREE char *function = *reply.function ? strdup(reply.function) : NULL;
	struct site *added =
		function || !*reply.function ? map_put(&image->sites, &offset, NULL) : NULL;
	if (!added)
		return error_no_memory();
	*added = (struct site){ TAKE(function), reply.rule };
	image->bytes += 2 * sizeof(*added) + strlen(reply.function);
	*site = added;
	return NULL;
}
