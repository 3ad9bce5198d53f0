#include "capture/stacks/perf_maps.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/symbols/roots.h"
#include "capture/worker.h"

#define READ_EVERY_NS (20 * NS_PER_MS)
/* A missing file is looked for after this share of the age of its process, within this time. */
#define SEEK_AGE_DIVISOR 16
#define MAX_SEEK_NS (200 * NS_PER_MS)
#define READ_TIMEOUT_NS (5 * NS_PER_S)
#define REST_AFTER_FAILURE_NS (60 * NS_PER_S)
/* An open file keeps its file system from being unmounted. */
#define PIN_NS (250 * NS_PER_MS)
#define MAX_READINGS 4
#define MAX_CHECKPOINTS 1024
#define MAX_TABLE_BYTES (256 * MIB)

/* The file had this many codes from some time up to written_ns, and no more until checked_ns. */
struct checkpoint {
	uint32_t code_count;
	int64_t written_ns, checked_ns;
};

/* The file's contents, for as long as they only grow. */
struct version {
	struct remote_table *table;
	VECTOR(struct checkpoint) checkpoints;
	int64_t from_ns; /* it says nothing of earlier stacks */
};

/* One look at the file, on a worker. */
struct reading {
	struct worker *worker;
	struct parser *parser;
	struct map_owner owner;
	int64_t began_ns;
	int path_fd;			  /* the map's, and then the one found; or -1 */
	struct remote_table *old, *table; /* the second is NULL if there is none */
	struct file_identity identity;	  /* from before it was read */
	int64_t changed_unix_ns;	  /* from after */
	bool keeps_frame_pointers, failed;
};

struct perf_map {
	struct perf_maps *maps;
	unsigned references;
	struct map_owner owner;
	int64_t exec_ns, ended_ns;
	struct version current, previous; /* a dump holds until the next */
	struct reading *reading;	  /* has the current table meanwhile */
	int path_fd;
	struct file_identity identity;
	int64_t ready_ns; /* stacks up to here need not wait */
	int64_t read_ns, used_ns;
	bool is_wanted, was_read, keeps_frame_pointers;
};

static int64_t now_ns(const struct perf_maps *maps)
{
	return monotonic_ns() - maps->clock_offset_ns;
}

static int64_t unix_offset_ns(const struct perf_maps *maps)
{
	return clock_ns(CLOCK_REALTIME) - now_ns(maps);
}

struct perf_map *perf_map_new(struct perf_maps *maps, int64_t exec_ns)
{
	struct error *error = vector_reserve(&maps->all, maps->all.count + 1);
	struct perf_map *map = error ? NULL : malloc(sizeof(*map));
	error_free(error);
	if (!map)
		return NULL;
	*map = (struct perf_map){ maps, 1, .exec_ns = exec_ns, .ended_ns = INT64_MAX,
				  .path_fd = -1 };
	return maps->all.items[maps->all.count++] = map;
}

struct perf_map *perf_map_share(struct perf_map *map)
{
	if (map)
		map->references++;
	return map;
}

void perf_map_release(struct perf_map *map)
{
	if (map)
		map->references--;
}

void perf_map_end(struct perf_map *map, int64_t time_ns)
{
	if (map)
		map->ended_ns = MIN(map->ended_ns, time_ns);
}

static void version_free(struct version *version)
{
	remote_table_free(version->table);
	vector_free(&version->checkpoints);
	*version = (struct version){ 0 };
}

static struct checkpoint *last_checkpoint(const struct version *version)
{
	return &version->checkpoints.items[version->checkpoints.count - 1];
}

