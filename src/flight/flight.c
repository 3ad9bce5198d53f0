#include "flight/flight.h"

#include <libgen.h>

#include "capture/capture.h"
#include "flight/dump.h"
#include "flight/saver.h"
#include "flight/trigger.h"

#define DEFAULT_SNAPSHOT_BYTES (256 * MIB)
#define DEFAULT_KEEP_BYTES (128 * MIB)
#define DEFAULT_TRIGGER_AFTER_NS (5 * NS_PER_S)
#define DEFAULT_TRIGGER_INTERVAL_NS (300 * NS_PER_S)
/* The table of bios is four times that of requests, and matters only if no request is stuck. */
#define SEEK_BIOS_EVERY_NS NS_PER_S
#define CHECK_ROOM_EVERY_NS (5 * NS_PER_S)

/* Of a dump. */
enum purpose {
	FOR_NOTHING,
	FOR_CLIENT,
	FOR_TRIGGER,
};

/* Either a dump or an error. */
struct dump_result {
	int fd;
	struct error *error;
};

/* The window's extent, as of the last batch that it took. */
struct extent {
	int64_t whole_from_ns, horizon_ns;
	int64_t bytes, name_bytes;
};

struct flight {
	struct flight_setup setup;
	int64_t lead_ns; /* how long it can take to notice a slow I/O or wait */
	struct snapshot_directory output_directory, trigger_directory;

	struct window window; /* the writing thread's alone while that runs */

	/* The draining thread's. */
	struct trigger trigger;
	int64_t now_ns, elapsed_ns, sought_bios_ns;
	bool client_waits, is_saving;
	enum purpose pending; /* of the dump that the writing thread has been asked for */
	struct saver saver;
	struct saver checker; /* finds out that no snapshot could be saved, before one is needed */
	int64_t check_due_ns;

	pthread_mutex_t lock;	 /* for the rest, which both threads use */
	struct dump_facts facts; /* for the next batch that has the unfinished rows */
	int64_t pinned_from_ns;	 /* rows from here on are kept as well, memory permitting */
	bool has_dump;
	struct dump_result dump;
	struct extent extent;
};

struct error *flight_check_options(const struct flight_options *options)
{
	if (!options->keep_ns && (options->keep_bytes || options->latency_ns))
		return error_usage("%s needs --keep",
				   options->latency_ns ? "--trigger-latency" : "--keep-memory");
	const char *idle = options->after_ns	  ? "--trigger-after" :
			   options->interval_ns	  ? "--trigger-interval" :
			   options->max_snapshots ? "--max-snapshots" :
			   options->directory	  ? "--snapshot-dir" :
						    NULL;
	return idle && !options->latency_ns ? error_usage("%s needs --trigger-latency", idle) :
					      NULL;
}

static int64_t given_or(int64_t given, int64_t otherwise)
{
	return given ? MIN(given, LATEST_NS) : otherwise;
}

static struct flight_options with_defaults(const struct flight_options *given)
{
	return (struct flight_options){
		.keep_ns = given_or(given->keep_ns, 0),
		.keep_bytes = given_or(given->keep_bytes, DEFAULT_KEEP_BYTES),
		.latency_ns = given_or(given->latency_ns, 0),
		.after_ns = given_or(given->after_ns, DEFAULT_TRIGGER_AFTER_NS),
		.interval_ns = given_or(given->interval_ns, DEFAULT_TRIGGER_INTERVAL_NS),
		.max_snapshots = given_or(given->max_snapshots, 0),
		.directory = given->directory ? given->directory : ".",
	};
}

