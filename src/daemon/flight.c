#include "daemon/flight.h"

#include <libgen.h>

#include "base/text.h"
#include "daemon/trigger.h"
#include "flight/cutter.h"
#include "flight/saver.h"

/* The table of bios is four times that of requests, and matters only if no request is stuck. */
#define SEEK_BIOS_EVERY_NS NS_PER_S
#define CHECK_ROOM_EVERY_NS (5 * NS_PER_S)

enum cut {
	CUT_NONE,
	CUT_FOR_ASKER,
	CUT_FOR_TRIGGER,
};

struct flight {
	struct flight_options options;
	int64_t max_bytes;
	int64_t lead_ns; /* how long it can take to notice a slow I/O */
	struct image_facts facts;
	char trigger_reason[64];
	const char *output_name; /* NULL without -o */
	bool replace;
	struct snapshot_directory output_directory, trigger_directory;

	struct cutter cutter;
	struct trigger trigger;
	int64_t now_ns, sought_bios_ns;
	int asker; /* -1 if nobody waits */
	enum cut ordered;
	bool is_saving;
	struct saver saver;
	/* Finds out that a snapshot could not be saved before one is needed. */
	struct saver checker;
	int64_t check_due_ns;
};

struct error *flight_open(const struct recording_options *options, const char *path,
			  const char *options_text, struct flight **result)
{
	AUTO(flight_close) struct flight *flight = malloc(sizeof(*flight));
	if (!flight)
		return error_no_memory();
	struct flight_options settled = flight_settle_options(&options->flight);
	int64_t latency_ns = settled.latency_ns;
	*flight = (struct flight){
		.options = settled,
		.max_bytes = options->max_bytes ? options->max_bytes : DEFAULT_SNAPSHOT_BYTES,
		.lead_ns = latency_ns ? latency_ns + 2 * SEEK_BIOS_EVERY_NS : 0,
		.facts = { 0, UNKNOWN, UNKNOWN, options->stacks, options->file_io, options_text },
		.replace = options->force,
		.trigger =
			trigger_new(latency_ns, settled.interval_ns, longest_writeback_delay_ns()),
		.asker = -1,
	};
	cutter_init(&flight->cutter, settled.keep_ns + flight->lead_ns, settled.keep_bytes);
	snprintf(flight->trigger_reason, sizeof(flight->trigger_reason), "an I/O took over %s",
		 format_duration(latency_ns).text);
	if (latency_ns)
		TRY(snapshot_directory_open(&flight->trigger_directory, settled.directory));
	if (*path) {
		AUTO_FREE char *copy = strdup(path);
		TRY(copy ? snapshot_directory_open(&flight->output_directory, dirname(copy)) :
			   error_no_memory());
		flight->output_name = strrchr(path, '/') + 1;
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
	close_cleanup(&flight->asker);
	cutter_free(&flight->cutter);
	free(flight->output_directory.path);
	free(flight->trigger_directory.path);
	free(flight);
}

struct cutter *flight_cutter(struct flight *flight)
{
	return flight ? &flight->cutter : NULL;
}

static struct image_facts facts_for(const struct flight *flight, enum cut cut)
{
	struct image_facts facts = flight->facts;
	facts.wanted_from_ns = flight->now_ns - flight->options.keep_ns;
	facts.reason = "a snapshot was asked for";
	if (cut == CUT_FOR_TRIGGER) {
		facts.slow_from_ns = flight->trigger.slow_from_ns;
		facts.slow_seen_ns = flight->trigger.slow_seen_ns;
		facts.wanted_from_ns =
			MAX(facts.slow_from_ns, facts.slow_seen_ns - flight->lead_ns) -
			flight->options.keep_ns;
		facts.reason = flight->trigger_reason;
	}
	return facts;
}

static void look_for_slow_io(struct flight *flight, const struct request *requests, size_t count)
{
	struct trigger *trigger = &flight->trigger;
	if (!trigger_is_armed(trigger, flight->now_ns))
		return;
	const struct request *earliest = NULL;
	for (const struct request *request = requests; count--; request++) {
		if (trigger_is_tripped_by(trigger, request, flight->now_ns) &&
		    (!earliest || request_began_ns(request) < request_began_ns(earliest)))
			earliest = request;
	}
	if (earliest)
		trigger_fire(trigger, earliest, flight->now_ns);
}

static struct error *watch(struct flight *flight, struct capture *capture,
			   const struct batch *batch)
{
	look_for_slow_io(flight, batch->requests.items, batch->requests.count);
	if (!known(batch->horizon_ns))
		return NULL;
	look_for_slow_io(flight, batch->in_flight.items, batch->in_flight.count);
	if (!trigger_is_armed(&flight->trigger, flight->now_ns) ||
	    flight->now_ns - flight->sought_bios_ns < SEEK_BIOS_EVERY_NS)
		return NULL;
	flight->sought_bios_ns = flight->now_ns;
	AUTO_VECTOR request_list bios = { 0 };
	TRY(capture_list_waiting(capture, flight->now_ns - flight->trigger.latency_ns, &bios));
	look_for_slow_io(flight, bios.items, bios.count);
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
	int64_t whole_from_ns = cutter_state(&flight->cutter).whole_from_ns;
	int64_t after_ns = flight->now_ns - flight->trigger.slow_seen_ns;
	return after_ns >= flight->options.after_ns ||
	       (whole_from_ns > MAX(facts_for(flight, CUT_FOR_TRIGGER).wanted_from_ns, 0) &&
		flight->trigger.slow_from_ns - whole_from_ns <= after_ns);
}

struct error *flight_drain(struct flight *flight, struct capture *capture, struct batch *batch)
{
	enum cut cut = flight->ordered	       ? CUT_NONE :
		       snapshot_is_due(flight) ? CUT_FOR_TRIGGER :
		       flight->asker >= 0      ? CUT_FOR_ASKER :
						 CUT_NONE;
	TRY((cut ? capture_drain_with_unfinished : capture_drain)(capture, batch));
	flight->now_ns = MAX(flight->now_ns, batch->horizon_ns);
	TRY(watch(flight, capture, batch));
	if (batch->has_unfinished) {
		flight->ordered = cut;
		cutter_order(&flight->cutter, facts_for(flight, cut));
	}
	cutter_hold(&flight->cutter, owes_snapshot(flight) ?
					     facts_for(flight, CUT_FOR_TRIGGER).wanted_from_ns :
					     INT64_MAX);
	return NULL;
}

static void end_saving(struct flight *flight, struct error *error, struct recording_status *whole)
{
	struct window_status *status = &whole->window;
	const struct snapshot_result *result = &flight->saver.result;
	if (error)
		snprintf(status->news, sizeof(status->news), "No snapshot, though %s: %s.",
			 flight->trigger_reason, error->message);
	else
		snprintf(status->news, sizeof(status->news), "Saved %.3000s, %s, as %s.%s%s",
			 flight->saver.path, format_size(result->trace_bytes).text,
			 flight->trigger_reason, *result->shortfall ? " " : "", result->shortfall);
	++*(error ? &status->failed_count : &status->saved_count);
	error_free(error);
	flight->is_saving = false;
	flight->check_due_ns = 0;
	trigger_rearm(&flight->trigger, whole->elapsed_ns);
}

static void deliver(struct flight *flight, enum cut cut, struct cutting made,
		    struct recording_status *status)
{
	if (cut == CUT_FOR_ASKER) {
		control_hand_over(TAKE_FD(flight->asker), status, made.image_fd, made.error);
	} else if (made.error) {
		end_saving(flight, made.error, status);
	} else {
		flight->saver = (struct saver){ &flight->trigger_directory, made.image_fd,
						flight->max_bytes,
						.max_snapshots = flight->options.max_snapshots };
		flight->is_saving = true;
		saver_start(&flight->saver);
	}
}

static void follow_cutter(struct flight *flight, struct recording_status *status)
{
	struct cutter_state state = cutter_state(&flight->cutter);
	struct window_status *window = &status->window;
	window->keep_ns = flight->options.keep_ns;
	window->is_shortened = state.whole_from_ns > MAX(state.horizon_ns - window->keep_ns, 0);
	window->held_ns = MIN(MAX(state.horizon_ns - state.whole_from_ns, 0), window->keep_ns);
	window->bytes = state.bytes;
	window->max_bytes = flight->options.keep_bytes;
	window->name_bytes = state.name_bytes;
	window->max_name_bytes = MAX_BOOK_BYTES;
	window->latency_ns = flight->options.latency_ns;
	struct cutting made;
	if (cutter_collect(&flight->cutter, &made))
		deliver(flight, TAKE_VALUE(flight->ordered, CUT_NONE), made, status);
}

static void check_room(struct flight *flight, struct window_status *status)
{
	struct saver *checker = &flight->checker;
	if (checker->done) {
		struct error *error = saver_finish(checker);
		snprintf(status->obstacle, sizeof(status->obstacle), "%s",
			 error ? error->message : "");
		error_free(error);
	}
	if (checker->running || flight->is_saving || flight->now_ns < flight->check_due_ns)
		return;
	flight->check_due_ns = flight->now_ns + CHECK_ROOM_EVERY_NS;
	*checker = (struct saver){ &flight->trigger_directory, -1,
				   .max_snapshots = flight->options.max_snapshots };
	saver_start(checker);
}

void flight_serve(struct flight *flight, struct control_server *control,
		  struct recording_status *status)
{
	follow_cutter(flight, status);
	if (flight->saver.done)
		end_saving(flight, saver_finish(&flight->saver), status);
	if (flight->options.latency_ns)
		check_room(flight, &status->window);
	status->window.state = flight->is_saving				  ? TRIGGER_SAVING :
			       owes_snapshot(flight)				  ? TRIGGER_FIRED :
			       trigger_is_armed(&flight->trigger, flight->now_ns) ? TRIGGER_ARMED :
										    TRIGGER_RESTING;
	if (flight->asker < 0)
		flight->asker = control_take_asker(control);
}

struct error *flight_finish(struct flight *flight, const struct book *book,
			    const struct batch *batch, const char *stop_reason,
			    struct recording_status *status)
{
	error_free(saver_finish(&flight->checker));
	flight->now_ns = batch->horizon_ns;
	follow_cutter(flight, status);
	look_for_slow_io(flight, batch->requests.items, batch->requests.count);
	struct cutter *cutter = &flight->cutter;
	if (flight->asker >= 0)
		deliver(flight, CUT_FOR_ASKER,
			cutter_cut(cutter, book, batch, facts_for(flight, CUT_FOR_ASKER)), status);
	if (owes_snapshot(flight))
		deliver(flight, CUT_FOR_TRIGGER,
			cutter_cut(cutter, book, batch, facts_for(flight, CUT_FOR_TRIGGER)),
			status);
	if (flight->is_saving)
		end_saving(flight, saver_finish(&flight->saver), status);
	if (!flight->output_name)
		return NULL;
	struct image_facts facts = facts_for(flight, CUT_FOR_ASKER);
	facts.reason = stop_reason;
	struct cutting made = cutter_cut(cutter, book, batch, facts);
	TRY(made.error);
	flight->saver = (struct saver){ &flight->output_directory, made.image_fd, flight->max_bytes,
					flight->output_name, flight->replace };
	saver_start(&flight->saver);
	TRY(saver_finish(&flight->saver));
	status->trace_bytes = flight->saver.result.trace_bytes;
	status->window.held_ns = flight->saver.result.span_ns;
	status->window.is_shortened = *flight->saver.result.shortfall;
	return NULL;
}
