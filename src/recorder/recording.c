#include "recorder/recording.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/memory_lock.h"
#include "capture/probes.h"
#include "capture/symbols/procfs.h"
#include "metrics/collector.h"
#include "recorder/dispatcher.h"
#include "recorder/oom_score.h"
#include "store/losses.h"
#include "store/stop_reasons.h"

#define DRAIN_EVERY_MS 100

struct recording {
	struct control_server control;
	struct capture *capture;
	struct stacks *stacks;	 /* NULL without --stacks */
	struct flight *flight;	 /* NULL without --keep */
	int snapshot_client;	 /* -1 unless one waits for a dump */
	struct live_trace trace; /* zeros if none is kept */
	struct dispatcher dispatcher;
	struct collector *collector; /* NULL without --metrics-listen */
	struct batch *batch;	     /* being filled */
	char *directory, *options_text;
	int signal_fd, ending_signal;
	bool measures_unwritten;
	int64_t unwritten_bytes;
	int64_t duration_ns;
	int64_t sleepers_due_ns; /* INT64_MAX if nothing has a use for them */
	message_printer print;
	struct recording_status status;
};

static void describe_seconds(FILE *stream, const char *option, int64_t ns)
{
	if (ns)
		fprintf(stream, " --%s %gs", option, (double)ns / NS_PER_S);
}

static void describe_size(FILE *stream, const char *option, int64_t bytes)
{
	if (bytes)
		fprintf(stream, " --%s %gM", option, (double)bytes / MIB);
}

static struct error *describe_options(const struct recording_options *options, char **text)
{
	size_t size;
	FILE *stream = open_memstream(text, &size);
	if (!stream)
		return error_no_memory();
	vector_for_each(disk, &options->disks)
		fprintf(stream, " --disk %s", *disk);
	describe_seconds(stream, "duration", options->duration_ns);
	describe_size(stream, "max-size", options->max_bytes);
	describe_size(stream, "buffer", options->buffer_bytes);
	describe_seconds(stream, "keep", options->flight.keep_ns);
	describe_size(stream, "keep-memory", options->flight.keep_bytes);
	describe_seconds(stream, "trigger-latency", options->flight.latency_ns);
	if (options->stacks)
		fprintf(stream, " --stacks=%s", stack_mode_names[options->stacks]);
	if (options->file_io)
		fputs(" --file-io", stream);
	if (options->waits.is_off)
		fputs(" --no-waits", stream);
	if (options->waits.has_threshold)
		fprintf(stream, " --wait-threshold %gms",
			(double)options->waits.threshold_ns / NS_PER_MS);
	if (options->command_lines != COMMAND_LINES_SAFE)
		fprintf(stream, " --command-lines=%s", command_lines_names[options->command_lines]);
	return fclose(stream) == 0 && *text ? NULL : error_no_memory();
}

static struct error *take_name(struct recording *recording, const struct recording_options *options)
{
	struct error *error = control_listen(
		&recording->control, options->name ? options->name : DEFAULT_RECORDING_NAME);
	if (!error || error->errno_value != EADDRINUSE || options->name || !options->name_optional)
		return error;
	error_free(error);
	char name[32];
	snprintf(name, sizeof(name), "%d", getpid());
	return control_listen(&recording->control, name);
}

