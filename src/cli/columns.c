/* ioledger columns: lists a table's columns. */
#include "cli/analysis.h"
#include "cli/results.h"

struct settings {
	struct result_settings results;
	enum table_id table;
};

static const char *unit_name(enum unit unit)
{
	switch (unit) {
	case UNIT_TEXT:
		return "text";
	case UNIT_BYTES:
	case UNIT_OFFSET:
		return "bytes";
	case UNIT_INSTANT:
		return "time";
	case UNIT_DURATION:
		return "duration";
	default:
		return "number";
	}
}

static struct error *emit_columns(const struct settings *settings, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "name", "Name" },
		{ "wpa_title", "In WPA", .null_text = "" },
		{ "unit", "Unit" },
		{ "aggregate", "Default", .null_text = "" },
		{ "meaning", "Meaning", .is_prose = true },
	};
	TRY(sink->begin(sink->target, fields, ARRAY_SIZE(fields)));
	const struct column *column;
	for (size_t i = 0; (column = column_at(settings->table, i)); i++) {
		/* Two of WPA's titles go on to explain themselves, as the meaning does here. */
		const char *title = column->field.wpa_title;
		if (title && strstr(title, " - ") && settings->results.for_people)
			title = column->field.title;
		const struct cell cells[] = {
			text_cell(column->field.name),
			text_cell(title),
			text_cell(unit_name(column->field.unit)),
			text_cell(column->traits & COLUMN_ONLY_GROUPS ?
					  NULL :
					  aggregate_name(column->aggregate)),
			text_cell(column->meaning),
		};
		TRY(sink->row(sink->target, &(struct row){ cells }));
	}
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	TRY(results_choose_format(&settings->results, FORMAT_TABLE));
	return WRITE_RESULTS(&settings->results, sink, emit_columns(settings, sink));
}

const struct command columns_command = {
	.name = "columns",
	.summary = "List every column, with its WPA title, unit and meaning",
	.details = "On the command line a column has no unit. In SQL and JSON, times and "
		   "durations end in _ns. In CSV, times end in _s and durations in _us. "
		   "Sizes and offsets end in _bytes in all three.\n"
		   "The aggregate 'same' shows a value only where all the I/Os of a group "
		   "have it.\n",
	.groups = GROUPS(GROUP("Table", table_options, table), { "Output", result_options }),
	.settings_size = sizeof(struct settings),
	.run = run,
};
