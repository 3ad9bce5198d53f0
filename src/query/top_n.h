/* The first few of many items, in memory that follows how many are kept. */
#pragma once

#include "base/numbers.h"
#include "base/vector.h"

struct top_n {
	void *items; /* with the next two it is a VECTOR, so vector_free() frees it */
	size_t count, capacity;
	size_t item_size, max;
	int (*compare)(const void *left, const void *right, void *context);
	void *context;
	bool is_full; /* so a newcomer must come before the max-th item */
};

MUST_CHECK struct error *top_n_offer(struct top_n *top, const void *item);
/* Makes room past the last item, where the next can be built and then offered. */
MUST_CHECK struct error *top_n_reserve(struct top_n *top);
/* Leaves only the first items, in order. */
void top_n_sort(struct top_n *top);

static inline void *top_n_item(const struct top_n *top, size_t index)
{
	return (char *)top->items + index * top->item_size;
}

/* A ranking is the top of the caller's own array, by one number. The lower index wins a tie. */
struct ranked {
	int64_t weight;
	size_t index;
};

int compare_ranked(const void *left, const void *right, void *context);

/* Declares `name`, and ranks in it each `index` below `count` that meets the condition. */
#define RANK(name, max_, index, count, condition, weight)                                 \
	AUTO_VECTOR struct top_n name = { .item_size = sizeof(struct ranked),             \
					  .max = (max_),                                  \
					  .compare = compare_ranked };                    \
	for (size_t index = 0; (index) < (count); (index)++) { /* NOLINT: a name */       \
		if (condition)                                                            \
			TRY(top_n_offer(&(name), &(struct ranked){ (weight), (index) })); \
	}                                                                                 \
	top_n_sort(&(name))

#define for_each_ranked(item, top)                                          \
	for (const struct ranked *item = (top)->items; /* NOLINT: a name */ \
	     (item) && (item) < (const struct ranked *)(top)->items + (top)->count; (item)++)
