/* Growable arrays. `VECTOR(int) numbers = { 0 };` is empty and ready. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define VECTOR(type)                                                   \
	struct {                                                       \
		type *items; /* NOLINT: a type takes no parentheses */ \
		size_t count, capacity;                                \
	}

/* `items` is the address of the array's pointer. */
MUST_CHECK struct error *vector_grow(void *items, size_t *capacity, size_t wanted,
				     size_t item_size);

/* Makes room for `wanted` items in all. */
#define vector_reserve(vector, wanted)                                                       \
	((wanted) <= (vector)->capacity ? NULL :                                             \
					  vector_grow(&(vector)->items, &(vector)->capacity, \
						      (wanted), sizeof(*(vector)->items)))

#define vector_push(vector, ...)                                                         \
	({                                                                               \
		struct error *push_error_ = vector_reserve(vector, (vector)->count + 1); \
		if (!push_error_)                                                        \
			(vector)->items[(vector)->count++] = (__VA_ARGS__);              \
		push_error_;                                                             \
	})

#define vector_drop_front(vector, dropped)                                   \
	do {                                                                 \
		size_t dropped_ = (dropped);                                 \
		(vector)->count -= dropped_;                                 \
		if (dropped_)                                                \
			memmove((vector)->items, (vector)->items + dropped_, \
				(vector)->count * sizeof(*(vector)->items)); \
	} while (0)

#define vector_for_each(item, vector)                                                   \
	for (__typeof__(*(vector)->items) *item = (vector)->items; /* NOLINT: a name */ \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* Removes each item for which `condition` is false, and keeps the order of the rest. */
#define vector_keep_if(item, vector, condition)                     \
	do {                                                        \
		size_t kept_ = 0;                                   \
		vector_for_each(item, vector) {                     \
			if (condition)                              \
				(vector)->items[kept_++] = *(item); \
		}                                                   \
		(vector)->count = kept_;                            \
	} while (0)

#define vector_sort(vector, compare)                                                      \
	do {                                                                              \
		if ((vector)->count > 1)                                                  \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

/* Frees any VECTOR and leaves it empty. */
void vector_free(void *vector);
#define AUTO_VECTOR __attribute__((cleanup(vector_free)))
