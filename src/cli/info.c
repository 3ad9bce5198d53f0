/* ioledger info: shows a trace's origin and losses. */
#include "cli/analysis.h"
#include "cli/results.h"
#include "query/describe.h"

static struct error *run(struct invocation *invocation)
{
	struct result_settings *settings = invocation->settings;
	AUTO(dataset_close) struct dataset *dataset = NULL;
	TRY(results_choose_format(settings, FORMAT_TABLE));
	TRY(open_operands(invocation, &dataset));
	TRY(warn_of_losses(dataset, EVERY_LOSS));
	return WRITE_RESULTS(
		settings, sink,
		describe_trace(dataset->sources.items[0].trace, settings->for_people, sink));
}

const struct command info_command = {
	.name = "info",
	.summary = "Show where a trace came from, and whether it lost anything",
	TAKES_A_TRACE,
	.details = "It gives the host, kernel, disks, span, options and marks, every loss "
		   "counter, and each disk's totals beside those of /proc/diskstats.\n",
	.groups = GROUPS({ "Output", result_options }),
	.settings_size = sizeof(struct result_settings),
	.run = run,
};
