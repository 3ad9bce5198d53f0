/* ioledger status: shows how a recording is going. */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/recorder.h"

static struct error *print_flight(const struct flight_status *flight)
{
	printf("Window    %s of %s%s\n", format_duration(flight->span_ns).text,
	       format_duration(flight->keep_ns).text,
	       flight->is_shortened ? ", shortened for lack of memory" : "");
	printf("Memory    %s of %s for rows, %s of %s for names\n", format_size(flight->bytes).text,
	       format_size(flight->max_bytes).text, format_size(flight->name_bytes).text,
	       format_size(flight->max_name_bytes).text);
	if (!flight->latency_ns)
		return NULL;
	static const char *const states[] = { "resting", "armed", "fired", "saving" };
	printf("Trigger   %s, %s; %s saved, %s failed\n", format_duration(flight->latency_ns).text,
	       states[flight->state % ARRAY_SIZE(states)], format_count(flight->saved_count).text,
	       format_count(flight->failed_count).text);
	AUTO_FREE char *latest = text_for_terminal(flight->last_result);
	AUTO_FREE char *blocked = text_for_terminal(flight->blocked_reason);
	if (!latest || !blocked)
		return error_no_memory();
	if (*blocked)
		printf("Blocked   No snapshot can be saved: %s.\n", blocked);
	if (*latest)
		printf("Latest    %s\n", latest);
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
		printf("Trace     %s%s\n", path, status.flight.keep_ns ? ", at the end" : "");
	if (status.flight.keep_ns)
		TRY(print_flight(&status.flight));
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
