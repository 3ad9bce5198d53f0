#include "recorder/live_trace.h"

#include <errno.h>
#include <libgen.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/text.h"
#include "store/info_keys.h"
#include "store/stop_reasons.h"

#define COMMIT_EVERY_NS NS_PER_S
#define ROW_BYTES 64
/* For the last batches. It is reserved twice: in the log, and in the database. */
#define RESERVE_BYTES (3 * MIB)
/* For the pages that a commit rewrites, and the figures at the end. */
#define COMMIT_BYTES MIB
#define MIN_FREE_BYTES (256 * KIB)

struct short_text dated_trace_name(void)
{
	struct short_text name;
	time_t now = time(NULL);
	struct tm local;
	strftime(name.text, sizeof(name.text), "ioledger-%Y%m%d-%H%M%S.db",
		 localtime_r(&now, &local));
	return name;
}

struct error *choose_trace_path(const char *output, bool replace, char absolute[PATH_MAX],
				char **directory)
{
	struct short_text dated = dated_trace_name();
	const char *path = output ? output : dated.text;
	TRY(store_check_target(&(struct store_options){ path, replace }));
	AUTO_FREE char *copy = strdup(path);
	*directory = copy ? realpath(dirname(copy), NULL) : NULL;
	if (!*directory)
		return error_system(errno, "cannot create %s", path);
	const char *slash = strrchr(path, '/');
	if (snprintf(absolute, PATH_MAX, "%s/%s", (*directory)[1] ? *directory : "",
		     slash ? slash + 1 : path) >= PATH_MAX)
		return error_system(ENAMETOOLONG, "cannot create %s", path);
	return NULL;
}

struct error *live_trace_open(struct live_trace *trace, const struct store_options *target,
			      const char *options_text, enum stack_mode stacks, bool file_io,
			      int64_t wait_threshold_ns)
{
	trace->last_event_ns = UNKNOWN;
	TRY(store_create(target, &trace->store));
	TRY(pipeline_open(&trace->pipeline, trace->store, file_io));
	if (known(wait_threshold_ns))
		TRY(pipeline_store_waits(&trace->pipeline, wait_threshold_ns));
	TRY(pipeline_put_recording(&trace->pipeline, options_text, stack_mode_names[stacks],
				   clock_ns(CLOCK_REALTIME)));
	TRY(store_commit(trace->store));
	return store_reserve(trace->store, RESERVE_BYTES, &(int64_t){ 0 });
}

void live_trace_abandon(struct live_trace *trace, const struct error *error)
{
	AUTO_FREE char *reason = text_format("an error: %s", error->message);
	if (trace->store)
		store_abandon(trace->store, reason);
}

void live_trace_close(struct live_trace *trace)
{
	pipeline_close(&trace->pipeline);
	store_close(TAKE(trace->store));
}

static struct error *write_counters(struct live_trace *trace)
{
	const struct capture_counters *counters = &trace->counters;
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	TRY(store_put_info_number(trace->store, INFO_RECORDER_CPU,
				  clock_ns(CLOCK_PROCESS_CPUTIME_ID) + counters->naming_cpu_ns));
	TRY(store_put_info_number(trace->store, INFO_RECORDER_MEMORY,
				  usage.ru_maxrss * KIB + counters->naming_peak_bytes));
	/* The trace was opened before time 0, on a slow disk long before. */
	if (counters->start_unix_ns) {
		TRY(store_put_info_number(trace->store, INFO_STARTED, counters->start_unix_ns));
		TRY(store_put_info_number(trace->store, INFO_STARTED_MONOTONIC,
					  counters->start_monotonic_ns));
	}
	return pipeline_put_counters(&trace->pipeline, counters);
}

/* Takes a batch only if there is room to store it and finish, even if its rows are large. */
static struct error *add_if_room(struct live_trace *trace, struct batch *batch)
{
	if (trace->is_cut_off)
		return NULL;
	size_t rows = pipeline_waiting(&trace->pipeline) + batch_rows(batch);
	int64_t needed_bytes = COMMIT_BYTES + 2 * batch->extra_bytes + rows * 2 * ROW_BYTES;
	int64_t reserved_bytes;
	TRY(store_reserve(trace->store, needed_bytes, &reserved_bytes));
	trace->is_cut_off = known(reserved_bytes) && reserved_bytes < needed_bytes;
	if (trace->is_cut_off)
		return NULL;
	int64_t latest_ns = batch_latest_ns(batch);
	trace->end_ns = MAX(MAX(trace->end_ns, batch->horizon_ns), latest_ns);
	trace->counters = batch->counters;
	return pipeline_add(&trace->pipeline, batch);
}

struct error *live_trace_write(struct live_trace *trace, struct batch *batch)
{
	TRY(add_if_room(trace, batch));
	if (batch->eventful || batch->marks.count)
		trace->last_event_ns = INT64_MAX;
	if (trace->is_cut_off || !known(batch->horizon_ns))
		return NULL;
	if (trace->last_event_ns == INT64_MAX)
		trace->last_event_ns = batch->horizon_ns + MIN_LAG_NS;
	TRY(pipeline_follow(&trace->pipeline, batch->horizon_ns));
	/* By the clock, so that catching up after a stall does not sync for each second of it. */
	if (trace->last_event_ns <= trace->committed_ns ||
	    monotonic_ns() - trace->last_commit_clock_ns < COMMIT_EVERY_NS)
		return NULL;
	TRY(write_counters(trace));
	TRY(store_put_info_number(trace->store, INFO_DURATION, trace->pipeline.horizon_ns));
	TRY(store_commit(trace->store));
	trace->committed_ns = trace->pipeline.horizon_ns;
	trace->last_commit_clock_ns = monotonic_ns();
	return NULL;
}

struct error *live_trace_check_room(struct live_trace *trace, size_t queued_rows,
				    const char **reason)
{
	int64_t coming_bytes = (pipeline_waiting(&trace->pipeline) + queued_rows) * ROW_BYTES;
	int64_t reserved_bytes, wanted_bytes = RESERVE_BYTES + 2 * coming_bytes;
	TRY(store_size(trace->store, &trace->bytes));
	TRY(store_reserve(trace->store, wanted_bytes, &reserved_bytes));
	int64_t min_free_bytes = known(reserved_bytes) ? MIN_FREE_BYTES : 2 * wanted_bytes;
	struct statvfs space;
	if (trace->max_bytes && trace->bytes + coming_bytes >= trace->max_bytes)
		*reason = stop_reason_texts[STOP_MAX_SIZE];
	else if (trace->is_cut_off || store_lacks_room(trace->store) ||
		 (statvfs(trace->directory, &space) == 0 && space.f_blocks &&
		  (int64_t)(space.f_bavail * space.f_frsize) < min_free_bytes))
		*reason = stop_reason_texts[STOP_DISK_FULL];
	return NULL;
}

struct error *live_trace_finish(struct live_trace *trace, struct batch *batch,
				const char *stop_reason)
{
	TRY(add_if_room(trace, batch));
	if (trace->is_cut_off) {
		stop_reason = stop_reason_texts[STOP_DISK_FULL];
		TRY(store_put_info_text(
			trace->store, INFO_NOTE_PREFIX "disk_full",
			"The trace's disk filled before the last I/O could be stored. The trace ends before that I/O, and leaves out what was then in flight."));
	}
	TRY(pipeline_finish(&trace->pipeline, trace->end_ns));
	TRY(write_counters(trace));
	TRY(store_put_info_text(trace->store, INFO_STOP_REASON, stop_reason));
	TRY(store_size(trace->store, &trace->bytes));
	return store_finish(trace->store);
}
