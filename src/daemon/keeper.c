#include "daemon/keeper.h"

#include <pwd.h>

#include "base/text.h"

struct error *keeper_open(struct keeper *keeper, const struct capture *capture,
			  struct cutter *cutter, const struct observer *observer)
{
	keeper->users = MAP_OF(int64_t, char *);
	keeper->cutter = cutter;
	if (!cutter && !observer)
		return NULL;
	TRY(capture_map_name_cache(capture, &keeper->cache));
	book_init(&keeper->book,
		  (struct name_source){ &keeper->cache, name_cache_evict, name_cache_list_dirty },
		  longest_writeback_delay_ns());
	return observer ? observation_open(&keeper->observation, observer, &keeper->book) : NULL;
}

void keeper_close(struct keeper *keeper)
{
	scribe_close(&keeper->scribe);
	observation_close(&keeper->observation);
	book_free(&keeper->book);
	name_cache_unmap(&keeper->cache);
	for (size_t i = 0; i < keeper->users.count; i++)
		free(*(char **)map_value_at(&keeper->users, i));
	map_free(&keeper->users);
}

static struct error *name_user(struct keeper *keeper, int64_t uid, const char **result)
{
	char **name = map_put(&keeper->users, &uid, NULL);
	if (name && !*name) {
		struct passwd entry, *found = NULL;
		char buffer[4096];
		getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found);
		*name = found ? strdup(found->pw_name) : text_format("%u", (unsigned)uid);
	}
	if (!name || !*name)
		return error_no_memory();
	*result = *name;
	return NULL;
}

/* It comes before the scribe, which takes the requests away. */
static struct error *keep_in_memory(struct keeper *keeper, struct batch *batch, bool is_last)
{
	vector_for_each(process, &batch->processes) {
		if (known(process->uid))
			TRY(name_user(keeper, process->uid, &process->name.user));
	}
	if (!keeper->cache.pairs)
		return NULL;
	TRY(book_take(&keeper->book, batch));
	if (!keeper->scribe.store)
		batch->counters.losses[LOSS_NAMES] += keeper->book.missed;
	if (keeper->observation.ledger)
		TRY(observation_take(&keeper->observation, batch, is_last));
	int64_t keep_from_ns = INT64_MAX;
	if (keeper->cutter)
		TRY(cutter_take(keeper->cutter, &keeper->book, batch, &keep_from_ns));
	book_tidy(&keeper->book, keep_from_ns);
	return NULL;
}

struct error *keeper_take(struct keeper *keeper, struct batch *batch)
{
	return keep_in_memory(keeper, batch, false);
}

struct error *keeper_finish(struct keeper *keeper, struct batch *batch, const char *stop_reason)
{
	TRY(keep_in_memory(keeper, batch, true));
	return keeper->scribe.store ? scribe_finish(&keeper->scribe, batch, stop_reason) : NULL;
}
