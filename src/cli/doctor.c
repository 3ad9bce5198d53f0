/* ioledger doctor: checks what this machine can record. */
#include "base/cleanup.h"
#include "base/memory_lock.h"
#include "base/text.h"
#include "capture/machine_check.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "recorder/oom_score.h"
#include "recorder/wait_notice.h"

static void print_finding(void *blocked, enum verdict verdict, const char *subject,
			  const char *text)
{
	static const char *const words[] = { "ok", "limited", "PROBLEM" };
	AUTO_FREE char *safe = text_for_terminal(text);
	printf("%-8s %-10s %s\n", words[verdict], subject, safe ? safe : "");
	*(bool *)blocked |= verdict == VERDICT_BLOCKED;
}

static void check_memory(bool *blocked)
{
	bool is_protected = oom_score_lower(), can_lock = memory_can_be_locked();
	if (is_protected && can_lock)
		print_finding(blocked, VERDICT_FINE, "memory",
			      "the recorder is never swapped, and is the OOM killer's last choice");
	if (!is_protected)
		print_finding(blocked, VERDICT_LIMITED, "memory",
			      "the OOM killer can take the recorder; give it CAP_SYS_RESOURCE");
	if (!can_lock)
		print_finding(blocked, VERDICT_LIMITED, "memory",
			      "the recorder can be swapped out; give it CAP_IPC_LOCK");
}

static struct error *run(struct invocation *invocation)
{
	(void)invocation;
	bool blocked = false;
	AUTO_WAIT_NOTICE struct wait_notice notice = { say };
	wait_notice_begin(&notice, "the kernel to load the probes and give each disk's settings");
	TRY(check_machine(print_finding, &blocked));
	wait_notice_end(&notice);
	check_memory(&blocked);
	fflush(stdout);
	return blocked ?
		       error_new(
			       "recording will not work until each PROBLEM is mended; analysis will") :
		       NULL;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check what this machine can record",
	.details = "Each line begins with ok, limited or PROBLEM. It exits with 1 if there "
		   "is a PROBLEM, and says how to mend it. Run it as you would record, such "
		   "as with sudo.\n",
	.run = run,
};
