/*
 * Talking to a recording, over a Unix socket with an abstract name. That has no file, so there is
 * none to plant a link at or to leave behind, and each end learns the other's user from the kernel.
 */
#pragma once

#include <limits.h>
#include <poll.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/numbers.h"

#define DEFAULT_RECORDING_NAME "default"
#define LONGEST_MARK 1000
#define MOST_CLIENTS 16
#define CONTROL_POLL_COUNT (1 + MOST_CLIENTS)

struct recording_status {
	int64_t pid;
	int64_t elapsed_ns;
	int64_t requests, read_bytes, written_bytes;
	int64_t lost_ios, lost_details;
	int64_t calls, lost_calls;
	int64_t trace_bytes;
	char path[PATH_MAX];
	char stop_reason[64]; /* "" while it runs */
	char failure[1024];   /* "" if all went well */
	char metrics_url[80]; /* "" if none are served */
};

enum control_verb {
	CONTROL_STATUS,
	CONTROL_MARK,
	CONTROL_STOP
};

struct control_request {
	enum control_verb verb;
	char text[LONGEST_MARK + 1];
};

/* Returns once the recording has answered: to a stop, when its trace is whole. */
MUST_CHECK struct error *control_ask(const char *name, enum control_verb verb, const char *text,
				     struct recording_status *status);
/* For an answer that came as one message on `fd`. */
MUST_CHECK struct error *control_receive_status(int fd, struct recording_status *status);
void control_send_status(int fd, const struct recording_status *status);

struct control_server {
	int listener;
	int clients[MOST_CLIENTS]; /* -1 where free */
	bool awaits_stop[MOST_CLIENTS];
};

/* An error's errno_value is EADDRINUSE if the name is taken. */
MUST_CHECK struct error *control_listen(struct control_server *server, const char *name);
void control_poll_fds(const struct control_server *server, struct pollfd fds[CONTROL_POLL_COUNT]);
/*
 * Never blocks. Gives the next request from root or the recording's user, if there is one, and
 * answers it with `status`; a stop is answered by control_close().
 */
bool control_next(struct control_server *server, const struct recording_status *status,
		  struct control_request *request);
/* Frees the name. `status` may be NULL. */
void control_close(struct control_server *server, const struct recording_status *status);
