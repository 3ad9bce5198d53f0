#include "cli/recorder.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/completion/offers.h"
#include "cli/destination.h"
#include "cli/messages.h"

#define MIN_MAX_SIZE MIB

struct error *option_add_recorded_disk(void *options, const char *value)
{
	return vector_push(&((struct recording_options *)options)->disks, value);
}

static struct error *set_max_size(void *field, const char *value)
{
	TRY(option_set_size(field, value));
	return *(int64_t *)field < MIN_MAX_SIZE ? error_usage("it must be at least 1M") : NULL;
}

struct error *option_set_buffer(void *field, const char *value)
{
	TRY(option_set_size(field, value));
	return *(int64_t *)field > 2 * GIB ? error_usage("it must be at most 2G") : NULL;
}

/* In the order of enum stack_mode. */
static const struct choice stack_choices[] = {
	{ "kernel", "only the kernel's frames" },
	{ "fp", "user frames too, by frame pointer" },
	{ "dwarf", "user frames too, by unwinding any program; the default" },
	{ NULL },
};

static struct error *set_stacks(void *field, const char *value)
{
	int index;
	TRY(choice_find(stack_choices, value ? value : "dwarf", "mode", "use kernel, fp or dwarf",
			&index));
	*(enum stack_mode *)field = STACKS_KERNEL + index;
	return NULL;
}

struct error *option_set_command_lines(void *field, const char *value)
{
	return choice_find(command_lines_choices, value, "mode", "use safe, full or none", field);
}

/* In the order of enum command_lines. */
const struct choice command_lines_choices[] = {
	{ "safe", "the program, subcommands, option names and paths; the default" },
	{ "full", "every argument, passwords too" },
	{ "none", "nothing" },
	{ NULL },
};

struct error *option_set_wait_threshold(void *field, const char *value)
{
	struct wait_options *options = field;
	options->has_threshold = true;
	options->threshold_ns = 0;
	if (strcmp(value, "0") != 0)
		TRY(parse_duration(value, &options->threshold_ns));
	return options->threshold_ns > MAX_WAIT_THRESHOLD_NS ?
		       error_usage("it must be at most 1h") :
		       NULL;
}

#define FIELD(name) offsetof(struct recording_options, name)

static const struct option_spec naming_options[] = {
	{ "name", 0, "NAME", "the recording's name, which tells several apart", option_set_text,
	  FIELD(name) },
	{ NULL },
};

static const struct option_spec output_options[] = {
	{ "output", 'o', "TRACE", "the trace to make; by default ioledger-YYYYMMDD-HHMMSS.db",
	  option_set_trace_path, FIELD(output), .offer = offer_traces },
	{ "force", 0, NULL, "replace TRACE if it exists", option_set_true, FIELD(force) },
	{ NULL },
};

static const struct option_spec recording_options[] = {
	{ "disk", 0, "DISK",
	  "record only the whole disks beneath this disk, partition, volume or "
	  "path; may be repeated",
	  option_add_recorded_disk, 0, .offer = offer_block_devices },
	{ "duration", 0, "TIME", "stop after this long, such as 30s", option_set_duration,
	  FIELD(duration_ns) },
	{ "max-size", 0, "SIZE",
	  "stop when the trace reaches about this size, such as 2G; with --keep, "
	  "limit each trace that the recorder saves, by default to 256M",
	  set_max_size, FIELD(max_bytes) },
	{ "buffer", 0, "SIZE",
	  "kernel memory for I/Os not yet drained; by default 16M, or 32M from 33 CPUs, and "
	  "four times that with --file-io",
	  option_set_buffer, FIELD(buffer_bytes) },
	{ "stacks", 0, "[=MODE]", "record the call stack behind each I/O", set_stacks,
	  FIELD(stacks), .choices = stack_choices },
	{ "file-io", 0, NULL,
	  "also record the calls that open, read, write and sync files, and major faults",
	  option_set_true, FIELD(file_io) },
	{ "wait-threshold", 0, "TIME",
	  "give each wait on storage of at least this long a row, and sum the shorter ones; by "
	  "default 1ms",
	  option_set_wait_threshold, FIELD(waits) },
	{ "no-waits", 0, NULL, "leave out the waits of threads", option_set_true,
	  FIELD(waits.is_off) },
	{ "command-lines", 0, "MODE", "what to keep of each process's arguments",
	  option_set_command_lines, FIELD(command_lines), .choices = command_lines_choices },
	{ NULL },
};

