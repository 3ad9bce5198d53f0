#include "capture/name_table.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "ledger/thread_ids.h"

#define STALL_NS NS_PER_S
/* Not a halt, since a request whose completion was missed looks like a stall that never ends. */
#define STALL_SLOWS_BY 10
/* The allocator's header, and a place in the maps. */
#define OVERHEAD_BYTES 64
/* The probes have this many bits for a thread, and stacks for theirs. */
#define LAST_ID ((UINT32_C(1) << 30) - MIB)
/* A table this small drops nothing. */
#define SMALL_BYTES MIB
#define IDLE_NS (30 * NS_PER_S)
#define SWEEP_EVERY_NS (5 * NS_PER_S)
/* For an I/O that has begun to end, and on most machines for dirty data to be written. */
#define SETTLE_NS (70 * NS_PER_S)
#define LIST_EVERY_NS (20 * NS_PER_S)

struct identity {
	uint32_t name_count;
	bool is_deleted;
};

void name_table_init(struct name_table *names, struct name_source source, int64_t writeback_ns)
{
	*names = (struct name_table){ source, MAX_NAME_TABLE_BYTES, writeback_ns,
				      MAP_OF(struct name_key, struct name_entry *),
				      MAP_OF(uint32_t, struct identity) };
}

void name_table_free(struct name_table *names)
{
	for (size_t i = 0; i < names->entries.count; i++)
		free(name_table_at(names, i));
	map_free(&names->entries);
	map_free(&names->identities);
}

struct name_entry *name_table_find(const struct name_table *names, enum name_kind kind, uint32_t id)
{
	struct name_entry **slot = map_get(&names->entries, &(struct name_key){ kind, id });
	return slot ? *slot : NULL;
}

static const void *find_name(const struct name_table *names, enum name_kind kind, uint32_t id)
{
	const struct name_entry *entry = name_table_find(names, kind, id);
	return entry ? &entry->name : NULL;
}

const struct device_name *name_table_device(const struct name_table *names, uint32_t id)
{
	return find_name(names, NAME_DEVICE, id);
}

const struct process_name *name_table_process(const struct name_table *names, uint32_t id)
{
	return find_name(names, NAME_PROCESS, id);
}

const struct file_name *name_table_file(const struct name_table *names, uint32_t id)
{
	return find_name(names, NAME_FILE, id);
}

bool name_table_is_deleted(const struct name_table *names, const struct name_entry *entry)
{
	if (entry->cached.kind != NAME_FILE)
		return false;
	const struct identity *identity = map_get(&names->identities, &entry->name.file.identity);
	return identity && identity->is_deleted;
}

/* As in a trace, a repeat fills in what was unknown, and gives a process its latest role. */
static struct name_entry *new_entry(enum name_kind kind, union name name, struct name_entry *old)
{
	if (old && kind == NAME_PROCESS) {
		struct process_name *before = &old->name.process;
		name.process.pid = known(before->pid) ? before->pid : name.process.pid;
		name.process.container_pid = MAX(before->container_pid, name.process.container_pid);
		before->role = name.process.role ? name.process.role : before->role;
	}
	const char **texts[MAX_NAME_TEXTS], **old_texts[MAX_NAME_TEXTS];
	size_t count = name_texts(kind, &name, texts), size = sizeof(struct name_entry);
	name_texts(kind, old ? &old->name : &name, old_texts);
	for (size_t i = 0; i < count; i++) {
		*texts[i] = *old_texts[i] ? *old_texts[i] : *texts[i];
		size += *texts[i] ? strlen(*texts[i]) + 1 : 0;
	}
	struct name_entry *entry = malloc(size);
	if (!entry)
		return NULL;
	char *next = entry->texts;
	for (size_t i = 0; i < count; i++) {
		const char *text = *texts[i];
		if (text) {
			*texts[i] = next;
			next = stpcpy(next, text) + 1;
		}
	}
	*entry = (struct name_entry){
		{ kind, name.id }, size + OVERHEAD_BYTES, .evicted_ns = UNKNOWN, .name = name
	};
	if (old)
		entry->cached = old->cached;
	return entry;
}

