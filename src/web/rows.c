/* The table: its header and total, and each row's children, a page at a time. */
#include <inttypes.h>

#include "base/text.h"
#include "query/command_line.h"
#include "query/conditions.h"
#include "query/health.h"
#include "web/choice.h"
#include "web/linked_rows.h"

static void put_cells(FILE *body, const struct plan *plan, const struct cell *cells)
{
	for (size_t i = 0; i < plan->shown_count; i++) {
		fputs(i ? "," : ",\"cells\":[", body);
		put_shown_cell(body, &cells[i], &plan->measures.items[i].field);
	}
	fputs("]", body);
}

static const char *direction_of(const struct sort_term *term)
{
	return !term ? NULL : term->descending ? "descending" : "ascending";
}

/* The first term that a level's rows follow. For single rows, `level` is NULL. */
static const struct sort_term *leading_term(const struct plan *plan, const struct level *level)
{
	static const struct sort_term ascending = { 0 };
	vector_for_each(term, &plan->sort) {
		if (term->key ? level && term->key == level->column : !level || !level->by_key)
			return term;
	}
	return level && level->by_key ? &ascending : NULL;
}

static const char *level_direction(const struct plan *plan, const struct level *level)
{
	const struct sort_term *term = leading_term(plan, level);
	return term && (term->key || level->by_key) ? direction_of(term) : NULL;
}

static const char *measure_direction(const struct plan *plan, size_t measure)
{
	for (size_t i = 0; i < MAX(plan->level_count, 1); i++) {
		const struct level *level = plan->level_count ? &plan->levels[i] : NULL;
		const struct sort_term *term = leading_term(plan, level);
		if (term && !term->key && !(level && level->by_key) && term->measure == measure)
			return direction_of(term);
	}
	return NULL;
}

static void put_header(FILE *body, const struct plan *plan)
{
	fputs(",\"levels\":[", body);
	for (size_t i = 0; i < plan->level_count + plan->deferred_count; i++) {
		const struct column *column = plan->levels[i].column;
		put_exact(body, i ? ",{" : "{", "spec", column->field.name);
		put_exact(body, ",", "title", column->field.title);
		put_exact(body, ",", "sort", level_direction(plan, &plan->levels[i]));
		fputs("}", body);
	}
	for (size_t i = 0; i < plan->shown_count; i++) {
		const struct measure *measure = &plan->measures.items[i];
		put_exact(body, i ? "},{" : "],\"measures\":[{", "spec",
			  measure_spec(measure).text);
		put_exact(body, ",", "title", measure->field.title);
		put_exact(body, ",", "aggregate", measure_aggregate_word(measure).text);
		put_exact(body, ",", "sort", measure_direction(plan, i));
		put_flag(body, "isText", measure->field.unit == UNIT_TEXT);
	}
	fputs("}]", body);
}

struct error *answer_table(const struct call *call)
{
	const struct view_state *state = call->state;
	const struct pivot *pivot;
	AUTO_FREE char *command = NULL;
	AUTO_REMARKS struct remarks notes = { 0 };
	TRY(table_pivot(call, FIRST_LEVEL, &pivot));
	struct arrangement arrangement = command_arrangement(state);
	TRY(command_line("summary", call->session->path, &state->picked, &arrangement, &command));
	TRY(loop_device_notes(call->session->dataset, &state->picked, &notes));
	put_exact(call->body, "{", "command", command);
	put_remarks(call->body, "notes", &notes);
	put_header(call->body, &pivot->plan);
	put_cells(call->body, &pivot->plan, pivot->total->cells);
	fputs("}", call->body);
	return NULL;
}

struct page {
	const struct call *call;
	const struct pivot *pivot;
	struct found_row parent;
	struct page_range range;
};

static struct error *put_group(const struct page *page, const struct palette *palette,
			       const struct pivot_node *node)
{
	FILE *body = page->call->body;
	const struct plan *plan = &page->pivot->plan;
	AUTO_FREE char *label = NULL;
	AUTO(predicate_free) struct predicate *condition = NULL;
	TRY(outline_label(plan, node, page->parent.node, &label));
	put_exact(body, "{", "id", node_id(node).text);
	fputs(",\"label\":", body);
	put_shown_cell(body, (struct cell[]){ label ? text_cell(label) : node->key },
		       &plan->levels[node->level].column->field);
	put_cells(body, plan, node->cells);
	if (!node->level && palette) {
		TRY(node_condition(page->call->session->dataset, plan, node, &condition));
		int series = palette_series(palette, condition);
		bool is_other = series < 0 && palette->has_other && !plan->levels[0].is_tree;
		if (series >= 0 || is_other)
			put_exact(body, ",", "colour",
				  series_colours[is_other ? OTHER_SERIES : series]);
	}
	if (column_is(plan->levels[node->level].column, "reason") && node->key.type == CELL_TEXT)
		put_exact(body, ",", "colour",
			  reason_colours[word_number(node->key.text, wait_reason_names,
						     REASON_COUNT)]);
	fprintf(body, ",\"contains\":\"%s\"}",
		node->first_child || plan->deferred_count ? "groups" : "ios");
	return NULL;
}

static struct error *put_groups(const struct page *page, int64_t *total)
{
	const struct view_state *state = page->call->state;
	const struct palette *palette = NULL;
	if (state->table == TABLE_DISK_IO)
		TRY(session_palette(page->call->session, state, &palette));
	for (const struct pivot_node *child = page->parent.node->first_child; child;
	     child = child->next_sibling, ++*total) {
		if (*total < page->range.first || *total >= page->range.first + page->range.count)
			continue;
		fputs(*total > page->range.first ? "," : "", page->call->body);
		TRY(put_group(page, palette, outline_node(child)));
	}
	return NULL;
}

static struct error *put_ios(const struct page *page, int64_t *total)
{
	const struct call *call = page->call;
	const struct plan *plan = &page->pivot->plan;
	const struct listing *listing;
	TRY(rows_beneath(call, page->pivot, &page->parent, page->range.first + page->range.count,
			 &listing));
	AUTO_FREE struct cell *cells = calloc(plan->shown_count, sizeof(*cells));
	if (!cells)
		return error_no_memory();
	*total = listing->total;
	for (int64_t i = page->range.first;
	     i < MIN(page->range.first + page->range.count, (int64_t)listing->count); i++) {
		struct listed_io io = listing_row(listing, i, cells);
		bool has_links;
		TRY(may_have_links(call, io.io_id, &has_links));
		fprintf(call->body, "%s{\"id\":\"-%" PRId64 "\"", i > page->range.first ? "," : "",
			io.io_id);
		put_row_label(call->body, plan->table, io);
		put_cells(call->body, plan, cells);
		fputs(has_links ? ",\"contains\":\"links\"}" : "}", call->body);
	}
	return NULL;
}

struct error *answer_rows(const struct call *call)
{
	struct page page = { call };
	TRY(read_page_range(call->exchange, &page.range));
	TRY(table_pivot(call, *page.range.parent ? ALL_LEVELS : FIRST_LEVEL, &page.pivot));
	page.parent = find_row(page.pivot, page.range.parent, NULL, NULL);
	int64_t total = 0;
	fputs("{\"rows\":[", call->body);
	if (page.parent.node && page.parent.io_id)
		TRY(put_linked_rows(call, page.parent.io_id, page.range, &total));
	else if (page.parent.node && !pivot_is_empty(page.pivot))
		TRY(page.parent.node->first_child ? put_groups(&page, &total) :
						    put_ios(&page, &total));
	end_page(call->body, total);
	return NULL;
}
