#include "metrics/collector.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/text.h"
#include "metrics/exposition.h"
#include "store/losses.h"
#include "store/pipeline.h"

#define RETIRE_EVERY_NS (60 * NS_PER_S)
/* The reason of waits under the threshold, among the values of enum wait_reason. */
#define REASON_BRIEF REASON_COUNT

/* All that a row's labels in one family depend on. */
struct series_key {
	uint32_t disk, io_type;
	uint32_t name; /* a process or a file, as the family requires; else 0 */
	uint32_t reason;
};

/* The slots found during one batch. It is no older than that, since ids and slots come and go. */
struct slot_cache {
	struct map indexes; /* by struct series_key */
	struct series_key last_key;
	int64_t last_index;
};

struct collector {
	struct metrics_options options;
	struct pipeline pipeline;
	const struct name_table *names; /* of the batch being taken */
	struct series_table tables[FAMILY_COUNT];
	struct slot_cache caches[FAMILY_COUNT];
	struct recorder_figures recorder;
	int64_t now_ns, retired_ns;
	int64_t request_number; /* rises for each request in each family */
	struct registry registry;
	struct MHD_Daemon *endpoint;
	pthread_mutex_t snapshots_lock;
	struct snapshot_figures snapshots;
};

/* The kernel numbers its workers anew all the time, and each number would take a series. */
static const char *lasting_name(const char *name)
{
	return name && text_starts_with(name, "kworker/") ? "kworker" : name;
}

static const char *longest_prefix(const struct metrics_options *options, const char *path)
{
	const char *best = NULL;
	vector_for_each(prefix, &options->path_prefixes) {
		size_t length = strlen(*prefix);
		if (text_starts_with(path, *prefix) &&
		    (length == 1 || !path[length] || path[length] == '/') &&
		    (!best || length > strlen(best)))
			best = *prefix;
	}
	return best ? best : OTHER;
}

static struct error *add_process(const struct process_name *process, struct label_text *labels)
{
	TRY(label_text_add(labels, "process", process ? lasting_name(process->name) : NULL));
	TRY(label_text_add(labels, "cgroup", process ? process->cgroup : NULL));
	/* To Prometheus a missing label is an empty one, so the host's series go without. */
	if (process && process->container_name)
		TRY(label_text_add(labels, "container_name", process->container_name));
	if (process && process->pod)
		TRY(label_text_add(labels, "pod", process->pod));
	return process && process->pod_namespace ?
		       label_text_add(labels, "pod_namespace", process->pod_namespace) :
		       NULL;
}

static struct error *make_labels(const struct metrics_options *options,
				 const struct name_table *names, enum family family,
				 const struct series_key *key, enum series_rank rank,
				 struct label_text *labels)
{
	static const struct process_name other_process = { .name = OTHER, .cgroup = OTHER };
	const struct device_name *disk = name_table_device(names, key->disk);
	bool all_other = rank == SERIES_ALL_OTHER;
	*labels = (struct label_text){ "" };
	if (family >= FIRST_WAIT_FAMILY) {
		TRY(label_text_add(labels, "reason",
				   all_other		       ? OTHER :
				   key->reason == REASON_BRIEF ? "brief" :
								 wait_reason_names[key->reason]));
	} else {
		TRY(label_text_add(labels, "disk", all_other ? OTHER : disk ? disk->name : NULL));
		TRY(label_text_add(labels, "type",
				   all_other ? OTHER : io_type_names[key->io_type]));
	}
	if (family == FAMILY_DISK)
		return NULL;
	if (family != FAMILY_PATH)
		return add_process(rank == SERIES_NAMED ? name_table_process(names, key->name) :
							  &other_process,
				   labels);
	const struct file_name *file = name_table_file(names, key->name);
	return label_text_add(labels, "path",
			      rank != SERIES_NAMED ? OTHER :
			      file && file->path   ? longest_prefix(options, file->path) :
						     NULL);
}

static struct error *find_slot(struct collector *collector, enum family family,
			       const struct series_key *key, int64_t *index)
{
	*index = UNKNOWN;
	/* A disk's series have no names to give up. */
	for (enum series_rank rank = family == FAMILY_DISK ? SERIES_OTHER_NAMES : SERIES_NAMED;
	     !known(*index); rank++) {
		struct label_text labels;
		TRY(make_labels(&collector->options, collector->names, family, key, rank, &labels));
		TRY(series_table_find(&collector->tables[family], &labels, rank, collector->now_ns,
				      index));
	}
	return NULL;
}