/* Such a name comes again with each use, so it can be dropped without a word to its source. */
static bool is_wait_stack(enum name_kind kind, uint32_t id)
{
	return kind == NAME_STACK && id >= FIRST_WAIT_STACK_ID;
}

static struct error *add(void *target, enum name_kind kind, const union name *name)
{
	struct name_table *names = target;
	bool reaches_title_ids =
		kind == NAME_THREAD && name->id < FIRST_TITLE_ID && name->id > FIRST_TITLE_ID - MIB;
	if (reaches_title_ids ||
	    name->id > (kind == NAME_FILE || is_wait_stack(kind, name->id) ? UINT32_MAX - MIB :
									     LAST_ID))
		return error_new("the recording has used up its ids for names; start it again");
	struct name_entry *old = name_table_find(names, kind, name->id);
	AUTO_FREE struct name_entry *entry = new_entry(kind, *name, old);
	struct name_entry **slot =
		entry ? map_put(&names->entries, &(struct name_key){ kind, name->id }, NULL) : NULL;
	if (!slot)
		return error_no_memory();
	entry->used_ns = names->now_ns;
	names->bytes += (int64_t)entry->bytes - (old ? old->bytes : 0);
	*slot = TAKE(entry);
	if (old) {
		free(old);
	} else if (kind == NAME_FILE) {
		struct identity *identity = map_put(&names->identities, &name->file.identity, NULL);
		if (!identity)
			return error_no_memory();
		identity->name_count++;
	}
	return NULL;
}

static struct error *add_names(struct name_table *names, const struct batch *batch)
{
	TRY(batch_each_name(batch, add, names));
	vector_for_each(cached, &batch->cached) {
		struct name_entry *entry = name_table_find(names, cached->kind, cached->id);
		if (entry)
			entry->cached = *cached;
	}
	vector_for_each(deleted, &batch->deletions) {
		struct identity *identity = map_get(&names->identities, deleted);
		if (identity)
			identity->is_deleted = true;
	}
	return NULL;
}

static void note_use(void *target, enum name_kind kind, uint32_t id)
{
	struct name_table *names = target;
	struct name_entry *entry = name_table_find(names, kind, id);
	if (entry)
		entry->used_ns = names->now_ns;
	else
		names->missed += id <= names->highest_dropped[kind];
}

/* Whether the disk with the oldest request in flight has completed none. */
static bool shows_a_stall(const struct batch *batch)
{
	const struct request *oldest = NULL;
	vector_for_each(request, &batch->in_flight)
		oldest = oldest && oldest->init_ns <= request->init_ns ? oldest : request;
	if (!oldest || oldest->init_ns + STALL_NS > batch->horizon_ns)
		return false;
	vector_for_each(request, &batch->requests) {
		if (request->disk == oldest->disk)
			return false;
	}
	return true;
}

struct error *name_table_take(struct name_table *names, const struct batch *batch)
{
	int64_t latest_ns = batch_latest_ns(batch);
	int64_t now_ns = MAX(MAX(names->now_ns, batch->horizon_ns), latest_ns);
	names->progress_ns +=
		(now_ns - names->now_ns) / (shows_a_stall(batch) ? STALL_SLOWS_BY : 1);
	names->now_ns = now_ns;
	TRY(add_names(names, batch));
	batch_each_used_id(batch, note_use, names);
	/* These will be counted when they complete. */
	int64_t missed = names->missed;
	batch_each_used_id(
		&(struct batch){ .requests = batch->in_flight, .waits = batch->sleepers }, note_use,
		names);
	names->missed = missed;
	return NULL;
}

static int64_t setting_ns(const char *path, int64_t default_centiseconds)
{
	AUTO_FREE char *text = text_read_file(AT_FDCWD, path);
	return MAX(text ? strtoll(text, NULL, 10) : 0, default_centiseconds) * 10 * NS_PER_MS;
}

/* Twice the time after which writeback begins, to let it end. */
int64_t longest_writeback_delay_ns(void)
{
	return 2 * (setting_ns("/proc/sys/vm/dirty_expire_centisecs", 3000) +
		    setting_ns("/proc/sys/vm/dirty_writeback_centisecs", 500));
}

