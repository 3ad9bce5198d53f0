#include "recorder/background.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <syslog.h>

#define REPORT_FD 3

/* The daemon must not keep a directory busy, or a pipe open that someone waits on. */
static void leave_terminal(void)
{
	int nothing = open("/dev/null", O_RDWR);
	for (int fd = 0; fd < REPORT_FD; fd++)
		dup2(nothing, fd);
	if (nothing >= REPORT_FD)
		close(nothing);
	if (chdir("/") != 0)
		syslog(LOG_WARNING, "cannot leave the working directory: %m");
}

PRINTF_LIKE(1) static void log_warning(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsyslog(LOG_WARNING, format, arguments);
	va_end(arguments);
}

static const char *log_snapshots(void *log, const struct recording_status *status)
{
	flight_log_update(&status->flight, log, log_warning);
	return NULL;
}

static int be_daemon(const struct recording_options *options, int report_fd)
{
	setsid();
	dup2(report_fd, REPORT_FD);
	syscall(SYS_close_range, REPORT_FD + 1, ~0U, 0);
	openlog("ioledger", LOG_PID, LOG_DAEMON);
	AUTO(recording_free) struct recording *recording = NULL;
	struct error *error = recording_start(options, &recording);
	if (error) {
		control_refuse(REPORT_FD, error->message);
	} else {
		leave_terminal();
		const struct recording_status *status = recording_status(recording);
		control_send_status(REPORT_FD, status);
		close(REPORT_FD);
		struct flight_log log = { 0 };
		error = recording_run(recording, log_snapshots, &log);
		log_snapshots(&log, status);
		/* There may be nobody else to tell. */
		if (error)
			syslog(LOG_ERR, "%s", error->message);
		else
			syslog(LOG_INFO, "finished %s: %s",
			       *status->path ? status->path : "recording", status->stop_reason);
	}
	int exit_status = error ? EXIT_FAILURE : EXIT_SUCCESS;
	error_free(error);
	return exit_status;
}

struct error *recording_start_in_background(const struct recording_options *options,
					    struct recording_status *status)
{
	/* Here too, where an error keeps its kind. */
	TRY(flight_check_options(&options->flight));
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return error_system(errno, "cannot start the recorder");
	AUTO_CLOSE int own_end = ends[0];
	fflush(NULL);
	pid_t daemon = fork();
	if (daemon == 0)
		exit(be_daemon(options, ends[1]));
	int fork_errno = errno;
	close(ends[1]);
	if (daemon < 0)
		return error_system(fork_errno, "cannot start the recorder");
	return control_receive_status(own_end, status);
}
