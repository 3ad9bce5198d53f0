#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/recorder.h"

static struct error *print_window(const struct window_status *window)
{
	printf("Window    %s of %s%s\n", format_duration(window->held_ns).text,
	       format_duration(window->keep_ns).text,
	       window->is_shortened ? ", shortened for lack of memory" : "");
	printf("Memory    %s of %s for rows, %s of %s for names\n", format_size(window->bytes).text,
	       format_size(window->max_bytes).text, format_size(window->name_bytes).text,
	       format_size(window->max_name_bytes).text);
	if (!window->latency_ns)
		return NULL;
	static const char *const states[] = { "resting", "armed", "fired", "saving" };
	printf("Trigger   %s, %s; %s saved, %s failed\n", format_duration(window->latency_ns).text,
	       states[window->state % ARRAY_SIZE(states)], format_count(window->saved_count).text,
	       format_count(window->failed_count).text);
	AUTO_FREE char *news = text_for_terminal(window->news);
	AUTO_FREE char *obstacle = text_for_terminal(window->obstacle);
	if (!news || !obstacle)
		return error_no_memory();
	if (*obstacle)
		printf("Blocked   No snapshot can be saved: %s.\n", obstacle);
	if (*news)
		printf("Latest    %s\n", news);
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	struct recording_status status;
	TRY(ask_recording(invocation, CONTROL_STATUS, NULL, &status));
	AUTO_FREE char *path = text_for_terminal(status.path);
	if (!path)
		return error_no_memory();
	if (*path)
		printf("Trace     %s%s\n", path, status.window.keep_ns ? ", at the end" : "");
	if (status.window.keep_ns)
		TRY(print_window(&status.window));
	else if (*path)
		printf("Size      %s\n", format_size(status.trace_bytes).text);
	if (status.is_finishing)
		printf("Ending    %s; waiting for the last writes\n", status.stop_reason);
	printf("Recorded  %s\n", describe_progress(&status).text);
	printf("Lost      %s\n", format_count(status.lost_ios).text);
	if (*status.metrics_url)
		printf("Metrics   %s\n", status.metrics_url);
	if (!status.is_oom_protected)
		puts("Limited   the OOM killer can take it, for lack of CAP_SYS_RESOURCE");
	if (!status.is_memory_locked)
		puts("Limited   it can be swapped out, for lack of CAP_IPC_LOCK");
	printf("Pid       %" PRId64 "\n", status.pid);
	warn_of_recording_losses(&status);
	return NULL;
}

const struct command status_command = {
	.name = "status",
	.summary = "Show how the recording is going",
	.details = "It exits with 1 if no recording is running.\n",
	.groups = naming_option_groups,
	.settings_size = sizeof(struct recording_options),
	.run = run,
};
