/* ioledger export: writes a row for each I/O, or the trace for another program to take. */
#include "query/export.h"

#include <sys/stat.h>

#include "base/text.h"
#include "cli/analysis.h"
#include "cli/export_dataset.h"
#include "cli/results.h"
#include "export/iolog.h"
#include "export/parquet_tables.h"
#include "export/trace_event.h"
#include "query/command_line.h"

/* All the columns would make a table several screens wide. */
static const char *const columns_for_people[TABLE_COUNT] = {
	"io_id,init_time,process,io_type,path,size,min_offset,io_time",
	"call_id,start_time,process,io_type,path,size,file_offset,thread_time",
	"wait_id,start_time,process,reason,path,count,wait_time,culprit",
};

/* The formats that only this command has. They follow those of rows among the choices. */
enum own_format {
	OWN_NONE,
	OWN_PARQUET,
	OWN_TRACE_EVENT,
	OWN_FIO,
	OWN_COUNT,
};

static const char *const endings[OWN_COUNT] = { NULL, ".parquet", ".trace.json", ".iolog" };

static const struct choice format_choices[] = {
	{ "table" }, { "csv" },	    { "tsv" },	       { "json" }, { "markdown" },
	{ "wpa" },   { "parquet" }, { "trace-event" }, { "fio" },  { NULL },
};

static const struct choice clock_choices[] = {
	{ "trace", "from the start of the trace; the default" },
	{ "monotonic", "the host's CLOCK_MONOTONIC, as in a program's own trace" },
	{ NULL },
};

struct settings {
	struct export_options export;
	struct selection selection;
	struct result_settings results;
	enum own_format format;
	const char *host;
	int clock;
	bool has_clock, by_file;
};

static const struct option_spec column_options[] = {
	{ "columns", 0, "COLUMN,...", "only these columns, in this order", option_set_text,
	  offsetof(struct export_options, columns), .offer = offer_plain_columns },
	{ NULL },
};

static struct error *set_format(void *target, const char *value)
{
	struct settings *settings = target;
	int index;
	TRY(choice_find(format_choices, value, "format",
			"use table, csv, tsv, json, markdown, wpa, parquet, trace-event or fio",
			&index));
	int row_format = FORMAT_TABLE + index;
	settings->results.style.format = row_format < FORMAT_COUNT ? row_format : FORMAT_UNSET;
	settings->format =
		row_format < FORMAT_COUNT ? OWN_NONE : OWN_PARQUET + row_format - FORMAT_COUNT;
	return NULL;
}

static struct error *set_clock(void *target, const char *value)
{
	struct settings *settings = target;
	settings->has_clock = true;
	return choice_find(clock_choices, value, "clock", "use trace or monotonic",
			   &settings->clock);
}

static const struct option_spec format_options[] = {
	{ "format", 0, "FORMAT", "write in this format", set_format, .choices = format_choices },
	{ "host", 0, "NAME", "for parquet: the host's name, in place of the trace's own",
	  option_set_text, SETTING(host) },
	{ "clock", 0, "CLOCK", "for trace-event: what the times count from", set_clock,
	  .choices = clock_choices },
	{ "by-file", 0, NULL,
	  "for fio: replay on files, each at its own offsets, and not on a disk", option_set_true,
	  SETTING(by_file) },
	{ NULL },
};

static bool is_directory(const char *path)
{
	struct stat status;
	return path &&
	       (text_ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)));
}

static void choose_own_format(struct settings *settings)
{
	const char *path = settings->results.path;
	if (settings->format || settings->results.style.format || !path)
		return;
	for (enum own_format format = OWN_PARQUET; format < OWN_COUNT; format++) {
		if (path_has_ending(path, endings[format]))
			settings->format = format;
	}
	if (is_directory(path))
		settings->format = OWN_PARQUET;
}

