#pragma once

#include "recorder/book.h"

struct book_key {
	uint32_t kind, id;
};

struct identity {
	uint32_t name_count;
	bool is_deleted;
};

static inline struct book_entry *find_entry(const struct book *book, enum name_kind kind,
					    uint32_t id)
{
	struct book_entry **slot = map_get(&book->entries, &(struct book_key){ kind, id });
	return slot ? *slot : NULL;
}
