#include "query/lanes.h"

#include "base/text.h"
#include "ledger/io_wait.h"

#define LABELS                                                                                  \
	(BIT(LABEL_THREAD) | BIT(LABEL_PROCESS) | BIT(LABEL_PROCESS_IN_ROLE) | BIT(LABEL_PID) | \
	 BIT(LABEL_TID) | BIT(LABEL_REASON) | BIT(LABEL_STATE))

struct sleeper {
	int64_t label; /* the id of its text */
	int64_t longest_ns;
	bool is_highlighted;
	size_t lane;
};

struct lane_maker {
	const struct dataset *dataset;
	struct time_columns columns;
	struct lanes *lanes;
	struct filters filters;
	struct predicate *highlight;
	struct predicate_needs needs;
	struct map sleepers; /* by label */
};

static void lane_maker_free(struct lane_maker *maker)
{
	filters_free(&maker->filters);
	predicate_free(maker->highlight);
	map_free(&maker->sleepers);
}

/* A database's processes all have one name, and only their roles tell them apart. */
static int64_t thread_label(const struct source *source, const struct io_row *row)
{
	int64_t role = row_label(source, LABEL_PROCESS_IN_ROLE, row);
	int64_t thread = row_label(source, LABEL_THREAD, row);
	if (known(role) && row_label(source, LABEL_PID, row) == row_label(source, LABEL_TID, row))
		return role;
	return known(thread) ? thread : row_label(source, LABEL_PROCESS, row);
}

struct wait {
	int64_t label, start_ns, end_ns;
	bool is_highlighted;
};

/* False if it is not drawn. */
static bool read_wait(const struct lane_maker *maker, const struct io_row *row, struct wait *wait)
{
	const struct filter *filter = maker->filters.list.items;
	const struct source *source = filter->source;
	int64_t end_ns = row->field[IO_TIME], length_ns = row->field[WAIT_TIME];
	if (row_label(source, LABEL_STATE, row) == source->summed_word || length_ns < 0 ||
	    length_ns > MAX_TIME_NS || end_ns < maker->columns.from_ns ||
	    !filter_admits(filter, row))
		return false;
	*wait = (struct wait){ thread_label(source, row), end_ns - length_ns, end_ns,
			       !maker->highlight || predicate_truth(maker->highlight, filter->texts,
								    source, row) == IS_TRUE };
	return wait->start_ns < maker->columns.to_ns;
}

static struct error *note_sleeper(void *target, const struct io_row *row)
{
	struct lane_maker *maker = target;
	struct wait wait;
	if (!read_wait(maker, row, &wait))
		return NULL;
	struct sleeper *sleeper = map_put(&maker->sleepers, &wait.label, NULL);
	if (!sleeper)
		return error_no_memory();
	sleeper->label = wait.label;
	sleeper->longest_ns = MAX(sleeper->longest_ns, wait.end_ns - wait.start_ns);
	sleeper->is_highlighted |= wait.is_highlighted;
	return NULL;
}

static int compare_stalls(const void *left, const void *right)
{
	const struct sleeper *a = *(struct sleeper *const *)left;
	const struct sleeper *b = *(struct sleeper *const *)right;
	return a->longest_ns != b->longest_ns ? COMPARE(b->longest_ns, a->longest_ns) :
						COMPARE(a->label, b->label);
}

static int compare_claims(const void *left, const void *right)
{
	const struct sleeper *a = *(struct sleeper *const *)left;
	const struct sleeper *b = *(struct sleeper *const *)right;
	return a->is_highlighted != b->is_highlighted ? b->is_highlighted - a->is_highlighted :
							compare_stalls(left, right);
}

static struct error *add_lane(struct lane_maker *maker, const struct sleeper *sleeper)
{
	struct lanes *lanes = maker->lanes;
	TRY(vector_push(&lanes->list, (struct lane){ 0 }));
	struct lane *lane = &lanes->list.items[lanes->list.count - 1];
	if (sleeper) {
		const char *label = pool_text(&maker->dataset->texts, sleeper->label);
		if (!(lane->label = strdup(label ? label : "[unknown]")))
			return error_no_memory();
	}
	lane->cells = calloc(maker->columns.count, sizeof(*lane->cells));
	return lane->cells ? NULL : error_no_memory();
}

