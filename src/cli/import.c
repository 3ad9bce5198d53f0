/* ioledger import: makes a trace from another tool's output, and shows its progress. */
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/completion/offers.h"
#include "cli/destination.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "import/import.h"

/* A terminal's line is redrawn often; a log gets a line now and then. */
#define QUIET_AT_FIRST_NS NS_PER_S
#define REDRAW_NS (200 * NS_PER_MS)
#define LOG_LINE_NS (5 * NS_PER_S)

struct settings {
	const char *trace_path;
	bool force, decimal_point, decimal_comma;
};

struct progress_line {
	int64_t due_ns;
	bool on_terminal, drawn;
};

static struct error *interrupted(void)
{
	return error_new("interrupted; no trace was made");
}

static struct error *show_progress(void *context, const struct import_progress *progress)
{
	struct progress_line *progress_line = context;
	int64_t now_ns = monotonic_ns();
	if (was_interrupted())
		return interrupted();
	if (now_ns < progress_line->due_ns)
		return NULL;
	progress_line->due_ns = now_ns + (progress_line->on_terminal ? REDRAW_NS : LOG_LINE_NS);
	progress_line->drawn = progress_line->on_terminal;
	struct short_text amount = format_size(progress->done);
	if (progress->total > 0)
		snprintf(amount.text, sizeof(amount.text), "%d%%",
			 (int)(100.0 * progress->done / progress->total));
	fprintf(stderr,
		progress_line->on_terminal ? "\rImporting: %s, %s\033[K" : "Importing: %s, %s\n",
		progress->stage, amount.text);
	return NULL;
}

static void report(const struct import_result *result, const char *trace_path)
{
	vector_for_each(warning, &result->warnings)
		say_warning("%s", *warning);
	char incomplete[96] = "";
	if (result->unfinished || result->partial)
		snprintf(incomplete, sizeof(incomplete), " (%s unfinished, %s partial)",
			 format_count(result->unfinished).text, format_count(result->partial).text);
	say("Imported %s I/O%s%s from %s into %s", format_count(result->requests).text,
	    result->requests == 1 ? "" : "s", incomplete, result->format, trace_path);
}

static struct error *run(struct invocation *invocation)
{
	const struct settings *settings = invocation->settings;
	if (!settings->trace_path)
		return error_usage("name the trace to make, with -o TRACE");
	if (settings->decimal_point && settings->decimal_comma)
		return error_usage("choose one of --decimal-point and --decimal-comma");
	struct progress_line progress_line = { monotonic_ns() + QUIET_AT_FIRST_NS,
					       isatty(STDERR_FILENO) };
	struct import_options options = {
		.paths = (const char *const *)invocation->operands.words,
		.trace_path = settings->trace_path,
		.replace = settings->force,
		.decimal_mark = settings->decimal_comma ? ',' :
				settings->decimal_point ? '.' :
							  0,
		.progress = show_progress,
		.context = &progress_line,
	};
	/* An input that is named as the trace has an error of its own. */
	if (!same_file(*options.paths, settings->trace_path))
		TRY(check_ending_for_trace(settings->trace_path));
	for (const char *const *path = options.paths; *path; path++)
		restrict_outputs_to_readers_of(strcmp(*path, "-") == 0 ? "/dev/stdin" : *path);
	struct import_result result;
	catch_interruptions();
	struct error *error = import_files(&options, &result);
	if (progress_line.drawn)
		fputs("\r\033[K", stderr);
	if (!error)
		report(&result, settings->trace_path);
	import_result_free(&result);
	return error && was_interrupted() ? error_first(interrupted(), error) : error;
}

static const struct option_spec import_options[] = {
	{ "output", 'o', "TRACE", "the trace to make", option_set_text, SETTING(trace_path),
	  .offer = offer_traces },
	{ "force", 0, NULL, "replace TRACE if it exists", option_set_true, SETTING(force) },
	{ "decimal-point", 0, NULL,
	  "read 1.234 as a fraction, where a CSV file leaves that in doubt", option_set_true,
	  SETTING(decimal_point) },
	{ "decimal-comma", 0, NULL,
	  "read 1,234 as a fraction, where a CSV file leaves that in doubt", option_set_true,
	  SETTING(decimal_comma) },
	{ 0 },
};

const struct command import_command = {
	.name = "import",
	.summary = "Make a trace from the output of another tool",
	.operands = "FILE... -o TRACE",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.offer = offer_files,
	.details = "The format is told from the content: WPA's Disk Usage CSV, xperf's "
		   "text, blktrace, blkparse, ftrace, trace-cmd report, atrace, perf script, "
		   "biosnoop, iosnoop, or the CSV of 'ioledger export'. A FILE may be gzipped, "
		   "and - is standard input. Several files must be pieces of one trace.\n",
	.examples = "ioledger import sda.blktrace.* -o sda.db\n"
		    "perf script --ns | ioledger import - -o perf.db\n",
	.groups = GROUPS({ "Options", import_options }),
	.settings_size = sizeof(struct settings),
	.run = run,
};
