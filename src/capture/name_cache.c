#include "capture/name_cache.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "capture/probes.h"

#define ENTRIES_PER_READ 256
#define CACHE_BYTES (SENT_NAME_PAIRS * sizeof(uint64_t[2]))

struct error *name_cache_map(struct name_cache *cache, const struct probes *probes,
			     struct stacks *stacks)
{
	void *pairs = mmap(NULL, CACHE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			   probes->sent_names_fd, 0);
	if (pairs == MAP_FAILED)
		return error_system(errno, "cannot map the probes' cache of names");
	*cache = (struct name_cache){ pairs, fcntl(probes->files_fd, F_DUPFD_CLOEXEC, 0),
				      fcntl(probes->dirtiers_fd, F_DUPFD_CLOEXEC, 0), stacks };
	return cache->files_fd < 0 || cache->dirtiers_fd < 0 ?
		       error_system(errno, "cannot keep the probes' maps") :
		       NULL;
}

static bool evict_from_pair(struct name_cache *cache, uint32_t hash, uint32_t id)
{
	bool was_cached = false;
	for (int i = 0; i < 2; i++) {
		_Atomic uint64_t *slot = &cache->pairs[SENT_NAME_PAIR(hash)][i];
		uint64_t entry = *slot;
		if ((uint32_t)entry == id) {
			atomic_compare_exchange_strong(slot, &entry, 0);
			was_cached = true;
		}
	}
	return was_cached;
}

bool name_cache_evict(void *context, const struct cached_name *name, bool urgently)
{
	struct name_cache *cache = context;
	if (name->kind == NAME_STACK)
		return stacks_may_repeat(cache->stacks, name->id, urgently);
	bool had_title = name->title_hash && evict_from_pair(cache, name->title_hash, name->id);
	return evict_from_pair(cache, name->hash, name->id) || had_title;
}

struct listing {
	name_visitor visit;
	void *target;
	struct map dirty_files; /* by the probes' key */
	struct dirtied_bytes *dirtied;
};

typedef struct error *(*entry_visitor)(struct listing *listing, const void *key, const void *value);

static void visit_actor(const struct listing *listing, __u64 actor)
{
	listing->visit(listing->target, NAME_PROCESS, ACTOR_PROCESS(actor));
	listing->visit(listing->target, NAME_THREAD, ACTOR_THREAD(actor));
}

static struct error *take_file(struct listing *listing, const void *key, const void *value)
{
	const struct file_state *file = value;
	if (!file->may_be_dirty)
		return NULL;
	listing->visit(listing->target, NAME_FILE, file->name);
	visit_actor(listing, file->only_dirtier);
	return map_put(&listing->dirty_files, key, NULL) ? NULL : error_no_memory();
}

static struct error *take_chunk(struct listing *listing, const void *key, const void *value)
{
	const __u64 *actors = ((const struct chunk *)value)->actors;
	if (!map_get(&listing->dirty_files, &((const struct chunk_key *)key)->file))
		return NULL;
	for (int page = 0; page < CHUNK_PAGES; page++) {
		if (!page || actors[page] != actors[page - 1])
			visit_actor(listing, actors[page]);
	}
	return NULL;
}

static struct error *read_map(int fd, size_t key_size, size_t value_size, struct listing *listing,
			      entry_visitor take)
{
	AUTO_FREE char *keys = calloc(ENTRIES_PER_READ, key_size);
	AUTO_FREE char *values = calloc(ENTRIES_PER_READ, value_size);
	if (!keys || !values)
		return error_no_memory();
	__u64 place = 0;
	for (bool is_first = true, is_last = false; !is_last; is_first = false) {
		__u32 count = ENTRIES_PER_READ;
		is_last = bpf_map_lookup_batch(fd, is_first ? NULL : &place, &place, keys, values,
					       &count, NULL) != 0;
		if (is_last && errno != ENOENT)
			return error_system(errno, "cannot read the probes' maps");
		for (size_t i = 0; i < count; i++)
			TRY(take(listing, keys + i * key_size, values + i * value_size));
	}
	return NULL;
}

/* Visits the files, and then the chunks if that has put any file in dirty_files. */
static struct error *read_dirty_maps(const struct name_cache *cache, struct listing listing,
				     entry_visitor file_visitor, entry_visitor chunk_visitor)
{
	listing.dirty_files = MAP_OF(__u64, bool);
	struct error *error = read_map(cache->files_fd, sizeof(__u64), sizeof(struct file_state),
				       &listing, file_visitor);
	if (!error && listing.dirty_files.count)
		error = read_map(cache->dirtiers_fd, sizeof(struct chunk_key), sizeof(struct chunk),
				 &listing, chunk_visitor);
	map_free(&listing.dirty_files);
	return error;
}

struct error *name_cache_list_dirty(void *cache, name_visitor visit, void *target)
{
	return read_dirty_maps(cache, (struct listing){ visit, target }, take_file, take_chunk);
}

static struct error *take_file_to_count(struct listing *listing, const void *key, const void *value)
{
	const struct file_state *file = value;
	if (file->deleted)
		return NULL;
	bool *may_be_dirty = map_put(&listing->dirty_files, key, NULL);
	if (!may_be_dirty)
		return error_no_memory();
	*may_be_dirty = file->may_be_dirty;
	return NULL;
}

static struct error *count_chunk(struct listing *listing, const void *key, const void *value)
{
	const bool *may_be_dirty =
		map_get(&listing->dirty_files, &((const struct chunk_key *)key)->file);
	int64_t pages = 0;
	for (int page = 0; may_be_dirty && page < CHUNK_PAGES; page++)
		pages += ((const struct chunk *)value)->actors[page] != 0;
	listing->dirtied->all += pages * getpagesize();
	if (pages && *may_be_dirty)
		listing->dirtied->in_dirty_files += pages * getpagesize();
	return NULL;
}

struct error *name_cache_count_dirtied(const struct name_cache *cache,
				       struct dirtied_bytes *dirtied)
{
	return read_dirty_maps(cache, (struct listing){ .dirtied = dirtied }, take_file_to_count,
			       count_chunk);
}

void name_cache_unmap(struct name_cache *cache)
{
	if (!cache->pairs)
		return;
	munmap((void *)TAKE(cache->pairs), CACHE_BYTES);
	close_cleanup(&cache->files_fd);
	close_cleanup(&cache->dirtiers_fd);
}
