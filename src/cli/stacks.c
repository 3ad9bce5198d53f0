/* ioledger stacks: shows which code caused the I/O. */
#include "cli/analysis.h"
#include "cli/messages.h"
#include "cli/stack_options.h"

struct settings {
	struct profile_options profile;
	struct selection selection;
	struct stack_results results;
};

static const struct option_spec weighing_options[] = {
	METRIC_OPTION(offsetof(struct profile_options, metric)),
	{ "by", 0, "COLUMN,...",
	  "make frames of these, outermost first; by default process_name,stack", option_set_text,
	  offsetof(struct profile_options, by), .offer = offer_groupings },
	{ NULL },
};

static struct error *add_notes(struct dataset *dataset, const struct selection *selection,
			       const struct profile *profile)
{
	AUTO_REMARKS struct remarks notes = { 0 };
	TRY(frames_note_unused_rules(&profile->frames, &notes));
	TRY(loop_device_notes(dataset, selection, &notes));
	say_notes(&notes);
	AUTO_REMARKS struct remarks warnings = { 0 };
	if (profile->stacks.count)
		TRY(warn_of_no_stacks(profile, SIDE_TEST, "", &warnings));
	else
		say("No %s matches the selection.", trace_tables[selection->table].noun);
	say_warnings(&warnings);
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	TRY(stack_results_settle(&settings->results));
	AUTO(dataset_close) struct dataset *dataset = NULL;
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(open_operands(invocation, &dataset));
	if (settings->results.format == STACKS_SVG)
		TRY(choose_visible_metric(dataset, &settings->selection,
					  &settings->profile.metric));
	TRY(profile_make(dataset, &settings->selection, &settings->profile, &profile));
	TRY(warn_of_losses(dataset,
			   breakdown_detail_use(&profile->breakdown, &settings->selection)));
	TRY(stack_results_write(&settings->results, profile,
				dataset->sources.count > 1 ?
					"several traces" :
					basename(dataset->sources.items[0].facts->path)));
	return add_notes(dataset, &settings->selection, profile);
}

const struct command stacks_command = {
	.name = "stacks",
	.summary = "Show which code caused the I/O, as tables or a flame graph",
	TAKES_TRACES,
	.details =
		"For disk I/O it needs a trace recorded with --stacks. Waits always have their kernel "
		"frames. Frames are named "
		"module!function. Patterns are PerfView's, so they match anywhere in a "
		"name, and ignore case:\n"
		"  *    anything\n"
		"  %    a run of name characters\n"
		"  {}   captures what is within, for $1\n"
		"  ^    anchors\n"
		"  |    or\n"
		"  @    begins a regular expression\n",
	.examples = "ioledger stacks t.db --group my-app --fold-pats OTHER\n"
		    "ioledger stacks t.db --view tree --metric count --fold-pct 1\n"
		    "ioledger stacks t.db --focus fsync --metric io_time\n"
		    "ioledger stacks t.db --by process,stack,path -o flames.svg\n"
		    "ioledger stacks t.db --table io_wait -o waits.svg\n",
	.groups = GROUPS(GROUP("Weighing", weighing_options, profile),
			 GROUP("Table", table_options, selection.table),
			 STACK_GROUPS(results, profile.rules, selection)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
