#include "cli/progress_line.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/progress.h"

#define QUIET_AT_FIRST_US 1000000
#define REDRAW_US 200000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_started, has_stopped, is_drawn;

void progress_line_pause(void)
{
	pthread_mutex_lock(&lock);
	if (is_drawn)
		dprintf(STDERR_FILENO, "\r\033[K");
	is_drawn = false;
}

void progress_line_resume(void)
{
	pthread_mutex_unlock(&lock);
}

void progress_line_stop(void)
{
	progress_line_pause();
	has_stopped = true;
	progress_line_resume();
}

static void draw(int64_t elapsed_ns)
{
	int64_t done = row_progress.done, total = row_progress.total;
	int seconds = (int)(elapsed_ns / NS_PER_S);
	if (done < total)
		dprintf(STDERR_FILENO, "\rReading: %d%%, %d s\033[K", (int)(100 * done / total),
			seconds);
	else
		dprintf(STDERR_FILENO, "\rWorking: %d s\033[K", seconds);
	is_drawn = true;
}

static void *keep_drawing(void *unused)
{
	int64_t began_ns = monotonic_ns();
	usleep(QUIET_AT_FIRST_US);
	for (bool goes_on = true; goes_on; usleep(REDRAW_US)) {
		pthread_mutex_lock(&lock);
		goes_on = !has_stopped;
		/* A job in the background must not write over the prompt. */
		if (goes_on && tcgetpgrp(STDERR_FILENO) == getpgrp())
			draw(monotonic_ns() - began_ns);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

static ssize_t stop_and_write(void *stream, const char *bytes, size_t size)
{
	progress_line_stop();
	size_t written = fwrite(bytes, 1, size, stream);
	return fflush(stream) == 0 ? (ssize_t)written : 0;
}

/* Results reach the terminal directly or through a pager, unless they go to a file. */
static bool stop_at_first_result(void)
{
	struct stat status;
	if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode))
		return true;
	FILE *watched =
		fopencookie(stdout, "w", (cookie_io_functions_t){ .write = stop_and_write });
	if (!watched)
		return false;
	setvbuf(watched, NULL, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, BUFSIZ);
	stdout = watched;
	return true;
}

void progress_line_start(void)
{
	if (has_started || !isatty(STDERR_FILENO) || !stop_at_first_result())
		return;
	has_started = true;
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	pthread_t thread;
	if (pthread_create(&thread, NULL, keep_drawing, NULL) == 0)
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
