#include "capture/preemption.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/cleanup.h"

static bool word_is(const char *word, const char *wanted)
{
	size_t length = strcspn(word, " \n");
	return length == strlen(wanted) && strncmp(word, wanted, length) == 0;
}

/* The last setting holds, and what follows -- is for init. */
static bool booted_without_preemption(const char *command_line)
{
	bool without = false;
	for (const char *word = command_line; *word && !word_is(word, "--");) {
		if (strncmp(word, "preempt=", strlen("preempt=")) == 0)
			without =
				word_is(word, "preempt=none") || word_is(word, "preempt=voluntary");
		word += strcspn(word, " \n");
		word += strspn(word, " \n");
	}
	return without;
}

/* No type or field shows that tracepoints leave preemption on, as they do from 7.0. */
bool preempts_probes(const char *release, const char *version, const char *command_line)
{
	if (strstr(version, "PREEMPT_RT"))
		return true;
	if (strtol(release, NULL, 10) < 7)
		return false;
	return !strstr(version, "PREEMPT_DYNAMIC") || !booted_without_preemption(command_line);
}

bool this_kernel_preempts_probes(void)
{
	struct utsname system;
	char command_line[8192];
	AUTO(fclose) FILE *file = fopen("/proc/cmdline", "re");
	if (uname(&system) != 0 || !file || !fgets(command_line, sizeof(command_line), file))
		return true;
	return preempts_probes(system.release, system.version, command_line);
}
