/* Fills a pivot's groups, on several threads or from the stored totals. */
#include "query/parallel.h"
#include "query/single_rows.h"
#include "query/spread.h"

struct known_group {
	int64_t context;
	size_t offset; /* in the map of groups, plus 1 */
};

#define BATCH_ROWS 32

struct batched_row {
	struct io_row row;
	int64_t key[MAX_LEVELS];
};

/* Gathers one range of ids, or spreads busy time, into groups of its own. */
struct worker {
	const struct pivot_pass *pass;
	struct scan scan;
	struct map groups;
	/* Where names alone decide the group: the last one found for each file, or each context. */
	struct known_group *known_groups;
	enum io_field known_by;
	bool groups_by_context;
	bool spreads, reads_segments;
	struct row_cutter cutter;
	VECTOR(struct batched_row) batch; /* once there are many groups */
	const int64_t *file_labels;	  /* one of those that the key is made of; or NULL */
	int64_t key[MAX_LEVELS];
	struct group *last_group; /* of that key: neighbouring rows often share one */
};

static bool names_decide_group(const struct plan *plan)
{
	for (size_t i = 0; i < plan->level_count; i++) {
		if (!(plan->levels[i].column->traits & COLUMN_OF_NAMES))
			return false;
	}
	return true;
}

static struct group *find_group(struct worker *worker, const struct io_row *row)
{
	struct known_group *seen =
		worker->known_groups ? &worker->known_groups[row->field[worker->known_by]] : NULL;
	int64_t context = worker->groups_by_context ? row->field[IO_CONTEXT] : 0;
	if (seen && seen->offset && seen->context == context)
		return (struct group *)(worker->groups.entries + seen->offset - 1);
	if (make_key(worker->pass, row, worker->key) || !worker->last_group)
		worker->last_group = map_put(&worker->groups, worker->key, NULL);
	if (worker->last_group && seen)
		*seen = (struct known_group){ context, (char *)worker->last_group -
							       worker->groups.entries + 1 };
	return worker->last_group;
}

static struct error *add_share(const struct pivot_pass *pass, const struct io_row *part,
			       struct group *group)
{
	return shares_add(&group->shares, pass->plan, pass->earlier_ids + part->field[IO_ID],
			  pass->filter, part);
}

static inline struct error *add_to_group(struct worker *worker, const struct io_row *row,
					 struct group *group)
{
	if (!group)
		return error_no_memory();
	const struct filter *filter = worker->pass->filter;
	const struct plan *plan = worker->pass->plan;
	if (!group->row_count++)
		TRY(check_group_count(plan, &worker->groups));
	bool is_late = filter_finds_late(filter, row);
	for (size_t i = 0; i < plan->measures.count; i++) {
		const struct measure *measure = &plan->measures.items[i];
		if (row->request && measure->share_index)
			continue;
		if (is_late && measure_stops_at_end(measure))
			TRY(tally_add(&group->tallies[i], measure, 0));
		else if (measure->aggregate == AGGREGATE_RATIO)
			tally_add_ratio(&group->tallies[i],
					column_value(measure->column, filter->source, row),
					measure->column->get_divisor(measure->column->slots,
								     filter->source, row),
					measure->column->get_unsettled(measure->column->slots,
								       filter->source, row));
		else if (measure->aggregate == AGGREGATE_AVG && measure->column->get_single)
			tally_add_sum(&group->tallies[i],
				      column_value(measure->column, filter->source, row),
				      row->field[measure->column->slots.second]);
		else
			TRY(tally_add(&group->tallies[i], measure,
				      measure_value(measure, filter->source, row)));
	}
	return row->request && plan->share_value_count ? add_share(worker->pass, row, group) : NULL;
}

/* Each row would wait for memory several times. Those of a batch wait side by side. */
static struct error *add_batch(struct worker *worker)
{
	size_t count = TAKE_VALUE(worker->batch.count, 0);
	struct batched_row *rows = worker->batch.items;
	for (size_t i = 0; i < count; i++)
		make_key(worker->pass, &rows[i].row, rows[i].key);
	for (size_t i = 0; i < count; i++)
		map_prefetch_slot(&worker->groups, rows[i].key);
	for (size_t i = 0; i < count; i++)
		map_prefetch_entry(&worker->groups, rows[i].key);
	worker->last_group = NULL;
	for (size_t i = 0; i < count; i++)
		TRY(add_to_group(worker, &rows[i].row,
				 map_put(&worker->groups, rows[i].key, NULL)));
	return NULL;
}

