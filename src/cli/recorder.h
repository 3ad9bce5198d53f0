/* What the recording commands share. */
#pragma once

#include "cli/command.h"
#include "recorder/recording.h"

/* These fill a struct recording_options: all of it, the name and the output, or only the name. */
extern const struct option_group recording_option_groups[], snapshot_option_groups[],
	naming_option_groups[];
const char *recording_name(const struct recording_options *options);
void free_recording_options(void *target);
MUST_CHECK struct error *option_add_recorded_disk(void *options, const char *value);
MUST_CHECK struct error *option_set_buffer(void *field, const char *value);
MUST_CHECK struct error *option_set_wait_threshold(void *field, const char *value);
MUST_CHECK struct error *option_set_command_lines(void *field, const char *value);
extern const struct choice command_lines_choices[];

MUST_CHECK struct error *ask_recording(const struct invocation *invocation, enum control_verb verb,
				       const char *text, struct recording_status *status);

struct progress_text {
	char text[224];
};

/* "1,200 I/Os in 3.10 s: 4.00 MiB read, 1.00 MiB written" */
struct progress_text describe_progress(const struct recording_status *status);
void warn_of_recording_losses(const struct recording_status *status);
/* `ending` finishes the sentence. */
void say_recording_began(const struct recording_status *status, const char *ending);
void say_recording_ended(const struct recording_status *status);
