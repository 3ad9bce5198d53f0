#include "base/cleanup.h"
#include "base/text.h"
#include "capture/checkup.h"
#include "cli/command.h"

static void print_finding(void *blocked, enum verdict verdict, const char *subject,
			  const char *text)
{
	static const char *const words[] = { "ok", "limited", "PROBLEM" };
	AUTO_FREE char *safe = text_for_terminal(text);
	printf("%-8s %-10s %s\n", words[verdict], subject, safe ? safe : "");
	*(bool *)blocked |= verdict == VERDICT_BLOCKED;
}

static struct error *run(struct invocation *invocation)
{
	(void)invocation;
	bool blocked = false;
	TRY(check_machine(print_finding, &blocked));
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
