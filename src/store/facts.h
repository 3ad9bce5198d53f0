/* The small tables of a trace, and the extent of its large ones. They are read when it is opened.
 */
#pragma once

#include "base/pool.h"
#include "ledger/names.h"
#include "store/tables.h"

struct info_entry {
	const char *key;
	const char *text; /* the value, whatever its type; may be NULL */
	int64_t number;	  /* UNKNOWN unless the value is an integer */
};

struct mark {
	int64_t time_ns;
	const char *text;
};

struct id_range {
	int64_t first, last;
};

typedef VECTOR(struct id_range) id_ranges;

#define FILE_BLOCK_IDS 64

struct file_block {
	uint64_t ids; /* a bit for each that has a number */
	uint32_t first_id, first_number;
};

/*
 * Numbers the files densely, so that arrays can hold their names. Their ids are the source's, and a
 * recorder that has run for weeks leaves wide gaps. Number 0 is no file.
 */
struct file_numbers {
	int64_t first_block;
	uint64_t block_span;
	uint32_t *places; /* by block of ids, from the first: its index in `blocks` */
	VECTOR(struct file_block) blocks; /* that have a file, after an empty one */
};

static inline int64_t file_number(const struct file_numbers *numbers, int64_t id)
{
	uint64_t at = (uint64_t)id / FILE_BLOCK_IDS - numbers->first_block;
	if (at >= numbers->block_span)
		return 0;
	const struct file_block *block = &numbers->blocks.items[numbers->places[at]];
	int bit = (int)(id % FILE_BLOCK_IDS);
	if (block->ids == UINT64_MAX)
		return block->first_number + bit;
	if (!(block->ids >> bit & 1))
		return 0;
	return block->first_number + __builtin_popcountll(block->ids & ~(UINT64_MAX << bit));
}

struct trace_facts {
	const char *path; /* as it was given */
	int format;	  /* of the file; an older one is shown as the newest */
	bool in_use;	  /* by a recording, or another reader of one that was cut short */
	bool is_being_recorded;
	const char *missing_log;      /* the path of the -wal file that it should have; or NULL */
	bool has_tables[TABLE_COUNT]; /* it was recorded, even if it has no row */
	int64_t last_ids[TABLE_COUNT];
	int64_t end_ns;			  /* the trace's last instant */
	bool has_parts;			  /* some request has several */
	bool has_stacks;		  /* of disk I/O */
	size_t context_count, file_count; /* every context's id and file's number is below these */
	struct file_numbers file_numbers;
	id_ranges in_file_totals,
		gaps; /* the requests that the totals by file hold, and the rest */
	VECTOR(struct info_entry) info;
	VECTOR(struct mark) marks; /* in order of time */
	VECTOR(struct device_name) devices;
	VECTOR(struct reconciled_figure) figures;
	struct pool texts;
};

struct sqlite3;

MUST_CHECK struct error *facts_load(struct trace_facts *facts, struct sqlite3 *db);
void facts_free(struct trace_facts *facts);
/* With no text and an UNKNOWN number where the key is absent. */
struct info_entry facts_info(const struct trace_facts *facts, const char *key);