static const struct option_spec flight_options[] = {
	{ "keep", 0, "TIME",
	  "write nothing, and hold the last TIME in memory for 'ioledger "
	  "snapshot'; -o then saves it at the end",
	  option_set_duration, FIELD(flight.keep_ns) },
	{ "keep-memory", 0, "SIZE",
	  "hold less than --keep if its rows need more memory than this; by default 128M",
	  set_max_size, FIELD(flight.keep_bytes) },
	{ "trigger-latency", 0, "TIME",
	  "save a snapshot when an I/O, or a wait on storage, has taken this long, complete or not",
	  option_set_duration, FIELD(flight.latency_ns) },
	{ "trigger-after", 0, "TIME", "let such a snapshot run on for this long; by default 5s",
	  option_set_duration, FIELD(flight.after_ns) },
	{ "trigger-interval", 0, "TIME",
	  "leave at least this long between two such snapshots; by default 5m", option_set_duration,
	  FIELD(flight.interval_ns) },
	{ "max-snapshots", 0, "N",
	  "save none while their directory holds N; by default they may take half of the room on its disk",
	  option_set_count, FIELD(flight.max_snapshots) },
	{ "snapshot-dir", 0, "DIRECTORY", "save them here; by default in the current directory",
	  option_set_text, FIELD(flight.directory), .offer = offer_directories },
	{ NULL },
};

static struct error *set_address(void *field, const char *value)
{
	return listen_address_parse(value, field);
}

static struct error *set_cap(void *field, const char *value)
{
	return parse_integer(value, MIN_SERIES_CAP, MAX_SERIES_CAP, field);
}

/* Recorded paths pass through no symbolic link. A directory may yet be made, or mounted. */
static struct error *add_prefix(void *target, const char *value)
{
	struct metrics_options *options = target;
	if (options->path_prefixes.count == MAX_PATH_PREFIXES)
		return error_usage("there may be at most %d", MAX_PATH_PREFIXES);
	AUTO_FREE char *prefix = realpath(value, NULL);
	if (!prefix &&
	    (*value != '/' || strstr(value, "//") || strstr(value, "/./") || strstr(value, "/../")))
		return error_usage("'%s' does not exist; give it as a plain absolute path", value);
	if (!prefix && strpbrk(value, "*?["))
		return error_usage(
			"'%s' does not exist, and globs are not matched; list each directory",
			value);
	if (!prefix && !(prefix = strndup(value, strlen(value) - text_ends_with(value, "/"))))
		return error_no_memory();
	if (strlen(prefix) > LONGEST_PATH_PREFIX)
		return error_usage("it may be at most %d bytes long", LONGEST_PATH_PREFIX);
	TRY(vector_push(&options->path_prefixes, prefix));
	prefix = NULL;
	return NULL;
}

static const struct option_spec metrics_options[] = {
	{ "metrics-listen", 0, "ADDR:PORT",
	  "serve Prometheus metrics at /metrics; a port alone, such as 9477, is on "
	  "loopback",
	  set_address, offsetof(struct metrics_options, address) },
	{ "metrics-path", 0, "PATH",
	  "count the I/O beneath this directory, or to this file, under its name; may "
	  "be repeated",
	  add_prefix, 0, .offer = offer_files },
	{ "metrics-series", 0, "N",
	  "keep at most N sets of labels for each metric, and count the rest as "
	  "'other'; by default 500",
	  set_cap, offsetof(struct metrics_options, series_cap) },
	{ NULL },
};

