/*
 * Each thread takes a stretch of bars, so that they share no bin. It scans backwards, from as far
 * past its stretch as the slowest I/O lasted: all that was in flight within it is then seen.
 */
#include "query/graphs.h"

#include "query/parallel.h"

#define NO_LANE (-1)

/* What a context's I/Os have in common. */
struct look {
	int8_t lane;
	int8_t layer; /* if the context decides it */
	bool is_flush, moves_data;
	bool has_flight; /* both of its ends are known, or it lasted to the trace's */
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
	int64_t longest_ns;
	struct look *looks;
};

struct disk_use {
	int64_t name, count;
};

static void binning_free(struct binning *binning)
{
	filters_free(&binning->filters);
	for (int i = 0; i < OTHER_SERIES; i++)
		predicate_free(binning->series[i]);
	predicate_free(binning->highlight);
	map_free(&binning->disks);
	free(binning->looks);
}

static struct error *prepare_condition(struct binning *binning, const char *sql,
				       struct predicate **predicate)
{
	if (!sql)
		return NULL;
	TRY(predicate_parse(TABLE_DISK_IO, sql, &binning->dataset->texts, predicate));
	if (!*predicate)
		return error_new("a graph cannot be coloured by %s", sql);
	TRY(predicate_prepare(*predicate, binning->dataset, binning->filter->source,
			      &binning->needs));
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
	bool is_lit = !binning->highlight || meets(binning, binning->highlight, row);
	return series + (is_lit ? 0 : SERIES_COUNT);
}

static struct error *note_longest(void *target, const struct io_row *names,
				  const struct total *total)
{
	(void)names;
	struct binning *binning = target;
	binning->longest_ns = MAX(binning->longest_ns, MIN(total->io_time_max_ns, INT64_MAX / 4));
	return NULL;
}

static int compare_uses(const void *left, const void *right)
{
	const struct disk_use *a = left, *b = right;
	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->name, b->name);
}

static struct error *add_lane(struct graphs *graphs, const char *disk)
{
	TRY(vector_push(&graphs->lanes, (struct lane){ 0 }));
	struct lane *lane = &graphs->lanes.items[graphs->lanes.count - 1];
	lane->columns = calloc(graphs->column_count, sizeof(*lane->columns));
	lane->bars = calloc(graphs->bar_count, sizeof(*lane->bars));
	return lane->columns && lane->bars ? pool_keep(&graphs->texts, disk, &lane->disk) :
					     error_no_memory();
}

static bool is_word(const struct binning *binning, enum label label, size_t context,
		    const char *word)
{
	const char *text = pool_text(&binning->dataset->texts,
				     binning->filter->source->labels.values[label][context]);
	return text && strcmp(text, word) == 0;
}

static struct look look_of(const struct binning *binning, const struct disk_use *uses,
			   size_t context)
{
	int64_t disk = binning->filter->source->labels.values[LABEL_DISK][context];
	struct look look = {
		.lane = NO_LANE,
		.is_flush = is_word(binning, LABEL_IO_TYPE, context, io_type_names[IO_FLUSH]),
		.moves_data = is_word(binning, LABEL_IO_TYPE, context, io_type_names[IO_READ]) ||
			      is_word(binning, LABEL_IO_TYPE, context, io_type_names[IO_WRITE]),
		.has_flight =
			!is_word(binning, LABEL_STATE, context, io_state_names[STATE_PARTIAL]),
	};
	for (size_t lane = 0; uses && lane < binning->graphs->lanes.count; lane++)
		look.lane = uses[lane].name == disk ? (int)lane : look.lane;
	if (binning->context_decides_layer)
		look.layer = layer_of(binning, &(struct io_row){ .field[IO_CONTEXT] = context });
	return look;
}