static struct error *find_series(struct collector *collector, enum family family,
				 struct series_key key, struct series **series)
{
	struct slot_cache *cache = &collector->caches[family];
	if (!cache->indexes.count || memcmp(&key, &cache->last_key, sizeof(key)) != 0) {
		bool added;
		int64_t *index = map_put(&cache->indexes, &key, &added);
		if (!index)
			return error_no_memory();
		if (added)
			TRY(find_slot(collector, family, &key, index));
		cache->last_key = key;
		cache->last_index = *index;
	}
	*series = &collector->tables[family].slots.items[cache->last_index].series;
	return NULL;
}

/* As in a trace, the earliest part holds the count, and each series has the latency once. */
static void add_share(struct collector *collector, struct series *series,
		      const struct request *request, bool is_earliest, int64_t size_bytes,
		      int64_t busy_ns)
{
	series->bytes += MAX(size_bytes, 0);
	series->busy_ns += MAX(busy_ns, 0);
	series->ios += is_earliest;
	series->errors += is_earliest && request->error;
	collector->request_number += is_earliest;
	int64_t latency_ns = difference_if_known(request->complete_ns, request->init_ns);
	if (TAKE_VALUE(series->last_request, collector->request_number) !=
		    collector->request_number &&
	    known(latency_ns))
		series_add_latency(series, latency_ns);
}

static struct error *add_to_family(struct collector *collector, enum family family,
				   const struct ledger_row *row)
{
	const struct request *request = row->request;
	bool is_divided = family != FAMILY_DISK && request->part_count;
	int64_t before_bytes = 0;
	for (size_t i = 0; i < (is_divided ? request->part_count : 1); i++) {
		const struct origin *origin =
			is_divided ? &request->parts[i].origin : &request->origin;
		int64_t size_bytes =
			is_divided ? request->parts[i].size_bytes : request->size_bytes;
		uint32_t name = family == FAMILY_PROCESS ? origin->process :
				family == FAMILY_PATH	 ? origin->file :
							   0;
		struct series *series;
		TRY(find_series(collector, family,
				(struct series_key){ request->disk, request->io_type, name },
				&series));
		add_share(collector, series, request, i == 0, size_bytes,
			  is_divided ? part_share(row->derived.busy_ns, before_bytes, size_bytes,
						  request->size_bytes) :
				       row->derived.busy_ns);
		before_bytes += size_bytes;
	}
	return NULL;
}

static struct error *take_rows(void *target, const struct ledger_row *rows, size_t count)
{
	struct collector *collector = target;
	/* The unfinished come last, and are not counted. */
	while (count && rows[count - 1].request->state == STATE_UNFINISHED)
		count--;
	for (int family = 0; family < FIRST_WAIT_FAMILY; family++) {
		if (family == FAMILY_PATH && !collector->options.path_prefixes.count)
			continue;
		for (size_t i = 0; i < count; i++)
			TRY(add_to_family(collector, family, &rows[i]));
	}
	return NULL;
}

static struct series_key wait_key(const struct io_wait *wait, uint32_t process)
{
	return (struct series_key){ .name = process,
				    wait->state == WAIT_SUMMED ? REASON_BRIEF : wait->reason };
}

static struct error *take_wait(void *target, const struct wait_row *row)
{
	const struct io_wait *wait = row->wait;
	if (!known(wait->end_ns))
		return NULL;
	struct series *series;
	TRY(find_series(target, FAMILY_WAITER, wait_key(wait, wait->process), &series));
	series->waits += wait->wait_count;
	series->wait_ns += wait->wait_ns;
	/* When jbd2 waits for a process's own commit, that process holds up nobody else. */
	if (row->culprit.relation != RELATION_OTHER || wait->traits & WAIT_BY_KERNEL_THREAD)
		return NULL;
	TRY(find_series(target, FAMILY_CULPRIT, wait_key(wait, row->culprit.process), &series));
	series->wait_ns += row->culprit.time_ns;
	return NULL;
}

static void forget_oldest(struct series_table *table)
{
	vector_for_each(slot, &table->slots)
		slot->is_changed |= TAKE_VALUE(slot->series.oldest_in_flight_ns, 0) != 0;
}

static struct error *note_sleepers(struct collector *collector, const struct batch *batch)
{
	forget_oldest(&collector->tables[FAMILY_WAITER]);
	vector_for_each(sleeper, &batch->sleepers) {
		struct series *series;
		TRY(find_series(collector, FAMILY_WAITER, wait_key(sleeper, sleeper->process),
				&series));
		series->oldest_in_flight_ns = MAX(series->oldest_in_flight_ns, sleeper->wait_ns);
	}
	return NULL;
}

static struct error *note_in_flight(struct collector *collector, const struct batch *batch)
{
	forget_oldest(&collector->tables[FAMILY_DISK]);
	vector_for_each(request, &batch->in_flight) {
		struct series *series;
		TRY(find_series(collector, FAMILY_DISK,
				(struct series_key){ request->disk, request->io_type }, &series));
		series->oldest_in_flight_ns =
			MAX(series->oldest_in_flight_ns,
			    difference_if_known(batch->horizon_ns, request->init_ns));
	}
	return NULL;
}

