#include "analysis/breakdown.h"

#include "analysis/renaming.h"
#include "query/list.h"
#include "query/pivot.h"

static bool is_amount(const struct column *column)
{
	return column->field.unit == UNIT_DURATION || column_is(column, "count") ||
	       column_is(column, "requests") ||
	       (column->field.unit == UNIT_BYTES && !column_is(column, "seek_distance"));
}

static struct error *find_metric(enum table_id table, const char *name,
				 const struct column **metric)
{
	if (strchr(name, ':'))
		return error_usage("only sums can be divided among rows; leave out '%s'",
				   strchr(name, ':'));
	TRY(column_find(table, name, metric));
	if (is_amount(*metric))
		return NULL;
	return error_usage("%s is no amount to add up; use count%s or a duration such as %s", name,
			   trace_tables[table].is_default ?
				   ", requests, size, read_size, write_size" :
				   ", a size",
			   trace_tables[table].latency_column);
}

struct error *choose_visible_metric(struct dataset *dataset, const struct selection *selection,
				    const char **metric)
{
	if (*metric)
		return NULL;
	char measures[48];
	int64_t sums[2] = { 0 };
	snprintf(measures, sizeof(measures), "%s,%s:count",
		 trace_tables[selection->table].sort_column,
		 id_column(selection->table)->field.name);
	TRY(pivot_count(dataset, selection, measures, sums));
	*metric = !sums[0] && sums[1] ? "count" : NULL;
	return NULL;
}

bool is_of_culprit(const struct column *metric)
{
	return column_is(metric, "culprit_time") || column_is(metric, "culprit_size");
}

static struct error *take_key(void *target, char *name)
{
	struct breakdown *breakdown = target;
	const struct column *column;
	TRY(column_find(breakdown->table, name, &column));
	if (breakdown->drops_pids) {
		if (column_is(column, "pid") || column_is(column, "tid") ||
		    column == id_column(breakdown->table) || column_is(column, "trace"))
			return error_usage(
				"%s differs from run to run, so nothing would match; use "
				"a name, such as process_name or thread_name",
				name);
		if (column->field.unit == UNIT_INSTANT && !column_is(column, "interval"))
			return error_usage(
				"%s differs from run to run, so nothing would match; use mark, or --interval",
				name);
		if (column_is(column, "process"))
			column = column_named(breakdown->table, "process_name");
	}
	if (breakdown_has(breakdown, column->field.name))
		return error_usage("%s is named twice; group by it once", column->field.name);
	if (breakdown->key_count == MAX_KEYS)
		return error_usage("there are more than %d columns to group by", MAX_KEYS);
	breakdown->keys[breakdown->key_count++] = column;
	return NULL;
}

struct error *breakdown_parse(struct breakdown *breakdown, const char *metric, const char *by)
{
	struct error *error = find_metric(
		breakdown->table, metric ? metric : trace_tables[breakdown->table].sort_column,
		&breakdown->metric);
	if (error)
		return error_wrap(error, "--metric");
	error = strcmp(by, "none") ? list_each(by, take_key, breakdown) : NULL;
	return error ? error_wrap(error, "--by") : NULL;
}

bool breakdown_has(const struct breakdown *breakdown, const char *column)
{
	for (size_t i = 0; i < breakdown->key_count; i++) {
		if (column_is(breakdown->keys[i], column))
			return true;
	}
	return false;
}

struct detail_use breakdown_detail_use(const struct breakdown *breakdown,
				       const struct selection *selection)
{
	struct detail_use use = { selection, column_details(breakdown->table, breakdown->metric) };
	for (size_t i = 0; i < breakdown->key_count; i++)
		use.summed |= column_details(breakdown->table, breakdown->keys[i]);
	use.reads[breakdown->table] = true;
	return use;
}

struct walk {
	const struct breakdown *breakdown;
	const struct plan *plan;
	struct pool *texts;
	size_t count_index,
		requests_index; /* among the measures, of which the metric is the first */
	struct breakdown_leaf leaf;
	bool has_amounts;
};

static void walk_free(struct walk *walk)
{
	vector_free(&walk->leaf.merged);
}

static size_t measure_index(const struct plan *plan, const char *name)
{
	size_t index = 0;
	while (!column_is(plan->measures.items[index].column, name))
		index++;
	return index;
}

static struct error *read_keys(struct walk *walk, const int64_t *values)
{
	const struct breakdown *breakdown = walk->breakdown;
	for (size_t i = 0; i < breakdown->key_count; i++) {
		struct cell *key = &walk->leaf.keys[i];
		*key = column_cell(walk->plan->levels[i].column, walk->texts, values[i]);
		if (!breakdown->drops_pids || !column_has_pids(breakdown->keys[i]) ||
		    key->type != CELL_TEXT)
			continue;
		size_t length = length_without_pid(key->text);
		int64_t name = UNKNOWN;
		if (length)
			TRY(pool_add_bytes(walk->texts, key->text, length, &name));
		*key = text_cell(pool_text(walk->texts, name));
	}
	return NULL;
}

