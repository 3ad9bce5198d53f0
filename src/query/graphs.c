/*
 * Each thread takes a range of bars, so that they share no bin. It first counts every I/O whole,
 * where it completed. It then shares out among the bars the times of those that straddle one's
 * bound.
 */
#include "query/graphs.h"

#include "base/progress.h"
#include "query/parallel.h"
#include "query/periods.h"
#include "query/pivot.h"

#define NOT_GRAPHED (-1)

/* What a context's I/Os have in common. */
struct context_traits {
	int8_t disk;  /* an index into the graphs' disks */
	int8_t layer; /* if the context decides it */
	bool is_flush, moves_data;
	bool is_timed; /* its init is known, and its completion unless the trace ended first */
};

struct binning {
	struct graphs *graphs;
	struct dataset *dataset;
	struct filters filters;
	const struct filter *filter;
	struct predicate *series[OTHER_SERIES], *highlight;
	struct predicate_needs needs;
	bool context_decides_layer;
	struct map disks; /* from the id of its name to its count of I/Os */
	segment_list segments;
	struct context_traits *contexts;
};

struct disk_use {
	int64_t name, count;
	int rank; /* 1 with I/O in the range, and 2 with some that is highlighted */
};

static void binning_free(struct binning *binning)
{
	filters_free(&binning->filters);
	for (int i = 0; i < OTHER_SERIES; i++)
		predicate_free(binning->series[i]);
	predicate_free(binning->highlight);
	map_free(&binning->disks);
	vector_free(&binning->segments);
	free(binning->contexts);
}

static struct error *prepare_condition(struct binning *binning, const struct predicate *given,
				       struct predicate **predicate)
{
	if (!given)
		return NULL;
	TRY(predicate_prepare(given, binning->dataset, binning->filter->source, &binning->needs,
			      predicate));
	binning->context_decides_layer &=
		(*predicate)->truths && (*predicate)->truths_by == IO_CONTEXT;
	return NULL;
}

static bool meets(const struct binning *binning, const struct predicate *predicate,
		  const struct io_row *row)
{
	return predicate && predicate_truth(predicate, &binning->dataset->texts,
					    binning->filter->source, row) == IS_TRUE;
}

static int layer_of(const struct binning *binning, const struct io_row *row)
{
	int series = 0;
	while (series < OTHER_SERIES && !meets(binning, binning->series[series], row))
		series++;
	bool is_highlighted = !binning->highlight || meets(binning, binning->highlight, row);
	return series + (is_highlighted ? 0 : SERIES_COUNT);
}

static int compare_uses(const void *left, const void *right)
{
	const struct disk_use *a = left, *b = right;
	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->name, b->name);
}

static struct error *add_disk(struct graphs *graphs, const char *name)
{
	TRY(vector_push(&graphs->disks, (struct disk_bins){ 0 }));
	struct disk_bins *disk = &graphs->disks.items[graphs->disks.count - 1];
	disk->columns = calloc(graphs->column_count, sizeof(*disk->columns));
	disk->bars = calloc(graphs->bar_count, sizeof(*disk->bars));
	return disk->columns && disk->bars ? pool_keep(&graphs->texts, name, &disk->name) :
					     error_no_memory();
}

static bool is_word(const struct binning *binning, enum label label, size_t context,
		    const char *word)
{
	const char *text = pool_text(&binning->dataset->texts,
				     binning->filter->source->labels.values[label][context]);
	return text && strcmp(text, word) == 0;
}

static struct context_traits traits_of(const struct binning *binning, const struct disk_use *uses,
				       size_t context)
{
	int64_t name = binning->filter->source->labels.values[LABEL_DISK][context];
	struct context_traits traits = {
		.disk = NOT_GRAPHED,
		.is_flush = is_word(binning, LABEL_IO_TYPE, context, io_type_names[IO_FLUSH]),
		.moves_data = is_word(binning, LABEL_IO_TYPE, context, io_type_names[IO_READ]) ||
			      is_word(binning, LABEL_IO_TYPE, context, io_type_names[IO_WRITE]),
		.is_timed = !is_word(binning, LABEL_STATE, context, io_state_names[STATE_PARTIAL]),
	};
	for (size_t disk = 0; uses && disk < binning->graphs->disks.count; disk++)
		traits.disk = uses[disk].name == name ? (int)disk : traits.disk;
	if (binning->context_decides_layer)
		traits.layer = layer_of(binning, &(struct io_row){ .field[IO_CONTEXT] = context });
	return traits;
}

