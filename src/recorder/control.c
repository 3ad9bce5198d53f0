#include "recorder/control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/privilege.h"

#define THREAD_POLL_MS 10

union passed_fd {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

/* `dump_fd` may be NULL. */
static struct error *receive_answer(int fd, struct recording_status *status, int *dump_fd)
{
	union passed_fd passed = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ status, sizeof(*status) },
				  .msg_iovlen = 1,
				  .msg_control = &passed,
				  .msg_controllen = dump_fd ? CMSG_LEN(sizeof(int)) : 0 };
	ssize_t length;
	/* A refusal comes before the request is read, which the kernel first reports as a reset. */
	do
		length = recvmsg(fd, &message, MSG_TRUNC | MSG_CMSG_CLOEXEC);
	while (length < 0 && (errno == EINTR || errno == ECONNRESET));
	if (dump_fd && passed.header.cmsg_type == SCM_RIGHTS)
		memcpy(dump_fd, CMSG_DATA(&passed.header), sizeof(*dump_fd));
	if (length <= 0)
		return error_new(
			"the recorder ended without answering; if it left a trace, that is incomplete");
	if (length != sizeof(*status))
		return error_new("the recorder is another version of ioledger; end it with kill");
	status->path[sizeof(status->path) - 1] = '\0';
	status->stop_reason[sizeof(status->stop_reason) - 1] = '\0';
	status->failure[sizeof(status->failure) - 1] = '\0';
	status->metrics_url[sizeof(status->metrics_url) - 1] = '\0';
	status->flight.last_result[sizeof(status->flight.last_result) - 1] = '\0';
	status->flight.blocked_reason[sizeof(status->flight.blocked_reason) - 1] = '\0';
	return *status->failure ? error_new("%s", status->failure) : NULL;
}

struct error *control_receive_status(int fd, struct recording_status *status)
{
	return receive_answer(fd, status, NULL);
}

