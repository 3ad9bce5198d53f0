#include "query/top_n.h"

#define SPARE_ROOM 1000

void top_n_sort(struct top_n *top)
{
	if (top->count > 1)
		qsort_r(top->items, top->count, top->item_size, top->compare, top->context);
	top->is_full = top->count >= top->max;
	top->count = MIN(top->count, top->max);
}

struct error *top_n_reserve(struct top_n *top)
{
	if (top->count < top->capacity)
		return NULL;
	return vector_grow(&top->items, &top->capacity, top->count + 1, top->item_size);
}

struct error *top_n_offer(struct top_n *top, const void *item)
{
	if (!top->max ||
	    (top->is_full && top->compare(item, top_n_item(top, top->max - 1), top->context) > 0))
		return NULL;
	TRY(top_n_reserve(top));
	memmove(top_n_item(top, top->count++), item, top->item_size);
	if (top->count > SPARE_ROOM && (top->count - SPARE_ROOM) / 2 >= top->max)
		top_n_sort(top);
	return NULL;
}

int compare_ranked(const void *left, const void *right, void *context)
{
	const struct ranked *a = left, *b = right;
	(void)context;
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->index, b->index);
}