static struct error *note_batch(struct collector *collector, const struct batch *batch)
{
	struct recorder_figures *recorder = &collector->recorder;
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		recorder->losses[loss] = MAX(recorder->losses[loss], batch->counters.losses[loss]);
	recorder->lost_ios =
		MAX(recorder->lost_ios, count_losses(batch->counters.losses, LOSES_ROWS));
	recorder->empty_writes = batch->counters.empty_writes;
	pthread_mutex_lock(&collector->snapshots_lock);
	recorder->snapshots = collector->snapshots;
	pthread_mutex_unlock(&collector->snapshots_lock);
	/* Not the time of publishing, which would hide a backlog of batches. */
	recorder->drained_clock_ns = batch->drained_clock_ns;
	for (int family = 0; family < FAMILY_COUNT; family++)
		map_clear(&collector->caches[family].indexes);
	if (batch->has_sleepers)
		TRY(note_sleepers(collector, batch));
	if (!known(batch->horizon_ns))
		return NULL;
	collector->now_ns = batch->horizon_ns;
	if (collector->now_ns - collector->retired_ns >= RETIRE_EVERY_NS) {
		collector->retired_ns = collector->now_ns;
		for (int family = 0; family < FAMILY_COUNT; family++)
			TRY(series_table_retire(&collector->tables[family], collector->now_ns));
	}
	return note_in_flight(collector, batch);
}

struct error *collector_take(void *target, const struct name_table *names,
			     const struct batch *batch, bool is_last)
{
	struct collector *collector = target;
	struct pipeline *pipeline = &collector->pipeline;
	collector->names = names;
	TRY(note_batch(collector, batch));
	struct batch unchanged = *batch;
	TRY(pipeline_add(pipeline, &unchanged));
	if (!known(batch->horizon_ns))
		return NULL;
	int64_t published_ns = pipeline->horizon_ns;
	TRY((is_last ? pipeline_finish : pipeline_follow)(pipeline, batch->horizon_ns));
	if (pipeline->waits)
		collector->recorder.losses[LOSS_CULPRITS] = wait_ledger_unfollowed(pipeline->waits);
	if (is_last || pipeline->horizon_ns > published_ns)
		registry_publish(&collector->registry, collector->tables, &collector->recorder);
	return NULL;
}

struct error *collector_new(const struct metrics_options *options, int loss_count, bool has_waits,
			    struct collector **result)
{
	AUTO(collector_free) struct collector *collector = calloc(1, sizeof(*collector));
	if (!collector)
		return error_no_memory();
	collector->options = *options;
	pthread_mutex_init(&collector->snapshots_lock, NULL);
	pthread_mutex_init(&collector->registry.lock, NULL);
	TRY(pipeline_open_without_store(&collector->pipeline, take_rows, collector));
	if (has_waits)
		TRY(pipeline_send_waits(&collector->pipeline,
					&(struct wait_sink){ collector, take_wait }));
	collector->registry.cap = options->series_cap ? options->series_cap : DEFAULT_SERIES_CAP;
	TRY(metric_set_init(&collector->registry.set, collector->registry.cap));
	for (int family = 0; family < FAMILY_COUNT; family++) {
		collector->tables[family] = series_table_new(collector->registry.cap);
		collector->caches[family].indexes = MAP_OF(struct series_key, int64_t);
	}
	collector->recorder =
		(struct recorder_figures){ clock_ns(CLOCK_REALTIME), monotonic_ns(),
					   .loss_count = loss_count, .has_waits = has_waits };
	registry_publish(&collector->registry, collector->tables, &collector->recorder);
	*result = TAKE(collector);
	return NULL;
}

struct error *collector_serve(struct collector *collector, struct address_text *address)
{
	union listen_address bound = collector->options.address;
	TRY(endpoint_start(&bound, &collector->registry, &collector->endpoint));
	*address = listen_address_format(&bound);
	return NULL;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	if (collector->endpoint)
		MHD_stop_daemon(collector->endpoint);
	pipeline_close(&collector->pipeline);
	metric_set_free(&collector->registry.set);
	for (int family = 0; family < FAMILY_COUNT; family++) {
		series_table_free(&collector->tables[family]);
		map_free(&collector->caches[family].indexes);
	}
	free(collector);
}

void collector_note_snapshots(struct collector *collector, struct snapshot_figures figures)
{
	pthread_mutex_lock(&collector->snapshots_lock);
	collector->snapshots = figures;
	pthread_mutex_unlock(&collector->snapshots_lock);
}

struct registry *collector_registry(struct collector *collector)
{
	return &collector->registry;
}
