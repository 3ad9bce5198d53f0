/* ioledger annotate: attaches text to the selected I/Os. */
#include "query/annotate.h"

#include <sys/stat.h>

#include "cli/analysis.h"
#include "cli/messages.h"

static struct error *run(struct invocation *invocation)
{
	const char *text = invocation->operands.words[1];
	AUTO(dataset_close) struct dataset *dataset = NULL;
	int64_t count;
	struct stat status;
	bool has_links = stat(invocation->operands.words[0], &status) == 0 && status.st_nlink > 1;
	TRY(open_traces(invocation->operands.words, 1, true, &dataset));
	TRY(warn_of_losses(dataset, (struct detail_use){ invocation->settings }));
	TRY(annotate_selection(dataset, invocation->settings, *text ? text : NULL, &count));
	if (!count)
		return error_new("no I/O matches the selection, so nothing was annotated; try it "
				 "with 'ioledger summary' first");
	say("%s %s I/O%s.", *text ? "Annotated" : "Cleared the annotation of",
	    format_count(count).text, count == 1 ? "" : "s");
	if (has_links)
		say_warning("%s is now a file of its own; its other hard links stay as they were",
			    invocation->operands.words[0]);
	return NULL;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Attach text to the selected I/Os, to group or select them by",
	.operands = "TRACE TEXT",
	.min_operands = 2,
	.max_operands = 2,
	.offer = offer_trace_first,
	.details = "An I/O has one annotation: a new one replaces it, and '' clears it. "
		   "Where a request holds several files' data, only the selected parts change. "
		   "With no selection, every I/O is annotated. Only this command and "
		   "the viewer change a finished trace.\n",
	.examples = "ioledger annotate t.db slow --where 'io_time_ns > 50e6'\n"
		    "ioledger summary t.db --by annotation,process\n",
	.groups = GROUPS({ "Selecting", selecting_options, .release = free_selection }),
	.settings_size = sizeof(struct selection),
	.run = run,
};
