#include "call_clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct reading {
	long elapsed_ns, asleep_ns;
};

static _Thread_local struct {
	pid_t tid;
	long schedstat_fd, report_fd, count;
	struct reading began, total;
} account;

/* System calls are made directly here, because timed_libc.c replaces their functions. */
static long open_or_abort(const char *path, int flags)
{
	long fd = syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0644);
	if (fd < 0) {
		perror(path);
		abort();
	}
	return fd;
}

static long clock_ns(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long run_queue_ns(void)
{
	char text[80] = "", *second;
	syscall(SYS_pread64, account.schedstat_fd, text, sizeof(text) - 1, 0L);
	strtol(text, &second, 10);
	return strtol(second, NULL, 10);
}

/* Starts over if the thread lost its CPU between the clocks. */
static struct reading read_clocks(void)
{
	for (;;) {
		long queued_ns = run_queue_ns();
		long cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), now_ns = clock_ns(CLOCK_MONOTONIC);
		if (run_queue_ns() == queued_ns)
			return (struct reading){ now_ns, now_ns - cpu_ns - queued_ns };
	}
}

void begin_call(void)
{
	int error = errno;
	if (account.tid != gettid()) {
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "%s/%d", getenv("CALL_CLOCKS") ?: ".", gettid());
		account = (typeof(account)){ gettid(),
					     open_or_abort("/proc/thread-self/schedstat", O_RDONLY),
					     open_or_abort(path, O_WRONLY | O_CREAT) };
	}
	account.began = read_clocks();
	errno = error;
}

void end_call(void)
{
	int error = errno;
	struct reading ended = read_clocks();
	account.total.elapsed_ns += ended.elapsed_ns - account.began.elapsed_ns;
	account.total.asleep_ns += ended.asleep_ns - account.began.asleep_ns;
	char text[80];
	long length = snprintf(text, sizeof(text), "%20ld %20ld %20ld\n", ++account.count,
			       account.total.elapsed_ns, account.total.asleep_ns);
	syscall(SYS_pwrite64, account.report_fd, text, length, 0L);
	errno = error;
}
