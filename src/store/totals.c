#include "store/totals.h"

#define MAX_CACHED 32768
#define STRETCH_ROWS 16384
/* Beyond the first MAX_CACHED, the sums by file may take one new key for so many rows. */
#define ROWS_PER_KEY 32

#define ADD(column)                                                             \
	", " #column " = coalesce(" #column " + excluded." #column ", " #column \
	", excluded." #column ")"
#define VALUES_OR_ADD                                                                                          \
	"?3,?4,?5,?6,?7,?8,?9,?10) ON CONFLICT DO UPDATE SET io_time_max_ns = "                                \
	"coalesce(max(io_time_max_ns, excluded.io_time_max_ns), io_time_max_ns, excluded.io_time_max_ns)" ADD( \
		count) ADD(merged) ADD(timed) ADD(size_bytes) ADD(io_time_ns) ADD(service_ns)                  \
		ADD(busy_ns)

struct total total_of_row(sqlite3_stmt *row, int first_column)
{
	const int at = first_column;
	return (struct total){
		sqlite3_column_int64(row, at),	   sqlite3_column_int64(row, at + 1),
		sqlite3_column_int64(row, at + 2), column_number(row, at + 3),
		column_number(row, at + 4),	   column_number(row, at + 5),
		column_number(row, at + 6),	   column_number(row, at + 7),
	};
}

struct error *totals_open(struct totals *totals, sqlite3 *db)
{
	totals->by_context = totals->by_file =
		(struct total_cache){ .changes = MAP_OF(struct total_key, struct total) };
	TRY(database_prepare(db, "INSERT INTO total VALUES (?1," VALUES_OR_ADD,
			     &totals->by_context.add));
	TRY(database_prepare(db, "INSERT INTO file_total VALUES (?1,?2," VALUES_OR_ADD,
			     &totals->by_file.add));
	return database_prepare(db, "INSERT OR REPLACE INTO file_total_gap VALUES (?,?)",
				&totals->put_gap);
}

void totals_close(struct totals *totals)
{
	sqlite3_finalize(TAKE(totals->by_context.add));
	sqlite3_finalize(TAKE(totals->by_file.add));
	sqlite3_finalize(TAKE(totals->put_gap));
	map_free(&totals->by_context.changes);
	map_free(&totals->by_file.changes);
	vector_free(&totals->is_gap);
}

/* The keys stay, so that miss_count tells how fast the table grows. */
static struct error *write_cache(struct total_cache *cache)
{
	for (size_t i = 0; i < cache->changes.count; i++) {
		const struct total_key *key = map_key_at(&cache->changes, i);
		struct total *total = map_value_at(&cache->changes, i);
		if (memcmp(total, &empty_total, sizeof(*total)) == 0)
			continue;
		TRY(STATEMENT_RUN(cache->add, SQL_NUMBER(key->context), SQL_NUMBER(key->file),
				  SQL_TOTAL(total)));
		*total = empty_total;
	}
	return NULL;
}

static struct error *find_total(struct total_cache *cache, struct total_key key)
{
	cache->recent_key = key;
	if ((cache->recent = map_get(&cache->changes, &key)))
		return NULL;
	if (cache->changes.count == MAX_CACHED) {
		TRY(write_cache(cache));
		map_clear(&cache->changes);
	}
	if (!(cache->recent = map_put(&cache->changes, &key, NULL)))
		return error_no_memory();
	*cache->recent = empty_total;
	cache->miss_count++;
	return NULL;
}

static inline struct error *add_to_cache(struct total_cache *cache, struct total_key key,
					 const struct total *change)
{
	if (!cache->recent || memcmp(&key, &cache->recent_key, sizeof(key)) != 0)
		TRY(find_total(cache, key));
	total_add(cache->recent, change);
	return NULL;
}

static struct error *begin_stretch(struct totals *totals)
{
	int64_t first_id = (int64_t)totals->is_gap.count * STRETCH_ROWS + 1;
	bool is_gap = totals->by_file.miss_count > MAX_CACHED + first_id / ROWS_PER_KEY;
	TRY(vector_push(&totals->is_gap, is_gap));
	if (!is_gap) {
		totals->gap_first_id = first_id + STRETCH_ROWS;
		return NULL;
	}
	return STATEMENT_RUN(totals->put_gap, SQL_NUMBER(totals->gap_first_id),
			     SQL_NUMBER(first_id + STRETCH_ROWS - 1));
}

struct error *totals_add(struct totals *totals, int64_t io_id, struct total_key key,
			 const struct total *change)
{
	size_t stretch = (io_id - 1) / STRETCH_ROWS;
	while (stretch >= totals->is_gap.count)
		TRY(begin_stretch(totals));
	TRY(add_to_cache(&totals->by_context, (struct total_key){ key.context }, change));
	return totals->is_gap.items[stretch] ? NULL : add_to_cache(&totals->by_file, key, change);
}

struct error *totals_write(struct totals *totals)
{
	TRY(write_cache(&totals->by_context));
	return write_cache(&totals->by_file);
}