static const struct option_spec snapshot_options[] = {
	{ "max-size", 0, "SIZE", "leave out the oldest I/O to stay within this size", set_max_size,
	  FIELD(max_bytes) },
	{ NULL },
};

const struct option_group snapshot_option_groups[] = {
	{ "Output", output_options },
	{ "Limits", snapshot_options },
	{ "Naming", naming_options },
	{ NULL },
};

const struct option_group recording_option_groups[] = {
	{ "Output", output_options },
	{ "Recording", recording_options, .release = free_recording_options },
	{ "Flight recorder", flight_options },
	{ "Metrics", metrics_options, FIELD(metrics) },
	{ "Naming", naming_options },
	{ NULL },
};

const struct option_group naming_option_groups[] = {
	{ "Options", naming_options },
	{ NULL },
};

void free_recording_options(void *target)
{
	struct recording_options *options = target;
	vector_free(&options->disks);
	vector_for_each(prefix, &options->metrics.path_prefixes)
		free(*prefix);
	vector_free(&options->metrics.path_prefixes);
}

const char *recording_name(const struct recording_options *options)
{
	return options->name ? options->name : DEFAULT_RECORDING_NAME;
}

struct error *ask_recording(const struct invocation *invocation, enum control_verb verb,
			    const char *text, struct recording_status *status)
{
	return control_ask(recording_name(invocation->settings), verb, text, say, status);
}

struct progress_text describe_progress(const struct recording_status *status)
{
	struct progress_text progress;
	char calls[64];
	snprintf(calls, sizeof(calls), " and %s call%s", format_count(status->calls).text,
		 status->calls == 1 ? "" : "s");
	snprintf(progress.text, sizeof(progress.text), "%s I/O%s%s in %s: %s read, %s written",
		 format_count(status->requests).text, status->requests == 1 ? "" : "s",
		 status->calls ? calls : "", format_duration(status->elapsed_ns).text,
		 format_size(status->read_bytes).text, format_size(status->written_bytes).text);
	return progress;
}

void warn_of_recording_losses(const struct recording_status *status)
{
	if (status->lost_calls)
		say_warning("%s file calls were lost; a larger --buffer holds more",
			    format_count(status->lost_calls).text);
	if (status->lost_waits)
		say_warning("%s waits were lost; raise --buffer or --wait-threshold",
			    format_count(status->lost_waits).text);
	if (status->lost_ios)
		say_warning("%s I/Os were lost; 'ioledger info' says how, and what to change",
			    format_count(status->lost_ios).text);
	else if (status->lost_details)
		say_warning(
			"some I/Os lack a time, a process, a file or a stack; 'ioledger info' says how");
}

void say_recording_began(const struct recording_status *status, const char *ending)
{
	if (status->flight.keep_ns)
		say("Keeping the last %s in memory%s", format_duration(status->flight.keep_ns).text,
		    ending);
	else
		say("Recording to %s%s", status->path, ending);
	if (*status->metrics_url)
		say("Serving metrics at %s", status->metrics_url);
}

void say_recording_ended(const struct recording_status *status)
{
	say("Recorded %s (%s).", describe_progress(status).text, status->stop_reason);
	const struct flight_status *flight = &status->flight;
	if (flight->latency_ns)
		say("Slow I/O led to %s snapshot%s.", format_count(flight->saved_count).text,
		    flight->saved_count == 1 ? "" : "s");
	if (!flight->keep_ns)
		say("Saved %s, %s.", status->path, format_size(status->trace_bytes).text);
	else if (*status->path)
		say("Saved the last %s as %s, %s.", format_duration(flight->span_ns).text,
		    status->path, format_size(status->trace_bytes).text);
	else
		say("The window was dropped.");
	if (*status->path && flight->is_shortened)
		say_warning("that is less than --keep; 'ioledger info' says why");
	warn_of_recording_losses(status);
}
