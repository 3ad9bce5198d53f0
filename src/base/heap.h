/* A VECTOR kept as a binary heap, with the item whose `member` is largest first. */
#pragma once

#include "base/vector.h"

#define heap_push(heap, member, item)                                                      \
	({                                                                                 \
		struct error *heap_error_ = vector_reserve(heap, (heap)->count + 1);       \
		if (!heap_error_) {                                                        \
			size_t at_ = (heap)->count++;                                      \
			for (; at_ && (heap)->items[(at_ - 1) / 2].member < (item).member; \
			     at_ = (at_ - 1) / 2)                                          \
				(heap)->items[at_] = (heap)->items[(at_ - 1) / 2];         \
			(heap)->items[at_] = (item);                                       \
		}                                                                          \
		heap_error_;                                                               \
	})

#define heap_pop(heap, member)                                                       \
	({                                                                           \
		__typeof__((heap)->items) items_ = (heap)->items;                    \
		size_t count_ = --(heap)->count, at_ = 0;                            \
		__typeof__(*items_) top_ = items_[0], moved_ = items_[count_];       \
		for (size_t child_; (child_ = 2 * at_ + 1) < count_; at_ = child_) { \
			child_ += child_ + 1 < count_ &&                             \
				  items_[child_ + 1].member > items_[child_].member; \
			if (items_[child_].member <= moved_.member)                  \
				break;                                               \
			items_[at_] = items_[child_];                                \
		}                                                                    \
		items_[at_] = moved_;                                                \
		top_;                                                                \
	})