struct error *flight_open(const struct flight_setup *setup, struct flight **result)
{
	AUTO(flight_close) struct flight *flight = malloc(sizeof(*flight));
	if (!flight)
		return error_no_memory();
	struct flight_options options = with_defaults(&setup->options);
	int64_t latency_ns = options.latency_ns;
	*flight = (struct flight){
		.setup = *setup,
		.lead_ns = latency_ns ? latency_ns + 2 * SEEK_BIOS_EVERY_NS : 0,
		.window.max_bytes = options.keep_bytes,
		.trigger =
			trigger_new(latency_ns, options.interval_ns, longest_writeback_delay_ns()),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.pinned_from_ns = INT64_MAX,
	};
	flight->setup.options = options;
	flight->setup.max_bytes = given_or(setup->max_bytes, DEFAULT_SNAPSHOT_BYTES);
	if (latency_ns)
		TRY(snapshot_directory_open(&flight->trigger_directory, options.directory));
	if (*setup->path) {
		AUTO_FREE char *copy = strdup(setup->path);
		TRY(copy ? snapshot_directory_open(&flight->output_directory, dirname(copy)) :
			   error_no_memory());
	}
	*result = TAKE(flight);
	return NULL;
}

void flight_close(struct flight *flight)
{
	if (!flight)
		return;
	error_free(saver_finish(&flight->saver));
	error_free(saver_finish(&flight->checker));
	if (flight->has_dump) {
		close_cleanup(&flight->dump.fd);
		error_free(flight->dump.error);
	}
	window_free(&flight->window);
	free(flight->output_directory.path);
	free(flight->trigger_directory.path);
	free(flight);
}

static struct dump_result make_dump(struct flight *flight, const struct name_table *names,
				    const struct batch *batch, struct dump_facts facts)
{
	struct dump_result dump = { -1 };
	dump.error = dump_create(&flight->window, names, batch, facts, &dump.fd);
	return dump;
}

struct error *flight_take(struct flight *flight, const struct name_table *names,
			  const struct batch *batch, int64_t *keep_from_ns)
{
	struct window *window = &flight->window;
	TRY(window_add(window, batch));
	pthread_mutex_lock(&flight->lock);
	struct dump_facts facts = flight->facts;
	*keep_from_ns = MIN(window->horizon_ns - flight->setup.options.keep_ns - flight->lead_ns,
			    flight->pinned_from_ns);
	flight->extent = (struct extent){ MAX(window->whole_from_ns, names->whole_from_ns),
					  window->horizon_ns, window->bytes, names->bytes };
	pthread_mutex_unlock(&flight->lock);
	if (batch->has_unfinished) {
		struct dump_result dump = make_dump(flight, names, batch, facts);
		pthread_mutex_lock(&flight->lock);
		flight->has_dump = true;
		flight->dump = dump;
		pthread_mutex_unlock(&flight->lock);
	}
	window_trim(window, batch, *keep_from_ns);
	if (known(flight->setup.wait_threshold_ns))
		*keep_from_ns = MIN(*keep_from_ns, window->needed_from_ns);
	return NULL;
}

static struct dump_facts facts_for(const struct flight *flight, enum purpose purpose)
{
	const struct flight_setup *setup = &flight->setup;
	struct dump_facts facts = { .slow_from_ns = UNKNOWN,
				    .slow_seen_ns = UNKNOWN,
				    .stacks = setup->stacks,
				    .file_io = setup->file_io,
				    .options = setup->options_text,
				    .has_waits = known(setup->wait_threshold_ns),
				    .wait_threshold_ns = setup->wait_threshold_ns };
	facts.wanted_from_ns = flight->now_ns - setup->options.keep_ns;
	facts.reason = "a snapshot was asked for";
	if (purpose == FOR_TRIGGER) {
		facts.slow_from_ns = flight->trigger.slow_from_ns;
		facts.slow_seen_ns = flight->trigger.slow_seen_ns;
		facts.wanted_from_ns =
			MAX(facts.slow_from_ns, facts.slow_seen_ns - flight->lead_ns) -
			setup->options.keep_ns;
		facts.is_slow_wait = flight->trigger.is_slow_wait;
		facts.reason = flight->trigger.reason;
	}
	return facts;
}

