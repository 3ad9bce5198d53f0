#include "query/export.h"

#include "base/progress.h"
#include "query/columns.h"
#include "query/list.h"

struct exporter {
	const struct export_options *options;
	const struct row_sink *sink;
	const struct pool *texts;
	const struct filter *filter;
	enum table_id table;
	struct needs needs;
	size_t count;
	const struct column *columns[COLUMN_SLOTS];
	struct field fields[COLUMN_SLOTS];
	struct cell cells[COLUMN_SLOTS];
};

static struct error *add_column(struct exporter *exporter, const struct column *column)
{
	if (exporter->options->for_people)
		column = column_for_people(column);
	for (size_t i = 0; i < exporter->count; i++) {
		if (exporter->columns[i] == column)
			return NULL;
	}
	column_add_needs(column, &exporter->needs);
	exporter->fields[exporter->count] = column->field;
	exporter->columns[exporter->count++] = column;
	return NULL;
}

static struct error *add_named_column(void *target, char *name)
{
	const struct column *column;
	if (strchr(name, ':'))
		return error_usage("'%s' is an aggregate, and an export has single I/Os; use "
				   "'ioledger summary'",
				   name);
	TRY(column_find(((struct exporter *)target)->table, name, &column));
	if (column->get_divisor)
		return error_usage("%s is a ratio over many calls; use 'ioledger summary'", name);
	if (column->traits & COLUMN_ONLY_GROUPS)
		return error_usage("%s is only for grouping; use 'ioledger summary --by %s'", name,
				   name);
	return add_column(target, column);
}

static struct error *choose_columns(struct exporter *exporter)
{
	if (exporter->options->columns)
		return list_each(exporter->options->columns, add_named_column, exporter);
	bool only_wpa = exporter->options->only_wpa && trace_tables[exporter->table].is_default;
	const struct column *column;
	for (size_t i = 0; (column = column_at(exporter->table, i)); i++) {
		if (!(column->traits & COLUMN_NOT_IN_SQL) && (column->field.wpa_title || !only_wpa))
			TRY(add_column(exporter, column));
	}
	return NULL;
}

static struct error *export_row(void *target, const struct io_row *row)
{
	struct exporter *exporter = target;
	if (!filter_admits(exporter->filter, row))
		return NULL;
	for (size_t i = 0; i < exporter->count; i++) {
		const struct column *column = exporter->columns[i];
		exporter->cells[i] =
			column_cell(column, exporter->texts,
				    column_value(column, exporter->filter->source, row));
	}
	return exporter->sink->row(exporter->sink->target, &(struct row){ exporter->cells });
}

struct error *export_rows(struct dataset *dataset, const struct selection *selection,
			  const struct export_options *options, const struct row_sink *sink)
{
	struct exporter exporter = { options, sink, &dataset->texts, .table = selection->table };
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(choose_columns(&exporter));
	TRY(filters_make(dataset, selection, &filters));
	vector_for_each(filter, &filters.list)
		filter->tests_whole = false;
	TRY(filters_load_labels(dataset, &filters, exporter.needs.labels));
	TRY(sink->begin(sink->target, exporter.fields, exporter.count));
	vector_for_each(filter, &filters.list) {
		struct scan scan = filter_scan(filter);
		scan.fields = exporter.needs.fields;
		scan.parts = PARTS_AS_ROWS;
		scan.visit = export_row;
		scan.target = &exporter;
		exporter.filter = filter;
		progress_begin(filter->last_id - filter->first_id + 1);
		TRY(trace_scan(filter->source->trace, &scan));
	}
	return NULL;
}
