/* ioledger stop: ends a recording. */
#include "cli/messages.h"
#include "cli/recorder.h"

static struct error *run(struct invocation *invocation)
{
	struct recording_status status;
	TRY(ask_recording(invocation, CONTROL_STOP, NULL, &status));
	if (*status.flight.last_result)
		say("%s", status.flight.last_result);
	say_recording_ended(&status);
	return NULL;
}

const struct command stop_command = {
	.name = "stop",
	.summary = "Stop the recording, and wait until its trace is whole",
	.groups = naming_option_groups,
	.settings_size = sizeof(struct recording_options),
	.run = run,
};
