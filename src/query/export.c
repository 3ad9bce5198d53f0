#include "query/export.h"

#include "base/progress.h"
#include "query/list.h"

struct chooser {
	enum table_id table;
	const struct export_options *options;
	struct export_columns *columns;
};

static void add_column(const struct chooser *chooser, const struct column *column)
{
	struct export_columns *columns = chooser->columns;
	if (chooser->options->for_people)
		column = column_for_people(column);
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->items[i] == column)
			return;
	}
	column_add_needs(column, &columns->needs);
	columns->items[columns->count++] = column;
}

static struct error *add_named_column(void *target, char *name)
{
	const struct column *column;
	if (strchr(name, ':'))
		return error_usage("'%s' is an aggregate, and an export has single I/Os; use "
				   "'ioledger summary'",
				   name);
	TRY(column_find(((struct chooser *)target)->table, name, &column));
	if (column->get_divisor)
		return error_usage("%s is a ratio over many calls; use 'ioledger summary'", name);
	if (column->traits & COLUMN_ONLY_GROUPS)
		return error_usage("%s is only for grouping; use 'ioledger summary --by %s'", name,
				   name);
	add_column(target, column);
	return NULL;
}

struct error *export_choose_columns(enum table_id table, const struct export_options *options,
				    struct export_columns *columns)
{
	struct chooser chooser = { table, options, columns };
	*columns = (struct export_columns){ 0 };
	if (options->columns)
		return list_each(options->columns, add_named_column, &chooser);
	bool only_wpa = options->only_wpa && trace_tables[table].is_default;
	const struct column *column;
	for (size_t i = 0; (column = column_at(table, i)); i++) {
		if (!(column->traits & COLUMN_NOT_IN_SQL) && (column->field.wpa_title || !only_wpa))
			add_column(&chooser, column);
	}
	return NULL;
}

struct visit {
	const struct export_visitor *visitor;
	const struct filter *filter;
};

static struct error *visit_if_selected(void *target, const struct io_row *row)
{
	const struct visit *visit = target;
	return filter_admits(visit->filter, row) ?
		       visit->visitor->row(visit->visitor->target, visit->filter->source, row) :
		       NULL;
}

struct error *export_scan(struct dataset *dataset, const struct selection *selection,
			  struct needs needs, const struct export_visitor *visitor)
{
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(dataset, selection, &filters));
	filters_narrow(&filters);
	vector_for_each(filter, &filters.list)
		filter->tests_whole = false;
	TRY(filters_load_labels(dataset, &filters, needs.labels));
	if (visitor->begin)
		TRY(visitor->begin(visitor->target));
	vector_for_each(filter, &filters.list) {
		struct scan scan = filter_scan(filter);
		scan.fields = needs.fields;
		scan.parts = PARTS_AS_ROWS;
		scan.visit = visit_if_selected;
		scan.target = &(struct visit){ visitor, filter };
		progress_begin(filter->last_id - filter->first_id + 1);
		TRY(trace_scan(filter->source->trace, &scan));
	}
	return NULL;
}

struct exporter {
	const struct row_sink *sink;
	const struct pool *texts;
	struct export_columns columns;
	struct cell cells[COLUMN_SLOTS];
};

static struct error *begin_rows(void *target)
{
	const struct exporter *exporter = target;
	struct field fields[COLUMN_SLOTS];
	for (size_t i = 0; i < exporter->columns.count; i++)
		fields[i] = exporter->columns.items[i]->field;
	return exporter->sink->begin(exporter->sink->target, fields, exporter->columns.count);
}

static struct error *export_row(void *target, const struct source *source, const struct io_row *row)
{
	struct exporter *exporter = target;
	for (size_t i = 0; i < exporter->columns.count; i++) {
		const struct column *column = exporter->columns.items[i];
		exporter->cells[i] =
			column_cell(column, exporter->texts, column_value(column, source, row));
	}
	return exporter->sink->row(exporter->sink->target, &(struct row){ exporter->cells });
}

struct error *export_rows(struct dataset *dataset, const struct selection *selection,
			  const struct export_options *options, const struct row_sink *sink)
{
	struct exporter exporter = { sink, &dataset->texts };
	TRY(export_choose_columns(selection->table, options, &exporter.columns));
	return export_scan(dataset, selection, exporter.columns.needs,
			   &(struct export_visitor){ &exporter, export_row, begin_rows });
}
