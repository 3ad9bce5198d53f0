#include "api/rows.h"

#include "api/selection.h"
#include "api/traces.h"
#include "query/export.h"

const struct ioledger_column *ioledger_row_column(const struct ioledger_row *row, size_t index)
{
	return public_column_at(&row->columns, index);
}

struct ioledger_value ioledger_row_value(const struct ioledger_row *row, size_t index)
{
	return index < row->columns.list.count ? public_value(row->cells[index]) : NO_VALUE;
}

static struct error *take_fields(void *target, const struct field *fields, size_t count)
{
	struct walk *walk = target;
	for (size_t i = 0; i < count; i++)
		TRY(public_columns_add(&walk->row.columns, &fields[i]));
	return NULL;
}

static struct error *take_row(void *target, const struct row *row)
{
	struct walk *walk = target;
	walk->row.cells = row->cells;
	walk->was_stopped = walk->visit(walk->context, &walk->row) != 0;
	/* Only an error ends a scan. */
	return walk->was_stopped ? error_new("stopped") : NULL;
}

const struct row_sink *walk_sink(struct walk *walk)
{
	walk->sink = (struct row_sink){ walk, take_fields, take_row };
	return &walk->sink;
}

struct error *walk_end(struct walk *walk, struct error *outcome)
{
	public_columns_free(&walk->row.columns);
	if (walk->was_stopped)
		error_free(TAKE(outcome));
	return outcome;
}

struct ioledger_error *ioledger_walk_rows(struct ioledger_traces *traces,
					  const struct ioledger_selection *selection,
					  const struct ioledger_row_options *given,
					  ioledger_visitor *visit, void *context)
{
	const struct selection *core = core_selection(selection);
	AUTO_CLAIM struct ioledger_traces *claim = NULL;
	struct ioledger_row_options options;
	REQUIRE(visit);
	API_TRY(READ_OPTIONS(given, &options, columns));
	API_TRY(traces_claim(traces, &claim));
	struct walk walk = { visit, context };
	return public_error(walk_end(&walk, export_rows(traces->dataset, core,
							&(struct export_options){ options.columns },
							walk_sink(&walk))));
}

struct ioledger_error *ioledger_walk_sql(struct ioledger_traces *traces, size_t trace,
					 const char *sql, ioledger_visitor *visit, void *context)
{
	AUTO_CLAIM struct ioledger_traces *claim = NULL;
	REQUIRE(sql);
	REQUIRE(visit);
	API_TRY(traces_claim(traces, &claim));
	size_t count = traces->dataset->sources.count;
	if (trace >= count)
		return public_error(
			error_usage("there is no trace %zu; the last is %zu", trace, count - 1));
	struct walk walk = { visit, context };
	return public_error(
		walk_end(&walk, trace_run_sql(traces->dataset->sources.items[trace].trace, sql,
					      walk_sink(&walk))));
}
