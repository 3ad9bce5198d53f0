/* The library's pivots. A public node is the core's own, under another name. */
#include "query/pivot.h"

#include "api/rows.h"
#include "api/selection.h"
#include "api/traces.h"

struct ioledger_pivot {
	struct ioledger_traces *traces; /* which hold its text */
	struct pivot *core;
	struct public_columns levels, columns;
	struct remarks warnings;
};

DEFINE_CLEANUP(struct ioledger_pivot *, ioledger_pivot_free)

static struct error *read_arrangement(const struct ioledger_pivot_options *given,
				      struct arrangement *arrangement)
{
	struct ioledger_pivot_options options;
	TRY(READ_OPTIONS(given, &options, interval_ns));
	if (options.top < 0 || options.depth < 0 || options.interval_ns < 0)
		return error_usage("top, depth and interval_ns cannot be negative");
	*arrangement = (struct arrangement){ .by = options.by,
					     .columns = options.columns,
					     .sort = options.sort,
					     .top = options.top,
					     .depth = options.depth,
					     .interval_ns = options.interval_ns };
	return NULL;
}

struct ioledger_error *ioledger_pivot_new(struct ioledger_traces *traces,
					  const struct ioledger_selection *selection,
					  const struct ioledger_pivot_options *options,
					  struct ioledger_pivot **pivot)
{
	const struct selection *core = core_selection(selection);
	AUTO_CLAIM struct ioledger_traces *claim = NULL;
	struct arrangement arrangement;
	REQUIRE(pivot);
	*pivot = NULL;
	API_TRY(read_arrangement(options, &arrangement));
	API_TRY(traces_claim(traces, &claim));
	AUTO(ioledger_pivot_free) struct ioledger_pivot *made = calloc(1, sizeof(*made));
	if (!made)
		return public_error(error_no_memory());
	made->traces = traces_retain(traces);
	API_TRY(pivot_make(traces->dataset, core, &arrangement, false, &made->core));
	const struct plan *plan = &made->core->plan;
	for (size_t i = 0; i < plan->level_count; i++)
		API_TRY(public_columns_add(&made->levels, &plan->levels[i].column->field));
	for (size_t i = 0; i < plan->shown_count; i++)
		API_TRY(public_columns_add(&made->columns, &plan->measures.items[i].field));
	API_TRY(loop_device_notes(traces->dataset, core, &made->warnings));
	*pivot = TAKE(made);
	return NULL;
}

void ioledger_pivot_free(struct ioledger_pivot *pivot)
{
	if (!pivot)
		return;
	remarks_free(&pivot->warnings);
	public_columns_free(&pivot->columns);
	public_columns_free(&pivot->levels);
	pivot_free(pivot->core);
	ioledger_close(pivot->traces);
	free(pivot);
}

const struct ioledger_column *ioledger_pivot_level(const struct ioledger_pivot *pivot, size_t index)
{
	return public_column_at(&pivot->levels, index);
}

const struct ioledger_column *ioledger_pivot_column(const struct ioledger_pivot *pivot,
						    size_t index)
{
	return public_column_at(&pivot->columns, index);
}

const char *ioledger_pivot_warning(const struct ioledger_pivot *pivot, size_t index)
{
	return remark_at(&pivot->warnings, index);
}

struct ioledger_error *ioledger_pivot_walk(const struct ioledger_pivot *pivot,
					   enum ioledger_layout layout, ioledger_visitor *visit,
					   void *context)
{
	REQUIRE(pivot);
	REQUIRE(visit);
	if (layout != IOLEDGER_LEAVES && layout != IOLEDGER_SUBTOTALS)
		return public_error(
			error_usage("libioledger %s has no layout %d", IOLEDGER_VERSION, layout));
	struct walk walk = { visit, context };
	return public_error(walk_end(
		&walk, pivot_emit(pivot->core,
				  layout == IOLEDGER_LEAVES ? LAYOUT_LEAVES : LAYOUT_SUBTOTALS,
				  walk_sink(&walk))));
}

static const struct pivot_node *core_node(const struct ioledger_node *node)
{
	return (const struct pivot_node *)node;
}

static const struct ioledger_node *public_node(const struct pivot_node *node)
{
	return (const struct ioledger_node *)node;
}

const struct ioledger_node *ioledger_pivot_total(const struct ioledger_pivot *pivot)
{
	return public_node(pivot->core->total);
}

const struct ioledger_node *ioledger_node_child(const struct ioledger_node *node)
{
	return public_node(core_node(node)->first_child);
}

const struct ioledger_node *ioledger_node_next(const struct ioledger_node *node)
{
	return public_node(core_node(node)->next_sibling);
}

enum ioledger_node_kind ioledger_node_get_kind(const struct ioledger_node *node)
{
	const struct pivot_node *core = core_node(node);
	return core->level < 0			  ? IOLEDGER_NODE_TOTAL :
	       core->rest_count			  ? IOLEDGER_NODE_REST :
	       core->is_directory || core->is_cut ? IOLEDGER_NODE_FOLDER :
						    IOLEDGER_NODE_GROUP;
}

int ioledger_node_level(const struct ioledger_node *node)
{
	return core_node(node)->level;
}

struct ioledger_value ioledger_node_key(const struct ioledger_node *node)
{
	const struct pivot_node *core = core_node(node);
	return core->level < 0 || core->rest_count ? NO_VALUE : public_value(core->key);
}

int64_t ioledger_node_rest_count(const struct ioledger_node *node)
{
	return core_node(node)->rest_count;
}

struct ioledger_value ioledger_pivot_value(const struct ioledger_pivot *pivot,
					   const struct ioledger_node *node, size_t column)
{
	return column < pivot->columns.list.count ? public_value(core_node(node)->cells[column]) :
						    NO_VALUE;
}
