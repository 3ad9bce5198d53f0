/*
 * Commands to a running recording, over its control socket. Each end learns the other's user from
 * the kernel, and checks it.
 *
 * The address is abstract, so it needs no writable directory and goes with its process. It is
 * @ioledger/NAME/RANDOM, so nobody can take it first. Anyone can make one like it, so a listener
 * counts only if its user could be recording.
 */
#pragma once

#include <poll.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "flight/flight.h"
#include "recorder/wait_notice.h"

#define DEFAULT_RECORDING_NAME "default"
#define LONGEST_MARK 1000
#define MAX_CLIENTS 16
#define CONTROL_POLL_COUNT (1 + MAX_CLIENTS)

struct recording_status {
	int64_t pid;
	int64_t elapsed_ns;
	int64_t requests, read_bytes, written_bytes;
	int64_t lost_ios, lost_details;
	int64_t calls, lost_calls, lost_waits;
	int64_t trace_bytes;
	struct flight_status flight;
	bool is_oom_protected, is_memory_locked;
	bool is_finishing;    /* it has stopped, and is still writing */
	char path[PATH_MAX];  /* "" if there is to be no trace */
	char stop_reason[64]; /* "" while it runs */
	char failure[1024];   /* "" if all went well */
	char metrics_url[80]; /* "" if none are served */
};

enum control_verb {
	CONTROL_STATUS,
	CONTROL_MARK,
	CONTROL_STOP,
	CONTROL_SNAPSHOT,
};

struct control_request {
	enum control_verb verb;
	char text[LONGEST_MARK + 1];
};

/* Returns once the recording has answered: to a stop, when its trace is whole. */
MUST_CHECK struct error *control_ask(const char *name, enum control_verb verb, const char *text,
				     message_printer print, struct recording_status *status);
/* A dump of a flight recorder's window. */
MUST_CHECK struct error *control_ask_for_dump(const char *name, message_printer print,
					      int *dump_fd);
/* For an answer that came as one message on `fd`. */
MUST_CHECK struct error *control_receive_status(int fd, struct recording_status *status);
void control_send_status(int fd, const struct recording_status *status);
void control_refuse(int client, const char *why);

struct control_server {
	int listener;
	int clients[MAX_CLIENTS];	       /* -1 where free */
	enum control_verb awaits[MAX_CLIENTS]; /* CONTROL_STATUS until it has asked for more */
	/* For control_answer_in_thread(). */
	pthread_t thread;
	atomic_bool has_thread;
	struct recording_status last_status;
};

/* An error's errno_value is EADDRINUSE if the name is taken. */
MUST_CHECK struct error *control_listen(struct control_server *server, const char *name);
void control_poll_fds(const struct control_server *server, struct pollfd fds[CONTROL_POLL_COUNT]);
/*
 * Never blocks. Gives the next request from root or the recording's user, if there is one, and
 * answers it with `status`; a stop is answered by control_close(), and a flight recorder's snapshot
 * by control_send_dump().
 */
bool control_next(struct control_server *server, const struct recording_status *status,
		  struct control_request *request);
/* A client that waits for a snapshot, or -1. */
int control_take_snapshot_client(struct control_server *server);
/* Takes over all but the status. It sends the error if there is one, and else the dump. */
void control_send_dump(int client, const struct recording_status *status, int dump_fd,
		       struct error *error);
/*
 * Answers with a copy of `status` from now on, while the caller may wait for a disk. Only
 * control_close() may follow.
 */
void control_answer_in_thread(struct control_server *server, const struct recording_status *status);
/* Frees the name. `status` may be NULL. */
void control_close(struct control_server *server, const struct recording_status *status);