static bool is_same_file(const struct file_identity *a, const struct file_identity *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* This spares most stacks the wait. */
static void check_open_file(struct perf_map *map)
{
	int64_t before_ns = now_ns(map->maps);
	struct file_identity identity;
	if (map->path_fd >= 0 && map->current.table &&
	    read_file_identity(map->path_fd, &identity) && is_same_file(&identity, &map->identity))
		map->ready_ns = last_checkpoint(&map->current)->checked_ns = before_ns;
}

bool perf_map_prepare(struct perf_map *map, const struct user_stack_record *record,
		      struct process_ids process)
{
	int64_t time_ns = record->stack.time_ns;
	map->used_ns = MAX(map->used_ns, time_ns);
	if (time_ns > map->ready_ns && !map->reading && !map->is_wanted)
		check_open_file(map);
	if (time_ns <= map->ready_ns || map->reading)
		return !map->reading;
	if (!TAKE_VALUE(map->is_wanted, true)) {
		int64_t offset_ns = unix_offset_ns(map->maps);
		map->owner = (struct map_owner){ process,
						 record->own_pid,
						 record->uid,
						 record->is_fork,
						 record->start_ns + offset_ns,
						 map->exec_ns ? map->exec_ns + offset_ns : 0 };
		map->maps->waited_for++;
	}
	return false;
}

/* False if lines may have come before that time that were never read. */
static bool find_moment(const struct version *version, int64_t time_ns, struct jit_moment *moment)
{
	size_t i = version->checkpoints.count;
	if (!i || time_ns < version->from_ns)
		return false;
	const struct checkpoint *all = version->checkpoints.items;
	if (all[i - 1].checked_ns < time_ns && !version->table->is_dump)
		return false;
	*moment = (struct jit_moment){ 0, all[i - 1].code_count };
	for (; i && !moment->before; i--) {
		if (all[i - 1].checked_ns >= time_ns)
			moment->maybe_before = all[i - 1].code_count;
		if (all[i - 1].written_ns <= time_ns)
			moment->before = all[i - 1].code_count;
	}
	return true;
}

struct error *perf_map_site(struct perf_map *map, uint64_t address, int64_t time_ns,
			    const struct site **site)
{
	const struct version *version =
		time_ns >= map->current.from_ns ? &map->current : &map->previous;
	struct jit_moment moment;
	*site = NULL;
	if (find_moment(version, time_ns, &moment))
		TRY(remote_table_site(version->table, address, moment, site));
	return NULL;
}

bool perf_map_keeps_frame_pointers(const struct perf_map *map)
{
	return map->keeps_frame_pointers;
}

/* The file that is open already serves once it is out of reach, as when its container has gone. */
static void read_map(void *argument)
{
	struct reading *reading = argument;
	int found_fd = perf_map_file_find(&reading->owner);
	if (found_fd >= 0) {
		close_cleanup(&reading->path_fd);
		reading->path_fd = found_fd;
	}
	struct file_identity before = reading->identity, after;
	if (reading->path_fd < 0 || !perf_map_file_is_owned(reading->path_fd, &reading->owner) ||
	    !read_file_identity(reading->path_fd, &reading->identity))
		return;
	reading->changed_unix_ns = reading->identity.changed_ns;
	if (reading->old && is_same_file(&before, &reading->identity)) {
		reading->table = reading->old;
		return;
	}
	AUTO_CLOSE int fd = reopen_regular_file(reading->path_fd);
	if (fd < 0)
		return;
	reading->table = remote_table_read(reading->parser, reading->old, fd);
	reading->failed = !reading->table || !read_file_identity(fd, &after);
	if (reading->failed)
		return;
	reading->changed_unix_ns = after.changed_ns;
	if (reading->table->is_dump && !reading->keeps_frame_pointers)
		reading->keeps_frame_pointers =
			jvm_keeps_frame_pointers(reading->owner.process.pid);
}

static void discard_reading(void *argument)
{
	struct reading *reading = argument;
	close_cleanup(&reading->path_fd);
	if (reading->table != reading->old)
		remote_table_free(reading->table);
	remote_table_free(reading->old);
	free(reading);
}

static bool begin_reading(struct perf_map *map)
{
	struct reading *reading = malloc(sizeof(*reading));
	if (!reading)
		return false;
	*reading = (struct reading){ NULL,
				     map->maps->parser,
				     map->owner,
				     map->read_ns = now_ns(map->maps),
				     TAKE_FD(map->path_fd),
				     TAKE(map->current.table),
				     .identity = map->identity,
				     .keeps_frame_pointers = map->keeps_frame_pointers };
	/* Without a worker it ends at once, having found nothing. */
	reading->worker = worker_start(read_map, discard_reading, reading);
	map->reading = reading;
	return true;
}

void perf_maps_read(struct perf_maps *maps)
{
	size_t running = 0;
	for (size_t i = 0; maps->waited_for && i < maps->all.count; i++)
		running += !!maps->all.items[i]->reading;
	for (size_t i = 0; maps->waited_for && i < maps->all.count && running < MAX_READINGS; i++) {
		struct perf_map *map = maps->all.items[i];
		if (map->is_wanted && !map->reading && now_ns(maps) - map->read_ns >= READ_EVERY_NS)
			running += begin_reading(map);
	}
}

static void begin_version(struct perf_map *map, struct remote_table *table, int64_t written_ns)
{
	version_free(&map->previous);
	if (map->current.table && map->current.table->is_dump)
		map->previous = map->current;
	else
		version_free(&map->current);
	/* A dump, or a file that was begun again, may lack code that has gone since the stack. */
	bool is_whole = !TAKE_VALUE(map->was_read, true) && !table->is_dump;
	map->current = (struct version){ table, .from_ns = is_whole ? 0 : written_ns };
}

static struct error *add_checkpoint(struct version *version, struct checkpoint checkpoint)
{
	if (version->checkpoints.count) {
		struct checkpoint *last = last_checkpoint(version);
		if (last->code_count == checkpoint.code_count) {
			last->checked_ns = checkpoint.checked_ns;
			return NULL;
		}
		checkpoint.written_ns = MAX(checkpoint.written_ns, last->checked_ns + 1);
	}
	if (version->checkpoints.count == MAX_CHECKPOINTS)
		vector_drop_front(&version->checkpoints, MAX_CHECKPOINTS / 2);
	return vector_push(&version->checkpoints, checkpoint);
}

static void take_reading(struct perf_map *map, struct reading *reading)
{
	struct remote_table *table = TAKE(reading->table);
	int64_t changed_ns = reading->changed_unix_ns - unix_offset_ns(map->maps);
	map->current.table = TAKE(reading->old);
	if (!table || reading->failed || changed_ns > map->ended_ns) {
		if (table != map->current.table)
			remote_table_free(table);
		map->identity = (struct file_identity){ 0 };
		int64_t age_ns = MAX(clock_ns(CLOCK_REALTIME) - map->owner.start_unix_ns, 0);
		map->ready_ns = reading->began_ns +
				(reading->failed ? REST_AFTER_FAILURE_NS :
						   MIN(age_ns / SEEK_AGE_DIVISOR, MAX_SEEK_NS));
		return;
	}
	int64_t written_ns =
		MIN(changed_ns + file_time_step_ns(reading->changed_unix_ns), now_ns(map->maps));
	if (table != map->current.table)
		begin_version(map, table, written_ns);
	struct error *error =
		add_checkpoint(&map->current, (struct checkpoint){ table->code_count, written_ns,
								   reading->began_ns });
	if (error)
		version_free(&map->current);
	error_free(error);
	map->path_fd = TAKE_FD(reading->path_fd);
	map->identity = reading->identity;
	map->keeps_frame_pointers = reading->keeps_frame_pointers;
	map->ready_ns = reading->began_ns;
}

bool perf_maps_collect(struct perf_maps *maps)
{
	size_t before = maps->waited_for;
	for (size_t i = 0; maps->waited_for && i < maps->all.count; i++) {
		struct perf_map *map = maps->all.items[i];
		struct reading *reading = map->reading;
		if (!reading)
			continue;
		if (!reading->worker || worker_join(reading->worker, 0)) {
			take_reading(map, reading);
			discard_reading(reading);
		} else if (now_ns(maps) - map->read_ns > READ_TIMEOUT_NS) {
			worker_abandon(reading->worker);
			version_free(&map->current);
			version_free(&map->previous);
			map->ready_ns = now_ns(maps) + REST_AFTER_FAILURE_NS;
		} else {
			continue;
		}
		map->reading = NULL;
		map->is_wanted = false;
		maps->waited_for--;
	}
	return maps->waited_for != before;
}

static size_t table_bytes(const struct perf_map *map)
{
	return (map->current.table ? map->current.table->bytes : 0) +
	       (map->previous.table ? map->previous.table->bytes : 0);
}

static void unload(struct perf_map *map)
{
	version_free(&map->current);
	version_free(&map->previous);
	close_cleanup(&map->path_fd);
	map->path_fd = -1;
}

void perf_maps_trim(struct perf_maps *maps)
{
	struct perf_map *idlest = NULL;
	size_t bytes = 0;
	for (size_t i = maps->all.count; i--;) {
		struct perf_map *map = maps->all.items[i];
		if (map->is_wanted)
			continue;
		if (!map->references) {
			unload(map);
			free(map);
			maps->all.items[i] = maps->all.items[--maps->all.count];
			continue;
		}
		if (map->path_fd >= 0 && now_ns(maps) - MAX(map->used_ns, map->read_ns) > PIN_NS)
			close(TAKE_FD(map->path_fd));
		remote_table_trim(map->current.table);
		bytes += table_bytes(map);
		if (table_bytes(map) && (!idlest || map->used_ns < idlest->used_ns))
			idlest = map;
	}
	if (idlest && bytes > MAX_TABLE_BYTES) {
		unload(idlest);
		/* Or the busy ones would only take turns at being read. */
		idlest->ready_ns = idlest->used_ns + REST_AFTER_FAILURE_NS;
	}
}
