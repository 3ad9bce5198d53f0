/* ioledger sql: runs a read-only query. */
#include "cli/analysis.h"
#include "cli/results.h"

static struct error *run(struct invocation *invocation)
{
	struct result_settings *settings = invocation->settings;
	const struct operands *operands = &invocation->operands;
	AUTO(dataset_close) struct dataset *dataset = NULL;
	if (operands->count == 1 && access(operands->words[0], F_OK) == 0)
		return error_usage(
			"the query is missing; the usage is: ioledger sql [TRACE] QUERY");
	TRY(results_choose_format(settings, FORMAT_TABLE));
	TRY(open_traces(operands->words, operands->count - 1, false, &dataset));
	struct trace *trace = dataset->sources.items[0].trace;
	const char *sql = operands->words[operands->count - 1];
	struct detail_use use = { 0 };
	TRY(sql_detail_use(trace, sql, &use));
	TRY(warn_of_losses(dataset, use));
	return WRITE_RESULTS(settings, sink, trace_run_sql(trace, sql, sink));
}

const struct command sql_command = {
	.name = "sql",
	.summary = "Run a read-only SQL query on a trace",
	.operands = "[TRACE] QUERY",
	.min_operands = 1,
	.max_operands = 2,
	.offer = offer_trace_first,
	.reads_newest_trace = true,
	.details = "The views are disk_io, disk_io_part, file_io, file_io_link and trace_info. The "
		   "dialect is SQLite's, with percentile(value, percent) and REGEXP added.\n",
	.examples = "ioledger sql t.db \"SELECT path, percentile(io_time_ns, 99)\n"
		    "    FROM disk_io_part WHERE path REGEXP '\\.(db|wal)$' GROUP BY path\"\n",
	.groups = GROUPS({ "Output", result_options }),
	.settings_size = sizeof(struct result_settings),
	.run = run,
};
