#include "capture/symbols/remote_image.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "capture/symbols/messages.h"

#define PATIENCE_S 10

struct remote_image {
	struct parser *parser;
	uint64_t handle;
	struct build_id build_id;
	struct map sites; /* by offset */
	size_t bytes;
};

struct error *parser_await(const struct parser *parser)
{
	struct timeval patience = { PATIENCE_S };
	int failure;
	if (setsockopt(parser->socket_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(parser->socket_fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)))
		return error_system(errno, "cannot start reading binaries");
	if (!message_receive(parser->socket_fd, &failure, sizeof(failure), NULL))
		return error_new("cannot record stacks: the process that reads binaries has died");
	if (failure)
		return error_system(
			failure,
			"cannot confine the process that reads binaries (use --stacks=kernel)");
	return NULL;
}

static int open_reading(const struct parser *parser)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -1;
	AUTO_CLOSE int near_end = ends[0];
	AUTO_CLOSE int far_end = ends[1];
	struct parser_request request = { PARSER_READ };
	if (!message_send(parser->socket_fd, &request, sizeof(request), far_end))
		return -1;
	return TAKE_FD(near_end);
}

static bool hand_over(int socket_fd, int fd, struct reading_reply *reply)
{
	return message_send(socket_fd, "", 1, fd) &&
	       message_receive(socket_fd, reply, sizeof(*reply), NULL);
}

struct remote_image *remote_image_read(struct parser *parser, int fd, struct debug_search *search)
{
	AUTO_FREE struct remote_image *image = malloc(sizeof(*image));
	AUTO_CLOSE int socket_fd = image ? open_reading(parser) : -1;
	struct reading_reply reply;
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

const struct build_id *remote_image_build_id(const struct remote_image *image)
{
	return &image->build_id;
}

size_t remote_image_bytes(const struct remote_image *image)
{
	return image->bytes;
}

/* The unwinder uses these numbers as indexes. */
static bool is_within_bounds(const struct frame_rule *rule)
{
	bool fine = rule->return_register < REGISTER_COUNT && rule->cfa.base <= BASE_CFA &&
		    !((uint64_t)rule->restored >> REGISTER_COUNT);
	for (int number = 0; number < REGISTER_COUNT; number++)
		fine &= !(rule->restored & 1U << number) || rule->recipes[number].base <= BASE_CFA;
	return fine;
}

/* After a reply that is late or malformed, no later one could be matched with its request. */
static bool ask_about(const struct remote_image *image, uint64_t offset, struct site_reply *reply)
{
	struct parser *parser = image->parser;
	struct parser_request request = { PARSER_DESCRIBE, image->handle, offset };
	if (parser->failed)
		return false;
	if (!message_send(parser->socket_fd, &request, sizeof(request), -1) ||
	    !message_receive(parser->socket_fd, reply, sizeof(*reply), NULL)) {
		parser->failed = true;
		kill(parser->pid, SIGKILL);
		return false;
	}
	parser->peak_bytes = reply->peak_kib * KIB;
	reply->function[LONGEST_FUNCTION_NAME] = '\0';
	replace_separators(reply->function);
	if (!is_within_bounds(&reply->rule))
		reply->rule = (struct frame_rule){ RULE_UNUSABLE };
	return true;
}

struct error *remote_image_site(struct remote_image *image, uint64_t offset,
				const struct site **site)
{
	struct site_reply reply;
	*site = map_get(&image->sites, &offset);
	if (*site || !ask_about(image, offset, &reply))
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
