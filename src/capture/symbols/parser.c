#include "capture/symbols/parser.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "capture/symbols/image.h"
#include "capture/symbols/sandbox.h"
#include "capture/worker.h"

static int receive_file(int socket_fd)
{
	int fd;
	message_receive(socket_fd, &(char){ 0 }, 1, &fd);
	return fd;
}

static int ask_for_debug_file(void *context, const struct debug_link *link)
{
	int socket_fd = *(const int *)context;
	struct load_reply reply = { .link = *link };
	return message_send(socket_fd, &reply, sizeof(reply), -1) ? receive_file(socket_fd) : -1;
}

static void *read_binary(void *argument)
{
	AUTO_CLOSE int socket_fd = (intptr_t)argument;
	int fd = receive_file(socket_fd);
	struct image *image = NULL;
	if (fd >= 0) {
		error_free(image_read(fd, ask_for_debug_file, &socket_fd, &image));
		close(fd);
	}
	struct load_reply reply = { true, (uintptr_t)image };
	if (image) {
		reply.bytes = MIN(image->bytes, UINT32_MAX);
		reply.link.build_id = image->build_id;
	}
	if (!message_send(socket_fd, &reply, sizeof(reply), -1))
		image_free(image);
	return NULL;
}

/* On a thread of its own, since a file system may never answer. */
static void begin_load(int socket_fd)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (!start_detached_thread(read_binary, (void *)(intptr_t)socket_fd))
		close(socket_fd);
}

static void describe(int socket_fd, const struct image *image, uint64_t offset)
{
	struct site_reply reply = { 0 };
	AUTO_FREE char *function = image_describe(image, offset, &reply.rule);
	if (function)
		snprintf(reply.function, sizeof(reply.function), "%s", function);
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	reply.peak_kib = usage.ru_maxrss;
	message_send(socket_fd, &reply, sizeof(reply), -1);
}

void run_parser(int socket_fd)
{
	int failure = enter_sandbox(), fd;
	if (!message_send(socket_fd, &failure, sizeof(failure), -1) || failure)
		return;
	for (struct parser_request request;
	     message_receive(socket_fd, &request, sizeof(request), &fd) == sizeof(request);) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		struct image *image = (struct image *)(uintptr_t)request.image;
		if (request.kind == PARSER_LOAD)
			begin_load(fd);
		else if (request.kind == PARSER_DESCRIBE)
			describe(socket_fd, image, request.offset);
		else
			image_free(image);
	}
}