static struct error *raise_ranks(struct dataset *dataset, struct selection selection,
				 const struct predicate *subset, struct disk_use *uses,
				 size_t count)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	AUTO_FILTERS struct filters filters = { 0 };
	selection.subset = subset;
	selection.in_flight = true;
	TRY(pivot_gather(dataset, &selection, &(struct arrangement){ "disk", "count" }, false,
			 &filters, &pivot));
	for (size_t i = 0; i < count; i++)
		uses[i].rank += !!map_get(&pivot->groups, &uses[i].name);
	return NULL;
}

static struct error *choose_disks(struct binning *binning, const struct graph_request *request)
{
	struct graphs *graphs = binning->graphs;
	const struct source *source = binning->filter->source;
	TRY(dataset_load_labels(binning->dataset,
				BIT(LABEL_DISK) | BIT(LABEL_IO_TYPE) | BIT(LABEL_STATE)));
	TRY(filter_count_disks(binning->dataset, binning->filter, &binning->disks));
	AUTO_VECTOR VECTOR(struct disk_use) uses = { 0 };
	for (size_t i = 0; i < binning->disks.count; i++)
		TRY(vector_push(&uses,
				(struct disk_use){ *(const int64_t *)map_key_at(&binning->disks, i),
						   *(int64_t *)map_value_at(&binning->disks, i) }));
	if (uses.count > MAX_GRAPHED_DISKS)
		TRY(raise_ranks(binning->dataset, *request->selection, NULL, uses.items,
				uses.count));
	if (uses.count > MAX_GRAPHED_DISKS && request->highlight)
		TRY(raise_ranks(binning->dataset, *request->selection, request->highlight,
				uses.items, uses.count));
	vector_sort(&uses, compare_uses);
	for (size_t i = 0; i < MIN(uses.count, MAX_GRAPHED_DISKS); i++)
		TRY(add_disk(graphs, pool_text(&binning->dataset->texts, uses.items[i].name)));
	graphs->left_out_disks = uses.count - graphs->disks.count;
	if (!(binning->contexts = calloc(source->facts->context_count, sizeof(*binning->contexts))))
		return error_no_memory();
	for (size_t context = 0; context < source->facts->context_count; context++)
		binning->contexts[context] = traits_of(binning, uses.items, context);
	return NULL;
}

struct binner {
	const struct binning *binning;
	int64_t from_ns, to_ns;
	int64_t column, column_start_ns; /* of the latest row */
	int64_t counted_id;		 /* the latest merged request with a selected part */
	int counted_layer;
	struct bar_filler fillers[MAX_GRAPHED_DISKS];
} __attribute__((aligned(64)));

static void count_request(struct bar *bar, const struct io_row *row,
			  const struct context_traits *traits, int layer, int change)
{
	bar->amounts[AMOUNT_COUNT][layer] += change;
	if (traits->is_timed && row->field[IO_SINCE_INIT] >= 0)
		bar->latencies[latency_step(row->field[IO_SINCE_INIT])][layer] += change;
}

/* Layers are stacked, so it counts in one: its first highlighted part's, or else its first's. */
static void count_merged_request(struct binner *binner, struct bar *bar, const struct io_row *part,
				 const struct context_traits *traits, int layer)
{
	if (binner->counted_id == part->field[IO_ID]) {
		if (layer >= SERIES_COUNT || binner->counted_layer < SERIES_COUNT)
			return;
		count_request(bar, part, traits, binner->counted_layer, -1);
	}
	binner->counted_id = part->field[IO_ID];
	binner->counted_layer = layer;
	count_request(bar, part, traits, layer, 1);
}

static int64_t column_start_ns(const void *target, int64_t time_ns)
{
	const struct graphs *graphs = target;
	return time_ns - (time_ns - graphs->from_ns) % graphs->column_ns;
}

static int64_t start_of_bar_at(const void *target, int64_t time_ns)
{
	const struct graphs *graphs = target;
	return time_ns - (time_ns - graphs->from_ns) % (COLUMNS_PER_BAR * graphs->column_ns);
}

