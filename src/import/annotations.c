#include "import/annotations.h"

#include "store/reader.h"

static int compare_texts(const void *left, const void *right)
{
	const struct annotated *a = left, *b = right;
	return a->text != b->text ? COMPARE(a->text, b->text) : COMPARE(a->io_id, b->io_id);
}

struct error *annotations_attach(annotated_list *list, const struct names *names,
				 const char *trace_path)
{
	if (!list->count)
		return NULL;
	AUTO(trace_close) struct trace *trace = NULL;
	AUTO_VECTOR VECTOR(int64_t) io_ids = { 0 };
	TRY(trace_open(&(struct trace_options){ .path = trace_path, .for_annotating = true },
		       &trace));
	vector_sort(list, compare_texts);
	vector_for_each(item, list) {
		TRY(vector_push(&io_ids, item->io_id));
		if (item + 1 == list->items + list->count || item[1].text != item->text)
			TRY(trace_annotate(trace, io_ids.items, TAKE_VALUE(io_ids.count, 0),
					   names_text_of(names, item->text)));
	}
	return NULL;
}
