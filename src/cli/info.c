/* ioledger info: shows a trace's origin and losses. */
#include "cli/analysis.h"
#include "cli/results.h"
#include "query/describe.h"

struct subject {
	const struct trace *trace;
	bool for_people;
};

static struct error *produce(void *source, const struct row_sink *sink)
{
	const struct subject *subject = source;
	return describe_trace(subject->trace, subject->for_people, sink);
}

static struct error *run(struct invocation *invocation)
{
	struct result_settings *settings = invocation->settings;
	AUTO(dataset_close) struct dataset *dataset = NULL;
	TRY(results_choose_format(settings, FORMAT_TABLE));
	TRY(open_operands(invocation, &dataset));
	TRY(warn_of_losses(dataset, EVERY_LOSS));
	return results_write(settings, produce,
			     &(struct subject){ dataset->sources.items[0].trace,
						format_is_for_people(settings->style.format) });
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