/* Where a row is counted. */
struct place {
	const struct context_traits *traits;
	int layer;
	struct offset_column *column;
	struct bar *bar; /* NULL if it completed out of the range */
};

/* False if its disk is not graphed. */
static inline bool find_place(struct binner *binner, const struct io_row *row, struct place *place)
{
	const struct binning *binning = binner->binning;
	const struct graphs *graphs = binning->graphs;
	const struct context_traits *traits = &binning->contexts[row->field[IO_CONTEXT]];
	int64_t time_ns = row->field[IO_TIME];
	if (traits->disk == NOT_GRAPHED || time_ns < binner->from_ns)
		return false;
	*place = (struct place){ traits, !filter_admits(binning->filter, row) ? UNSELECTED :
					 binning->context_decides_layer	      ? traits->layer :
									  layer_of(binning, row) };
	if (time_ns >= binner->to_ns)
		return true;
	if ((uint64_t)(time_ns - binner->column_start_ns) >= (uint64_t)graphs->column_ns) {
		binner->column = (time_ns - graphs->from_ns) / graphs->column_ns;
		binner->column_start_ns = graphs->from_ns + binner->column * graphs->column_ns;
	}
	const struct disk_bins *disk = &graphs->disks.items[traits->disk];
	place->column = &disk->columns[binner->column];
	place->bar = &disk->bars[binner->column / COLUMNS_PER_BAR];
	return true;
}

static inline void add_amounts(const struct place *place, int64_t size_bytes, double busy_ns,
			       double in_flight_ns)
{
	double(*amounts)[LAYER_COUNT] = place->bar->amounts;
	if (place->traits->moves_data && size_bytes > 0)
		amounts[AMOUNT_BYTES][place->layer] += (double)size_bytes;
	if (place->traits->is_timed) {
		amounts[AMOUNT_BUSY][place->layer] += busy_ns;
		amounts[AMOUNT_IN_FLIGHT][place->layer] += in_flight_ns;
	}
}

static double time_or_zero(int64_t time_ns)
{
	return (double)MAX(time_ns, 0);
}

static struct error *count_row(void *target, const struct io_row *row)
{
	struct binner *binner = target;
	const int64_t *field = row->field;
	struct place place;
	if (!find_place(binner, row, &place) || !place.bar)
		return NULL;
	place.bar->peak_depth = MAX(place.bar->peak_depth, depth_at_completion(field));
	if (place.layer == UNSELECTED)
		return NULL;
	if (row->request)
		count_merged_request(binner, place.bar, row, place.traits, place.layer);
	else
		count_request(place.bar, row, place.traits, place.layer, 1);
	add_amounts(&place, field[IO_SIZE], time_or_zero(field[IO_BUSY]),
		    row->weight * time_or_zero(field[IO_SINCE_INIT]));
	if (place.traits->is_flush)
		place.column->flush_layers |= 1 << place.layer;
	else
		column_add(place.column, field[IO_ID], field[IO_OFFSET], field[IO_SIZE],
			   place.layer);
	return NULL;
}

static struct error *count_total(void *target, const struct io_row *names,
				 const struct segment_total *sums)
{
	const struct total *total = &sums->total;
	struct place place;
	if (!find_place(target, names, &place) || !place.bar)
		return NULL;
	place.bar->peak_depth = MAX(place.bar->peak_depth, sums->peak_depth);
	if (place.layer == UNSELECTED)
		return NULL;
	place.bar->amounts[AMOUNT_COUNT][place.layer] += (double)total->count;
	for (int step = 0; place.traits->is_timed && step < LATENCY_STEPS; step++) {
		if (sums->latencies[step])
			place.bar->latencies[step][place.layer] += sums->latencies[step];
	}
	add_amounts(&place, total->size_bytes, time_or_zero(total->busy_ns),
		    time_or_zero(total->io_time_ns));
	if (place.traits->is_flush)
		place.column->flush_layers |= 1 << place.layer;
	else
		column_add_bitmap(place.column, &sums->offsets, place.layer);
	return NULL;
}

