#include "query/lost_details.h"

#include "base/text.h"
#include "query/list.h"
#include "query/patterns.h"

unsigned column_details(enum table_id id, const struct column *column)
{
	const struct trace_table *table = &trace_tables[id];
	struct needs needs = column->needs;
	/* Earlier times count back from IO_TIME, and are right whatever it stands for. */
	if (needs.fields != BIT(IO_TIME))
		needs.fields &= ~BIT(IO_TIME);
	unsigned details = 0;
	for (int label = 0; label < LABEL_COUNT; label++) {
		if (needs.labels & BIT(label))
			details |= stored_labels[label].details & table->own_details;
	}
	for (const struct stored_field *field = table->fields; field->name; field++) {
		if (needs.fields & BIT(field->id))
			details |= field->details &
				   (field->id > IO_SINCE_INIT ? ALL_DETAILS : table->own_details);
	}
	return details;
}

/* A column of a private table could hold anything. */
static void note_sql_column(void *target, const char *view, const char *name)
{
	struct detail_use *use = target;
	enum table_id table = TABLE_DISK_IO;
	for (int i = 0; i < TABLE_COUNT; i++)
		table = text_starts_with(view, trace_tables[i].name) ? (enum table_id)i : table;
	use->reads[table] = true;
	if (!*name || strcmp(view, "trace_info") == 0)
		return;
	const struct column *column = column_named(table, name);
	use->decisive |= column ? column_details(table, column) : ALL_DETAILS;
}

struct error *sql_detail_use(struct trace *trace, const char *sql, struct detail_use *use)
{
	return trace_columns_read(trace, sql, note_sql_column, use);
}

struct error *condition_columns(struct trace *trace, const struct selection *selection,
				column_reader *reads, void *target)
{
	if (!selection->where)
		return NULL;
	AUTO_FREE char *sql = text_format("SELECT 1 FROM %s WHERE (%s\n)",
					  table_part_view(&trace_tables[selection->table]).text,
					  selection->where);
	if (!sql)
		return error_no_memory();
	struct error *error =
		trace_check_condition(trace, selection->table, selection->where, NULL, NULL);
	return error ? error_wrap(error, "--where") : trace_columns_read(trace, sql, reads, target);
}

static bool selects_volume(const struct source *source, const struct selection *selection)
{
	vector_for_each(pattern, &selection->patterns[SELECT_DISK].list) {
		vector_for_each(device, &source->facts->devices) {
			if (!device->is_disk && name_matches(*pattern, device->name))
				return true;
		}
	}
	return false;
}

struct error *selection_details(const struct source *source, const struct selection *selection,
				unsigned *details)
{
	static const unsigned of_criterion[CRITERION_COUNT] = {
		[SELECT_PROCESS] = DETAIL_PROCESS,   [SELECT_PID] = DETAIL_PROCESS,
		[SELECT_CGROUP] = DETAIL_PROCESS,    [SELECT_CULPRIT] = DETAIL_PROCESS,
		[SELECT_TID] = DETAIL_PROCESS,	     [SELECT_THREAD] = DETAIL_PROCESS,
		[SELECT_CONTAINER] = DETAIL_PROCESS, [SELECT_POD] = DETAIL_PROCESS,
		[SELECT_PATH] = DETAIL_FILE,	     [SELECT_CONTAINER_PATH] = DETAIL_FILE,
	};
	struct detail_use use = { .decisive = selects_volume(source, selection) ? DETAIL_FILE : 0 };
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++)
		use.decisive |=
			selection->patterns[criterion].list.count ? of_criterion[criterion] : 0;
	TRY(condition_columns(source->trace, selection, note_sql_column, &use));
	*details = use.decisive;
	return NULL;
}

struct detail_use plan_detail_use(const struct plan *plan, const struct selection *selection)
{
	struct detail_use use = { selection };
	use.reads[plan->table] = true;
	for (size_t i = 0; i < plan->level_count; i++)
		use.summed |= column_details(plan->table, plan->levels[i].column);
	vector_for_each(measure, &plan->measures) {
		bool is_extreme =
			measure->aggregate == AGGREGATE_MIN || measure->aggregate == AGGREGATE_MAX;
		*(is_extreme ? &use.decisive : &use.summed) |=
			column_details(plan->table, measure->column);
	}
	return use;
}

static struct error *note_listed_column(void *target, char *name)
{
	struct detail_use *use = target;
	const struct column *column = column_named(use->selection->table, name);
	use->summed |= column ? column_details(use->selection->table, column) : 0;
	return NULL;
}

