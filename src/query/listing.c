#include "query/listing.h"

#include "query/parallel.h"
#include "query/top_n.h"

/* An I/O's values: these, then one for each measure. */
enum {
	AT_ID,
	AT_TIME,
	AT_TYPE,
	AT_OFFSET, /* orders the parts of one request */
	AT_MEASURES,
};

struct lister {
	const struct listing *listing;
	const struct filter *filter;
	struct scan scan;
	int64_t total;
	struct top_n first;
};

static enum label type_label(const struct plan *plan)
{
	return plan->table == TABLE_IO_WAIT ? LABEL_REASON : LABEL_IO_TYPE;
}

static size_t run_length(const struct listing *listing)
{
	return AT_MEASURES + listing->plan->measures.count;
}

/* What is unknown comes last, whichever the direction. */
static int compare_ios(const void *left, const void *right, void *target)
{
	const struct listing *listing = target;
	const int64_t *a = left, *b = right;
	vector_for_each(term, &listing->plan->sort) {
		int64_t x = a[AT_MEASURES + term->row_measure],
			y = b[AT_MEASURES + term->row_measure];
		if (term->key || x == y)
			continue;
		if (!known(x) || !known(y))
			return known(y) - known(x);
		const struct column *column =
			listing->plan->measures.items[term->row_measure].column;
		int order = column->field.unit != UNIT_TEXT ? COMPARE(x, y) :
							      strcmp(pool_text(listing->texts, x),
								     pool_text(listing->texts, y));
		return term->descending ? -order : order;
	}
	return a[AT_ID] != b[AT_ID] ? COMPARE(a[AT_ID], b[AT_ID]) :
				      COMPARE(a[AT_OFFSET], b[AT_OFFSET]);
}

static struct error *take_row(void *target, const struct io_row *row)
{
	struct lister *lister = target;
	if (!filter_admits(lister->filter, row))
		return NULL;
	lister->total++;
	const struct source *source = lister->filter->source;
	size_t length = run_length(lister->listing);
	TRY(top_n_reserve(&lister->first));
	int64_t *values = top_n_item(&lister->first, lister->first.count);
	values[AT_ID] = row->field[IO_ID];
	values[AT_TIME] = row->field[IO_TIME];
	values[AT_TYPE] = row_label(source, type_label(lister->listing->plan), row);
	values[AT_OFFSET] = row->field[IO_OFFSET];
	for (size_t i = AT_MEASURES; i < length; i++)
		values[i] = measure_value(&lister->listing->plan->measures.items[i - AT_MEASURES],
					  source, row);
	return top_n_offer(&lister->first, values);
}

static struct error *scan_share(void *item, struct trace *trace)
{
	return trace_scan(trace, &((struct lister *)item)->scan);
}

static struct error *absorb(struct lister *lister, const struct lister *other)
{
	lister->total += other->total;
	for (size_t i = 0; i < other->first.count; i++)
		TRY(top_n_offer(&lister->first, top_n_item(&other->first, i)));
	return NULL;
}

struct error *listing_make(struct dataset *dataset, const struct selection *selection,
			   const struct plan *plan, const struct listing_options *options,
			   struct listing *listing)
{
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(dataset, selection, &filters));
	filters_narrow(&filters);
	TRY(filters_load_labels(dataset, &filters, plan->needs.labels | BIT(type_label(plan))));
	const struct filter *filter = &filters.list.items[0];
	*listing = (struct listing){ plan, &dataset->texts };

	struct scan scan = filter_scan(filter);
	if (options->io_id) {
		scan.first_id = MAX(scan.first_id, options->io_id);
		scan.last_id = MIN(scan.last_id, options->io_id);
	}
	scan.fields = plan->needs.fields | BIT(IO_ID) | BIT(IO_TIME) |
		      (filter->source->facts->has_parts ? BIT(IO_OFFSET) : 0);
	scan.parts = plan->by_part || filters.by_part ? PARTS_AS_ROWS : PARTS_LISTED;
	scan.visit = take_row;
	struct top_n first = { .item_size = run_length(listing) * sizeof(int64_t),
			       .max = MAX(options->max, 1),
			       .compare = compare_ios,
			       .context = listing };
	struct lister listers[MAX_THREADS] = { 0 };
	size_t count = threads_for_rows(scan.last_id - scan.first_id + 1);
	for (size_t i = 0; i < count; i++) {
		listers[i] = (struct lister){ listing, filter, scan, .first = first };
		listers[i].scan.first_id = share_start(scan.first_id, scan.last_id, i, count);
		listers[i].scan.last_id =
			share_start(scan.first_id, scan.last_id, i + 1, count) - 1;
		listers[i].scan.target = &listers[i];
	}
	struct error *error = run_in_parallel(filter->source->trace, listers, sizeof(*listers),
					      count, scan_share);
	for (size_t i = 1; i < count; i++) {
		error = error_first(error, absorb(listers, &listers[i]));
		vector_free(&listers[i].first);
	}
	top_n_sort(&listers->first);
	listing->total = listers->total;
	listing->count = listers->first.count;
	listing->values = listers->first.items;
	return error;
}

void listing_free(struct listing *listing)
{
	free(listing->values);
	*listing = (struct listing){ 0 };
}

static struct cell single_cell(const struct listing *listing, const struct measure *measure,
			       int64_t value)
{
	switch (measure->aggregate) {
	case AGGREGATE_COUNT:
	case AGGREGATE_DISTINCT:
		return integer_cell(known(value));
	case AGGREGATE_STDDEV:
	case AGGREGATE_SHARE:
	case AGGREGATE_RATE:
	case AGGREGATE_RATIO:
		return (struct cell){ CELL_BLANK };
	default:
		return column_cell(measure->column, listing->texts, value);
	}
}

struct listed_io listing_row(const struct listing *listing, size_t index, struct cell *cells)
{
	const int64_t *values = listing->values + index * run_length(listing);
	for (size_t i = 0; cells && i < listing->plan->shown_count; i++)
		cells[i] = single_cell(listing, &listing->plan->measures.items[i],
				       values[AT_MEASURES + i]);
	return (struct listed_io){ values[AT_ID], values[AT_TIME],
				   pool_text(listing->texts, values[AT_TYPE]) };
}
