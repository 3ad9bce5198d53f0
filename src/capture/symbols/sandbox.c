#include "capture/symbols/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/privilege.h"

#define NOBODY 65534

/* User frames are refused on other machines, before this is reached. */
#ifdef __aarch64__
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_AARCH64
#else
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64
#endif

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define PERMIT BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
/* With this error the C library tries an older call, such as clone for clone3. */
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS)
#define ALLOW(call) SKIP_UNLESS(BPF_JEQ, SYS_##call, 1), PERMIT
#define ALLOW_IF(call, argument, test, value)                                                   \
	SKIP_UNLESS(BPF_JEQ, SYS_##call, 4), LOAD(args[argument]), SKIP_UNLESS(test, value, 1), \
		PERMIT, REFUSE

/* The probes' rings, tables and settings came through the fork, and need no descriptor. */
static int unmap_shared_memory(void)
{
	AUTO(fclose) FILE *file = fopen("/proc/self/maps", "re");
	AUTO_FREE char *line = NULL;
	if (!file)
		return errno;
	for (size_t size = 0; getline(&line, &size, file) > 0;) {
		char *rest;
		uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		if (rest[strlen(" rwx")] == 's' && munmap((void *)start, end - start) != 0)
			return errno;
	}
	/* Resets the peak resident size, or that memory would count again in the recorder's. */
	AUTO_CLOSE int fd = open("/proc/self/clear_refs", O_WRONLY);
	dprintf(fd, "5");
	return 0;
}

/* Without CAP_SETUID and CAP_SETGID it keeps its ids, and the filter keeps it from using them. */
static int drop_privilege(void)
{
	if ((setgroups(0, NULL) != 0 && errno != EPERM) ||
	    (setresgid(NOBODY, NOBODY, NOBODY) != 0 && errno != EPERM) ||
	    (setresuid(NOBODY, NOBODY, NOBODY) != 0 && errno != EPERM) || !drop_capabilities() ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
		return errno;
	/* Others of its user must not read the binaries that it holds. */
	if (prctl(PR_SET_DUMPABLE, 0) != 0)
		return errno;
	/* A change of ids clears this. */
	return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 ? 0 : errno;
}

static int filter_system_calls(void)
{
	struct sock_filter filter[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_AUDIT_ARCH, 1, 0),
		REFUSE,
		LOAD(nr),
		ALLOW(recvmsg),
		ALLOW(sendmsg),
		ALLOW(getrusage),
		ALLOW(pread64),
		ALLOW(close),
		ALLOW(fstat),
		ALLOW(brk),
		ALLOW(mmap),
		ALLOW(mremap),
		ALLOW(mprotect),
		ALLOW(madvise),
		ALLOW(munmap),
		ALLOW(sysinfo),
		ALLOW(futex),
		ALLOW(rseq),
		ALLOW(set_robust_list),
		ALLOW(rt_sigaction),
		ALLOW(rt_sigprocmask),
		ALLOW(restart_syscall),
		ALLOW(exit),
		ALLOW(exit_group),
		ALLOW_IF(clone, 0, BPF_JSET, CLONE_THREAD),
		ALLOW_IF(fcntl, 1, BPF_JEQ, F_GETFD),
		ALLOW_IF(newfstatat, 3, BPF_JEQ, AT_EMPTY_PATH),
		REFUSE,
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 ? 0 : errno;
}

int enter_sandbox(void)
{
	int failure = unmap_shared_memory();
	if (!failure)
		failure = drop_privilege();
	return failure ? failure : filter_system_calls();
}