struct detail_use list_detail_use(const char *columns, const struct selection *selection)
{
	struct detail_use use = { selection, columns ? 0 : ALL_DETAILS };
	use.reads[selection->table] = true;
	/* Whoever uses the list reports its mistakes. */
	error_free(list_each(columns, note_listed_column, &use));
	return use;
}

/* A request whose completion was missed is a partial row, so the selection's share can be told. */
struct census {
	const struct filter *filter;
	int64_t partial_word;
	int64_t selected, partial, partial_left_out;
};

static bool is_partial(const struct census *census, const struct io_row *row)
{
	return row_label(census->filter->source, LABEL_STATE, row) == census->partial_word;
}

static struct error *count_context(void *target, const struct io_row *names,
				   const struct total *total)
{
	struct census *census = target;
	if (is_partial(census, names))
		census->partial_left_out += MIN(MAX(total->count, 0), INT32_MAX);
	return NULL;
}

static struct error *count_row(void *target, const struct io_row *row)
{
	struct census *census = target;
	if (filter_admits(census->filter, row)) {
		census->selected++;
		census->partial += is_partial(census, row);
	}
	return NULL;
}

static bool selects_everything(const struct selection *selection)
{
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
		if (selection->patterns[criterion].list.count)
			return false;
	}
	return !selection->from && !selection->to && !selection->where && !selection->subset;
}

static struct error *take_census(struct dataset *dataset, size_t index,
				 const struct selection *selection, struct census *census)
{
	const struct source *source = &dataset->sources.items[index];
	if (!selection || !trace_tables[selection->table].has_totals ||
	    selects_everything(selection)) {
		census->selected = source->facts->last_ids[TABLE_DISK_IO];
		return NULL;
	}
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(dataset, selection, &filters));
	TRY(dataset_load_labels(dataset, BIT(LABEL_STATE)));
	*census = (struct census){ &filters.list.items[index] };
	TRY(pool_add(&dataset->texts, io_state_names[STATE_PARTIAL], &census->partial_word));
	struct scan scan = filter_scan(census->filter);
	scan.parts = PARTS_AS_ROWS;
	scan.visit = count_row;
	scan.target = census;
	TRY(trace_scan_totals(source->trace, false, count_context, census));
	TRY(trace_scan(source->trace, &scan));
	census->partial_left_out = MAX(census->partial_left_out - census->partial, 0);
	return NULL;
}

static struct error *losses_matter(struct dataset *dataset, size_t index,
				   const struct detail_use *use, bool *matter)
{
	const struct source *source = &dataset->sources.items[index];
	const struct selection *selection = use->selection;
	struct census census = { .selected = UNKNOWN };
	unsigned selecting = 0, ranging = 0;
	if (selection) {
		TRY(selection_details(source, selection, &selecting));
		if (selection->from || selection->to)
			ranging = DETAIL_COMPLETION & trace_tables[selection->table].own_details;
	}
	for (int loss = 0; !*matter && loss < LOSS_COUNT; loss++) {
		unsigned details = loss_counters[loss].details;
		int64_t count = loss_count(source->trace, loss);
		if (!count)
			continue;
		*matter = details & selecting ||
			  (details & ranging &&
			   loss_is_notable(loss, count, source->facts->last_ids[TABLE_DISK_IO]));
		if (*matter || !(details & (use->summed | use->decisive)))
			continue;
		if (!known(census.selected))
			TRY(take_census(dataset, index, selection, &census));
		if (loss == LOSS_COMPLETION_MISSED)
			count = MAX(count - census.partial_left_out, MIN(count, census.partial));
		*matter = details & use->decisive ? count > 0 :
						    loss_is_notable(loss, count, census.selected);
	}
	return NULL;
}

struct error *loss_warnings(struct dataset *dataset, const struct detail_use *use,
			    struct remarks *remarks)
{
	for (size_t i = 0; i < dataset->sources.count; i++) {
		const struct trace *trace = dataset->sources.items[i].trace;
		bool matter = false;
		if (use->reads[TABLE_FILE_IO])
			TRY(warn_of_lost_calls(trace, remarks));
		if (use->reads[TABLE_IO_WAIT])
			TRY(warn_of_lost_waits(trace, remarks));
		TRY(losses_matter(dataset, i, use, &matter));
		if (matter)
			TRY(warn_of_lost_details(trace, remarks));
	}
	return NULL;
}
