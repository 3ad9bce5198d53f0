#include "query/plan.h"

#include "query/list.h"

/* Deeper paths are cut here, which bounds the recursion over a tree. */
#define DEEPEST_TREE 256

void arrangement_inherit(struct arrangement *arrangement, const struct arrangement *base)
{
#define INHERIT(member) \
	arrangement->member = arrangement->member ? arrangement->member : base->member
	INHERIT(by);
	INHERIT(columns);
	INHERIT(sort);
	INHERIT(top);
	INHERIT(depth);
	INHERIT(interval_ns);
	INHERIT(single_ios);
#undef INHERIT
}

static const struct level *find_level(const struct plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->level_count; i++) {
		if (column_is(plan->levels[i].column, name))
			return &plan->levels[i];
	}
	return NULL;
}

static struct error *add_level(struct plan *plan, const char *name)
{
	const struct column *column;
	if (strchr(name, ':'))
		return error_usage("'%s' is an aggregate; put it in --columns", name);
	TRY(column_find(plan->table, name, &column));
	if (column->get_divisor)
		return error_usage("%s is a ratio over many calls; put it in --columns", name);
	if (find_level(plan, column->field.name))
		return error_usage("%s is named twice; group by it once", name);
	/* Each trace numbers its own I/Os. */
	if (column == id_column(plan->table) && plan->options.several_traces &&
	    !find_level(plan, "trace"))
		TRY(add_level(plan, "trace"));
	if (plan->level_count == MAX_LEVELS)
		return error_usage("there are more than %d columns to group by", MAX_LEVELS);
	plan->levels[plan->level_count++] = (struct level){
		.column = plan->options.for_people ? column_for_people(column) : column,
		.is_tree = column_is(column, "path_tree"),
		.is_interval = column_is(column, "interval"),
		.is_id = column == id_column(plan->table),
		.is_mark = column_is(column, "mark"),
	};
	return NULL;
}

static struct error *take_level(void *plan, char *name)
{
	return add_level(plan, name);
}

static struct error *add_levels(struct plan *plan, const struct arrangement *arrangement)
{
	if (arrangement->by && strcmp(arrangement->by, "none") != 0)
		TRY(list_each(arrangement->by, take_level, plan));
	if (arrangement->depth && !find_level(plan, "path_tree"))
		plan->level_count = MIN(plan->level_count, (size_t)arrangement->depth);
	if (find_level(plan, "interval") && !plan->interval_ns)
		return error_usage("grouping by interval needs its length; add --interval 1s");
	if (plan->interval_ns && !find_level(plan, "interval")) {
		TRY(add_level(plan, "interval"));
		struct level interval = plan->levels[plan->level_count - 1];
		memmove(plan->levels + 1, plan->levels, (plan->level_count - 1) * sizeof(interval));
		plan->levels[0] = interval;
	}
	if (!find_level(plan, "interval"))
		plan->interval_ns = 0;
	const char *id = id_column(plan->table)->field.name;
	if (arrangement->single_ios && !find_level(plan, id))
		TRY(add_level(plan, id));
	return NULL;
}

static struct error *add_measure(struct plan *plan, char *text, size_t *index)
{
	struct measure measure;
	TRY(measure_parse(plan->table, text, &measure));
	if (plan->options.for_people && measure.aggregate == AGGREGATE_SAME)
		measure.column = column_for_people(measure.column);
	for (*index = 0; *index < plan->measures.count; ++*index) {
		const struct measure *other = &plan->measures.items[*index];
		if (other->column == measure.column && other->aggregate == measure.aggregate &&
		    other->percentile == measure.percentile)
			return NULL;
	}
	bool cuts_time = plan->options.limits_time || plan->by_mark;
	measure.is_spread =
		column_is(measure.column, "busy_time") && measure_is_sum(&measure) &&
		(plan->interval_ns || (measure.aggregate == AGGREGATE_RATE && cuts_time));
	bool is_also_key = find_level(plan, measure.column->field.name);
	TRY(measure_describe(&measure, is_also_key, &plan->texts));
	return vector_push(&plan->measures, measure);
}

static struct error *take_measure(void *plan, char *text)
{
	return add_measure(plan, text, &(size_t){ 0 });
}

static struct error *take_unless_key(void *target, char *name)
{
	struct plan *plan = target;
	bool is_key = find_level(plan, name) ||
		      (strcmp(name, "path") == 0 && find_level(plan, "path_tree"));
	/* There is always at least one measure. */
	return is_key && strcmp(name, trace_tables[plan->table].latency_column) != 0 ?
		       NULL :
		       take_measure(plan, name);
}

static struct error *add_shown_measures(struct plan *plan, const char *list)
{
	if (list)
		return list_each(list, take_measure, plan);
	enum table_id table = plan->table;
	if (find_level(plan, id_column(table)->field.name))
		return list_each(trace_tables[table].columns_for_single_rows, take_unless_key,
				 plan);
	return list_each(plan->options.for_people ? trace_tables[table].columns_for_people :
						    trace_tables[table].columns_for_programs,
			 take_measure, plan);
}

static struct error *sort_by_measure(struct plan *plan, size_t index, bool descending)
{
	struct sort_term term = { NULL, index, index, descending };
	const struct column *column = plan->measures.items[index].column;
	if (column->get_single && find_level(plan, id_column(plan->table)->field.name)) {
		char longest[48];
		snprintf(longest, sizeof(longest), "%s:max", column->field.name);
		TRY(add_measure(plan, longest, &term.row_measure));
	}
	return vector_push(&plan->sort, term);
}

