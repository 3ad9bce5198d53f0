/* ioledger snapshot: saves the flight recorder's window as a trace. */
#include "flight/snapshot.h"

#include "cli/messages.h"
#include "cli/recorder.h"
#include "cli/signals.h"
#include "recorder/live_trace.h"

static struct error *run(struct invocation *invocation)
{
	const struct recording_options *options = invocation->settings;
	struct short_text dated = dated_trace_name();
	struct store_options target = { options->output ? options->output : dated.text,
					options->force };
	AUTO_WAIT_NOTICE struct wait_notice notice = { say };
	wait_notice_begin(&notice, "the disk that holds %s", target.path);
	TRY(store_check_target(&target));
	wait_notice_end(&notice);
	AUTO_CLOSE int dump_fd = -1;
	TRY(control_ask_for_dump(recording_name(options), say, &dump_fd));
	catch_interruptions();
	struct snapshot_result result;
	wait_notice_begin(&notice, "%s to be written", target.path);
	TRY(snapshot_save(dump_fd, &target, options->max_bytes, was_interrupted, &result));
	wait_notice_end(&notice);
	say("Saved %s, %s: %s I/O%s in the last %s.", target.path,
	    format_size(result.trace_bytes).text, format_count(result.io_count).text,
	    result.io_count == 1 ? "" : "s", format_duration(result.span_ns).text);
	if (*result.shortfall)
		say_warning("%s", result.shortfall);
	warn_of_recording_losses(&(struct recording_status){ .lost_ios = result.lost_ios,
							     .lost_calls = result.lost_calls,
							     .lost_waits = result.lost_waits });
	return NULL;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "Save what a flight recorder holds in memory",
	.details = "The recording must have been started with --keep, and it goes on. This "
		   "command writes the trace itself, with your own rights.\n",
	.examples = "sudo ioledger start --keep 60s\n"
		    "ioledger snapshot -o t.db\n",
	.groups = snapshot_option_groups,
	.settings_size = sizeof(struct recording_options),
	.run = run,
};