void control_send_status(int fd, const struct recording_status *status)
{
	send(fd, status, sizeof(*status), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static struct error *ask(const char *name, enum control_verb verb, const char *text,
			 message_printer print, struct recording_status *status, int *dump_fd)
{
	static const char *const awaited[] = {
		[CONTROL_STATUS] = "answer",
		[CONTROL_MARK] = "take the mark",
		[CONTROL_STOP] =
			"finish writing; 'ioledger status' shows the trace, whose disk may be stalled",
		[CONTROL_SNAPSHOT] = "copy its window",
	};
	struct control_request request = { verb };
	if (text && (!*text || strlen(text) > LONGEST_MARK))
		return error_usage("a mark takes 1 to %d bytes of text", LONGEST_MARK);
	snprintf(request.text, sizeof(request.text), "%s", text ? text : "");
	AUTO_CLOSE int fd = -1;
	pid_t recorder = 0;
	TRY(control_socket_connect(name, &fd, &recorder));
	/* Should this fail, the answer says why. */
	send(fd, &request, sizeof(request), MSG_NOSIGNAL);
	if (fcntl(fd, F_SETFL, 0) != 0)
		return error_system(errno, "cannot wait for the recording");
	AUTO_WAIT_NOTICE struct wait_notice notice = { print };
	wait_notice_begin(&notice, "the recorder (pid %d) to %s", recorder, awaited[verb]);
	return receive_answer(fd, status, dump_fd);
}

struct error *control_ask(const char *name, enum control_verb verb, const char *text,
			  message_printer print, struct recording_status *status)
{
	return ask(name, verb, text, print, status, NULL);
}

struct error *control_ask_for_dump(const char *name, message_printer print, int *dump_fd)
{
	struct recording_status status;
	TRY(ask(name, CONTROL_SNAPSHOT, NULL, print, &status, dump_fd));
	if (!status.flight.keep_ns)
		return error_new(
			"this recording keeps no window; only one started with --keep gives snapshots");
	return *dump_fd < 0 ? error_new("the recording ended before the snapshot was taken") : NULL;
}

struct error *control_listen(struct control_server *server, const char *name)
{
	memset(server, 0, sizeof(*server));
	memset(server->clients, -1, sizeof(server->clients));
	server->listener = -1;
	return control_socket_listen(name, &server->listener);
}

void control_poll_fds(const struct control_server *server, struct pollfd fds[CONTROL_POLL_COUNT])
{
	fds[0] = (struct pollfd){ server->listener, POLLIN };
	for (int i = 0; i < MAX_CLIENTS; i++)
		fds[1 + i] = (struct pollfd){ server->awaits[i] ? -1 : server->clients[i], POLLIN };
}

static void refuse(int client, const char *why)
{
	struct recording_status status = { 0 };
	snprintf(status.failure, sizeof(status.failure), "%s", why);
	control_send_status(client, &status);
}

static void accept_client(struct control_server *server)
{
	AUTO_CLOSE int client = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	if (client < 0 || getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
		return;
	if (peer.uid != 0 && peer.uid != calling_user().uid) {
		refuse(client, "only root, or the user who started the recording, can control it");
		return;
	}
	for (int i = 0; i < MAX_CLIENTS; i++) {
		if (server->clients[i] < 0) {
			server->clients[i] = TAKE_FD(client);
			return;
		}
	}
	refuse(client, "too many commands are waiting for the recording; try again");
}

bool control_next(struct control_server *server, const struct recording_status *status,
		  struct control_request *request)
{
	accept_client(server);
	for (int i = 0; i < MAX_CLIENTS; i++) {
		if (server->clients[i] < 0 || server->awaits[i])
			continue;
		ssize_t length = recv(server->clients[i], request, sizeof(*request), MSG_TRUNC);
		if (length < 0 && errno == EAGAIN)
			continue;
		bool valid = length == sizeof(*request);
		request->text[LONGEST_MARK] = '\0';
		if (valid && (request->verb == CONTROL_STOP ||
			      (request->verb == CONTROL_SNAPSHOT && status->flight.keep_ns)))
			server->awaits[i] = request->verb;
		if (!server->awaits[i]) {
			control_send_status(server->clients[i], status);
			close(TAKE_FD(server->clients[i]));
		}
		if (valid)
			return true;
	}
	return false;
}

int control_take_snapshot_client(struct control_server *server)
{
	for (int i = 0; i < MAX_CLIENTS; i++) {
		if (server->awaits[i] == CONTROL_SNAPSHOT) {
			server->awaits[i] = CONTROL_STATUS;
			return TAKE_FD(server->clients[i]);
		}
	}
	return -1;
}

void control_send_dump(int client, const struct recording_status *status, int dump_fd,
		       struct error *error)
{
	union passed_fd passed = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
					       .cmsg_level = SOL_SOCKET,
					       .cmsg_type = SCM_RIGHTS } };
	memcpy(CMSG_DATA(&passed.header), &dump_fd, sizeof(dump_fd));
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)status, sizeof(*status) },
				  .msg_iovlen = 1,
				  .msg_control = &passed,
				  .msg_controllen = sizeof(passed) };
	if (error)
		refuse(client, error->message);
	else
		sendmsg(client, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
	error_free(error);
	close_cleanup(&dump_fd);
	close(client);
}

static void *answer_clients(void *argument)
{
	struct control_server *server = argument;
	while (server->has_thread) {
		struct pollfd fds[CONTROL_POLL_COUNT];
		control_poll_fds(server, fds);
		poll(fds, CONTROL_POLL_COUNT, THREAD_POLL_MS);
		control_next(server, &server->last_status, &(struct control_request){ 0 });
	}
	return NULL;
}

void control_answer_in_thread(struct control_server *server, const struct recording_status *status)
{
	server->last_status = *status;
	server->has_thread = true;
	if (pthread_create(&server->thread, NULL, answer_clients, server) != 0)
		server->has_thread = false;
}

void control_close(struct control_server *server, const struct recording_status *status)
{
	if (atomic_exchange(&server->has_thread, false))
		pthread_join(server->thread, NULL);
	/* Those who asked while the trace was being finished get the answer too. */
	for (int i = 0; server->listener >= 0 && i < MAX_CLIENTS; i++)
		accept_client(server);
	close_cleanup(&server->listener);
	server->listener = -1;
	for (int i = 0; i < MAX_CLIENTS; i++) {
		if (server->clients[i] < 0)
			continue;
		if (status)
			control_send_status(server->clients[i], status);
		close(TAKE_FD(server->clients[i]));
	}
}
