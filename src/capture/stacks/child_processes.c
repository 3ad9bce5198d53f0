#include "capture/stacks/child_processes.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "capture/stacks/naming.h"
#include "capture/symbols/parser.h"

#define MAX_MEMORY_BYTES GIB
/* It must get to a brief program's file before that is deleted, also on a busy machine. */
#define NICENESS (-10)

/* It must not keep the probes attached, or the control socket's name taken. */
static void close_all_but(const int *kept, size_t count)
{
	int nothing = open("/dev/null", O_RDWR), highest = STDERR_FILENO;
	for (size_t i = 0; i < count; i++)
		highest = MAX(highest, kept[i]);
	for (int fd = 0; fd <= highest; fd++) {
		bool is_kept = false;
		for (size_t i = 0; i < count; i++)
			is_kept |= fd == kept[i];
		if (!is_kept && fd <= STDERR_FILENO)
			dup2(nothing, fd);
		else if (!is_kept)
			close(fd);
	}
	syscall(SYS_close_range, highest + 1, ~0U, 0);
}

static void set_limits(void)
{
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
#ifndef __SANITIZE_ADDRESS__
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY_BYTES, MAX_MEMORY_BYTES });
#endif
	setpriority(PRIO_PROCESS, 0, NICENESS);
	/* Users' files decide its size, so it must not share the recorder's protection. */
	AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY);
	dprintf(fd, "0");
}

static void become_child(const char *name, const int *kept_fds, size_t count)
{
	/* Ctrl-C reaches it too, and the last stacks are still to be named. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, name);
	close_all_but(kept_fds, count);
	set_limits();
}

pid_t fork_parser(int socket_fd)
{
	pid_t pid = fork();
	if (pid)
		return pid;
	become_child("ioledger-elf", &socket_fd, 1);
	if (chdir("/") == 0)
		run_parser(socket_fd);
	_exit(EXIT_SUCCESS);
}

pid_t fork_namer(const struct channel *channel)
{
	pid_t pid = fork();
	if (pid)
		return pid;
	const int kept_fds[] = { channel->socket_fd, channel->ring.fd, channel->program_fd,
				 channel->name_map_fd, channel->parser.socket_fd };
	become_child("ioledger-stacks", kept_fds, ARRAY_SIZE(kept_fds));
	struct error *error = chdir("/") == 0 ? name_stacks(channel) : error_new("cannot enter /");
	if (error) {
		static struct stack_message message;
		size_t length = strnlen(error->message, LONGEST_STACK_TEXT);
		memcpy(message.text, error->message, length);
		send(channel->socket_fd, &message, offsetof(struct stack_message, text) + length,
		     MSG_NOSIGNAL);
	}
	_exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
}
