#include "recorder/control.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "base/privilege.h"
#include "base/text.h"

#define MAX_NAME_BYTES 64
#define SUFFIX_DIGITS 16
#define MAX_BACKOFF_US 20000
#define SOCKET_LIST "/proc/self/net/unix"
#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define THREAD_POLL_MS 10

enum trust {
	TRUST_NONE,
	TRUST_PRIVILEGED, /* another user, who may record */
	TRUST_ROOT,
	TRUST_SELF,
};

/* The most trusted of the sockets under a name. */
struct search {
	int fd; /* -1 if none is trusted */
	enum trust trust;
	struct ucred peer;
	bool found_untrusted, found_full;
};

static void search_close(struct search *search)
{
	close_cleanup(&search->fd);
}
#define AUTO_SEARCH __attribute__((cleanup(search_close)))

static socklen_t make_address(const char *name, const char *suffix, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "ioledger/%s/%.*s",
			name, SUFFIX_DIGITS, suffix);
}

/*
 * The process must still be the socket's user, or it could have become a setuid program. And it
 * must be in our user namespace, since anyone has every capability in one of their own.
 */
static bool may_record(const struct ucred *peer)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", peer->pid);
	AUTO_CLOSE int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *status = text_read_file(process, "status");
	AUTO_FREE char *users = text_read_file(process, "uid_map");
	AUTO_FREE char *own_users = text_read_file(AT_FDCWD, "/proc/self/uid_map");
	char ids[48];
	snprintf(ids, sizeof(ids), "\nUid:\t%u\t%u\t", peer->uid, peer->uid);
	const char *line = status ? strstr(status, "\nCapEff:") : NULL;
	if (!line || !strstr(status, ids) ||
	    (own_users && (!users || strcmp(users, own_users) != 0)))
		return false;
	uint64_t capabilities = strtoull(line + strlen("\nCapEff:"), NULL, 16);
	return capabilities & (UINT64_C(1) << CAP_BPF | UINT64_C(1) << CAP_SYS_ADMIN);
}

static enum trust trust_in(const struct ucred *peer)
{
	if (peer->uid == geteuid())
		return TRUST_SELF;
	if (peer->uid == 0)
		return TRUST_ROOT;
	return may_record(peer) ? TRUST_PRIVILEGED : TRUST_NONE;
}

static struct error *try_socket(struct search *search, const char *name, const char *suffix)
{
	struct sockaddr_un address;
	socklen_t size = make_address(name, suffix, &address);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
	if (fd < 0)
		return error_system(errno, "cannot look for the recording");
	struct ucred peer;
	if (connect(fd, (struct sockaddr *)&address, size) != 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) != 0) {
		search->found_full |= errno == EAGAIN;
		return NULL;
	}
	enum trust trust = trust_in(&peer);
	search->found_untrusted |= trust == TRUST_NONE;
	if (trust > search->trust) {
		close_cleanup(&search->fd);
		search->fd = TAKE_FD(fd);
		search->trust = trust;
		search->peer = peer;
	}
	return NULL;
}

/* A name may hold a newline, so the list is searched whole. `own_suffix` may be NULL. */
static struct error *find_recorder(const char *name, const char *own_suffix, struct search *search)
{
	if (!*name || strlen(name) > MAX_NAME_BYTES)
		return error_usage("a recording's name takes 1 to %d bytes", MAX_NAME_BYTES);
	AUTO_FREE char *list = text_read_file(AT_FDCWD, SOCKET_LIST);
	if (!list)
		return error_system(errno, "cannot look for recordings in " SOCKET_LIST);
	char prefix[MAX_NAME_BYTES + 16];
	int length = snprintf(prefix, sizeof(prefix), " @ioledger/%s/", name);
	for (const char *at = list; search->trust != TRUST_SELF && (at = strstr(at, prefix));
	     at++) {
		const char *suffix = at + length;
		if (strspn(suffix, "0123456789abcdef") == SUFFIX_DIGITS &&
		    !(own_suffix && text_starts_with(suffix, own_suffix)))
			TRY(try_socket(search, name, suffix));
	}
	return NULL;
}

