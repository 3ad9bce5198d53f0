/* ioledger export: writes a row for each I/O. */
#include "query/export.h"
#include "cli/analysis.h"
#include "cli/results.h"

/* All the columns would make a table several screens wide. */
static const char *const columns_for_people[TABLE_COUNT] = {
	"io_id,init_time,process,io_type,path,size,min_offset,io_time",
	"call_id,start_time,process,io_type,path,size,file_offset,thread_time",
	"wait_id,start_time,process,reason,path,count,wait_time,culprit",
};

struct settings {
	struct export_options export;
	struct selection selection;
	struct result_settings results;
};

static const struct option_spec column_options[] = {
	{ "columns", 0, "COLUMN,...", "only these columns, in this order", option_set_text,
	  offsetof(struct export_options, columns), .offer = offer_plain_columns },
	{ NULL },
};

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	TRY(results_choose_format(&settings->results, FORMAT_CSV));
	settings->export.for_people = settings->results.for_people;
	settings->export.only_wpa = settings->results.style.format == FORMAT_WPA;
	if (settings->export.for_people && !settings->export.columns)
		settings->export.columns = columns_for_people[settings->selection.table];
	AUTO(dataset_close) struct dataset *dataset = NULL;
	TRY(open_operands(invocation, &dataset));
	TRY(warn_of_losses(dataset,
			   list_detail_use(settings->export.columns, &settings->selection)));
	return WRITE_RESULTS(&settings->results, sink,
			     export_rows(dataset, &settings->selection, &settings->export, sink));
}

const struct command export_command = {
	.name = "export",
	.summary = "Write one row for each I/O, as CSV or another format",
	TAKES_A_TRACE,
	.details = "A request that served several processes or files has a row for each. "
		   "The default format is CSV.\n",
	.examples = "ioledger export t.db -o t.csv\n"
		    "ioledger export t.db --type write --columns path,size --format json\n",
	.groups = GROUPS(GROUP("Columns", column_options, export),
			 GROUP("Table", table_options, selection.table), SELECTING_GROUP(selection),
			 OUTPUT_GROUP(results)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
