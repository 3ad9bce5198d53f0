/*
 * Each thread takes a range of bars, so that they share no bin. It scans backwards, from as far
 * past its range as the slowest I/O lasted: all that was in flight within it is then seen.
 */
#include "query/graphs.h"

#include "query/parallel.h"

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
	int64_t longest_ns;
	struct context_traits *contexts;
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

static struct error *choose_disks(struct binning *binning)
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
	int64_t column, column_start_ns; /* of the latest row within the range */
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

static void add_to_bins(struct binner *binner, const struct io_row *row,
			const struct context_traits *traits, int layer)
{
	const struct graphs *graphs = binner->binning->graphs;
	const int64_t *field = row->field;
	if (field[IO_TIME] < binner->column_start_ns) {
		binner->column = (field[IO_TIME] - graphs->from_ns) / graphs->column_ns;
		binner->column_start_ns = graphs->from_ns + binner->column * graphs->column_ns;
	}
	const struct disk_bins *disk = &graphs->disks.items[traits->disk];
	struct offset_column *column = &disk->columns[binner->column];
	struct bar *bar = &disk->bars[binner->column / COLUMNS_PER_BAR];
	if (row->request)
		count_merged_request(binner, bar, row, traits, layer);
	else
		count_request(bar, row, traits, layer, 1);
	if (traits->moves_data && field[IO_SIZE] > 0)
		bar->amounts[AMOUNT_BYTES][layer] += (double)field[IO_SIZE];
	if (traits->is_flush)
		column->flush_layers |= 1 << layer;
	else
		column_add(column, field[IO_OFFSET], field[IO_SIZE], layer);
}

static struct error *take_row(void *target, const struct io_row *row)
{
	struct binner *binner = target;
	const struct binning *binning = binner->binning;
	const struct context_traits *traits = &binning->contexts[row->field[IO_CONTEXT]];
	int64_t time_ns = row->field[IO_TIME];
	if (traits->disk == NOT_GRAPHED || time_ns < binner->from_ns)
		return NULL;
	int layer = !filter_admits(binning->filter, row) ? UNSELECTED :
		    binning->context_decides_layer	 ? traits->layer :
							   layer_of(binning, row);
	if (layer != UNSELECTED && time_ns < binner->to_ns)
		add_to_bins(binner, row, traits, layer);
	if (!traits->is_timed || row->field[IO_SINCE_INIT] < 0)
		return NULL;
	return bar_filler_add(&binner->fillers[traits->disk], row, layer);
}

static struct error *scan_range(struct binner *binner, struct trace *trace)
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

static struct error *bin_range(void *item, struct trace *trace)
{
	struct binner *binner = item;
	const struct graphs *graphs = binner->binning->graphs;
	if (binner->from_ns >= binner->to_ns)
		return NULL;
	int64_t bar_ns = COLUMNS_PER_BAR * graphs->column_ns;
	int64_t first_bar = (binner->from_ns - graphs->from_ns) / bar_ns;
	for (size_t i = 0; i < graphs->disks.count; i++)
		bar_filler_begin(&binner->fillers[i], &graphs->disks.items[i].bars[first_bar],
				 bar_ns, binner->from_ns, binner->to_ns);
	struct error *error = scan_range(binner, trace);
	for (size_t i = 0; i < graphs->disks.count; i++)
		bar_filler_end(&binner->fillers[i]);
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
	TRY(choose_disks(&binning));
	TRY(bin_in_parallel(&binning));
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
	pool_free(&graphs->texts);
	free(graphs);
}