/* Never waits. The socket does not block. */
static struct error *connect_to_recorder(const char *name, int *fd, pid_t *recorder)
{
	AUTO_SEARCH struct search search = { -1 };
	TRY(find_recorder(name, NULL, &search));
	if (search.trust) {
		*fd = TAKE_FD(search.fd);
		*recorder = search.peer.pid;
		return NULL;
	}
	if (search.found_full)
		return error_new(
			"no recording named '%s' can be reached: a socket under that name takes no more connections",
			name);
	if (search.found_untrusted)
		return error_new(
			"no recording named '%s' is running; another user has a socket under that name, but shows no privilege to record",
			name);
	if (strcmp(name, DEFAULT_RECORDING_NAME) == 0)
		return error_new(
			"no recording is running; 'ioledger info' says why the last one ended, and --name reaches a named one");
	return error_new("no recording named '%s' is running", name);
}

static struct error *check_name_is_free(const char *name)
{
	AUTO_SEARCH struct search search = { -1 };
	TRY(find_recorder(name, NULL, &search));
	if (!search.trust)
		return NULL;
	struct error *error = error_new(
		"a recording named '%s' is already running; stop it, or give this one another --name",
		name);
	if (!error->errno_value)
		error->errno_value = EADDRINUSE;
	return error;
}

/* Of two that start at once, at least one sees the other, and backs off. */
struct error *control_listen(struct control_server *server, const char *name)
{
	*server = (struct control_server){ .listener = -1 };
	memset(server->clients, -1, sizeof(server->clients));
	for (;;) {
		TRY(check_name_is_free(name));
		uint64_t random;
		/* Early in a boot, it must not wait for entropy. */
		if (getrandom(&random, sizeof(random), GRND_INSECURE) != sizeof(random))
			return error_system(errno, "cannot name the control socket");
		char suffix[SUFFIX_DIGITS + 1];
		snprintf(suffix, sizeof(suffix), "%016" PRIx64, random);
		struct sockaddr_un address;
		socklen_t size = make_address(name, suffix, &address);
		AUTO_CLOSE int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
		if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 ||
		    listen(fd, SOMAXCONN) != 0)
			return error_system(errno, "cannot make the control socket");
		AUTO_SEARCH struct search rival = { -1 };
		TRY(find_recorder(name, suffix, &rival));
		if (!rival.trust) {
			server->listener = TAKE_FD(fd);
			return NULL;
		}
		close(TAKE_FD(fd));
		usleep(random % MAX_BACKOFF_US);
	}
}

/* `dump_fd` may be NULL. */
static struct error *receive_answer(int fd, struct recording_status *status, int *dump_fd)
{
	ssize_t length;
	/* A refusal comes before the request is read, which the kernel first reports as a reset. */
	do
		length = message_receive(fd, status, sizeof(*status), dump_fd);
	while (length < 0 && errno == ECONNRESET);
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
	TRY(connect_to_recorder(name, &fd, &recorder));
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

void control_poll_fds(const struct control_server *server, struct pollfd fds[CONTROL_POLL_COUNT])
{
	fds[0] = (struct pollfd){ server->listener, POLLIN };
	for (int i = 0; i < MAX_CLIENTS; i++)
		fds[1 + i] = (struct pollfd){ server->awaits[i] ? -1 : server->clients[i], POLLIN };
}

void control_refuse(int client, const char *why)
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
		control_refuse(client,
			       "only root, or the user who started the recording, can control it");
		return;
	}
	for (int i = 0; i < MAX_CLIENTS; i++) {
		if (server->clients[i] < 0) {
			server->clients[i] = TAKE_FD(client);
			return;
		}
	}
	control_refuse(client, "too many commands are waiting for the recording; try again");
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
	if (error)
		control_refuse(client, error->message);
	else
		message_send(client, status, sizeof(*status), dump_fd);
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