static struct error *choose_lanes(struct binning *binning)
{
	struct graphs *graphs = binning->graphs;
	const struct source *source = binning->filter->source;
	TRY(dataset_load_labels(binning->dataset,
				BIT(LABEL_DISK) | BIT(LABEL_IO_TYPE) | BIT(LABEL_STATE)));
	TRY(trace_scan_totals(source->trace, false, note_longest, binning));
	TRY(filter_count_disks(binning->dataset, binning->filter, &binning->disks));
	AUTO_VECTOR VECTOR(struct disk_use) uses = { 0 };
	for (size_t i = 0; i < binning->disks.count; i++)
		TRY(vector_push(&uses,
				(struct disk_use){ *(const int64_t *)map_key_at(&binning->disks, i),
						   *(int64_t *)map_value_at(&binning->disks, i) }));
	vector_sort(&uses, compare_uses);
	for (size_t i = 0; i < MIN(uses.count, MAX_LANES); i++)
		TRY(add_lane(graphs, pool_text(&binning->dataset->texts, uses.items[i].name)));
	graphs->left_out_disks = uses.count - graphs->lanes.count;
	if (!(binning->looks = calloc(source->facts->context_count, sizeof(*binning->looks))))
		return error_no_memory();
	for (size_t context = 0; context < source->facts->context_count; context++)
		binning->looks[context] = look_of(binning, uses.items, context);
	return NULL;
}

struct binner {
	const struct binning *binning;
	int64_t from_ns, to_ns;
	int64_t column, column_start_ns; /* of the latest row within the stretch */
	int64_t counted_id;		 /* the latest merged request with a selected part */
	int counted_layer;
	struct lane_sweep sweeps[MAX_LANES];
} __attribute__((aligned(64)));

static void count_request(struct bar *bar, const struct io_row *row, const struct look *look,
			  int layer, int change)
{
	bar->amounts[AMOUNT_COUNT][layer] += change;
	if (look->has_flight && row->field[IO_SINCE_INIT] >= 0)
		bar->latencies[latency_step(row->field[IO_SINCE_INIT])][layer] += change;
}

/* Layers are stacked, so it counts in one: its first highlighted part's, or else its first's. */
static void count_merged_request(struct binner *binner, struct bar *bar, const struct io_row *part,
				 const struct look *look, int layer)
{
	if (binner->counted_id == part->field[IO_ID]) {
		if (layer >= SERIES_COUNT || binner->counted_layer < SERIES_COUNT)
			return;
		count_request(bar, part, look, binner->counted_layer, -1);
	}
	binner->counted_id = part->field[IO_ID];
	binner->counted_layer = layer;
	count_request(bar, part, look, layer, 1);
}

static void add_to_bins(struct binner *binner, const struct io_row *row, const struct look *look,
			int layer)
{
	const struct graphs *graphs = binner->binning->graphs;
	const int64_t *field = row->field;
	if (field[IO_TIME] < binner->column_start_ns) {
		binner->column = (field[IO_TIME] - graphs->from_ns) / graphs->column_ns;
		binner->column_start_ns = graphs->from_ns + binner->column * graphs->column_ns;
	}
	const struct lane *lane = &graphs->lanes.items[look->lane];
	struct offset_column *column = &lane->columns[binner->column];
	struct bar *bar = &lane->bars[binner->column / COLUMNS_PER_BAR];
	if (row->request)
		count_merged_request(binner, bar, row, look, layer);
	else
		count_request(bar, row, look, layer, 1);
	if (look->moves_data && field[IO_SIZE] > 0)
		bar->amounts[AMOUNT_BYTES][layer] += (double)field[IO_SIZE];
	if (look->is_flush)
		column->flush_layers |= 1 << layer;
	else
		column_add(column, field[IO_OFFSET], field[IO_SIZE], layer);
}

static struct error *take_row(void *target, const struct io_row *row)
{
	struct binner *binner = target;
	const struct binning *binning = binner->binning;
	const struct look *look = &binning->looks[row->field[IO_CONTEXT]];
	int64_t time_ns = row->field[IO_TIME], length_ns = row->field[IO_SINCE_INIT];
	if (look->lane == NO_LANE || time_ns < binner->from_ns)
		return NULL;
	int layer = !filter_admits(binning->filter, row) ? UNSELECTED :
		    binning->context_decides_layer	 ? look->layer :
							   layer_of(binning, row);
	if (layer != UNSELECTED && time_ns < binner->to_ns)
		add_to_bins(binner, row, look, layer);
	if (!look->has_flight || length_ns < 0)
		return NULL;
	return sweep_add(
		&binner->sweeps[look->lane], time_ns,
		(struct lane_flight){ time_ns - length_ns, row->weight, layer, !row->merged });
}

