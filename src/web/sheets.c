/* Rows for a spreadsheet, written by the code that writes them for the command line. */
#include "query/command_line.h"
#include "query/export.h"
#include "web/choice.h"

/* An answer is held in memory, at some 400 bytes for each. */
#define MAX_EXPORTED_IOS 200000

static struct error *check_row_count(const struct call *call, const char *command,
				     const struct arrangement *arrangement)
{
	const struct selection *selection = &call->state->picked;
	const struct pivot *pivot;
	TRY(table_pivot(call, FIRST_LEVEL, &pivot));
	if (pivot->total->group->row_count <= MAX_EXPORTED_IOS)
		return NULL;
	AUTO_FREE char *line = NULL;
	TRY(command_line(command, call->session->path, selection, arrangement, &line));
	return error_usage(
		"a download or a copy holds at most %s %ss; zoom or filter, or run: %s -o ios.csv",
		format_count(MAX_EXPORTED_IOS).text, trace_tables[selection->table].noun, line);
}

static struct error *send_table(const struct call *call, enum format format, bool for_people)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	struct arrangement arrangement = command_arrangement(call->state);
	if (arrangement.single_ios)
		TRY(check_row_count(call, "summary", &arrangement));
	TRY(pivot_make(call->session->dataset, &call->state->picked, &arrangement, for_people,
		       &pivot));
	return ANSWER_WITH_SHEET(call, format, sink, pivot_emit(pivot, LAYOUT_LEAVES, sink));
}

struct error *answer_csv(const struct call *call)
{
	return send_table(call, FORMAT_CSV, false);
}

struct error *answer_export(const struct call *call)
{
	TRY(check_row_count(call, "export", NULL));
	return ANSWER_WITH_SHEET(call, FORMAT_CSV, sink,
				 export_rows(call->session->dataset, &call->state->picked,
					     &(struct export_options){ 0 }, sink));
}

/* A column for each level, one for the id if any row is a single one, and then the measures. */
struct copier {
	const struct call *call;
	const struct pivot *pivot;
	const struct row_sink *sink;
	struct cell *cells;
	size_t key_count;
};

static void fill_keys(const struct copier *copier, const struct found_row *row)
{
	for (size_t i = 0; i < copier->key_count; i++)
		copier->cells[i] = i == copier->pivot->plan.level_count ? integer_cell(UNKNOWN) :
				   row->by_level[i]			? row->by_level[i]->key :
									  (struct cell){ CELL_BLANK };
}

static struct error *copy_groups(const struct copier *copier, const struct siblings *siblings)
{
	vector_for_each(node, &siblings->nodes) {
		struct found_row row = siblings->parent;
		row.by_level[(*node)->level] = *node;
		fill_keys(copier, &row);
		memcpy(copier->cells + copier->key_count, (*node)->cells,
		       copier->pivot->plan.shown_count * sizeof(struct cell));
		TRY(copier->sink->row(copier->sink->target, &(struct row){ copier->cells }));
	}
	return NULL;
}

static struct error *copy_single_rows(const struct copier *copier, const struct siblings *siblings,
				      size_t *count)
{
	struct dataset *dataset = copier->call->session->dataset;
	AUTO(predicate_free) struct predicate *condition = NULL;
	AUTO_LISTING struct listing listing = { 0 };
	struct selection selection = copier->call->state->picked;
	TRY(siblings_condition(dataset, copier->pivot, siblings, &condition));
	selection.subset = condition;
	TRY(listing_make(dataset, &selection, &copier->pivot->plan,
			 &(struct listing_options){ MAX_ROWS }, &listing));
	fill_keys(copier, &siblings->parent);
	for (size_t i = 0; i < listing.count; i++) {
		struct cell *figures = copier->cells + copier->key_count;
		figures[-1] = integer_cell(listing_row(&listing, i, figures).io_id);
		TRY(copier->sink->row(copier->sink->target, &(struct row){ copier->cells }));
	}
	*count += listing.count;
	return NULL;
}

static struct error *copy_chosen(const struct call *call, const struct choice *choice,
				 const struct row_sink *sink)
{
	const struct plan *plan = &choice->pivot->plan;
	AUTO_VECTOR VECTOR(struct field) fields = { 0 };
	for (size_t i = 0; i < plan->level_count; i++)
		TRY(vector_push(&fields, plan->levels[i].column->field));
	if (strchr(exchange_text(call->exchange, "select"), '-'))
		TRY(vector_push(&fields, id_column(plan->table)->field));
	size_t key_count = fields.count, row_count = 0;
	for (size_t i = 0; i < plan->shown_count; i++)
		TRY(vector_push(&fields, plan->measures.items[i].field));
	TRY(sink->begin(sink->target, fields.items, fields.count));
	AUTO_FREE struct cell *cells = calloc(fields.count + 1, sizeof(*cells));
	if (!cells)
		return error_no_memory();
	const struct copier copier = { call, choice->pivot, sink, cells, key_count };
	vector_for_each(siblings, &choice->list) {
		row_count += siblings->nodes.count;
		TRY(siblings->ids.count ? copy_single_rows(&copier, siblings, &row_count) :
					  copy_groups(&copier, siblings));
	}
	return row_count ? NULL : error_usage(NONE_CHOSEN);
}

struct error *answer_copy(const struct call *call)
{
	AUTO_CHOICE struct choice choice = { 0 };
	if (!exchange_text(call->exchange, "select"))
		return send_table(call, FORMAT_TSV, true);
	TRY(choice_read(call, &choice));
	return ANSWER_WITH_SHEET(call, FORMAT_TSV, sink, copy_chosen(call, &choice, sink));
}
