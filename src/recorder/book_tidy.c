/* When the book forgets a name. */
#include <errno.h>
#include <signal.h>

#include "base/cleanup.h"
#include "recorder/book_private.h"

/* A book this small drops nothing. */
#define SMALL_BYTES MIB
#define IDLE_NS (30 * NS_PER_S)
#define SWEEP_EVERY_NS (5 * NS_PER_S)
/* For an I/O that has begun to end, and on most machines for dirty data to be written. */
#define SETTLE_NS (70 * NS_PER_S)
#define LIST_EVERY_NS (20 * NS_PER_S)

static int64_t setting_ns(const char *path, int64_t default_centiseconds)
{
	AUTO(fclose) FILE *file = fopen(path, "re");
	char line[32];
	bool has_line = file && fgets(line, sizeof(line), file);
	return MAX(has_line ? strtoll(line, NULL, 10) : 0, default_centiseconds) * 10 * NS_PER_MS;
}

/* Twice the time after which writeback begins, to let it end. */
int64_t longest_writeback_delay_ns(void)
{
	return 2 * (setting_ns("/proc/sys/vm/dirty_expire_centisecs", 3000) +
		    setting_ns("/proc/sys/vm/dirty_writeback_centisecs", 500));
}

static void drop(struct book *book, struct book_entry *entry)
{
	struct book_key key = { entry->cached.kind, entry->cached.id };
	if (key.kind == NAME_FILE) {
		struct identity *identity = map_get(&book->identities, &entry->name.file.identity);
		if (identity && !--identity->name_count)
			map_remove(&book->identities, &entry->name.file.identity);
	}
	book->highest_dropped[key.kind] = MAX(book->highest_dropped[key.kind], key.id);
	book->whole_from_ns = MAX(book->whole_from_ns, entry->used_ns + 1);
	book->bytes -= entry->bytes;
	map_remove(&book->entries, &key);
	free(entry);
}

/* Under a second id it would seem to share its pages with another process. */
static bool is_running(const struct book_entry *entry)
{
	return entry->cached.kind == NAME_PROCESS && entry->name.process.pid > 0 &&
	       (kill(entry->name.process.pid, 0) == 0 || errno == EPERM);
}

static void note_dirty(void *target, enum name_kind kind, uint32_t id)
{
	struct book *book = target;
	struct book_entry *entry = find_entry(book, kind, id);
	if (entry)
		entry->dirty_ns = book->flowing_ns;
}

/* It is worth its cost only where writeback is set to wait long. If it fails, names wait as long.
 */
static void list_dirty(struct book *book)
{
	if (book->writeback_ns <= SETTLE_NS || !book->source.list_dirty ||
	    book->flowing_ns - book->listed_ns < LIST_EVERY_NS)
		return;
	struct error *error = book->source.list_dirty(book->source.context, note_dirty, book);
	if (!error)
		book->listed_ns = book->flowing_ns;
	error_free(error);
}

static bool is_out_of_use(const struct book *book, const struct book_entry *entry)
{
	return book->flowing_ns - entry->withdrawn_ns >= book->writeback_ns ||
	       (entry->cached.kind != NAME_STACK &&
		book->listed_ns - MAX(entry->withdrawn_ns, entry->dirty_ns) >= SETTLE_NS);
}

static void sweep(struct book *book, int64_t keep_from_ns)
{
	keep_from_ns = MIN(keep_from_ns, book->now_ns - SETTLE_NS);
	list_dirty(book);
	for (size_t i = book->entries.count; i--;) {
		struct book_entry *entry = book_entry_at(book, i);
		if (entry->cached.kind == NAME_DEVICE || entry->used_ns > book->now_ns - IDLE_NS)
			continue;
		if (known(entry->withdrawn_ns)) {
			if (entry->used_ns < keep_from_ns && is_out_of_use(book, entry))
				drop(book, entry);
		} else if (!is_running(entry) &&
			   !book->source.withdraw(book->source.context, &entry->cached, false)) {
			entry->withdrawn_ns = book->flowing_ns;
		}
	}
}

/* Each round takes the earliest eighth of the time that is left. */
static void make_room(struct book *book)
{
	for (int64_t oldest_ns = -1;
	     book->bytes > book->max_bytes / 8 * 7 && oldest_ns <= book->now_ns;) {
		int64_t until_ns = oldest_ns < 0 ? -1 : oldest_ns + (book->now_ns - oldest_ns) / 8;
		oldest_ns = INT64_MAX;
		for (size_t i = book->entries.count; i--;) {
			struct book_entry *entry = book_entry_at(book, i);
			if (entry->cached.kind == NAME_DEVICE)
				continue;
			if (entry->used_ns > until_ns) {
				oldest_ns = MIN(oldest_ns, entry->used_ns);
				continue;
			}
			book->source.withdraw(book->source.context, &entry->cached, true);
			drop(book, entry);
		}
	}
}

void book_tidy(struct book *book, int64_t keep_from_ns)
{
	if (book->bytes > SMALL_BYTES && book->now_ns - book->swept_ns >= SWEEP_EVERY_NS) {
		sweep(book, keep_from_ns);
		book->swept_ns = book->now_ns;
	}
	if (book->bytes > book->max_bytes)
		make_room(book);
}
