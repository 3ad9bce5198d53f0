/*
 * What the ids stand for, in a recording that has no trace to remember them. One thread uses it.
 *
 * The probes send a name once, and use its id for as long as they have it cached. So an idle name
 * is first evicted from that cache, and dropped once the data dirtied under it has reached its
 * disk, or has had time to. A name lasts at least a minute past its last I/O, unless the table is
 * full.
 */
#pragma once

#include "base/map.h"
#include "ledger/batch.h"

#define MAX_NAME_TABLE_BYTES (64 * MIB)

struct name_key {
	uint32_t kind, id;
};

struct name_entry {
	struct cached_name cached;
	uint32_t bytes;
	int64_t used_ns;    /* when it was last sent, or in a row */
	int64_t evicted_ns; /* by progress_ns; UNKNOWN while new uses of its id may begin */
	int64_t dirty_ns;   /* by progress_ns, when data under it was last seen to be dirty */
	union name name;
	char texts[];
};

struct name_source {
	void *context;
	/* Tries to keep new uses of the id from beginning. Returns whether any could, until now. */
	bool (*evict)(void *context, const struct cached_name *name, bool urgently);
	/* Visits the names under which data may be dirty, stacks apart. May be NULL. */
	struct error *(*list_dirty)(void *context, name_visitor visit, void *target);
};

struct name_table {
	struct name_source source;
	int64_t max_bytes;
	int64_t writeback_ns;  /* how long data may stay dirty */
	struct map entries;    /* struct name_key to struct name_entry * */
	struct map identities; /* of the files in it */
	int64_t bytes;
	int64_t now_ns, swept_ns;
	int64_t progress_ns;   /* a clock that slows down while a disk is stalled */
	int64_t listed_ns;     /* by that clock, when the dirty names were last listed */
	int64_t whole_from_ns; /* no name that was used from here on has been dropped */
	uint32_t highest_dropped[NAME_KIND_COUNT];
	int64_t missed; /* uses of a name that had been dropped */
};

/* By this machine's settings. */
int64_t longest_writeback_delay_ns(void);

void name_table_init(struct name_table *names, struct name_source source, int64_t writeback_ns);
void name_table_free(struct name_table *names);

/* Copies the batch's names, and notes which ones its rows use. */
MUST_CHECK struct error *name_table_take(struct name_table *names, const struct batch *batch);
/* Now and then drops idle names; those used from keep_from_ns on only if the table is full. */
void name_table_tidy(struct name_table *names, int64_t keep_from_ns);

/* NULL if the id is 0 or not known. A name lasts until the next take or tidy. */
struct name_entry *name_table_find(const struct name_table *names, enum name_kind kind,
				   uint32_t id);
const struct device_name *name_table_device(const struct name_table *names, uint32_t id);
const struct process_name *name_table_process(const struct name_table *names, uint32_t id);
const struct file_name *name_table_file(const struct name_table *names, uint32_t id);
/* False unless it is a file. */
bool name_table_is_deleted(const struct name_table *names, const struct name_entry *entry);

static inline struct name_entry *name_table_at(const struct name_table *names, size_t index)
{
	return *(struct name_entry **)map_value_at(&names->entries, index);
}