static struct error *check_options(const struct settings *settings, int trace_count)
{
	const struct sheet_style *style = &settings->results.style;
	enum own_format format = settings->format;
	if (settings->host && format != OWN_PARQUET)
		return error_usage("--host is for Parquet; add --format parquet");
	if (settings->has_clock && format != OWN_TRACE_EVENT)
		return error_usage("--clock is for a timeline; add --format trace-event");
	if (settings->by_file && format != OWN_FIO)
		return error_usage("--by-file is for a replay; add --format fio");
	if (format && (style->delimiter || style->decimal_comma || style->bom))
		return error_usage(
			"--delimiter, --decimal-comma and --bom are for CSV; add --format csv");
	if (format > OWN_PARQUET && settings->export.columns)
		return error_usage(
			"a timeline or a replay has no columns to choose; leave out --columns");
	if (format != OWN_PARQUET && trace_count > 1)
		return error_usage(
			"only Parquet holds several traces; name one, or add -o DIRECTORY/");
	if (format != OWN_PARQUET && is_directory(settings->results.path))
		return error_usage(
			"%s is a directory, which only Parquet is written to; name a file",
			settings->results.path);
	return NULL;
}

static void note_option(void *has_any, const char *name, const char *value)
{
	(void)name;
	(void)value;
	*(bool *)has_any = true;
}

static struct error *run_dataset(const struct invocation *invocation)
{
	const struct settings *settings = invocation->settings;
	bool is_narrowed = settings->export.columns || settings->selection.table;
	each_selecting_option(&settings->selection, note_option, &is_narrowed);
	if (is_narrowed)
		return error_usage(
			"a dataset takes whole traces, so that it can tell what it has; to choose a table, "
			"rows or columns, write one file with -o FILE.parquet");
	return export_dataset(&invocation->operands, settings->results.path, settings->host);
}

static struct error *write_own_format(const struct settings *settings, struct dataset *dataset,
				      FILE *file, struct remarks *notes)
{
	if (settings->format == OWN_TRACE_EVENT)
		return export_trace_events(dataset, &settings->selection, settings->clock, file,
					   notes);
	if (settings->format == OWN_FIO)
		return export_iolog(dataset, &settings->selection, settings->by_file, file, notes);
	if (file == stdout && isatty(STDOUT_FILENO))
		return error_usage("Parquet is not text; name a file with -o");
	return export_parquet(dataset, &settings->selection,
			      &(struct parquet_options){ settings->export.columns, settings->host },
			      file);
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	choose_own_format(settings);
	TRY(check_options(settings, invocation->operands.count));
	if (is_directory(settings->results.path))
		return run_dataset(invocation);
	if (!settings->format)
		TRY(results_choose_format(&settings->results, FORMAT_CSV));
	settings->export.for_people = settings->results.for_people;
	settings->export.only_wpa = settings->results.style.format == FORMAT_WPA;
	if (settings->export.for_people && !settings->export.columns)
		settings->export.columns = columns_for_people[settings->selection.table];
	AUTO(dataset_close) struct dataset *dataset = NULL;
	TRY(open_operands(invocation, &dataset));
	TRY(warn_of_losses(dataset,
			   list_detail_use(settings->export.columns, &settings->selection)));
	if (!settings->format)
		return WRITE_RESULTS(
			&settings->results, sink,
			export_rows(dataset, &settings->selection, &settings->export, sink));
	AUTO_REMARKS struct remarks notes = { 0 };
	struct error *error = WRITE_FILE(settings->results.path, file,
					 write_own_format(settings, dataset, file, &notes));
	say_notes(&notes);
	return error;
}

const struct command export_command = {
	.name = "export",
	.summary = "Write each I/O as CSV, Parquet, a timeline or a log for fio",
	TAKES_TRACES,
	.details =
		"A request that served several processes or files has a row for each. "
		"The default format is CSV.\n"
		"With -o DIRECTORY/, it adds every table of the traces to a Parquet dataset, and nothing twice. "
		"trace-event is a timeline for Perfetto. fio is a log to replay, which names no real disk or file.\n",
	.examples = "ioledger export t.db -o t.csv\n"
		    "ioledger export t.db --type write --columns path,size --format json\n"
		    "ioledger export t.db u.db -o fleet/\n"
		    "ioledger export t.db --from 1 --to 3 -o t.trace.json\n",
	.groups = GROUPS(GROUP("Columns", column_options, export),
			 GROUP("Table", table_options, selection.table), SELECTING_GROUP(selection),
			 { "Format", format_options },
			 GROUP("Output", result_options + FORMAT_OPTIONS, results)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
