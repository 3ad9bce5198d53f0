/* ioledger diff: compares two traces, by rows or by stacks. */
#include "base/text.h"
#include "cli/analysis.h"
#include "cli/comparing.h"
#include "cli/stack_options.h"

struct settings {
	struct comparing comparing;
	struct stack_results results;
	const char *sort; /* of rows */
};

/* Settles whether rows or stacks are compared, since --depth means something else for each. */
static struct error *settle(struct settings *settings)
{
	struct comparison_options *options = &settings->comparing.options;
	struct stack_results *results = &settings->results;
	int64_t depth = TAKE_VALUE(results->layout.depth, 0);
	const char *order = results->order;
	if (order && !is_order_of_frames(order))
		settings->sort = TAKE(results->order);
	TRY(stack_results_settle(results));
	options->by_stack =
		results->view || results->layout.focus || results->format || results->order;
	if (!comparison_is_by_stack(options)) {
		options->depth = depth;
		return NULL;
	}
	results->layout.depth = depth;
	results->order = order;
	results->layout.by_inclusive = !order;
	return stack_results_settle(results);
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	struct comparing *comparing = &settings->comparing;
	char **paths = invocation->operands.words;
	TRY(settle(settings));
	TRY(comparing_open(comparing, paths[0], SIDE_BASE));
	TRY(comparing_open(comparing, paths[1], SIDE_TEST));
	if (settings->results.format == STACKS_SVG)
		TRY(choose_visible_metric(comparing->runs.items[1].dataset, &comparing->selection,
					  &comparing->options.profile.metric));
	TRY(comparing_run(comparing));
	if (comparing->comparison->profile) {
		AUTO_FREE char *title =
			text_format("%s to %s", basename(paths[0]), basename(paths[1]));
		return title ? stack_results_write(&settings->results,
						   comparing->comparison->profile, title) :
			       error_no_memory();
	}
	const struct stack_layout *asked = &settings->results.layout;
	struct change_layout layout = { asked->for_people, asked->top };
	if (asked->for_people && !asked->top)
		layout = changes_for_people;
	layout.sort = settings->sort;
	return WRITE_RESULTS(&settings->results.rows, sink,
			     comparison_emit(comparing->comparison, &layout, sink));
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Show what changed from one trace to another",
	.operands = "BASE TEST",
	.min_operands = 2,
	.max_operands = 2,
	.offer = offer_traces,
	.details =
		"BASE is the baseline, and TEST the run to compare with it. Rows are "
		"matched by name, and the largest change comes first. --sort takes name, or a column "
		"such as -growth or -request_change. --group-pats "
		"renames paths and processes, or with --by stack, frames. 'ioledger "
		"stacks --help' describes the patterns.\n",
	.examples = "ioledger diff old.db new.db --by io_type --metric count\n"
		    "ioledger diff old.db new.db --group-pats '{*}/%.sst->$1/*.sst'\n"
		    "ioledger diff old.db new.db --per-base 1000 --per-test 5000\n"
		    "ioledger diff old.db new.db --by stack --group my-app -o change.svg\n"
		    "ioledger diff old.db new.db --table io_wait --by reason,culprit\n",
	.groups =
		GROUPS(GROUP("Comparing", comparing_options, comparing, comparing_free),
		       GROUP("Table", table_options, comparing.selection.table),
		       STACK_GROUPS(results, comparing.options.profile.rules, comparing.selection)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
