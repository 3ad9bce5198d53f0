#include "recorder/control_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/privilege.h"
#include "base/text.h"

#define MAX_NAME_BYTES 64
#define SUFFIX_DIGITS 16
#define MAX_BACKOFF_US 20000
#define SOCKET_LIST "/proc/self/net/unix"
#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)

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

struct error *control_socket_connect(const char *name, int *fd, pid_t *recorder)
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
struct error *control_socket_listen(const char *name, int *listener)
{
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
			*listener = TAKE_FD(fd);
			return NULL;
		}
		close(TAKE_FD(fd));
		usleep(random % MAX_BACKOFF_US);
	}
}