static struct error *catch_signals(struct recording *recording)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	/* A closed terminal or a file size limit must end in an error, not in death. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	recording->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	return recording->signal_fd < 0 ? error_system(errno, "cannot catch signals") : NULL;
}

static const char *options_in_words(const struct recording *recording)
{
	return *recording->options_text ? recording->options_text + 1 : NULL;
}

static void send_dump(void *target, int dump_fd, struct error *error)
{
	struct recording *recording = target;
	control_send_dump(TAKE_FD(recording->snapshot_client), &recording->status, dump_fd, error);
}

static struct error *open_flight(struct recording *recording,
				 const struct recording_options *options)
{
	struct flight_setup setup = {
		.options = options->flight,
		.path = recording->status.path,
		.replace = options->force,
		.max_bytes = options->max_bytes,
		.stacks = options->stacks,
		.file_io = options->file_io,
		.wait_threshold_ns = wait_threshold_ns(&options->waits),
		.options_text = options_in_words(recording),
		.send_dump = send_dump,
		.target = recording,
	};
	TRY(flight_open(&setup, &recording->flight));
	flight_poll(recording->flight, 0, &recording->status.flight);
	return NULL;
}

static struct error *open_trace(struct recording *recording,
				const struct recording_options *options)
{
	struct store_options target = { recording->status.path, options->force, .live = true };
	recording->trace = (struct live_trace){ recording->directory, options->max_bytes };
	return live_trace_open(&recording->trace, &target, options_in_words(recording),
			       options->stacks, options->file_io,
			       wait_threshold_ns(&options->waits));
}

static struct error *serve_metrics(struct recording *recording,
				   const struct recording_options *options)
{
	struct address_text address;
	TRY(collector_new(&options->metrics, options->stacks ? LOSS_COUNT : FIRST_STACK_LOSS,
			  !options->waits.is_off, &recording->collector));
	TRY(collector_serve(recording->collector, &address));
	snprintf(recording->status.metrics_url, sizeof(recording->status.metrics_url),
		 "http://%s/metrics", address.text);
	recording->dispatcher.observer = (struct observer){ recording->collector, collector_take };
	return NULL;
}

/* The trace is made last, so that no other failure leaves one, or costs the one it replaces. */
static struct error *start(const struct recording_options *options, struct recording **result)
{
	AUTO(recording_free) struct recording *recording = calloc(1, sizeof(*recording));
	if (!recording)
		return error_no_memory();
	recording->signal_fd = recording->snapshot_client = -1;
	recording->duration_ns = options->duration_ns;
	recording->print = options->print;
	recording->measures_unwritten = options->measures_unwritten;
	recording->status.pid = getpid();
	TRY(take_name(recording, options));
	bool keeps_trace = !options->keeps_nothing && !options->flight.keep_ns;
	AUTO_WAIT_NOTICE struct wait_notice notice = { options->print };
	if (keeps_trace || options->output) {
		wait_notice_begin(&notice, "the disk that holds %s",
				  options->output ? options->output : "the current directory");
		TRY(choose_trace_path(options->output, options->force, recording->status.path,
				      &recording->directory));
	}
	TRY(describe_options(options, &recording->options_text));
	if (options->flight.keep_ns) {
		wait_notice_begin(&notice, "the disk that snapshots go to");
		TRY(open_flight(recording, options));
	}
	struct capture_options capture_options = {
		options->disks.items,	options->disks.count,
		options->buffer_bytes,	recording->directory,
		options->stacks,	options->file_io,
		options->command_lines, wait_threshold_ns(&options->waits)
	};
	wait_notice_begin(&notice, "the kernel to find the disks and load the probes");
	TRY(capture_open(&capture_options, &recording->capture, &recording->stacks));
	/* Only now, so that the process that parses users' binaries inherits neither. */
	recording->status.is_oom_protected = oom_score_lower();
	recording->status.is_memory_locked = memory_lock();
	TRY(catch_signals(recording));
	recording->dispatcher = (struct dispatcher){ recording->stacks, recording->flight,
						     keeps_trace ? &recording->trace : NULL };
	if (options->observer)
		recording->dispatcher.observer = *options->observer;
	if (metrics_are_wanted(&options->metrics))
		TRY(serve_metrics(recording, options));
	if (options->waits.is_off || (!recording->flight && !recording->dispatcher.observer.take))
		recording->sleepers_due_ns = INT64_MAX;
	TRY(dispatcher_start(&recording->dispatcher, recording->capture));
	if (keeps_trace) {
		wait_notice_begin(&notice, "the disk that holds %s", recording->status.path);
		TRY(open_trace(recording, options));
	}
	wait_notice_end(&notice);
	TRY(capture_start(recording->capture));
	*result = TAKE(recording);
	return NULL;
}