static void drop(struct name_table *names, struct name_entry *entry)
{
	struct name_key key = { entry->cached.kind, entry->cached.id };
	if (key.kind == NAME_FILE) {
		struct identity *identity = map_get(&names->identities, &entry->name.file.identity);
		if (identity && !--identity->name_count)
			map_remove(&names->identities, &entry->name.file.identity);
	}
	if (!is_wait_stack(key.kind, key.id))
		names->highest_dropped[key.kind] = MAX(names->highest_dropped[key.kind], key.id);
	names->whole_from_ns = MAX(names->whole_from_ns, entry->used_ns + 1);
	names->bytes -= entry->bytes;
	map_remove(&names->entries, &key);
	free(entry);
}

/* Under a second id it would seem to share its pages with another process. */
static bool is_running(const struct name_entry *entry)
{
	return entry->cached.kind == NAME_PROCESS && entry->name.process.pid > 0 &&
	       (kill(entry->name.process.pid, 0) == 0 || errno == EPERM);
}

static void note_dirty(void *target, enum name_kind kind, uint32_t id)
{
	struct name_table *names = target;
	struct name_entry *entry = name_table_find(names, kind, id);
	if (entry)
		entry->dirty_ns = names->progress_ns;
}

/* Worth its cost only where writeback is set to wait long. If it fails, names wait as long. */
static void list_dirty(struct name_table *names)
{
	if (names->writeback_ns <= SETTLE_NS || !names->source.list_dirty ||
	    names->progress_ns - names->listed_ns < LIST_EVERY_NS)
		return;
	struct error *error = names->source.list_dirty(names->source.context, note_dirty, names);
	if (!error)
		names->listed_ns = names->progress_ns;
	error_free(error);
}

static bool is_out_of_use(const struct name_table *names, const struct name_entry *entry)
{
	return names->progress_ns - entry->evicted_ns >= names->writeback_ns ||
	       (entry->cached.kind != NAME_STACK &&
		names->listed_ns - MAX(entry->evicted_ns, entry->dirty_ns) >= SETTLE_NS);
}

static void sweep(struct name_table *names, int64_t keep_from_ns)
{
	keep_from_ns = MIN(keep_from_ns, names->now_ns - SETTLE_NS);
	list_dirty(names);
	for (size_t i = names->entries.count; i--;) {
		struct name_entry *entry = name_table_at(names, i);
		if (entry->cached.kind == NAME_DEVICE || entry->used_ns > names->now_ns - IDLE_NS)
			continue;
		if (is_wait_stack(entry->cached.kind, entry->cached.id)) {
			if (entry->used_ns < keep_from_ns)
				drop(names, entry);
		} else if (known(entry->evicted_ns)) {
			if (entry->used_ns < keep_from_ns && is_out_of_use(names, entry))
				drop(names, entry);
		} else if (!is_running(entry) &&
			   !names->source.evict(names->source.context, &entry->cached, false)) {
			entry->evicted_ns = names->progress_ns;
		}
	}
}

/* Each round takes the earliest eighth of the time that is left. */
static void make_room(struct name_table *names)
{
	for (int64_t oldest_ns = -1;
	     names->bytes > names->max_bytes / 8 * 7 && oldest_ns <= names->now_ns;) {
		int64_t until_ns = oldest_ns < 0 ? -1 : oldest_ns + (names->now_ns - oldest_ns) / 8;
		oldest_ns = INT64_MAX;
		for (size_t i = names->entries.count; i--;) {
			struct name_entry *entry = name_table_at(names, i);
			if (entry->cached.kind == NAME_DEVICE)
				continue;
			if (entry->used_ns > until_ns) {
				oldest_ns = MIN(oldest_ns, entry->used_ns);
				continue;
			}
			if (!is_wait_stack(entry->cached.kind, entry->cached.id))
				names->source.evict(names->source.context, &entry->cached, true);
			drop(names, entry);
		}
	}
}

void name_table_tidy(struct name_table *names, int64_t keep_from_ns)
{
	if (names->bytes > SMALL_BYTES && names->now_ns - names->swept_ns >= SWEEP_EVERY_NS) {
		sweep(names, keep_from_ns);
		names->swept_ns = names->now_ns;
	}
	if (names->bytes > names->max_bytes)
		make_room(names);
}
