#include "query/annotate.h"

struct chooser {
	const struct filter *filter;
	VECTOR(int64_t) ids;
};

static struct error *choose(void *target, const struct io_row *row)
{
	struct chooser *chooser = target;
	size_t count = chooser->ids.count;
	if (!filter_admits(chooser->filter, row) ||
	    (count && chooser->ids.items[count - 1] == row->field[IO_ID]))
		return NULL;
	return vector_push(&chooser->ids, row->field[IO_ID]);
}

struct error *annotate_selection(struct dataset *dataset, const struct selection *selection,
				 const char *text, int64_t *count)
{
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(dataset, selection, &filters));
	*count = 0;
	vector_for_each(filter, &filters.list) {
		struct chooser chooser = { filter };
		struct scan scan = filter_scan(filter);
		scan.fields = BIT(IO_ID);
		scan.parts = filters.by_part ? PARTS_AS_ROWS : PARTS_IGNORED;
		scan.visit = choose;
		scan.target = &chooser;
		struct trace *trace = filter->source->trace;
		struct error *error = trace_scan(trace, &scan);
		if (!error && chooser.ids.count)
			error = trace_annotate(trace, chooser.ids.items, chooser.ids.count, text);
		*count += chooser.ids.count;
		vector_free(&chooser.ids);
		TRY(error);
	}
	return NULL;
}