static struct error *check_amount(struct walk *walk, struct cell cell, int64_t *amount)
{
	if (cell.type == CELL_REAL || (cell.type == CELL_INTEGER && cell.integer < 0))
		return error_new("a sum of %s is negative or beyond 64 bits; the trace is damaged",
				 walk->breakdown->metric->field.name);
	*amount = cell.type == CELL_INTEGER ? cell.integer : 0;
	return NULL;
}

static struct error *read_sum(struct walk *walk, struct group *group, size_t index, int64_t *sum)
{
	struct cell cell = tally_result(&group->tallies[index], &walk->plan->measures.items[index]);
	walk->has_amounts |= !index && cell.type == CELL_INTEGER;
	return check_amount(walk, cell, sum);
}

static struct error *read_group(struct walk *walk, struct group *group)
{
	struct breakdown_leaf *leaf = &walk->leaf;
	TRY(read_sum(walk, group, 0, &leaf->weight.amount));
	TRY(read_sum(walk, group, walk->count_index, &leaf->weight.count));
	TRY(read_sum(walk, group, walk->requests_index, &leaf->weight.requests));
	size_t amount_index = walk->plan->measures.items[0].share_index;
	leaf->merged.count = 0;
	for (size_t at = 0; at < group->shares.values.count; at += share_length(walk->plan)) {
		const int64_t *share = group->shares.values.items + at;
		struct merged_request request = { share[0] };
		int64_t amount = amount_index ? share[amount_index] : UNKNOWN;
		walk->has_amounts |= known(amount);
		TRY(check_amount(walk, integer_cell(amount), &request.amount));
		TRY(vector_push(&leaf->merged, request));
	}
	return NULL;
}

struct error *breakdown_each(const struct breakdown *breakdown, struct dataset *dataset,
			     const struct selection *selection, breakdown_visitor *visit,
			     void *target)
{
	const char *metric = breakdown->metric->field.name;
	char by[MAX_KEYS * 24] = "none", *end = by, measures[48];
	for (size_t i = 0; i < breakdown->key_count; i++) {
		const struct column *key = breakdown->keys[i];
		end = stpcpy(stpcpy(end, i ? "," : ""),
			     column_is(key, "path_tree") ? "path" : key->field.name);
	}
	const struct trace_table *table = &trace_tables[breakdown->table];
	const char *requests = table->has_parts ? "requests" : "count";
	snprintf(measures, sizeof(measures), "%s,count,%s", metric, requests);
	AUTO(pivot_free) struct pivot *pivot = NULL;
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(pivot_gather(
		dataset, selection,
		&(struct arrangement){ by, measures, .interval_ns = breakdown->interval_ns }, true,
		&filters, &pivot));
	if (pivot_is_empty(pivot))
		return NULL;
	const struct plan *plan = &pivot->plan;
	/* The pivot adds a level of its own to tell apart the I/Os of several traces. */
	if (plan->level_count != breakdown->key_count)
		return error_usage("--by: name trace before %s, since each trace numbers its own",
				   id_column(breakdown->table)->field.name);
	__attribute__((cleanup(walk_free))) struct walk walk = { breakdown, plan, &dataset->texts,
								 measure_index(plan, "count"),
								 measure_index(plan, requests) };
	for (size_t i = 0; i < pivot->groups.count; i++) {
		TRY(read_keys(&walk, map_key_at(&pivot->groups, i)));
		TRY(read_group(&walk, map_value_at(&pivot->groups, i)));
		TRY(visit(target, &walk.leaf));
	}
	if (!walk.has_amounts && !is_of_culprit(breakdown->metric))
		return error_new("%s has no %s for any of the selected %s; choose another --metric",
				 dataset->sources.items[0].facts->path, metric, table->plural);
	return NULL;
}

struct error *merged_add(struct merged_entries *entries, size_t run, size_t row,
			 const struct breakdown_leaf *leaf)
{
	vector_for_each(request, &leaf->merged)
		TRY(vector_push(&entries->list, (struct merged_entry){ run, row, *request }));
	return NULL;
}

static int compare_requests(const struct merged_entry *a, const struct merged_entry *b)
{
	return a->run != b->run ? COMPARE(a->run, b->run) :
				  COMPARE(a->request.number, b->request.number);
}

static int compare_entries(const void *left, const void *right)
{
	const struct merged_entry *a = left, *b = right;
	int order = compare_requests(a, b);
	return order ? order : COMPARE(a->row, b->row);
}

void merged_sort(struct merged_entries *entries, size_t first)
{
	if (entries->list.count == first)
		return;
	struct merged_entry *items = entries->list.items;
	qsort(items + first, entries->list.count - first, sizeof(*items), compare_entries);
	size_t last = first;
	for (size_t i = first + 1; i < entries->list.count; i++) {
		if (compare_entries(&items[last], &items[i]))
			items[++last] = items[i];
	}
	entries->list.count = last + 1;
}

size_t merged_request_end(const struct merged_entries *entries, size_t index)
{
	size_t end = index + 1;
	while (end < entries->list.count &&
	       !compare_requests(&entries->list.items[index], &entries->list.items[end]))
		end++;
	return end;
}
