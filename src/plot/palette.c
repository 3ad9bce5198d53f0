#include "plot/palette.h"

#include "output/numbers.h"
#include "plot/layout.h"
#include "query/conditions.h"

/*
 * Okabe and Ito's colours, which colour-blind readers can tell apart, less their red, which is the
 * flush's, and their yellow, which white hides. Their black follows the page's ink.
 */
const char *const series_colours[SERIES_COUNT] = {
	"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "currentColor", "#a9aeb5",
};

const char *const reason_colours[REASON_COUNT] = {
	[REASON_UNKNOWN] = "#a9aeb5",	     [REASON_READ] = "#4f7fd9",
	[REASON_DIRECT_IO] = "#23a8a0",	     [REASON_WRITEBACK] = "#c4581b",
	[REASON_FLUSH] = "#e0301e",	     [REASON_JOURNAL_COMMIT] = "#9457d1",
	[REASON_JOURNAL_ACCESS] = "#c79bee", [REASON_DIRTY_THROTTLE] = "#c9a400",
	[REASON_IO_MAX] = "#9a6b3c",	     [REASON_QUEUE] = "#62a832",
	[REASON_LOCK] = "#d6408f",	     [REASON_FROZEN] = "#5cc4f2",
	[REASON_RECLAIM] = "#8a9150",	     [REASON_SWAP] = "#f59aa5",
	[REASON_OTHER] = "#858c96",
};

struct leaders {
	const struct pivot_node *parent;
	const struct pivot_node *nodes[OTHER_SERIES];
	size_t count;
	bool has_more;
};

/* A pivot's own order is kept if it puts the largest first. Otherwise the most I/Os lead. */
static struct leaders find_leaders(const struct pivot *pivot)
{
	const struct plan *plan = &pivot->plan;
	const struct sort_term *term = plan->sort.count ? plan->sort.items : NULL;
	bool keeps_order = term && !term->key && term->descending && !plan->levels[0].by_key;
	struct leaders leaders = { pivot->total };
	const struct pivot_node *first = pivot->total->first_child;
	if (first && !first->next_sibling && outline_node(first)->is_directory)
		leaders.parent = outline_node(first);
	for (const struct pivot_node *node = leaders.parent->first_child; node;
	     node = node->next_sibling) {
		size_t at = leaders.count;
		while (!keeps_order && at &&
		       leaders.nodes[at - 1]->group->row_count < node->group->row_count)
			at--;
		leaders.has_more |= leaders.count == OTHER_SERIES || node->rest_count;
		if (at == OTHER_SERIES || node->rest_count)
			continue;
		leaders.count = MIN(leaders.count + 1, OTHER_SERIES);
		memmove(leaders.nodes + at + 1, leaders.nodes + at,
			(leaders.count - 1 - at) * sizeof(*leaders.nodes));
		leaders.nodes[at] = node;
	}
	return leaders;
}

static struct error *take_leaders(struct dataset *dataset, const struct pivot *pivot,
				  struct palette *palette)
{
	const struct plan *plan = &pivot->plan;
	struct leaders leaders = find_leaders(pivot);
	palette->title = plan->levels[0].column->field.title;
	palette->has_other = leaders.has_more;
	for (size_t i = 0; i < leaders.count; i++) {
		const struct pivot_node *node = outline_node(leaders.nodes[i]);
		struct short_text room;
		TRY(node_condition(dataset, plan, node, &palette->conditions[i]));
		TRY(outline_label(plan, node, leaders.parent, &palette->labels[i]));
		if (!palette->labels[i])
			palette->labels[i] = strdup(
				human_cell(&node->key, &plan->levels[0].column->field, &room));
		if (!palette->labels[i])
			return error_no_memory();
	}
	return NULL;
}

static void swap_series(struct palette *palette, int a, int b)
{
	char *label = palette->labels[a];
	struct predicate *condition = palette->conditions[a];
	palette->labels[a] = palette->labels[b];
	palette->conditions[a] = palette->conditions[b];
	palette->labels[b] = label;
	palette->conditions[b] = condition;
}

/* A group keeps its colour through zooms, sorts and filters, where stored totals make that cheap.
 */
static struct error *follow_whole_trace(struct dataset *dataset, const struct column *column,
					int64_t depth, struct palette *palette)
{
	AUTO(pivot_free) struct pivot *whole = NULL;
	AUTO_PALETTE struct palette usual = { 0 };
	TRY(pivot_make(dataset, &(struct selection){ 0 },
		       &(struct arrangement){ column->field.name, "size,count", "-size,-count",
					      .depth = depth },
		       true, &whole));
	TRY(take_leaders(dataset, whole, &usual));
	for (int series = 0; series < OTHER_SERIES && usual.conditions[series]; series++) {
		int present = palette_series(palette, usual.conditions[series]);
		if (present >= 0)
			swap_series(palette, series, present);
	}
	return NULL;
}

struct error *palette_make(struct dataset *dataset, const struct pivot *pivot,
			   struct palette *palette)
{
	const struct plan *plan = &pivot->plan;
	palette->is_empty = pivot_is_empty(pivot);
	if (!plan->level_count) {
		palette->conditions[0] = every_row(plan->table);
		palette->labels[0] = strdup("All I/O");
		return palette->conditions[0] && palette->labels[0] ? NULL : error_no_memory();
	}
	TRY(take_leaders(dataset, pivot, palette));
	const struct column *column = plan->levels[0].column;
	if (!(column->traits & COLUMN_OF_NAMES))
		return NULL;
	return follow_whole_trace(dataset, column, plan->depth, palette);
}

void palette_free(struct palette *palette)
{
	for (int series = 0; series < OTHER_SERIES; series++) {
		free(palette->labels[series]);
		predicate_free(palette->conditions[series]);
	}
	*palette = (struct palette){ 0 };
}

int palette_series(const struct palette *palette, const struct predicate *condition)
{
	for (int series = 0; series < OTHER_SERIES; series++) {
		if (predicates_equal(palette->conditions[series], condition))
			return series;
	}
	return -1;
}

struct error *palette_graphs(const struct palette *palette, struct dataset *dataset,
			     struct graph_request request, int width, struct graphs **graphs)
{
	request.max_columns = (width - MARGIN_LEFT - MARGIN_RIGHT) / CELL_PIXELS;
	for (int series = 0; series < OTHER_SERIES; series++)
		request.series[series] = palette->conditions[series];
	return graphs_make(dataset, &request, graphs);
}

struct error *graphs_of_selection(struct dataset *dataset, const struct selection *selection,
				  struct arrangement arrangement, int width,
				  struct palette *palette, struct graphs **graphs)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	struct selection ios = *selection, waits = *selection;
	/* An I/O that ends after the range keeps the disk busy within it, and so needs a colour. */
	ios.in_flight = true;
	arrangement.single_ios = false;
	arrangement.may_defer = true;
	TRY(pivot_make(dataset, &ios, &arrangement, true, &pivot));
	TRY(palette_make(dataset, pivot, palette));
	waits.table = TABLE_IO_WAIT;
	waits.where = NULL;
	waits.predicate = NULL;
	waits.patterns[SELECT_TYPE] = (struct patterns){ 0 };
	struct graph_request request = { selection, .lanes = { &waits, .max_lanes = USUAL_LANES } };
	return palette_graphs(palette, dataset, request, width, graphs);
}