/* A highlighted thread has first claim to a lane, but that does not change their order. */
static struct error *assign_lanes(struct lane_maker *maker, size_t max_lanes)
{
	AUTO_VECTOR VECTOR(struct sleeper *) ranked = { 0 };
	for (size_t i = 0; i < maker->sleepers.count; i++)
		TRY(vector_push(&ranked, map_value_at(&maker->sleepers, i)));
	vector_sort(&ranked, compare_claims);
	size_t own_count = ranked.count > max_lanes ? max_lanes - 1 : ranked.count;
	if (own_count > 1)
		qsort(ranked.items, own_count, sizeof(struct sleeper *), compare_stalls);
	for (size_t i = 0; i < ranked.count; i++) {
		ranked.items[i]->lane = MIN(i, own_count);
		if (i <= own_count)
			TRY(add_lane(maker, i < own_count ? ranked.items[i] : NULL));
	}
	maker->lanes->other_count = ranked.count - own_count;
	return NULL;
}

static struct error *bin_wait(void *target, const struct io_row *row)
{
	struct lane_maker *maker = target;
	const struct time_columns *columns = &maker->columns;
	struct wait wait;
	const struct sleeper *sleeper =
		read_wait(maker, row, &wait) ? map_get(&maker->sleepers, &wait.label) : NULL;
	if (!sleeper)
		return NULL;
	int64_t reason = row_label(maker->filters.list.items->source, LABEL_REASON, row);
	struct lane_cell own = { 0, row->field[IO_ID], wait.end_ns - wait.start_ns,
				 word_number(pool_text(&maker->dataset->texts, reason),
					     wait_reason_names, REASON_COUNT),
				 wait.is_highlighted };
	int64_t from_ns = MAX(wait.start_ns, columns->from_ns) - columns->from_ns;
	int64_t to_ns = MIN(wait.end_ns, columns->to_ns) - columns->from_ns;
	for (int64_t column = from_ns / columns->column_ns;
	     column * columns->column_ns < MAX(to_ns, from_ns + 1); column++) {
		struct lane_cell *cell = &maker->lanes->list.items[sleeper->lane].cells[column];
		own.asleep_ns =
			MIN(cell->asleep_ns + MIN(to_ns, (column + 1) * columns->column_ns) -
				    MAX(from_ns, column * columns->column_ns),
			    columns->column_ns);
		cell->asleep_ns = own.asleep_ns;
		if (!cell->wait_id || own.is_highlighted > cell->is_highlighted ||
		    (own.is_highlighted == cell->is_highlighted && own.wait_ns > cell->wait_ns))
			*cell = own;
	}
	return NULL;
}

struct error *lanes_make(struct dataset *dataset, const struct lane_request *request,
			 struct time_columns columns, struct lanes *lanes)
{
	const struct source *source = &dataset->sources.items[0];
	lanes->is_wanted = request->selection && source->facts->has_tables[TABLE_IO_WAIT];
	if (!lanes->is_wanted)
		return NULL;
	__attribute__((cleanup(lane_maker_free))) struct lane_maker maker = {
		dataset, columns, lanes, .sleepers = MAP_OF(int64_t, struct sleeper)
	};
	struct selection selection = *request->selection;
	selection.in_flight = true;
	TRY(filters_make(dataset, &selection, &maker.filters));
	TRY(dataset_load_labels(dataset, LABELS));
	TRY(predicate_prepare(request->highlight, dataset, source, &maker.needs, &maker.highlight));
	struct scan scan = filter_scan(maker.filters.list.items);
	scan.fields = maker.needs.fields | BIT(IO_TIME) | BIT(WAIT_TIME);
	scan.target = &maker;
	scan.visit = note_sleeper;
	TRY(trace_scan(source->trace, &scan));
	TRY(assign_lanes(&maker, MAX(request->max_lanes, 1)));
	scan.visit = bin_wait;
	return trace_scan(source->trace, &scan);
}

void lanes_free(struct lanes *lanes)
{
	vector_for_each(lane, &lanes->list) {
		free(lane->label);
		free(lane->cells);
	}
	vector_free(&lanes->list);
}
