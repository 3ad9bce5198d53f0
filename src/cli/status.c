#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/recorder.h"

static struct error *run(struct invocation *invocation)
{
	struct recording_status status;
	TRY(ask_recording(invocation, CONTROL_STATUS, NULL, &status));
	AUTO_FREE char *path = text_for_terminal(status.path);
	if (!path)
		return error_no_memory();
	printf("Trace     %s\n", path);
	printf("Size      %s\n", format_size(status.trace_bytes).text);
	printf("Recorded  %s\n", describe_progress(&status).text);
	printf("Lost      %s\n", format_count(status.lost_ios).text);
	if (*status.metrics_url)
		printf("Metrics   %s\n", status.metrics_url);
	printf("Pid       %" PRId64 "\n", status.pid);
	warn_of_recording_losses(&status);
	return NULL;
}

const struct command status_command = {
	.name = "status",
	.summary = "Show how the recording is going",
	.details = "Exits with 1 if none is running.\n",
	.groups = naming_option_groups,
	.settings_size = sizeof(struct recording_options),
	.run = run,
};
