/*
 * Says what a command is waiting for, once it has waited a while. A thread does so, since a process
 * that waits for a hung disk runs no signal handler.
 */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>

#include "base/error.h"

/* Shows one line to the user. */
typedef PRINTF_LIKE(1) void (*message_printer)(const char *format, ...);

struct wait_notice {
	message_printer print;
	bool running;
	pthread_t thread;
	sem_t ended;
	char subject[PATH_MAX + 128];
};

/* Ends the wait before it, if any. The text completes "Waiting for". */
PRINTF_LIKE(2) void wait_notice_begin(struct wait_notice *notice, const char *format, ...);
/* Safe to repeat. */
void wait_notice_end(struct wait_notice *notice);
#define AUTO_WAIT_NOTICE __attribute__((cleanup(wait_notice_end)))
