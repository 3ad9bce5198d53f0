/*
 * Usage: pause-probes PID COMMAND...
 * Runs the command while that recorder's probes do nothing, as when the kernel runs none of them.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/stack_mode.h"
#include "wait_records.h"

#include "basic_probes.skel.h"
#include "probes.skel.h"
#ifdef __x86_64__
#include "fast_probes.skel.h"

_Static_assert(offsetof(struct probes_bpf__bss, settings) ==
		       offsetof(struct fast_probes_bpf__bss, settings),
	       "the builds of the probes differ");
#endif

#define MAX_DESCRIPTORS 1024

_Static_assert(offsetof(struct probes_bpf__bss, settings) ==
		       offsetof(struct basic_probes_bpf__bss, settings),
	       "the builds of the probes differ");

static struct probes_bpf__bss *map_variables(int pidfd)
{
	for (int theirs = 0; theirs < MAX_DESCRIPTORS; theirs++) {
		struct bpf_map_info info = { 0 };
		__u32 size = sizeof(info);
		int fd = pidfd_getfd(pidfd, theirs, 0);
		if (fd >= 0 && bpf_obj_get_info_by_fd(fd, &info, &size) == 0 &&
		    strcmp(info.name, "probes_b.bss") == 0)
			return mmap(NULL, info.value_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				    0);
		if (fd >= 0)
			close(fd);
	}
	return MAP_FAILED;
}

int main(int count, char **arguments)
{
	if (count < 3)
		errx(2, "usage: pause-probes PID COMMAND...");
	volatile struct probes_bpf__bss *variables =
		map_variables(pidfd_open((pid_t)strtol(arguments[1], NULL, 10), 0));
	if (variables == MAP_FAILED)
		errx(1, "that process has no probes");
	variables->settings.recording = false;
	if (fork() == 0) {
		execvp(arguments[2], arguments + 2);
		err(1, "cannot run %s", arguments[2]);
	}
	int status = 1;
	wait(&status);
	variables->settings.recording = true;
	return status != 0;
}
