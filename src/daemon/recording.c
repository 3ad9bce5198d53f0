#include "daemon/recording.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/memory_lock.h"
#include "base/text.h"
#include "capture/capture.h"
#include "capture/probes.h"
#include "daemon/backlog.h"
#include "daemon/flight.h"
#include "daemon/oom_score.h"
#include "daemon/trace_path.h"
#include "metrics/meter.h"
#include "store/losses.h"
#include "store/stop_reasons.h"

#define DRAIN_EVERY_MS 100

struct recording {
	struct control_server control;
	struct capture *capture;
	struct stacks *stacks; /* NULL without --stacks */
	struct flight *flight; /* NULL without --keep */
	struct keeper keeper;
	struct backlog backlog;
	struct meter *meter; /* NULL without --metrics-listen */
	struct batch *batch; /* being filled */
	char *directory, *options_text;
	int signal_fd, ending_signal;
	bool measures_unwritten;
	int64_t unwritten_bytes;
	int64_t duration_ns;
	message_printer print;
	struct recording_status status;
};

static struct error *describe_options(const struct recording_options *options, char **text)
{
	size_t size;
	FILE *stream = open_memstream(text, &size);
	if (!stream)
		return error_no_memory();
	vector_for_each(disk, &options->disks)
		fprintf(stream, " --disk %s", *disk);
	if (options->duration_ns)
		fprintf(stream, " --duration %gs", (double)options->duration_ns / NS_PER_S);
	if (options->max_bytes)
		fprintf(stream, " --max-size %gM", (double)options->max_bytes / MIB);
	if (options->buffer_bytes)
		fprintf(stream, " --buffer %gM", (double)options->buffer_bytes / MIB);
	flight_describe_options(&options->flight, stream);
	if (options->stacks)
		fprintf(stream, " --stacks=%s", stack_mode_names[options->stacks]);
	if (options->file_io)
		fputs(" --file-io", stream);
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

static struct error *open_trace(struct recording *recording,
				const struct recording_options *options)
{
	struct scribe *scribe = &recording->keeper.scribe;
	*scribe = (struct scribe){ .directory = recording->directory,
				   .max_bytes = options->max_bytes,
				   .stacks = options->stacks,
				   .file_io = options->file_io };
	struct store_options target = { recording->status.path, options->force, .live = true };
	return scribe_open(scribe, &target, options_in_words(recording));
}

static struct error *serve_metrics(struct recording *recording,
				   const struct recording_options *options,
				   struct observer *observer)
{
	struct address_text address;
	TRY(meter_new(&options->metrics, options->stacks ? LOSS_COUNT : FIRST_STACK_LOSS,
		      &recording->meter));
	TRY(meter_serve(recording->meter, &address));
	snprintf(recording->status.metrics_url, sizeof(recording->status.metrics_url),
		 "http://%s/metrics", address.text);
	*observer = meter_observer(recording->meter);
	return NULL;
}

/* The trace is made last, so that no other failure leaves one, or costs the one it replaces. */
struct error *recording_start(const struct recording_options *options, struct recording **result)
{
	TRY(flight_check_options(&options->flight));
	TRY(probes_check_privilege());
	AUTO(recording_free) struct recording *recording = calloc(1, sizeof(*recording));
	if (!recording)
		return error_no_memory();
	recording->signal_fd = -1;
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
		TRY(flight_open(options, recording->status.path, options_in_words(recording),
				&recording->flight));
		flight_serve(recording->flight, &recording->control, &recording->status);
	}
	struct capture_options capture_options = { options->disks.items,  options->disks.count,
						   options->buffer_bytes, recording->directory,
						   options->stacks,	  options->file_io,
						   options->command_lines };
	wait_notice_begin(&notice, "the kernel to find the disks and load the probes");
	TRY(capture_open(&capture_options, &recording->capture, &recording->stacks));
	/* Only now, so that the process that parses users' binaries inherits neither. */
	recording->status.is_oom_protected = oom_score_lower();
	recording->status.is_memory_locked = memory_lock();
	TRY(catch_signals(recording));
	struct observer metering;
	if (metrics_are_wanted(&options->metrics))
		TRY(serve_metrics(recording, options, &metering));
	TRY(keeper_open(&recording->keeper, recording->capture, flight_cutter(recording->flight),
			recording->meter ? &metering : options->observer));
	if (keeps_trace) {
		wait_notice_begin(&notice, "the disk that holds %s", recording->status.path);
		TRY(open_trace(recording, options));
	}
	wait_notice_end(&notice);
	TRY(backlog_start(&recording->backlog, &recording->keeper, recording->stacks));
	TRY(capture_start(recording->capture));
	*result = TAKE(recording);
	return NULL;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	error_free(backlog_finish(&recording->backlog));
	keeper_close(&recording->keeper);
	capture_close(recording->capture);
	flight_close(recording->flight);
	stacks_close(recording->stacks);
	batch_free(recording->batch);
	meter_free(recording->meter);
	control_close(&recording->control, NULL);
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
		recording->batch = backlog_new_batch(&recording->backlog);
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
	status->lost_details = 0;
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (loss_counters[loss].effect == LOSES_DETAILS &&
		    loss_is_notable(loss, counters->losses[loss], counters->requests))
			status->lost_details += counters->losses[loss];
	}
}