static struct scan scan_for(struct binner *binner,
			    struct error *(*visit)(void *, const struct io_row *))
{
	const struct binning *binning = binner->binning;
	struct scan scan = filter_scan(binning->filter);
	scan.first_id = 1;
	scan.last_id = INT64_MAX;
	scan.fields = binning->needs.fields | BIT(IO_TIME) | BIT(IO_SINCE_INIT) | BIT(IO_BUSY);
	scan.parts = binning->needs.by_part ? PARTS_AS_ROWS : PARTS_IGNORED;
	scan.visit = visit;
	scan.target = binner;
	return scan;
}

static struct error *count_whole(struct binner *binner, struct trace *trace)
{
	const struct binning *binning = binner->binning;
	struct id_range ids;
	TRY(trace_find_time(trace, TABLE_DISK_IO, binner->from_ns, &ids.first));
	TRY(trace_find_time(trace, TABLE_DISK_IO, binner->to_ns, &ids.last));
	ids.last--;
	bool uses_totals = binning->context_decides_layer &&
			   filter_tests_only_names(binning->filter) &&
			   !filter_tests_files(binning->filter);
	AUTO_DIVISION struct row_division division = { 0 };
	TRY(divide_rows(uses_totals ? &binning->segments : &(segment_list){ 0 }, ids,
			&(struct periods){ binner->from_ns, binner->to_ns, column_start_ns,
					   binning->graphs },
			&division));
	TRY(trace_scan_segments(trace, &division.totalled, true, count_total, binner));
	struct scan scan = scan_for(binner, count_row);
	scan.fields |= BIT(IO_SIZE) | BIT(IO_OFFSET) | BIT(IO_IBCA) | BIT(IO_IACA);
	return scan_untotalled_rows(trace, &division, scan);
}

static struct error *sweep_row(void *target, const struct io_row *row)
{
	struct binner *binner = target;
	const int64_t *field = row->field;
	struct place place;
	if (!find_place(binner, row, &place) || !place.traits->is_timed || field[IO_SINCE_INIT] < 0)
		return NULL;
	if (place.bar &&
	    field[IO_TIME] - field[IO_SINCE_INIT] >=
		    bar_start_ns(binner->binning->graphs, binner->column / COLUMNS_PER_BAR))
		place.layer = UNSELECTED;
	if (place.bar && place.layer != UNSELECTED)
		add_amounts(&place, 0, -time_or_zero(field[IO_BUSY]),
			    -row->weight * (double)field[IO_SINCE_INIT]);
	return bar_filler_add(&binner->fillers[place.traits->disk], row, place.layer);
}

static struct error *share_out_straddlers(struct binner *binner, struct trace *trace)
{
	const struct graphs *graphs = binner->binning->graphs;
	AUTO_WINDOWS struct windows windows = { 0 };
	TRY(windows_find(
		trace, &binner->binning->segments,
		&(struct periods){ binner->from_ns, binner->to_ns, start_of_bar_at, graphs }, true,
		&windows));
	int64_t bar_ns = COLUMNS_PER_BAR * graphs->column_ns;
	int64_t first_bar = (binner->from_ns - graphs->from_ns) / bar_ns;
	for (size_t i = 0; i < graphs->disks.count; i++)
		bar_filler_begin(&binner->fillers[i], &graphs->disks.items[i].bars[first_bar],
				 bar_ns, binner->from_ns, binner->to_ns);
	struct scan scan = scan_for(binner, sweep_row);
	scan.backwards = true;
	scan.within = &windows.rows;
	struct error *error = trace_scan(trace, &scan);
	for (size_t i = 0; i < graphs->disks.count; i++)
		bar_filler_end(&binner->fillers[i]);
	return error;
}

static struct error *bin_range(void *item, struct trace *trace)
{
	struct binner *binner = item;
	if (binner->from_ns >= binner->to_ns)
		return NULL;
	TRY(count_whole(binner, trace));
	return share_out_straddlers(binner, trace);
}

/* The start of the first bar from which no I/O before this one completes. */
static struct error *find_bar_start(const struct binning *binning, int64_t io_id, int64_t *time_ns)
{
	size_t low = 0, high = binning->graphs->bar_count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int64_t first_id;
		TRY(trace_find_time(binning->filter->source->trace, TABLE_DISK_IO,
				    bar_start_ns(binning->graphs, middle), &first_id));
		if (first_id < io_id)
			low = middle + 1;
		else
			high = middle;
	}
	*time_ns = bar_start_ns(binning->graphs, low);
	return NULL;
}

