#include "query/links.h"

struct error *linked_rows(const row_links *links, enum table_id table, struct predicate **rows)
{
	AUTO_VECTOR VECTOR(int64_t) ids = { 0 };
	vector_for_each(link, links)
		TRY(vector_push(&ids, table == TABLE_DISK_IO ? link->io_id : link->row_id));
	return predicate_finish(predicate_among(id_column(table), ids.items, ids.count), rows);
}

struct collector {
	const struct filter *filter;
	VECTOR(int64_t) ids;
};

static struct error *collect_id(void *target, const struct io_row *row)
{
	struct collector *collector = target;
	return filter_admits(collector->filter, row) ?
		       vector_push(&collector->ids, row->field[IO_ID]) :
		       NULL;
}

struct error *ios_behind(struct dataset *dataset, const struct selection *selection,
			 struct predicate **ios)
{
	AUTO_FILTERS struct filters filters = { 0 };
	AUTO_VECTOR row_links links = { 0 };
	TRY(filters_make(dataset, selection, &filters));
	filters_narrow(&filters);
	struct collector collector = { filters.list.items };
	struct trace *trace = collector.filter->source->trace;
	struct scan scan = filter_scan(collector.filter);
	scan.visit = collect_id;
	scan.target = &collector;
	struct error *error = trace_scan(trace, &scan);
	if (!error)
		error = trace_links_of_rows(trace, selection->table, collector.ids.items,
					    collector.ids.count, &links);
	vector_free(&collector.ids);
	return error ? error : linked_rows(&links, TABLE_DISK_IO, ios);
}