static struct error *watch_requests(struct flight *flight, struct capture *capture,
				    const struct batch *batch)
{
	struct trigger *trigger = &flight->trigger;
	int64_t now_ns = flight->now_ns;
	trigger_take_requests(trigger, &batch->requests, now_ns);
	if (!known(batch->horizon_ns))
		return NULL;
	trigger_take_requests(trigger, &batch->in_flight, now_ns);
	/* Also with each list of sleepers, since one may be waiting for such a bio. */
	if (!trigger_is_armed(trigger, now_ns) ||
	    (now_ns - flight->sought_bios_ns < SEEK_BIOS_EVERY_NS && !batch->sleepers.count))
		return NULL;
	flight->sought_bios_ns = now_ns;
	AUTO_VECTOR request_list bios = { 0 };
	TRY(capture_list_waiting(capture, now_ns - trigger->latency_ns, &bios));
	trigger_take_requests(trigger, &bios, now_ns);
	return NULL;
}

static bool owes_snapshot(const struct flight *flight)
{
	return known(flight->trigger.slow_seen_ns) && !flight->is_saving;
}

/* Early if memory is short, so that what follows a slow I/O does not push out what led to it. */
static bool snapshot_is_due(struct flight *flight)
{
	if (!owes_snapshot(flight))
		return false;
	pthread_mutex_lock(&flight->lock);
	int64_t whole_from_ns = flight->extent.whole_from_ns;
	pthread_mutex_unlock(&flight->lock);
	int64_t after_ns = flight->now_ns - flight->trigger.slow_seen_ns;
	return after_ns >= flight->setup.options.after_ns ||
	       (whole_from_ns > MAX(facts_for(flight, FOR_TRIGGER).wanted_from_ns, 0) &&
		flight->trigger.slow_from_ns - whole_from_ns <= after_ns);
}

struct error *flight_drain(struct flight *flight, struct capture *capture, struct batch *batch)
{
	enum purpose purpose = flight->pending	       ? FOR_NOTHING :
			       snapshot_is_due(flight) ? FOR_TRIGGER :
			       flight->client_waits    ? FOR_CLIENT :
							 FOR_NOTHING;
	TRY(capture_drain(capture, batch, purpose != FOR_NOTHING));
	flight->now_ns = MAX(flight->now_ns, batch->horizon_ns);
	TRY(watch_requests(flight, capture, batch));
	trigger_take_waits(&flight->trigger, batch, flight->now_ns);
	pthread_mutex_lock(&flight->lock);
	if (batch->has_unfinished) {
		flight->pending = purpose;
		flight->facts = facts_for(flight, purpose);
	}
	flight->pinned_from_ns =
		owes_snapshot(flight) ? facts_for(flight, FOR_TRIGGER).wanted_from_ns : INT64_MAX;
	pthread_mutex_unlock(&flight->lock);
	return NULL;
}

void flight_request_dump(struct flight *flight)
{
	flight->client_waits = true;
}

static void end_saving(struct flight *flight, struct error *error, struct flight_status *status)
{
	const struct snapshot_result *result = &flight->saver.result;
	if (error)
		snprintf(status->last_result, sizeof(status->last_result),
			 "No snapshot, though %s: %s.", flight->trigger.reason, error->message);
	else
		snprintf(status->last_result, sizeof(status->last_result),
			 "Saved %.3000s, %s, as %s.%s%s", flight->saver.path,
			 format_size(result->trace_bytes).text, flight->trigger.reason,
			 *result->shortfall ? " " : "", result->shortfall);
	++*(error ? &status->failed_count : &status->saved_count);
	error_free(error);
	flight->is_saving = false;
	flight->check_due_ns = 0;
	trigger_reset(&flight->trigger, flight->elapsed_ns);
}

static void deliver(struct flight *flight, enum purpose purpose, struct dump_result dump,
		    struct flight_status *status)
{
	const struct flight_setup *setup = &flight->setup;
	if (purpose == FOR_CLIENT) {
		flight->client_waits = false;
		setup->send_dump(setup->target, dump.fd, dump.error);
	} else if (dump.error) {
		end_saving(flight, dump.error, status);
	} else {
		flight->saver =
			(struct saver){ &flight->trigger_directory, dump.fd, setup->max_bytes,
					.max_snapshots = setup->options.max_snapshots };
		flight->is_saving = true;
		saver_start(&flight->saver);
	}
}