static struct error *bin_in_parallel(const struct binning *binning)
{
	const struct filter *filter = binning->filter;
	size_t count = threads_for_rows(filter->last_id - filter->first_id + 1);
	struct binner binners[MAX_THREADS];
	int64_t from_ns = binning->graphs->from_ns;
	for (size_t i = 0; i < count; from_ns = binners[i++].to_ns) {
		binners[i] = (struct binner){ binning, from_ns, binning->graphs->to_ns,
					      .column_start_ns = binning->graphs->from_ns };
		if (i + 1 < count)
			TRY(find_bar_start(
				binning,
				share_start(filter->first_id, filter->last_id, i + 1, count),
				&binners[i].to_ns));
		binners[i].to_ns = MAX(binners[i].to_ns, from_ns);
	}
	return run_in_parallel(filter->source->trace, binners, sizeof(*binners), count, bin_range);
}

static struct error *set_range(struct graphs *graphs, const struct filter *filter,
			       size_t max_columns)
{
	const struct trace_facts *facts = filter->source->facts;
	graphs->from_ns = MIN(MAX(filter->from_ns, 0), facts->end_ns + 1);
	graphs->to_ns = MAX(MIN(filter->to_ns, facts->end_ns + 1), graphs->from_ns + 1);
	int64_t span_ns = graphs->to_ns - graphs->from_ns;
	graphs->column_ns = (span_ns - 1) / (int64_t)max_columns + 1;
	/* Then the bounds of columns divide no segment, for at most a third fewer columns. */
	if (graphs->column_ns > 2 * NS_PER_S && graphs->from_ns % NS_PER_S == 0)
		graphs->column_ns += NS_PER_S - 1 - (graphs->column_ns - 1) % NS_PER_S;
	graphs->column_count = (span_ns - 1) / graphs->column_ns + 1;
	graphs->bar_count = (graphs->column_count - 1) / COLUMNS_PER_BAR + 1;
	vector_for_each(mark, &facts->marks) {
		struct mark kept = *mark;
		if (mark->time_ns < graphs->from_ns || mark->time_ns >= graphs->to_ns)
			continue;
		TRY(pool_keep(&graphs->texts, mark->text, &kept.text));
		TRY(vector_push(&graphs->marks, kept));
	}
	return NULL;
}

struct error *graphs_make(struct dataset *dataset, const struct graph_request *request,
			  struct graphs **result)
{
	AUTO(graphs_free) struct graphs *graphs = calloc(1, sizeof(*graphs));
	if (!graphs)
		return error_no_memory();
	__attribute__((cleanup(binning_free))) struct binning binning = {
		graphs, dataset, .context_decides_layer = true, .disks = MAP_OF(int64_t, int64_t)
	};
	TRY(filters_make(dataset, request->selection, &binning.filters));
	binning.filter = &binning.filters.list.items[0];
	binning.needs.by_part = binning.filters.by_part;
	for (int i = 0; i < OTHER_SERIES; i++)
		TRY(prepare_condition(&binning, request->series[i], &binning.series[i]));
	TRY(prepare_condition(&binning, request->highlight, &binning.highlight));
	graphs->has_highlight = request->highlight;
	TRY(set_range(graphs, binning.filter, request->max_columns));
	TRY(choose_disks(&binning, request));
	TRY(lanes_make(dataset, &request->lanes,
		       (struct time_columns){ graphs->from_ns, graphs->to_ns, graphs->column_ns,
					      graphs->column_count },
		       &graphs->lanes));
	TRY(trace_list_segments(binning.filter->source->trace, &(segment_list){ 0 },
				&binning.segments));
	progress_begin(binning.filter->last_id - binning.filter->first_id + 1);
	TRY(bin_in_parallel(&binning));
	progress_begin(0);
	*result = TAKE(graphs);
	return NULL;
}

void graphs_free(struct graphs *graphs)
{
	if (!graphs)
		return;
	vector_for_each(disk, &graphs->disks) {
		free(disk->columns);
		free(disk->bars);
	}
	vector_free(&graphs->disks);
	vector_free(&graphs->marks);
	lanes_free(&graphs->lanes);
	pool_free(&graphs->texts);
	free(graphs);
}