static struct error *take_sort_term(void *target, char *text)
{
	struct plan *plan = target;
	struct sort_term term = { .descending = *text == '-' };
	text += *text == '-' || *text == '+';
	const struct column *column = column_named(plan->table, text);
	const struct level *level = column ? find_level(plan, column->field.name) : NULL;
	if (!level && column && column_is(column, "path"))
		level = find_level(plan, "path_tree");
	if (level) {
		term.key = level->column;
		return vector_push(&plan->sort, term);
	}
	/* A bare name means the column as it is shown, whatever its aggregate. */
	size_t matches = 0;
	for (size_t i = 0; column && i < plan->shown_count; i++) {
		if (plan->measures.items[i].column == column &&
		    plan->measures.items[i].aggregate != AGGREGATE_SHARE) {
			term.measure = i;
			matches++;
		}
	}
	if (matches != 1)
		TRY(add_measure(plan, text, &term.measure));
	return sort_by_measure(plan, term.measure, term.descending);
}

/* Largest first: by the table's usual column if that is shown, else by the first amount that is. */
static struct error *add_default_sort(struct plan *plan)
{
	const struct measure *chosen = NULL;
	vector_for_each(measure, &plan->measures) {
		enum unit unit = measure->field.unit;
		bool is_amount = unit > UNIT_NONE && unit != UNIT_INSTANT && unit != UNIT_OFFSET;
		if ((is_amount && !chosen) ||
		    (column_is(measure->column, trace_tables[plan->table].sort_column) &&
		     measure->aggregate == AGGREGATE_SUM))
			chosen = measure;
	}
	return chosen ? sort_by_measure(plan, chosen - plan->measures.items, true) : NULL;
}

static void settle_level(struct plan *plan, const struct arrangement *arrangement, size_t index)
{
	struct level *level = &plan->levels[index];
	const struct column *column = level->column;
	bool is_time = level->is_interval || level->is_mark;
	bool is_scale = column->field.unit != UNIT_TEXT && !(column->traits & COLUMN_OF_NAMES);
	level->top = index && arrangement->inner_top ? arrangement->inner_top : arrangement->top;
	/* Only the overview has an inner top. A --top that the user gave is kept to. */
	level->spares_last = arrangement->inner_top;
	/* Time stays whole and in order, unless nothing else is there to be sorted or cut. */
	if (is_time && plan->level_count > 1)
		level->top = 0;
	level->by_key = (is_time && plan->level_count > 1) ||
			((is_time || is_scale) && !arrangement->sort && !level->top);
	column_add_needs(column, &plan->needs);
	plan->by_part |= column->traits & COLUMN_VARIES;
	plan->whole_level_count += !plan->by_part;
}

/* Whether tallying each part would differ from tallying the request once. */
static bool needs_shares(const struct measure *measure)
{
	const struct column *column = measure->column;
	if (column->traits & COLUMN_DIVIDED)
		return !measure_is_sum(measure);
	enum aggregate aggregate = measure->aggregate;
	if (aggregate != AGGREGATE_MIN && aggregate != AGGREGATE_MAX &&
	    aggregate != AGGREGATE_SAME && aggregate != AGGREGATE_DISTINCT)
		return true;
	return column->field.unit == UNIT_OFFSET && aggregate != column->aggregate;
}

/* Only where the totals by context can then serve. The first level's figures stay the same. */
static void defer_levels(struct plan *plan)
{
	struct needs needs = { 0 };
	column_add_needs(plan->levels[0].column, &needs);
	vector_for_each(measure, &plan->measures)
		column_add_needs(measure->column, &needs);
	if (!(plan->levels[0].column->traits & COLUMN_OF_NAMES) || needs.labels & file_labels ||
	    !(plan->needs.labels & file_labels) || plan->interval_ns || plan->by_mark ||
	    plan->spreads)
		return;
	plan->deferred_count = TAKE_VALUE(plan->level_count, 1) - 1;
	plan->whole_level_count = MIN(plan->whole_level_count, 1);
	plan->needs = needs;
}

static struct error *blame(struct error *error, const char *option)
{
	return error ? error_wrap(error, "%s", option) : NULL;
}

struct error *plan_make(const struct arrangement *arrangement, const struct plan_options *options,
			struct plan *plan)
{
	plan->options = *options;
	plan->table = options->table;
	plan->interval_ns = MIN(arrangement->interval_ns, INT64_MAX / 4);
	plan->max_groups = arrangement->max_groups;
	plan->depth = arrangement->depth ? MIN(arrangement->depth, DEEPEST_TREE) : DEEPEST_TREE;
	TRY(blame(add_levels(plan, arrangement), "--by"));
	plan->by_mark = find_level(plan, "mark");
	TRY(blame(add_shown_measures(plan, arrangement->columns), "--columns"));
	plan->shown_count = plan->measures.count;
	TRY(arrangement->sort ?
		    blame(list_each(arrangement->sort, take_sort_term, plan), "--sort") :
		    add_default_sort(plan));
	for (size_t i = 0; i < plan->level_count; i++)
		settle_level(plan, arrangement, i);
	vector_for_each(measure, &plan->measures) {
		column_add_needs(measure->column, &plan->needs);
		if (trace_tables[plan->table].has_parts && needs_shares(measure))
			measure->share_index = ++plan->share_value_count;
		plan->spreads |= measure->is_spread;
		plan->has_rates |= measure->aggregate == AGGREGATE_RATE;
	}
	if (plan->spreads) {
		plan->needs.fields |= BIT(IO_TIME) | BIT(IO_SINCE_INIT);
		plan->needs.labels |= BIT(LABEL_DISK);
	}
	if (arrangement->may_defer && plan->level_count > 1)
		defer_levels(plan);
	return NULL;
}

void plan_free(struct plan *plan)
{
	vector_free(&plan->measures);
	vector_free(&plan->sort);
	pool_free(&plan->texts);
}
