#include "recorder/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/privilege.h"
#include "base/text.h"
#include "recorder/oom_score.h"

#define MAX_GROUPS 1024

struct identity {
	struct caller caller;
	gid_t groups[MAX_GROUPS];
	int group_count;
};

/* Looked up before the fork: the recorder has threads, so its child may do next to nothing. */
static void prepare_identity(struct identity *identity)
{
	identity->caller = calling_user();
	const struct passwd *user =
		identity->caller.uid != getuid() ? getpwuid(identity->caller.uid) : NULL;
	identity->group_count = MAX_GROUPS;
	if (!user || getgrouplist(user->pw_name, identity->caller.gid, identity->groups,
				  &identity->group_count) < 0)
		identity->group_count = 0;
	if (user) {
		setenv("HOME", user->pw_dir, true);
		setenv("USER", user->pw_name, true);
		setenv("LOGNAME", user->pw_name, true);
	}
}

/* Returns only on failure. */
static void become_command(const struct identity *identity, char *const *words)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (!oom_score_restore())
		return;
	prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
	if (identity->caller.uid != getuid() &&
	    (setgroups(identity->group_count, identity->groups) != 0 ||
	     setgid(identity->caller.gid) != 0 || setuid(identity->caller.uid) != 0))
		return;
	execvp(words[0], words);
}

static bool is_runnable(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return false;
	errno = EACCES;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

struct error *workload_check(const char *program)
{
	if (strchr(program, '/'))
		return is_runnable(program) ? NULL : error_system(errno, "cannot run %s", program);
	const char *directories = getenv("PATH");
	for (directories = directories ? directories : "/bin:/usr/bin";; directories++) {
		int length = strcspn(directories, ":");
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "%.*s%s%s", length, directories, length ? "/" : "",
			 program);
		if (is_runnable(path))
			return NULL;
		directories += length;
		if (!*directories)
			return error_new(
				"cannot run %s: it is not on the PATH, which sudo may have reset",
				program);
	}
}

struct error *workload_start(struct workload *workload, char *const *words)
{
	struct identity identity;
	prepare_identity(&identity);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_system(errno, "cannot run %s", words[0]);
	AUTO_CLOSE int failures = ends[0];
	pid_t pid = fork();
	if (pid == 0) {
		become_command(&identity, words);
		_exit(write(ends[1], &errno, sizeof(errno)) < 0 ? 126 : 127);
	}
	int failure = errno;
	close(ends[1]);
	*workload = (struct workload){ MAX(pid, 0) };
	if (pid > 0 && read(failures, &failure, sizeof(failure)) <= 0)
		return NULL;
	workload_ended(workload, true);
	return error_system(failure, "cannot run %s", words[0]);
}

/* The number after `key` in one of the kernel's files, or 0. */
static int64_t read_figure(const char *path, const char *key)
{
	AUTO_FREE char *text = text_read_file(AT_FDCWD, path);
	const char *line = text ? strstr(text, key) : NULL;
	return line ? strtoll(line + strlen(key), NULL, 10) : 0;
}

bool workload_ended(struct workload *workload, bool wait)
{
	siginfo_t end = { 0 };
	if (!workload->pid ||
	    waitid(P_PID, workload->pid, &end, WEXITED | WNOWAIT | (wait ? 0 : WNOHANG)) != 0 ||
	    !end.si_pid)
		return !workload->pid;
	/* What was deleted before its writeback will never be written. Only this file tells of it.
	 */
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/io", workload->pid);
	int64_t cancelled_bytes = read_figure(path, "\ncancelled_write_bytes:");
	struct rusage usage = { 0 };
	wait4(TAKE_VALUE(workload->pid, 0), NULL, 0, &usage);
	workload->exit_status = end.si_status + (end.si_code == CLD_EXITED ? 0 : 128);
	workload->dirtied_bytes = usage.ru_oublock * 512 - cancelled_bytes;
	return true;
}

int64_t workload_unwritten_bytes(const struct workload *workload, int64_t written_bytes)
{
	return MIN(read_figure("/proc/meminfo", "\nDirty:") * KIB,
		   workload->dirtied_bytes - written_bytes);
}
