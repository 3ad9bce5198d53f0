#include "metrics/exposition.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "base/memory_file.h"
#include "output/numbers.h"
#include "store/losses.h"
#include "web/response.h"

static const struct {
	const char *prefix, *grouping;
} families[FAMILY_COUNT] = {
	[FAMILY_DISK] = { "ioledger_disk", "by disk and type" },
	[FAMILY_PROCESS] = { "ioledger_process", "by the process that caused them" },
	[FAMILY_PATH] = { "ioledger_path", "by the longest listed prefix of their file's path" },
	[FAMILY_WAITER] = { "ioledger_waiter", "by reason and the process that waited" },
	[FAMILY_CULPRIT] = { "ioledger_culprit", "by reason and the process that held them up" },
};

struct metric {
	const char *name, *type, *help;
	size_t offset;
	bool is_time, is_only_for_disks;
};

#define OF(member) offsetof(struct series, member)

static const struct metric series_metrics[] = {
	{ "ios_total", "counter", "Requests completed", OF(ios) },
	{ "bytes_total", "counter", "Bytes covered by requests", OF(bytes) },
	{ "busy_seconds_total", "counter", "Requests' shares of the time that the disk was busy",
	  OF(busy_ns), true },
	{ "errors_total", "counter", "Requests that failed", OF(errors), false, true },
	{ "oldest_in_flight_seconds", "gauge",
	  "Age of the oldest slow request that the driver holds, or 0", OF(oldest_in_flight_ns),
	  true, true },
};

static const struct metric waiter_metrics[] = {
	{ "waits_total", "counter", "Waits on storage that have ended", OF(waits) },
	{ "wait_seconds_total", "counter", "Time of the waits on storage that have ended",
	  OF(wait_ns), true },
	{ "oldest_wait_seconds", "gauge", "Age of the oldest long wait that still goes on, or 0",
	  OF(oldest_in_flight_ns), true },
};

static const struct metric culprit_metric = {
	"wait_seconds_total", "counter", "Time for which other processes waited behind one's work",
	OF(wait_ns), true
};

static const struct metric latency_metric = { "latency_seconds", "histogram",
					      "Time from init to completion of requests" };

/* Exact, with no trailing zeros, since a bound's text is the value of its `le` label. */
static struct short_text seconds(int64_t time_ns)
{
	struct short_text result;
	char *end = put_fixed(result.text, time_ns, 9);
	while (end[-1] == '0')
		end--;
	end[-(end[-1] == '.')] = '\0';
	return result;
}

static struct short_text whole(int64_t number)
{
	struct short_text result;
	*put_fixed(result.text, number, 0) = '\0';
	return result;
}

static void put_histogram(FILE *file, const char *name, const struct series *series)
{
	const char *labels = series->labels.text;
	int64_t count = 0;
	for (size_t i = 0; i <= LATENCY_BOUND_COUNT; i++) {
		count += series->latencies[i];
		fprintf(file, "%s_bucket{%s,le=\"%s\"} %" PRId64 "\n", name, labels,
			i < LATENCY_BOUND_COUNT ? seconds(latency_bounds_ns[i]).text : "+Inf",
			count);
	}
	fprintf(file, "%s_sum{%s} %s\n", name, labels, seconds(series->latency_sum_ns).text);
	fprintf(file, "%s_count{%s} %" PRId64 "\n", name, labels, count);
}

static void put_metric(FILE *file, const struct metric_set *set, enum family family,
		       const struct metric *metric)
{
	char name[64];
	snprintf(name, sizeof(name), "%s_%s", families[family].prefix, metric->name);
	fprintf(file, "# HELP %s %s, %s.\n# TYPE %s %s\n", name, metric->help,
		families[family].grouping, name, metric->type);
	for (int64_t i = 0; i < set->counts[family]; i++) {
		const struct series *series = &set->series[family][i];
		int64_t value = *(const int64_t *)((const char *)series + metric->offset);
		if (!series->is_shown)
			continue;
		if (metric == &latency_metric)
			put_histogram(file, name, series);
		else
			fprintf(file, "%s{%s} %s\n", name, series->labels.text,
				(metric->is_time ? seconds : whole)(value).text);
	}
}

static void put_heading(FILE *file, const char *name, const char *type, const char *help)
{
	fprintf(file, "# HELP ioledger_%s %s.\n# TYPE ioledger_%s %s\n", name, help, name, type);
}

static void put_single(FILE *file, const char *name, const char *type, const char *help,
		       struct short_text value)
{
	put_heading(file, name, type, help);
	fprintf(file, "ioledger_%s %s\n", name, value.text);
}

static const char *const effect_words[] = {
	[LOSES_ROWS] = "ios",	     [LOSES_CALLS] = "calls",	  [LOSES_WAITS] = "waits",
	[LOSES_DETAILS] = "details", [LOSES_NOTHING] = "nothing",
};