struct error *recording_start(const struct recording_options *options, struct recording **result)
{
	TRY(flight_check_options(&options->flight));
	TRY(wait_options_check(&options->waits));
	TRY(probes_check_privilege());
	if (find_host().place == IN_CLOSED_CONTAINER)
		options->print("Recording " CLOSED_CONTAINER_LIMITS ".");
	struct recording_options possible = *options;
	if (!options->waits.is_off && !kernel_can_record_waits()) {
		if (options->waits.has_threshold)
			return error_new("waits " WAITS_NEED);
		options->print("No waits are recorded: they " WAITS_NEED ".");
		possible.waits.is_off = true;
	}
	const char *limitation = options->stacks >= STACKS_FP ? procfs_limitation() : NULL;
	if (limitation)
		options->print("Stacks are limited: %s.", limitation);
	return start(&possible, result);
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	dispatcher_close(&recording->dispatcher);
	live_trace_close(&recording->trace);
	capture_close(recording->capture);
	flight_close(recording->flight);
	stacks_close(recording->stacks);
	batch_free(recording->batch);
	collector_free(recording->collector);
	control_close(&recording->control, NULL);
	close_cleanup(&recording->snapshot_client);
	close_cleanup(&recording->signal_fd);
	free(recording->directory);
	free(recording->options_text);
	free(recording);
}

const struct recording_status *recording_status(const struct recording *recording)
{
	return &recording->status;
}

int recording_ending_signal(const struct recording *recording)
{
	return recording->ending_signal;
}

static struct error *need_batch(struct recording *recording)
{
	if (!recording->batch)
		recording->batch = dispatcher_new_batch(&recording->dispatcher);
	return recording->batch ? NULL : error_no_memory();
}

static void note_counters(struct recording_status *status, const struct capture_counters *counters)
{
	status->requests = counters->requests;
	status->read_bytes = counters->read_bytes;
	status->written_bytes = counters->written_bytes;
	status->lost_ios = count_losses(counters->losses, LOSES_ROWS);
	status->calls = counters->calls;
	status->lost_calls = counters->losses[LOSS_CALLS];
	status->lost_waits = counters->losses[LOSS_WAITS];
	status->lost_details = 0;
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (loss_counters[loss].effect == LOSES_DETAILS &&
		    loss_is_notable(loss, counters->losses[loss], counters->requests))
			status->lost_details += counters->losses[loss];
	}
}

/* Before the draining, which then yields their names. */
static struct error *list_sleepers(struct recording *recording)
{
	struct batch *batch = recording->batch;
	int64_t now_ns = capture_now_ns(recording->capture);
	if (now_ns < recording->sleepers_due_ns)
		return NULL;
	recording->sleepers_due_ns = now_ns + LIST_SLEEPERS_EVERY_NS;
	batch->has_sleepers = true;
	TRY(capture_list_sleepers(recording->capture, now_ns - SLEEPER_NS, &batch->sleepers));
	/* Until it ends, nothing tells that a sleep for events is for storage. */
	vector_keep_if(sleeper, &batch->sleepers, !(sleeper->traits & WAIT_FOR_EVENTS));
	vector_for_each(sleeper, &batch->sleepers)
		sleeper->wait_ns = now_ns - sleeper->start_ns;
	return NULL;
}

static struct error *drain(struct recording *recording)
{
	TRY(need_batch(recording));
	TRY(list_sleepers(recording));
	TRY(recording->flight ?
		    flight_drain(recording->flight, recording->capture, recording->batch) :
		    capture_drain(recording->capture, recording->batch, false));
	struct capture_counters counters = recording->batch->counters;
	stacks_add_counters(recording->stacks, &counters);
	note_counters(&recording->status, &counters);
	dispatcher_push(&recording->dispatcher, TAKE(recording->batch));
	return NULL;
}