static struct error *add_to_batch(struct worker *worker, const struct io_row *row)
{
	if (!worker->batch.items &&
	    !(worker->batch.items = calloc(BATCH_ROWS, sizeof(*worker->batch.items))))
		return error_no_memory();
	worker->batch.items[worker->batch.count++].row = *row;
	const int64_t *labels = worker->file_labels;
	if (labels)
		__builtin_prefetch(&labels[row->field[IO_FILE]]);
	return worker->batch.count == BATCH_ROWS ? add_batch(worker) : NULL;
}

static struct error *add_row(void *target, const struct io_row *row)
{
	struct worker *worker = target;
	if (!filter_admits(worker->pass->filter, row))
		return NULL;
	struct group *group;
	if (worker->cutter.due_count)
		TRY(row_cutter_find(&worker->cutter, &worker->groups, row, worker->key, &group));
	else if (worker->groups.count >= MAP_PREFETCH_COUNT && !row->request)
		return add_to_batch(worker, row);
	else
		group = find_group(worker, row);
	return add_to_group(worker, row, group);
}

static bool totals_hold(const struct measure *measure)
{
	const struct column *column = measure->column;
	if (column->traits & COLUMN_OF_NAMES)
		return measure->aggregate == AGGREGATE_DISTINCT ||
		       measure->aggregate == AGGREGATE_SAME;
	if (column_is(column, "io_time"))
		return measure_is_sum(measure) || measure->aggregate == AGGREGATE_AVG ||
		       measure->aggregate == AGGREGATE_MAX;
	return column->traits & COLUMN_IN_TOTALS && measure_is_sum(measure);
}

static bool totals_hold_all(const struct pivot_pass *pass)
{
	vector_for_each(measure, &pass->plan->measures) {
		if (!totals_hold(measure))
			return false;
	}
	return trace_tables[pass->plan->table].has_totals && filter_tests_only_names(pass->filter);
}

static bool needs_files(const struct pivot_pass *pass)
{
	return pass->plan->needs.labels & file_labels || filter_tests_files(pass->filter);
}

static bool totals_suffice(const struct pivot_pass *pass)
{
	return totals_hold_all(pass) && names_decide_group(pass->plan) &&
	       !filter_limits_time(pass->filter);
}

static bool segments_suffice(const struct pivot_pass *pass)
{
	for (size_t i = 0; i < pass->plan->level_count; i++) {
		const struct level *level = &pass->plan->levels[i];
		if (!(level->column->traits & COLUMN_OF_NAMES) && !level->is_interval &&
		    !level->is_mark)
			return false;
	}
	return totals_hold_all(pass) && !needs_files(pass);
}

/* Of the measures that totals_hold() passes, what is left for the last two branches is io_time. */
static struct error *add_total(void *target, const struct io_row *names, const struct total *total)
{
	struct worker *worker = target;
	const struct filter *filter = worker->pass->filter;
	struct io_row row = *names;
	row.field[IO_SIZE] = total->size_bytes;
	row.field[IO_SERVICE] = total->service_ns;
	row.field[IO_BUSY] = total->busy_ns;
	if (!filter_admits(filter, &row))
		return NULL;
	struct group *group = find_group(worker, &row);
	if (!group)
		return error_no_memory();
	group->row_count +=
		MIN(MAX(total->count, 1), filter->source->facts->last_ids[TABLE_DISK_IO]);
	const struct plan *plan = worker->pass->plan;
	TRY(check_group_count(plan, &worker->groups));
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
		} else if (column->traits & (COLUMN_IN_TOTALS | COLUMN_OF_NAMES)) {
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

static struct error *add_segment_total(void *target, const struct io_row *names,
				       const struct segment_total *total)
{
	return add_total(target, names, &total->total);
}

static struct error *read_segments_and_rows(struct worker *worker, struct trace *trace)
{
	struct scan *scan = &worker->scan;
	struct periods periods = periods_of(worker->pass);
	AUTO_DIVISION struct row_division division = { 0 };
	TRY(divide_rows(worker->pass->segments, (struct id_range){ scan->first_id, scan->last_id },
			&periods, &division));
	TRY(trace_scan_segments(trace, &division.totalled, false, add_segment_total, worker));
	return scan_untotalled_rows(trace, &division, *scan);
}

static struct error *work(void *item, struct trace *trace)
{
	struct worker *worker = item;
	if (worker->spreads)
		return spread_busy_time(worker->pass, trace, &worker->groups);
	const struct plan *plan = worker->pass->plan;
	struct needs needs = { 0 };
	for (size_t i = 0; i < plan->level_count; i++)
		column_add_needs(plan->levels[i].column, &needs);
	worker->known_by = needs.labels & file_labels ? IO_FILE : IO_CONTEXT;
	worker->groups_by_context = needs.labels & ~file_labels;
	size_t count = name_count(worker->pass->filter->source->facts, worker->known_by);
	if (names_decide_group(plan) &&
	    !(worker->known_groups = calloc(count, sizeof(*worker->known_groups))))
		return error_no_memory();
	for (int label = 0; label < LABEL_COUNT; label++) {
		if (needs.labels & file_labels & BIT(label))
			worker->file_labels = worker->pass->filter->source->labels.values[label];
	}
	worker->cutter = row_cutter_new(worker->pass);
	struct error *error = worker->reads_segments ? read_segments_and_rows(worker, trace) :
						       trace_scan(trace, &worker->scan);
	if (!error)
		error = add_batch(worker);
	vector_free(&worker->batch);
	row_cutter_free(&worker->cutter);
	free(TAKE(worker->known_groups));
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
		map_prefetch_slot(groups, map_key_at(other, MIN(i + BATCH_ROWS, other->count - 1)));
		map_prefetch_entry(groups,
				   map_key_at(other, MIN(i + BATCH_ROWS / 2, other->count - 1)));
		struct group *group = map_put(groups, map_key_at(other, i), NULL);
		error = group ? group_absorb(plan, group, map_value_at(other, i)) :
				error_no_memory();
	}
	groups_free(plan, other);
	return error;
}