static void follow_window(struct flight *flight, struct flight_status *status)
{
	pthread_mutex_lock(&flight->lock);
	struct extent extent = flight->extent;
	bool has_dump = TAKE_VALUE(flight->has_dump, false);
	struct dump_result dump = flight->dump;
	pthread_mutex_unlock(&flight->lock);
	const struct flight_options *options = &flight->setup.options;
	status->keep_ns = options->keep_ns;
	status->is_shortened = extent.whole_from_ns > MAX(extent.horizon_ns - options->keep_ns, 0);
	status->span_ns = MIN(MAX(extent.horizon_ns - extent.whole_from_ns, 0), options->keep_ns);
	status->bytes = extent.bytes;
	status->max_bytes = options->keep_bytes;
	status->name_bytes = extent.name_bytes;
	status->max_name_bytes = MAX_NAME_TABLE_BYTES;
	status->latency_ns = options->latency_ns;
	if (has_dump)
		deliver(flight, TAKE_VALUE(flight->pending, FOR_NOTHING), dump, status);
}

static void check_room(struct flight *flight, struct flight_status *status)
{
	struct saver *checker = &flight->checker;
	if (checker->done) {
		struct error *error = saver_finish(checker);
		snprintf(status->blocked_reason, sizeof(status->blocked_reason), "%s",
			 error ? error->message : "");
		error_free(error);
	}
	if (checker->running || flight->is_saving || flight->now_ns < flight->check_due_ns)
		return;
	flight->check_due_ns = flight->now_ns + CHECK_ROOM_EVERY_NS;
	*checker = (struct saver){ &flight->trigger_directory, -1,
				   .max_snapshots = flight->setup.options.max_snapshots };
	saver_start(checker);
}

void flight_poll(struct flight *flight, int64_t elapsed_ns, struct flight_status *status)
{
	flight->elapsed_ns = elapsed_ns;
	follow_window(flight, status);
	if (flight->saver.done)
		end_saving(flight, saver_finish(&flight->saver), status);
	if (status->latency_ns)
		check_room(flight, status);
	status->state = flight->is_saving				   ? TRIGGER_SAVING :
			owes_snapshot(flight)				   ? TRIGGER_FIRED :
			trigger_is_armed(&flight->trigger, flight->now_ns) ? TRIGGER_ARMED :
									     TRIGGER_RESTING;
}

struct error *flight_finish(struct flight *flight, const struct name_table *names,
			    const struct batch *batch, const char *stop_reason,
			    struct flight_status *status, int64_t *trace_bytes)
{
	const struct flight_setup *setup = &flight->setup;
	error_free(saver_finish(&flight->checker));
	flight->elapsed_ns = flight->now_ns = batch->horizon_ns;
	follow_window(flight, status);
	trigger_take_requests(&flight->trigger, &batch->requests, flight->now_ns);
	trigger_take_waits(&flight->trigger, batch, flight->now_ns);
	struct dump_facts facts = facts_for(flight, FOR_CLIENT);
	if (flight->client_waits)
		deliver(flight, FOR_CLIENT, make_dump(flight, names, batch, facts), status);
	if (owes_snapshot(flight))
		deliver(flight, FOR_TRIGGER,
			make_dump(flight, names, batch, facts_for(flight, FOR_TRIGGER)), status);
	if (flight->is_saving)
		end_saving(flight, saver_finish(&flight->saver), status);
	if (!*setup->path)
		return NULL;
	facts.reason = stop_reason;
	struct dump_result dump = make_dump(flight, names, batch, facts);
	TRY(dump.error);
	flight->saver = (struct saver){ &flight->output_directory, dump.fd, setup->max_bytes,
					strrchr(setup->path, '/') + 1, setup->replace };
	saver_start(&flight->saver);
	TRY(saver_finish(&flight->saver));
	*trace_bytes = flight->saver.result.trace_bytes;
	status->span_ns = flight->saver.result.span_ns;
	status->is_shortened = *flight->saver.result.shortfall;
	return NULL;
}
