#include "cli/recorder.h"

#include "base/suggest.h"
#include "base/units.h"
#include "cli/messages.h"
#include "cli/metrics_options.h"

#define LEAST_MAX_SIZE MIB

struct error *option_add_recorded_disk(void *options, const char *value)
{
	return vector_push(&((struct recording_options *)options)->disks, value);
}

static struct error *set_max_size(void *field, const char *value)
{
	TRY(option_set_size(field, value));
	return *(int64_t *)field < LEAST_MAX_SIZE ? error_usage("it must be at least 1M") : NULL;
}

struct error *option_set_buffer(void *field, const char *value)
{
	TRY(option_set_size(field, value));
	return *(int64_t *)field > 2 * GIB ? error_usage("it must be at most 2G") : NULL;
}

static struct error *set_stacks(void *field, const char *value)
{
	struct suggestion suggestion = { value ? value : stack_mode_names[STACKS_DWARF] };
	for (enum stack_mode mode = STACKS_KERNEL; mode < STACK_MODE_COUNT; mode++) {
		if (strcmp(suggestion.typed, stack_mode_names[mode]) == 0) {
			*(enum stack_mode *)field = mode;
			return NULL;
		}
		suggestion_offer(&suggestion, stack_mode_names[mode]);
	}
	return suggestion_error(&suggestion, "mode", "use kernel, fp or dwarf");
}

#define FIELD(name) offsetof(struct recording_options, name)

static const struct option_spec naming_options[] = {
	{ "name", 0, "NAME", "Tells several recordings apart", option_set_text, FIELD(name) },
	{ NULL },
};

static const struct option_spec recording_options[] = {
	{ "output", 'o', "TRACE", "Where to write; by default ioledger-YYYYMMDD-HHMMSS.db",
	  option_set_text, FIELD(output) },
	{ "force", 0, NULL, "Replace an existing file", option_set_true, FIELD(force) },
	{ "disk", 0, "DISK",
	  "Record only the whole disks beneath this disk, partition, volume or path; may be repeated",
	  option_add_recorded_disk, 0 },
	{ "duration", 0, "TIME", "Stop after this long, such as 30s", option_set_duration,
	  FIELD(duration_ns) },
	{ "max-size", 0, "SIZE", "Stop when the trace reaches about this size, such as 2G",
	  set_max_size, FIELD(max_bytes) },
	{ "buffer", 0, "SIZE", "Kernel memory for I/Os not yet drained; by default 16M",
	  option_set_buffer, FIELD(buffer_bytes) },
	{ "stacks", 0, "[=MODE]",
	  "Record the call stack behind each I/O: kernel frames only, user frames too by frame pointer (fp), or by unwinding any program (dwarf, the default)",
	  set_stacks, FIELD(stacks) },
	{ "file-io", 0, NULL,
	  "Record the calls that open, read, write and sync files too, and major faults",
	  option_set_true, FIELD(file_io) },
	{ NULL },
};

const struct option_group recording_option_groups[] = {
	{ "Recording", recording_options },
	{ "Metrics", metrics_option_specs, FIELD(metrics) },
	{ "Naming", naming_options },
	{ NULL },
};

const struct option_group naming_option_groups[] = {
	{ "Options", naming_options },
	{ NULL },
};

void free_recording_options(void *options)
{
	vector_free(&((struct recording_options *)options)->disks);
	free_metrics_options(&((struct recording_options *)options)->metrics);
}

struct error *ask_recording(const struct invocation *invocation, enum control_verb verb,
			    const char *text, struct recording_status *status)
{
	const struct recording_options *options = invocation->settings;
	return control_ask(options->name ? options->name : DEFAULT_RECORDING_NAME, verb, text,
			   status);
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
	if (status->lost_ios)
		say_warning("%s I/Os were lost; 'ioledger info' says how, and what to change",
			    format_count(status->lost_ios).text);
	else if (status->lost_details)
		say_warning(
			"some I/Os lack a time, a process, a file or a stack; 'ioledger info' says how");
}

void say_recording_ended(const struct recording_status *status)
{
	say("Recorded %s (%s).", describe_progress(status).text, status->stop_reason);
	say("Saved %s, %s.", status->path, format_size(status->trace_bytes).text);
	warn_of_recording_losses(status);
}
