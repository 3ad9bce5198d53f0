#include "recorder/wait_notice.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <time.h>

#include "base/cleanup.h"

#define NOTICE_AFTER_S 2

static void *print_if_late(void *argument)
{
	struct wait_notice *notice = argument;
	struct timespec deadline;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += NOTICE_AFTER_S;
	int result;
	do
		result = sem_clockwait(&notice->ended, CLOCK_MONOTONIC, &deadline);
	while (result != 0 && errno == EINTR);
	if (result != 0)
		notice->print("Waiting for %s.", notice->subject);
	return NULL;
}

void wait_notice_begin(struct wait_notice *notice, const char *format, ...)
{
	wait_notice_end(notice);
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(notice->subject, sizeof(notice->subject), format, arguments);
	va_end(arguments);
	sem_init(&notice->ended, 0, 0);
	/* The thread inherits this mask, and must leave every signal to the command. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	notice->running = pthread_create(&notice->thread, NULL, print_if_late, notice) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void wait_notice_end(struct wait_notice *notice)
{
	if (!TAKE_VALUE(notice->running, false))
		return;
	sem_post(&notice->ended);
	pthread_join(notice->thread, NULL);
	sem_destroy(&notice->ended);
}
