/* ioledger mark: names a moment of a running recording. */
#include "cli/messages.h"
#include "cli/recorder.h"

static struct error *run(struct invocation *invocation)
{
	struct recording_status status;
	TRY(ask_recording(invocation, CONTROL_MARK, invocation->operands.words[0], &status));
	if (*status.stop_reason)
		return error_new("the recording ended before the mark reached it");
	say("Marked at %.3f s.", (double)status.elapsed_ns / NS_PER_S);
	return NULL;
}

const struct command mark_command = {
	.name = "mark",
	.summary = "Name this moment of the recording, for --from and --to",
	.operands = "TEXT",
	.min_operands = 1,
	.max_operands = 1,
	.details = "--from and --to take a mark's text in place of a time, and --by mark "
		   "groups the I/O by the latest mark.\n",
	.examples = "sudo ioledger mark checkpoint\n"
		    "ioledger summary t.db --from checkpoint\n",
	.groups = naming_option_groups,
	.settings_size = sizeof(struct recording_options),
	.run = run,
};
