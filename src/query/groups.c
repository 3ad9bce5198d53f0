#include "query/groups.h"

#include "query/getters.h"
#include "query/parallel.h"
#include "query/spread.h"

struct error *group_absorb(const struct plan *plan, struct group *group, struct group *other)
{
	group->row_count += other->row_count;
	for (size_t i = 0; i < plan->measures.count; i++)
		TRY(tally_absorb(&group->tallies[i], &plan->measures.items[i], &other->tallies[i]));
	return shares_absorb(&group->shares, &other->shares);
}

void group_release(const struct plan *plan, struct group *group)
{
	vector_free(&group->shares.values);
	for (size_t i = 0; i < plan->measures.count; i++)
		tally_free(&group->tallies[i], &plan->measures.items[i]);
}

struct map groups_new(const struct plan *plan)
{
	return (struct map){ plan->level_count * sizeof(int64_t), group_size(plan) };
}

void groups_free(const struct plan *plan, struct map *groups)
{
	for (size_t i = 0; i < groups->count; i++)
		group_release(plan, map_value_at(groups, i));
	map_free(groups);
}

struct error *check_group_count(const struct plan *plan, const struct map *groups)
{
	if (!plan->max_groups || groups->count <= plan->max_groups)
		return NULL;
	return error_usage("that makes more than %s groups; %s, or select fewer I/Os",
			   format_count(plan->max_groups).text,
			   plan->interval_ns ? "lengthen the interval" : "group by fewer columns");
}

bool make_key(const struct pivot_pass *pass, const struct io_row *row, int64_t *key)
{
	const struct plan *plan = pass->plan;
	bool changed = false;
	for (size_t i = 0; i < plan->level_count; i++) {
		int64_t value = column_value(plan->levels[i].column, pass->filter->source,
					     i < plan->whole_level_count ? whole_row(row) : row);
		if (plan->levels[i].is_interval)
			value = interval_start(value, plan->interval_ns);
		changed |= key[i] != value;
		key[i] = value;
	}
	return changed;
}

/* Gathers one range of ids, or spreads busy time, into groups of its own. */
struct worker {
	const struct pivot_pass *pass;
	bool spreads;
	struct scan scan;
	struct map groups;
	/* Where the context alone decides the group: by context, its offset in the map, or 0. */
	size_t *group_offsets;
	int64_t key[MAX_LEVELS];
	struct group *last_group; /* of that key: neighbouring rows often share one */
};

static bool context_decides_group(const struct plan *plan)
{
	for (size_t i = 0; i < plan->level_count; i++) {
		if (!(plan->levels[i].column->traits & COLUMN_OF_CONTEXT))
			return false;
	}
	return true;
}

static struct group *find_group(struct worker *worker, const struct io_row *row)
{
	size_t *offset =
		worker->group_offsets ? &worker->group_offsets[row->field[IO_CONTEXT]] : NULL;
	if (offset && *offset)
		return (struct group *)(worker->groups.entries + *offset - 1);
	if (make_key(worker->pass, row, worker->key) || !worker->last_group)
		worker->last_group = map_put(&worker->groups, worker->key, NULL);
	if (worker->last_group && offset)
		*offset = (char *)worker->last_group - worker->groups.entries + 1;
	return worker->last_group;
}

static struct error *add_share(const struct pivot_pass *pass, const struct io_row *part,
			       struct group *group)
{
	return shares_add(&group->shares, pass->plan, pass->earlier_ids + part->field[IO_ID],
			  pass->filter->source, part);
}

static struct error *add_row(void *target, const struct io_row *row)
{
	struct worker *worker = target;
	const struct filter *filter = worker->pass->filter;
	if (!filter_admits(filter, row))
		return NULL;
	struct group *group = find_group(worker, row);
	if (!group)
		return error_no_memory();
	const struct plan *plan = worker->pass->plan;
	if (!group->row_count++)
		TRY(check_group_count(plan, &worker->groups));
	for (size_t i = 0; i < plan->measures.count; i++) {
		const struct measure *measure = &plan->measures.items[i];
		if (row->request && measure->share_index)
			continue;
		if (measure->is_spread && known(row->field[IO_BUSY]) &&
		    straddles(worker->pass, row))
			TRY(tally_add(&group->tallies[i], measure, 0));
		else if (measure->aggregate == AGGREGATE_RATIO)
			tally_add_ratio(
				&group->tallies[i],
				column_value(measure->column, filter->source, row),
				measure->column->get_divisor(measure->column, filter->source, row),
				measure->column->get_unsettled(measure->column, filter->source,
							       row));
		else
			TRY(tally_add(&group->tallies[i], measure,
				      column_value(measure->column, filter->source, row)));
	}
	return row->request && plan->share_value_count ? add_share(worker->pass, row, group) : NULL;
}

static bool totals_hold(const struct measure *measure)
{
	const struct column *column = measure->column;
	if (column->traits & COLUMN_OF_CONTEXT)
		return measure->aggregate == AGGREGATE_DISTINCT ||
		       measure->aggregate == AGGREGATE_SAME;
	if (column_is(column, "io_time"))
		return measure_is_sum(measure) || measure->aggregate == AGGREGATE_AVG ||
		       measure->aggregate == AGGREGATE_MAX;
	return column->traits & COLUMN_IN_TOTALS && measure_is_sum(measure);
}

static bool totals_suffice(const struct pivot_pass *pass)
{
	vector_for_each(measure, &pass->plan->measures) {
		if (!totals_hold(measure))
			return false;
	}
	return pass->plan->table == TABLE_DISK_IO && context_decides_group(pass->plan) &&
	       !filter_limits_time(pass->filter) && !pass->filter->condition &&
	       !pass->filter->predicate;
}