static struct error *drain(struct recording *recording)
{
	TRY(need_batch(recording));
	TRY(recording->flight ?
		    flight_drain(recording->flight, recording->capture, recording->batch) :
		    capture_drain(recording->capture, recording->batch));
	struct capture_counters counters = recording->batch->counters;
	stacks_add_counters(recording->stacks, &counters);
	note_counters(&recording->status, &counters);
	backlog_push(&recording->backlog, TAKE(recording->batch));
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
	const struct window_status *window = &recording->status.window;
	flight_serve(recording->flight, &recording->control, &recording->status);
	if (recording->meter && window->latency_ns)
		meter_note_snapshots(recording->meter,
				     (struct snapshot_figures){ true, window->saved_count,
								window->failed_count,
								*window->obstacle != '\0' });
}

static struct error *record_until_stop(struct recording *recording, recording_watcher watch,
				       void *context, const char **stop_reason)
{
	struct recording_status *status = &recording->status;
	for (bool may_drain = true; !*stop_reason;) {
		wait_for_work(recording, may_drain);
		struct backlog_state backlog = backlog_state(&recording->backlog);
		may_drain = !backlog.full;
		if (may_drain)
			TRY(drain(recording));
		status->trace_bytes = backlog.trace_bytes;
		status->elapsed_ns = capture_now_ns(recording->capture);
		*stop_reason = backlog.stop_reason;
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
	TRY(backlog_finish(&recording->backlog));
	TRY(stacks_resolve(recording->stacks, recording->batch, NULL, NULL));
	note_counters(&recording->status, &recording->batch->counters);
	TRY(keeper_finish(&recording->keeper, recording->batch, *stop_reason));
	const struct scribe *scribe = &recording->keeper.scribe;
	recording->status.trace_bytes = scribe->trace_bytes;
	if (scribe->is_cut_off) {
		*stop_reason = stop_reason_texts[STOP_DISK_FULL];
		recording->status.elapsed_ns = scribe->end_ns;
		note_counters(&recording->status, &scribe->counters);
	}
	return recording->flight ?
		       flight_finish(recording->flight, &recording->keeper.book, recording->batch,
				     *stop_reason, &recording->status) :
		       NULL;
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
	error = error_first(error, backlog_finish(&recording->backlog));
	stacks_close(TAKE(recording->stacks));
	if (error)
		scribe_abandon(&recording->keeper.scribe, error);
	keeper_close(&recording->keeper);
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
	meter_free(TAKE(recording->meter));
	control_close(&recording->control, status);
	return error;
}
