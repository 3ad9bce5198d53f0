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

static void *object_of(uint64_t handle)
{
	return (void *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static void *read_map(void *argument)
{
	AUTO_CLOSE int socket_fd = (intptr_t)argument;
	AUTO_CLOSE int fd = -1;
	struct parser_request request;
	if (message_receive(socket_fd, &request, sizeof(request), &fd) != sizeof(request))
		return NULL;
	struct jit_table *old = object_of(request.handle);
	struct jit_table *table = old && jit_table_is_continued(old, fd) ? old : jit_table_new();
	struct error *error = table ? jit_table_read(table, fd) : NULL;
	struct map_reply reply = { 0 };
	if (table && !error)
		reply = (struct map_reply){ (uintptr_t)table, table->codes.count,
					    jit_table_bytes(table), table->is_dump };
	error_free(error);
	if ((!message_send(socket_fd, &reply, sizeof(reply), -1) || !reply.table) && table != old)
		jit_table_free(table);
	return NULL;
}

/* On a thread of its own, since a file system may never answer. */
static void begin_load(void *(*load)(void *socket_fd), int socket_fd)
{
	if (!start_detached_thread(load, object_of(socket_fd)))
		close(socket_fd);
}

static void send_site(int socket_fd, const char *function, struct frame_rule rule)
{
	struct site_reply reply = { rule };
	if (function)
		snprintf(reply.function, sizeof(reply.function), "%s", function);
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	reply.peak_kib = usage.ru_maxrss;
	message_send(socket_fd, &reply, sizeof(reply), -1);
}

static void describe(int socket_fd, const struct image *image, uint64_t offset)
{
	struct frame_rule rule;
	AUTO_FREE char *function = image_describe(image, offset, &rule);
	send_site(socket_fd, function, rule);
}

/* V8 and the JVM's interpreter always keep a frame pointer. Of other code the map cannot tell. */
static void describe_jit(int socket_fd, const struct jit_table *table,
			 const struct parser_request *request)
{
	const char *function = jit_table_find(table, request->place, request->moment);
	bool keeps_link = function && (table->is_v8 ||
				       (table->is_dump && strcmp(function, "Interpreter") == 0));
	send_site(socket_fd, function,
		  (struct frame_rule){ keeps_link ? RULE_FRAME_POINTER : RULE_ABSENT });
}

void run_parser(int socket_fd)
{
	int failure = enter_sandbox(), fd;
	if (!message_send(socket_fd, &failure, sizeof(failure), -1) || failure)
		return;
	for (struct parser_request request;
	     message_receive(socket_fd, &request, sizeof(request), &fd) == sizeof(request);) {
		void *object = object_of(request.handle);
		if (request.kind == PARSER_LOAD || request.kind == PARSER_LOAD_MAP)
			begin_load(request.kind == PARSER_LOAD ? read_binary : read_map, fd);
		else if (request.kind == PARSER_DESCRIBE)
			describe(socket_fd, object, request.place);
		else if (request.kind == PARSER_DESCRIBE_JIT)
			describe_jit(socket_fd, object, &request);
		else if (request.kind == PARSER_FREE)
			image_free(object);
		else
			jit_table_free(object);
	}
}
