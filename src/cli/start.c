/* ioledger start: begins a recording in the background. */
#include "cli/messages.h"
#include "cli/recorder.h"
#include "recorder/background.h"

static struct error *run(struct invocation *invocation)
{
	struct recording_options *options = invocation->settings;
	options->print = say;
	struct recording_status status;
	TRY(metrics_check_options(&options->metrics));
	TRY(recording_start_in_background(options, &status));
	char ending[160];
	snprintf(ending, sizeof(ending), ". %s%s%s",
		 status.flight.keep_ns ? "Save it with: ioledger snapshot" :
					 "End it with: ioledger stop",
		 options->name ? " --name " : "", options->name ? options->name : "");
	say_recording_began(&status, ending);
	return NULL;
}

const struct command start_command = {
	.name = "start",
	.summary = "Start recording in the background",
	.details = "It returns once the probes are live. 'ioledger stop' ends the recording.\n",
	.examples = "sudo ioledger start -o t.db --disk /var/lib/postgresql\n"
		    "sudo ioledger start --keep 60s --trigger-latency 500ms\n",
	.groups = recording_option_groups,
	.settings_size = sizeof(struct recording_options),
	.run = run,
};