static struct error *serve_commands(struct recording *recording, const char **stop_reason)
{
	struct control_request request;
	while (control_next(&recording->control, &recording->status, &request)) {
		if (request.verb == CONTROL_STOP)
			*stop_reason = stop_reason_texts[STOP_REQUESTED];
		if (request.verb != CONTROL_MARK || !*request.text)
			continue;
		struct captured_mark mark = { recording->status.elapsed_ns };
		TRY(need_batch(recording));
		TRY(batch_copy_text(recording->batch, request.text, &mark.text));
		TRY(vector_push(&recording->batch->marks, mark));
	}
	struct signalfd_siginfo signal;
	while (read(recording->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo != SIGCHLD) {
			recording->ending_signal = signal.ssi_signo;
			*stop_reason =
				stop_reason_texts[signal.ssi_signo == SIGINT ? STOP_INTERRUPTED :
									       STOP_SIGNAL];
		}
	}
	return NULL;
}

static void wait_for_work(const struct recording *recording, bool may_drain)
{
	struct pollfd fds[1 + CONTROL_POLL_COUNT + CAPTURE_POLL_COUNT] = { { recording->signal_fd,
									     POLLIN } };
	control_poll_fds(&recording->control, fds + 1);
	capture_poll_fds(recording->capture, fds + 1 + CONTROL_POLL_COUNT);
	int64_t wait_ms = may_drain ? DRAIN_EVERY_MS : DRAIN_EVERY_MS / 10;
	if (recording->duration_ns)
		wait_ms =
			MIN(wait_ms, (recording->duration_ns - capture_now_ns(recording->capture)) /
						     NS_PER_MS +
					     1);
	poll(fds, ARRAY_SIZE(fds) - (may_drain ? 0 : CAPTURE_POLL_COUNT), MAX(wait_ms, 0));
}

static void serve_flight(struct recording *recording)
{
	struct flight_status *status = &recording->status.flight;
	flight_poll(recording->flight, recording->status.elapsed_ns, status);
	if (recording->snapshot_client < 0 &&
	    (recording->snapshot_client = control_take_snapshot_client(&recording->control)) >= 0)
		flight_request_dump(recording->flight);
	if (recording->collector && status->latency_ns)
		collector_note_snapshots(
			recording->collector,
			(struct snapshot_figures){ true, status->saved_count, status->failed_count,
						   *status->blocked_reason != '\0' });
}

static struct error *record_until_stop(struct recording *recording, recording_watcher watch,
				       void *context, const char **stop_reason)
{
	struct recording_status *status = &recording->status;
	for (bool may_drain = true; !*stop_reason;) {
		wait_for_work(recording, may_drain);
		struct dispatcher_state state = dispatcher_state(&recording->dispatcher);
		may_drain = !state.full;
		if (may_drain)
			TRY(drain(recording));
		status->trace_bytes = state.trace_bytes;
		status->elapsed_ns = capture_now_ns(recording->capture);
		*stop_reason = state.stop_reason;
		if (recording->duration_ns && status->elapsed_ns >= recording->duration_ns)
			*stop_reason = stop_reason_texts[STOP_DURATION];
		TRY(serve_commands(recording, stop_reason));
		if (recording->flight)
			serve_flight(recording);
		if (watch && !*stop_reason)
			*stop_reason = watch(context, status);
	}
	return NULL;
}

/* The probes follow only the files of the recorded disks. */
static struct error *measure_unwritten(struct recording *recording)
{
	__attribute__((cleanup(name_cache_unmap))) struct name_cache cache = { 0 };
	struct dirtied_bytes dirtied = { 0 };
	TRY(capture_map_name_cache(recording->capture, &cache));
	TRY(name_cache_count_dirtied(&cache, &dirtied));
	recording->unwritten_bytes =
		MIN(dirtied.in_dirty_files, dirtied.all - recording->batch->counters.written_bytes);
	return NULL;
}

int64_t recording_unwritten_bytes(const struct recording *recording)
{
	return recording->unwritten_bytes;
}

