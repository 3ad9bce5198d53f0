#include "capture/symbols/parser.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "capture/symbols/image.h"
#include "capture/symbols/messages.h"
#include "capture/symbols/sandbox.h"

#define THREAD_STACK_BYTES MIB

static int receive_file(int socket_fd)
{
	int fd;
	message_receive(socket_fd, &(char){ 0 }, 1, &fd);
	return fd;
}

static int ask_for_debug_file(void *context, const struct debug_link *link)
{
	int socket_fd = *(const int *)context;
	struct reading_reply reply = { .link = *link };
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
	struct reading_reply reply = { true, (uintptr_t)image };
	if (image) {
		reply.bytes = MIN(image_bytes(image), UINT32_MAX);
		reply.link.build_id = *image_build_id(image);
	}
	if (!message_send(socket_fd, &reply, sizeof(reply), -1))
		image_free(image);
	return NULL;
}

/* On a thread of its own, since a file system may never answer. */
static void begin_reading(int socket_fd)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_t thread;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (pthread_create(&thread, &attributes, read_binary, (void *)(intptr_t)socket_fd) != 0)
		close(socket_fd);
	pthread_attr_destroy(&attributes);
}

static void describe(int socket_fd, const struct image *image, uint64_t offset)
{
	struct site_reply reply = { 0 };
	const char *symbol = image_describe(image, offset, &reply.rule);
	AUTO_FREE char *function = symbol ? function_name(symbol) : NULL;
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
	     message_receive(socket_fd, &request, sizeof(request), &fd);) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		struct image *image = (struct image *)(uintptr_t)request.image;
		if (request.kind == PARSER_READ)
			begin_reading(fd);
		else if (request.kind == PARSER_DESCRIBE)
			describe(socket_fd, image, request.offset);
		else
			image_free(image);
	}
}
