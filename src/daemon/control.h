/* Talking to a recording. Each end learns the other's user from the kernel, and checks it. */
#pragma once

#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/numbers.h"
#include "daemon/control_socket.h"
#include "daemon/wait_notice.h"

#define LONGEST_MARK 1000
#define MAX_CLIENTS 16
#define CONTROL_POLL_COUNT (1 + MAX_CLIENTS)

enum trigger_state {
	TRIGGER_RESTING,
	TRIGGER_ARMED,
	TRIGGER_FIRED,
	TRIGGER_SAVING,
};

/* Of a flight recorder. */
struct window_status {
	int64_t keep_ns; /* 0 for any other recording */
	int64_t held_ns;
	int64_t bytes, max_bytes, name_bytes, max_name_bytes;
	int64_t latency_ns; /* 0 without a trigger */
	int64_t saved_count, failed_count;
	enum trigger_state state;
	bool is_shortened;
	char news[PATH_MAX]; /* a sentence on the last time that it fired */
	char obstacle[1024]; /* why no snapshot could be saved now; "" if one could */
};

/* What a log has told of a window. It starts as zeros. */
struct window_news {
	int64_t told_count;
	bool told_obstacle;
};

static inline bool window_has_news(const struct window_status *status,
				   const struct window_news *news)
{
	return status->saved_count + status->failed_count != news->told_count ||
	       (*status->obstacle != '\0') != news->told_obstacle;
}

/* Prints what has changed since the last call. */
static inline void window_tell_news(const struct window_status *status, struct window_news *news,
				    message_printer print)
{
	int64_t count = status->saved_count + status->failed_count;
	bool has_obstacle = *status->obstacle;
	if (count != news->told_count)
		print("%s", status->news);
	if (has_obstacle && !news->told_obstacle)
		print("No snapshot can be saved: %s.", status->obstacle);
	if (!has_obstacle && news->told_obstacle)
		print("Snapshots can be saved again.");
	*news = (struct window_news){ count, has_obstacle };
}

struct recording_status {
	int64_t pid;
	int64_t elapsed_ns;
	int64_t requests, read_bytes, written_bytes;
	int64_t lost_ios, lost_details;
	int64_t calls, lost_calls;
	int64_t trace_bytes;
	struct window_status window;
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
/* The image of a flight recorder's window. */
MUST_CHECK struct error *control_ask_for_window(const char *name, message_printer print,
						int *image_fd);
/* For an answer that came as one message on `fd`. */
MUST_CHECK struct error *control_receive_status(int fd, struct recording_status *status);
void control_send_status(int fd, const struct recording_status *status);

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
 * by control_hand_over().
 */
bool control_next(struct control_server *server, const struct recording_status *status,
		  struct control_request *request);
/* A client that waits for a snapshot, or -1. */
int control_take_asker(struct control_server *server);
/* Takes over all but the status. It sends the error if there is one, and else the image. */
void control_hand_over(int asker, const struct recording_status *status, int image_fd,
		       struct error *error);
/* Answers with a copy of `status` from now on, while the caller may wait for a disk. Only
 * control_close() may follow. */
void control_answer_in_thread(struct control_server *server, const struct recording_status *status);
/* Frees the name. `status` may be NULL. */
void control_close(struct control_server *server, const struct recording_status *status);
