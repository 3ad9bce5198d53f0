/* Rows for a spreadsheet, written by the code that writes them for the command line. */
#include "query/command_line.h"
#include "query/export.h"
#include "web/routes.h"
#include "web/row_ids.h"

/* An answer is held in memory, at some 400 bytes for each. */
#define MAX_EXPORTED_IOS 200000

struct error *answer_csv(const struct call *call)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	TRY(pivot_make(call->session->dataset, &call->state->picked, &call->state->arrangement,
		       false, &pivot));
	return ANSWER_WITH_SHEET(call, FORMAT_CSV, sink, pivot_emit(pivot, LAYOUT_LEAVES, sink));
}

struct error *answer_export(const struct call *call)
{
	struct dataset *dataset = call->session->dataset;
	const struct selection *selection = &call->state->picked;
	const struct pivot *pivot;
	TRY(table_pivot(call, ALL_LEVELS, &pivot));
	if (pivot->total->group->row_count > MAX_EXPORTED_IOS) {
		AUTO_FREE char *command = NULL;
		TRY(command_line("export", call->session->path, selection, NULL, &command));
		return error_usage(
			"a download holds at most %s %ss; zoom or filter, or run: %s -o ios.csv",
			format_count(MAX_EXPORTED_IOS).text, trace_tables[selection->table].noun,
			command);
	}
	return ANSWER_WITH_SHEET(
		call, FORMAT_CSV, sink,
		export_rows(dataset, selection, &(struct export_options){ 0 }, sink));
}

static struct error *fill_io_cells(const struct call *call, const struct pivot *pivot,
				   const struct found_row *row, struct cell *cells, bool *found)
{
	AUTO(predicate_free) struct predicate *condition = NULL;
	struct selection selection = call->state->picked;
	AUTO_LISTING struct listing listing = { 0 };
	TRY(row_condition(call->session->dataset, pivot, row, &condition));
	selection.subset = condition;
	TRY(listing_make(call->session->dataset, &selection, &pivot->plan,
			 &(struct listing_options){ 1, row->io_id }, &listing));
	if ((*found = listing.count))
		listing_row(&listing, 0, cells);
	return NULL;
}

/* A column for each level, one for io_id if any row is an I/O, and then the measures. */
static struct error *emit_chosen(const struct call *call, const struct pivot *pivot,
				 const char *paths, const struct row_sink *sink)
{
	const struct plan *plan = &pivot->plan;
	AUTO_VECTOR VECTOR(struct field) fields = { 0 };
	for (size_t i = 0; i < plan->level_count; i++)
		TRY(vector_push(&fields, plan->levels[i].column->field));
	if (strchr(paths, '-'))
		TRY(vector_push(&fields, id_column(plan->table)->field));
	size_t key_count = fields.count;
	for (size_t i = 0; i < plan->shown_count; i++)
		TRY(vector_push(&fields, plan->measures.items[i].field));
	TRY(sink->begin(sink->target, fields.items, fields.count));
	AUTO_FREE struct cell *cells = calloc(fields.count + 1, sizeof(*cells));
	if (!cells)
		return error_no_memory();
	while (*paths) {
		struct found_row row = find_row(pivot, &paths);
		bool found = row.node;
		for (size_t i = 0; found && i < key_count; i++)
			cells[i] = i == plan->level_count ?
					   integer_cell(row.io_id ? row.io_id : UNKNOWN) :
				   row.by_level[i] ? row.by_level[i]->key :
						     (struct cell){ CELL_BLANK };
		if (found && row.io_id)
			TRY(fill_io_cells(call, pivot, &row, cells + key_count, &found));
		else if (found)
			memcpy(cells + key_count, row.node->cells,
			       plan->shown_count * sizeof(*cells));
		if (found)
			TRY(sink->row(sink->target, &(struct row){ cells }));
	}
	return NULL;
}

struct error *answer_copy(const struct call *call)
{
	const char *paths = exchange_text(call->exchange, "select");
	const struct pivot *pivot;
	TRY(table_pivot(call, ALL_LEVELS, &pivot));
	return ANSWER_WITH_SHEET(call, FORMAT_TSV, sink,
				 paths ? emit_chosen(call, pivot, paths, sink) :
					 pivot_emit(pivot, LAYOUT_LEAVES, sink));
}