static void put_recorder(FILE *file, const struct recorder_figures *recorder, int64_t now_clock_ns)
{
	put_heading(file, "build_info", "gauge", "The recorder's version");
	fputs("ioledger_build_info{version=\"" IOLEDGER_VERSION "\"} 1\n", file);
	put_single(file, "start_time_seconds", "gauge", "When the recording began, since 1970",
		   seconds(recorder->started_unix_ns));
	put_single(file, "staleness_seconds", "gauge",
		   "Time since the I/O behind these figures was taken from the kernel",
		   seconds(MAX(now_clock_ns - recorder->drained_clock_ns, 0)));
	put_single(file, "empty_writes_total", "counter",
		   "Writes that only carried a flush: the kernel counts them, and no series does",
		   whole(recorder->empty_writes));
	put_single(file, "lost_ios_total", "counter", "Requests that no series counts",
		   whole(recorder->lost_ios));
	put_heading(file, "losses_total", "counter",
		    "The recorder's loss counters, and what each loses");
	for (int loss = 0; loss < recorder->loss_count; loss++) {
		if (recorder->has_waits || loss_counters[loss].effect != LOSES_WAITS)
			fprintf(file,
				"ioledger_losses_total{cause=\"%s\",loses=\"%s\"} %" PRId64 "\n",
				strchr(loss_counters[loss].key, '.') + 1,
				effect_words[loss_counters[loss].effect], recorder->losses[loss]);
	}
}

static void put_snapshots(FILE *file, const struct snapshot_figures *snapshots)
{
	put_single(file, "snapshots_saved_total", "counter", "Snapshots that slow I/O led to",
		   whole(snapshots->saved_count));
	put_single(file, "snapshots_failed_total", "counter",
		   "Snapshots that slow I/O called for, and that could not be saved",
		   whole(snapshots->failed_count));
	put_single(file, "snapshots_blocked", "gauge",
		   "1 while no snapshot could be saved, as for lack of room",
		   whole(snapshots->is_blocked));
}

void put_exposition(FILE *file, const struct metric_set *set, int64_t now_clock_ns)
{
	put_recorder(file, &set->recorder, now_clock_ns);
	if (set->recorder.snapshots.has_trigger)
		put_snapshots(file, &set->recorder.snapshots);
	for (int family = 0; family < FIRST_WAIT_FAMILY; family++) {
		if (!set->counts[family])
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(series_metrics); i++) {
			if (family == FAMILY_DISK || !series_metrics[i].is_only_for_disks)
				put_metric(file, set, family, &series_metrics[i]);
		}
		put_metric(file, set, family, &latency_metric);
	}
	for (size_t i = 0; set->counts[FAMILY_WAITER] && i < ARRAY_SIZE(waiter_metrics); i++)
		put_metric(file, set, FAMILY_WAITER, &waiter_metrics[i]);
	if (set->counts[FAMILY_CULPRIT])
		put_metric(file, set, FAMILY_CULPRIT, &culprit_metric);
}

/* Each may hold a whole exposition while its client is slow. */
#define MAX_CONNECTIONS 16
#define IDLE_SECONDS 10
#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define PLAIN_TEXT "text/plain; charset=utf-8"

/* Takes over `body`. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, char *body)
{
	const struct http_header type = { "Content-Type",
					  status == MHD_HTTP_OK ? EXPOSITION_TYPE : PLAIN_TEXT };
	return http_respond(connection, status, &type, 1, body);
}

static struct error *expose(struct registry *registry, char **text)
{
	AUTO_METRIC_SET struct metric_set set = { 0 };
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(registry_read(registry, &set));
	TRY(memory_file_open(&memory));
	put_exposition(memory.file, &set, monotonic_ns());
	return memory_file_take(&memory, text);
}

/* Answering at the first call closes the connection afterwards, so that scrapers hold none. */
static enum MHD_Result handle(void *registry, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_bytes, void **progress)
{
	(void)version, (void)upload, (void)upload_bytes, (void)progress;
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, strdup("Use GET.\n"));
	if (strcmp(path, "/metrics") != 0)
		return respond(connection, MHD_HTTP_NOT_FOUND,
			       strdup("ioledger's metrics are at /metrics.\n"));
	char *text = NULL;
	struct error *error = expose(registry, &text);
	if (!error)
		return respond(connection, MHD_HTTP_OK, text);
	text = strdup(error->message);
	error_free(error);
	return respond(connection, MHD_HTTP_SERVICE_UNAVAILABLE, text);
}

struct error *endpoint_start(union listen_address *address, struct registry *registry,
			     struct MHD_Daemon **daemon)
{
	struct address_text asked = listen_address_format(address);
	int fd = listen_address_bind(address);
	if (fd < 0 && errno == EADDRINUSE)
		return error_new("%s is in use; give --metrics-listen another port", asked.text);
	if (fd < 0)
		return error_system(errno, "cannot serve metrics on %s", asked.text);
	/* The thread inherits this mask, and must leave every signal to the recording. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	*daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
				   handle, registry, MHD_OPTION_LISTEN_SOCKET, fd,
				   MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
				   MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
				   MHD_OPTION_END);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return *daemon ? NULL : error_system(errno, "cannot start the server of metrics");
}