/* A rollup that two workers shared would have to be scanned. */
static int64_t range_start(const struct worker *worker, int64_t index, int64_t count)
{
	const struct filter *filter = worker->pass->filter;
	int64_t id = share_start(filter->first_id, filter->last_id, index, count);
	if (!worker->reads_segments || index == count)
		return id;
	vector_for_each(segment, worker->pass->segments) {
		if (segment->has_totals && segment->ids.first <= id && id <= segment->ids.last)
			return MAX(segment->ids.first, filter->first_id);
	}
	return id;
}

static void assign_range(struct worker *worker, int64_t index, int64_t count)
{
	const struct pivot_pass *pass = worker->pass;
	struct scan *scan = &worker->scan;
	*scan = filter_scan(pass->filter);
	scan->first_id = range_start(worker, index, count);
	scan->last_id = range_start(worker, index + 1, count) - 1;
	scan->fields = pass->plan->needs.fields;
	scan->parts = pass->parts;
	scan->visit = add_row;
	scan->target = worker;
}

static struct error *scan_in_parallel(const struct pivot_pass *pass, const id_ranges *within,
				      struct map *groups)
{
	size_t threads = threads_for_rows(pass->filter->last_id - pass->filter->first_id + 1);
	size_t ranges = MIN(threads, (size_t)MAX_THREADS - pass->plan->spreads),
	       count = ranges + pass->plan->spreads;
	struct worker workers[MAX_THREADS];
	for (size_t i = 0; i < count; i++) {
		workers[i] = (struct worker){ pass, .groups = groups_new(pass->plan),
					      .spreads = i >= ranges,
					      .reads_segments = !within && segments_suffice(pass) };
		if (i < ranges)
			assign_range(&workers[i], i, ranges);
		workers[i].scan.within = within;
	}
	struct error *error = run_in_parallel(pass->filter->source->trace, workers,
					      sizeof(*workers), count, work);
	for (size_t i = 0; i < count; i++)
		error = error_first(error, merge_groups(pass->plan, groups, &workers[i].groups));
	return error;
}

struct error *gather_rows(const struct pivot_pass *pass, struct map *groups)
{
	const struct source *source = pass->filter->source;
	if (!totals_suffice(pass)) {
		AUTO_VECTOR segment_list segments = { 0 };
		struct periods periods = periods_of(pass);
		if (pass->plan->spreads || segments_suffice(pass))
			TRY(list_segments_for(source->trace, &periods, pass->parts, &segments));
		struct pivot_pass with_segments = *pass;
		with_segments.segments = &segments;
		return scan_in_parallel(&with_segments, NULL, groups);
	}
	bool by_file = needs_files(pass);
	if (by_file && source->facts->gaps.count)
		TRY(scan_in_parallel(pass, &source->facts->gaps, groups));
	struct worker worker = { pass, .groups = groups_new(pass->plan) };
	struct error *error = trace_scan_totals(source->trace, by_file, add_total, &worker);
	if (!error && source->facts->has_parts && pass->plan->share_value_count) {
		assign_range(&worker, 0, 1);
		worker.scan.parts = PARTS_AS_ROWS;
		worker.scan.only_merged = true;
		worker.scan.within = by_file ? &source->facts->in_file_totals : NULL;
		worker.scan.visit = correct_total;
		error = trace_scan(source->trace, &worker.scan);
	}
	return error_first(error, merge_groups(pass->plan, groups, &worker.groups));
}
