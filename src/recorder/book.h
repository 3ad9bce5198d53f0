/*
 * What the ids stand for, in a recording that has no trace to remember them. One thread uses it.
 *
 * The probes send a name once, and use its id for as long as they have it cached. So an idle name
 * is first withdrawn from that cache, and dropped once the data dirtied under it has reached its
 * disk, or has had time to. A name lasts at least a minute past its last I/O, unless the book is
 * full.
 */
#pragma once

#include "base/map.h"
#include "ledger/batch.h"

#define MAX_BOOK_BYTES (64 * MIB)

struct book_entry {
	struct cached_name cached;
	uint32_t bytes;
	int64_t used_ns;      /* when it was last sent, or in a request */
	int64_t withdrawn_ns; /* by flowing_ns; UNKNOWN while new uses of its id may begin */
	int64_t dirty_ns;     /* by flowing_ns, when data under it was last seen to be dirty */
	union name name;
	char texts[];
};

struct name_source {
	void *context;
	/* Tries to keep new uses of the id from beginning. Returns whether any could, until now. */
	bool (*withdraw)(void *context, const struct cached_name *name, bool urgently);
	/* Visits the names under which data may be dirty, stacks apart. May be NULL. */
	struct error *(*list_dirty)(void *context, name_visitor visit, void *target);
};

struct book {
	struct name_source source;
	int64_t max_bytes;
	int64_t writeback_ns;  /* how long data may stay dirty */
	struct map entries;    /* kind and id to struct book_entry * */
	struct map identities; /* of the files in it */
	int64_t bytes;
	int64_t now_ns, swept_ns;
	int64_t flowing_ns;    /* a clock that slows down while a disk is stalled */
	int64_t listed_ns;     /* by that clock, when the dirty names were last listed */
	int64_t whole_from_ns; /* no name that was used from here on has been dropped */
	uint32_t highest_dropped[NAME_KIND_COUNT];
	int64_t missed; /* uses of a name that had been dropped */
};

/* By this machine's settings. */
int64_t longest_writeback_delay_ns(void);

void book_init(struct book *book, struct name_source source, int64_t writeback_ns);
void book_free(struct book *book);

/* Copies the batch's names, and notes which ones its requests and calls use. */
MUST_CHECK struct error *book_take(struct book *book, const struct batch *batch);
/* Now and then drops idle names; those used from keep_from_ns on only if the book is full. */
void book_tidy(struct book *book, int64_t keep_from_ns);

/* NULL if the id is 0 or not known. A name lasts until the next book_take() or book_tidy(). */
const struct device_name *book_device(const struct book *book, uint32_t id);
const struct process_name *book_process(const struct book *book, uint32_t id);
const struct thread_name *book_thread(const struct book *book, uint32_t id);
const struct file_name *book_file(const struct book *book, uint32_t id);
bool book_is_deleted(const struct book *book, const struct file_name *file);

static inline struct book_entry *book_entry_at(const struct book *book, size_t index)
{
	return *(struct book_entry **)map_value_at(&book->entries, index);
}