static struct error *scan_stretch(struct binner *binner, struct trace *trace)
{
	const struct binning *binning = binner->binning;
	const struct trace_facts *facts = binning->filter->source->facts;
	struct scan scan = filter_scan(binning->filter);
	scan.fields = binning->needs.fields | BIT(IO_TIME) | BIT(IO_SINCE_INIT) | BIT(IO_SIZE) |
		      BIT(IO_OFFSET);
	scan.parts = binning->needs.by_part ? PARTS_AS_ROWS : PARTS_IGNORED;
	scan.backwards = true;
	scan.visit = take_row;
	scan.target = binner;
	/* An unfinished I/O may be of any age, and is stored at the trace's last instant. */
	int64_t unfinished_id, horizon_id;
	TRY(trace_find_time(trace, TABLE_DISK_IO, facts->end_ns, &unfinished_id));
	TRY(trace_find_time(trace, TABLE_DISK_IO, binner->to_ns + binning->longest_ns,
			    &horizon_id));
	scan.first_id = unfinished_id;
	scan.last_id = facts->last_ids[TABLE_DISK_IO];
	TRY(trace_scan(trace, &scan));
	scan.last_id = MIN(horizon_id, unfinished_id) - 1;
	TRY(trace_find_time(trace, TABLE_DISK_IO, binner->from_ns, &scan.first_id));
	return trace_scan(trace, &scan);
}

static struct error *bin_stretch(void *item, struct trace *trace)
{
	struct binner *binner = item;
	const struct graphs *graphs = binner->binning->graphs;
	if (binner->from_ns >= binner->to_ns)
		return NULL;
	for (size_t i = 0; i < graphs->lanes.count; i++) {
		binner->sweeps[i] =
			(struct lane_sweep){ graphs->lanes.items[i].bars, graphs->from_ns,
					     COLUMNS_PER_BAR * graphs->column_ns };
		sweep_begin(&binner->sweeps[i], binner->from_ns, binner->to_ns);
	}
	struct error *error = scan_stretch(binner, trace);
	for (size_t i = 0; i < graphs->lanes.count; i++)
		sweep_end(&binner->sweeps[i]);
	return error;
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
					      .column_start_ns = INT64_MAX };
		if (i + 1 < count)
			TRY(find_bar_start(
				binning,
				share_start(filter->first_id, filter->last_id, i + 1, count),
				&binners[i].to_ns));
		binners[i].to_ns = MAX(binners[i].to_ns, from_ns);
	}
	return run_in_parallel(filter->source->trace, binners, sizeof(*binners), count,
			       bin_stretch);
}

static struct error *set_range(struct graphs *graphs, const struct filter *filter,
			       size_t max_columns)
{
	const struct trace_facts *facts = filter->source->facts;
	graphs->from_ns = MIN(MAX(filter->from_ns, 0), facts->end_ns + 1);
	graphs->to_ns = MAX(MIN(filter->to_ns, facts->end_ns + 1), graphs->from_ns + 1);
	int64_t span_ns = graphs->to_ns - graphs->from_ns;
	graphs->column_ns = (span_ns - 1) / (int64_t)max_columns + 1;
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
	TRY(choose_lanes(&binning));
	TRY(bin_in_parallel(&binning));
	*result = TAKE(graphs);
	return NULL;
}

void graphs_free(struct graphs *graphs)
{
	if (!graphs)
		return;
	vector_for_each(lane, &graphs->lanes) {
		free(lane->columns);
		free(lane->bars);
	}
	vector_free(&graphs->lanes);
	vector_free(&graphs->marks);
	pool_free(&graphs->texts);
	free(graphs);
}