static struct error *finish(struct recording *recording, const char **stop_reason)
{
	TRY(need_batch(recording));
	TRY(capture_stop(recording->capture, recording->batch));
	/* A hint is not worth the trace. */
	if (recording->measures_unwritten)
		error_free(measure_unwritten(recording));
	capture_close(TAKE(recording->capture));
	recording->status.elapsed_ns = recording->batch->horizon_ns;
	TRY(dispatcher_stop(&recording->dispatcher));
	TRY(stacks_resolve(recording->stacks, recording->batch, NULL, NULL));
	note_counters(&recording->status, &recording->batch->counters);
	TRY(dispatcher_finish(&recording->dispatcher, recording->batch, *stop_reason));
	struct recording_status *status = &recording->status;
	const struct live_trace *trace = &recording->trace;
	status->trace_bytes = trace->bytes;
	if (trace->is_cut_off) {
		*stop_reason = stop_reason_texts[STOP_DISK_FULL];
		status->elapsed_ns = trace->end_ns;
		note_counters(status, &trace->counters);
	}
	if (!recording->flight)
		return NULL;
	return flight_finish(recording->flight, &recording->dispatcher.names, recording->batch,
			     *stop_reason, &status->flight, &status->trace_bytes);
}

/* What is left to do waits for a disk, for as long as that is stalled. */
static void announce_finish(struct recording *recording, const char *stop_reason,
			    struct wait_notice *notice)
{
	struct recording_status status = recording->status;
	status.is_finishing = true;
	snprintf(status.stop_reason, sizeof(status.stop_reason), "%s",
		 stop_reason ? stop_reason : "failed");
	control_answer_in_thread(&recording->control, &status);
	if (*status.path)
		wait_notice_begin(notice, "%s to be written", status.path);
	else
		wait_notice_begin(notice, recording->flight ? "the disk that snapshots go to" :
							      "the kernel to unload the probes");
}

struct error *recording_run(struct recording *recording, recording_watcher watch, void *context)
{
	struct recording_status *status = &recording->status;
	const char *stop_reason = NULL;
	struct error *error = record_until_stop(recording, watch, context, &stop_reason);
	AUTO_WAIT_NOTICE struct wait_notice notice = { recording->print };
	announce_finish(recording, stop_reason, &notice);
	if (!error)
		error = finish(recording, &stop_reason);
	capture_close(TAKE(recording->capture));
	error = error_first(error, dispatcher_stop(&recording->dispatcher));
	stacks_close(TAKE(recording->stacks));
	if (error)
		live_trace_abandon(&recording->trace, error);
	dispatcher_close(&recording->dispatcher);
	live_trace_close(&recording->trace);
	if (error) {
		if (*status->path && !recording->flight)
			error = error_wrap(
				error, "the recording failed, and %s holds only its earlier part",
				status->path);
		snprintf(status->failure, sizeof(status->failure), "%s", error->message);
	}
	snprintf(status->stop_reason, sizeof(status->stop_reason), "%s",
		 error ? "failed" : stop_reason);
	/* Once a stop is answered, the port is free for the next recording. */
	collector_free(TAKE(recording->collector));
	control_close(&recording->control, status);
	return error;
}

bool flight_log_is_behind(const struct flight_status *status, const struct flight_log *log)
{
	return status->saved_count + status->failed_count != log->snapshot_count ||
	       (*status->blocked_reason != '\0') != log->is_blocked;
}

void flight_log_update(const struct flight_status *status, struct flight_log *log,
		       message_printer print)
{
	struct flight_log now = { status->saved_count + status->failed_count,
				  *status->blocked_reason };
	if (now.snapshot_count != log->snapshot_count)
		print("%s", status->last_result);
	if (now.is_blocked && !log->is_blocked)
		print("No snapshot can be saved: %s.", status->blocked_reason);
	if (!now.is_blocked && log->is_blocked)
		print("Snapshots can be saved again.");
	*log = now;
}