/* Of the measures that totals_hold() passes, what is left for the last two branches is io_time. */
static struct error *add_total(void *target, const struct context_total *total)
{
	struct worker *worker = target;
	const struct filter *filter = worker->pass->filter;
	const struct io_row row = {
		.field = { [IO_CONTEXT] = total->context,
			   [IO_SIZE] = total->size_bytes,
			   [IO_SERVICE] = total->service_ns,
			   [IO_BUSY] = total->busy_ns },
		.meets_condition = true,
	};
	if (!filter_admits(filter, &row))
		return NULL;
	struct group *group = find_group(worker, &row);
	if (!group)
		return error_no_memory();
	group->row_count += MIN(MAX(total->count, 1), filter->source->facts->last_io_id);
	const struct plan *plan = worker->pass->plan;
	for (size_t i = 0; i < plan->measures.count; i++) {
		const struct measure *measure = &plan->measures.items[i];
		const struct column *column = measure->column;
		struct tally *tally = &group->tallies[i];
		if (column->get == get_count || column->get == get_merged) {
			TRY(tally_add(tally, measure,
				      column->get == get_count ? total->count : total->merged));
		} else if (column->get == get_one) {
			int64_t part_count = sum_of_known(total->count, total->merged);
			tally_add_sum(tally, part_count, part_count);
		} else if (column->traits & (COLUMN_IN_TOTALS | COLUMN_OF_CONTEXT)) {
			TRY(tally_add(tally, measure, column_value(column, filter->source, &row)));
		} else if (measure->aggregate == AGGREGATE_MAX) {
			TRY(tally_add(tally, measure, total->io_time_max_ns));
		} else if (known(total->io_time_ns)) {
			tally_add_sum(tally, total->io_time_ns, total->timed);
		}
	}
	return NULL;
}

/* The stored totals count a request again for each part. This turns those into shares. */
static struct error *correct_total(void *target, const struct io_row *part)
{
	struct worker *worker = target;
	const struct pivot_pass *pass = worker->pass;
	if (!filter_admits(pass->filter, part))
		return NULL;
	struct group *group = find_group(worker, part);
	if (!group)
		return error_no_memory();
	for (size_t i = 0; i < pass->plan->measures.count; i++) {
		const struct measure *measure = &pass->plan->measures.items[i];
		int64_t value = measure->share_index ?
					column_value(measure->column, pass->filter->source, part) :
					UNKNOWN;
		if (known(value))
			tally_add_sum(&group->tallies[i], -value, -1);
	}
	return add_share(pass, part, group);
}

static struct error *work(void *item, struct trace *trace)
{
	struct worker *worker = item;
	if (worker->spreads)
		return spread_busy_time(worker->pass, trace, &worker->groups);
	size_t context_count = worker->pass->filter->source->labels.context_count;
	if (context_decides_group(worker->pass->plan) &&
	    !(worker->group_offsets = calloc(context_count, sizeof(*worker->group_offsets))))
		return error_no_memory();
	struct error *error = trace_scan(trace, &worker->scan);
	free(TAKE(worker->group_offsets));
	return error;
}

/* Empties `other`, even on failure. */
static struct error *merge_groups(const struct plan *plan, struct map *groups, struct map *other)
{
	if (!groups->count) {
		struct map empty = *groups;
		*groups = *other;
		*other = empty;
	}
	struct error *error = NULL;
	for (size_t i = 0; !error && i < other->count; i++) {
		struct group *group = map_put(groups, map_key_at(other, i), NULL);
		error = group ? group_absorb(plan, group, map_value_at(other, i)) :
				error_no_memory();
	}
	groups_free(plan, other);
	return error;
}

static void assign_range(struct worker *worker, int64_t index, int64_t count)
{
	const struct pivot_pass *pass = worker->pass;
	struct scan *scan = &worker->scan;
	*scan = filter_scan(pass->filter);
	scan->first_id = share_start(pass->filter->first_id, pass->filter->last_id, index, count);
	scan->last_id =
		share_start(pass->filter->first_id, pass->filter->last_id, index + 1, count) - 1;
	scan->fields = pass->plan->needs.fields;
	scan->parts = pass->parts;
	scan->visit = add_row;
	scan->target = worker;
}

static struct error *scan_in_parallel(const struct pivot_pass *pass, struct map *groups)
{
	size_t threads = threads_for_rows(pass->filter->last_id - pass->filter->first_id + 1);
	size_t ranges = MAX(1, threads - pass->plan->spreads), count = ranges + pass->plan->spreads;
	struct worker workers[MAX_THREADS];
	for (size_t i = 0; i < count; i++) {
		workers[i] = (struct worker){ pass, i >= ranges, .groups = groups_new(pass->plan) };
		if (i < ranges)
			assign_range(&workers[i], i, ranges);
	}
	struct error *error = run_in_parallel(pass->filter->source->trace, workers,
					      sizeof(*workers), count, work);
	for (size_t i = 0; i < count; i++)
		error = error_first(error, merge_groups(pass->plan, groups, &workers[i].groups));
	return error;
}

struct error *gather_rows(const struct pivot_pass *pass, struct map *groups)
{
	if (!totals_suffice(pass))
		return scan_in_parallel(pass, groups);
	struct worker worker = { pass, .groups = groups_new(pass->plan) };
	const struct source *source = pass->filter->source;
	struct error *error = trace_scan_totals(source->trace, add_total, &worker);
	if (!error && source->facts->has_parts && pass->plan->share_value_count) {
		assign_range(&worker, 0, 1);
		worker.scan.parts = PARTS_ONLY;
		worker.scan.visit = correct_total;
		error = trace_scan(source->trace, &worker.scan);
	}
	return error_first(error, merge_groups(pass->plan, groups, &worker.groups));
}
