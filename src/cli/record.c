/* ioledger record: records in the foreground, alone or around a command. */
#include <signal.h>

#include "base/units.h"
#include "cli/completion/offers.h"
#include "cli/messages.h"
#include "cli/recorder.h"
#include "recorder/workload.h"
#include "store/stop_reasons.h"

#define REDRAW_EVERY_NS (200 * NS_PER_MS)
#define NOTABLE_UNWRITTEN_BYTES (256 * KIB)

struct foreground {
	bool has_workload, shows_count;
	struct workload workload;
	int64_t drawn_ns;
	struct flight_log log;
};

/* A terminal that is paused must not hold up the draining. */
static bool can_print(void)
{
	return poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, 0) == 1;
}

static void log_snapshots(struct foreground *foreground, const struct recording_status *status)
{
	if (!flight_log_is_behind(&status->flight, &foreground->log))
		return;
	if (foreground->drawn_ns)
		fputs("\r\033[K", stderr);
	flight_log_update(&status->flight, &foreground->log, say);
}

static void draw_count(struct foreground *foreground, const struct recording_status *status)
{
	if (status->elapsed_ns - foreground->drawn_ns < REDRAW_EVERY_NS || !can_print())
		return;
	foreground->drawn_ns = status->elapsed_ns;
	fprintf(stderr, "\r\033[K%s%s\r", describe_progress(status).text,
		status->lost_ios ? "; some lost" : "");
}

static const char *watch(void *context, const struct recording_status *status)
{
	struct foreground *foreground = context;
	if (status->flight.latency_ns && can_print())
		log_snapshots(foreground, status);
	if (foreground->shows_count)
		draw_count(foreground, status);
	return foreground->has_workload && workload_ended(&foreground->workload, false) ?
		       stop_reason_texts[STOP_COMMAND_ENDED] :
		       NULL;
}

static const char *give_up(void *context, const struct recording_status *status)
{
	(void)context, (void)status;
	return "the command could not be run";
}

static void finish_workload(struct workload *workload, const struct recording *recording)
{
	/* A terminal sends its signals to the command too. */
	if (workload->pid && recording_ending_signal(recording) == SIGTERM)
		kill(workload->pid, SIGTERM);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (!workload_ended(workload, false)) {
		say("Waiting for the command to end.");
		workload_ended(workload, true);
		return;
	}
	int64_t unwritten_bytes =
		MIN(workload_unwritten_bytes(workload, recording_status(recording)->written_bytes),
		    recording_unwritten_bytes(recording));
	if (unwritten_bytes >= NOTABLE_UNWRITTEN_BYTES)
		say_warning(
			"about %s is still to be written back to the recorded disks, and is not in the trace; end the command with sync to record it",
			format_size(unwritten_bytes).text);
}

static struct error *run(struct invocation *invocation)
{
	struct recording_options *options = invocation->settings;
	const struct operands *operands = &invocation->operands;
	if (operands->before_separator)
		return error_usage(
			"unexpected argument '%s'; put -- before a command, -o before a trace's name, and = before the mode of --stacks",
			operands->words[0]);
	AUTO_WAIT_NOTICE struct wait_notice notice = { say };
	if (operands->count) {
		wait_notice_begin(&notice, "the disk that holds %s", operands->words[0]);
		TRY(workload_check(operands->words[0]));
		wait_notice_end(&notice);
	}
	TRY(metrics_check_options(&options->metrics));
	options->name_optional = true;
	options->print = say;
	options->measures_unwritten = operands->count > 0;
	AUTO(recording_free) struct recording *recording = NULL;
	TRY(recording_start(options, &recording));
	const struct recording_status *status = recording_status(recording);
	struct foreground foreground = { operands->count > 0, isatty(STDERR_FILENO) };
	say_recording_began(status, foreground.has_workload ? "." : ", until Ctrl-C.");
	struct error *error = NULL;
	if (foreground.has_workload) {
		wait_notice_begin(&notice, "%s to start", operands->words[0]);
		error = workload_start(&foreground.workload, operands->words);
		wait_notice_end(&notice);
	}
	if (error) {
		error_free(recording_run(recording, give_up, NULL));
		return error;
	}
	error = recording_run(recording, watch, &foreground);
	if (foreground.drawn_ns)
		fputs("\r\033[K", stderr);
	log_snapshots(&foreground, status);
	if (!error)
		say_recording_ended(status);
	if (foreground.has_workload)
		finish_workload(&foreground.workload, recording);
	invocation->exit_status = foreground.workload.exit_status;
	return error;
}

const struct command record_command = {
	.name = "record",
	.summary = "Record in the foreground, until Ctrl-C or the end of a command",
	.operands = "[-- COMMAND...]",
	.max_operands = ANY_NUMBER,
	.offer = offer_command_line,
	.details = "Every process is recorded, not only COMMAND. Under sudo, COMMAND runs "
		   "as the calling user. Its exit status is passed on.\n"
		   "Buffered writes reach the disk up to 30 s later, so end COMMAND with "
		   "sync to record them.\n",
	.examples = "sudo ioledger record -o t.db -- sh -c 'make && sync'\n"
		    "sudo ioledger record --duration 30s --stacks\n",
	.groups = recording_option_groups,
	.settings_size = sizeof(struct recording_options),
	.run = run,
};
