#include "capture/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/in_flight.h"
#include "capture/mount_watch.h"
#include "capture/sleepers.h"
#include "capture/wait_decoder.h"

/* A request this old is reported while in flight. The receiver must hold rows back for longer. */
#define SLOW_NS (20 * NS_PER_MS)
/* Covers the nanoseconds by which the probes' clock may differ from ours. */
#define CLOCK_MARGIN_NS NS_PER_MS
/* Time for a probe that is running to finish, once they are switched off. */
#define SETTLE_US 20000
#define SUM_EVERY_NS (500 * NS_PER_MS)

struct capture {
	struct probes probes;
	struct decoder decoder;
	struct stacks *stacks;	 /* not ours; may be NULL */
	int64_t clock_offset_ns; /* of our time namespace */
	int64_t summed_ns;	 /* when the short waits were last collected */
	int rings_fd;		 /* an epoll set of them all */
	struct mount_watch mount_watch;
	int uevent_fd; /* -1 if there is none; mounts then hint at new devices and modules */
};

static int64_t kernel_now_ns(const struct capture *capture)
{
	return monotonic_ns() - capture->clock_offset_ns;
}

int64_t capture_now_ns(const struct capture *capture)
{
	return kernel_now_ns(capture) - capture->decoder.start_ns;
}

static int64_t time_namespace_offset_ns(void)
{
	AUTO(fclose) FILE *file = fopen("/proc/self/timens_offsets", "re");
	char line[80], *rest = line + strlen("monotonic");
	if (!file || !fgets(line, sizeof(line), file) || !text_starts_with(line, "monotonic"))
		return 0;
	int64_t seconds = strtoll(rest, &rest, 10);
	return seconds * NS_PER_S + strtoll(rest, NULL, 10);
}

static struct error *follow_mounts(struct capture *capture, bool *changed)
{
	return mount_watch_update(&capture->mount_watch, &capture->probes, &capture->decoder.mounts,
				  kernel_now_ns(capture), changed);
}

static bool devices_or_modules_changed(const struct capture *capture)
{
	bool changed = false;
	char event[256];
	ssize_t length;
	while ((length = recv(capture->uevent_fd, event, sizeof(event) - 1, 0)) > 0) {
		event[length] = '\0';
		changed = changed || strstr(event, "/block/") || strstr(event, "@/module/");
	}
	return changed || errno == ENOBUFS;
}

static struct error *follow_mounts_and_devices(struct capture *capture)
{
	bool mounts_changed;
	TRY(follow_mounts(capture, &mounts_changed));
	if (!devices_or_modules_changed(capture) && !mounts_changed)
		return NULL;
	TRY(devices_refresh(&capture->decoder.devices, capture->probes.settings));
	probes_follow_modules(&capture->probes);
	stacks_follow_modules(capture->stacks);
	wait_sites_forget(&capture->decoder.wait_sites);
	return NULL;
}

static int open_uevents(void)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
				   NETLINK_KOBJECT_UEVENT);
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	return fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 ?
		       TAKE_FD(fd) :
		       -1;
}

/* By edge: a ring is ready whenever it holds anything, and only its wakeups matter. */
static struct error *watch_ring(const struct capture *capture, const struct ring *ring)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	if (epoll_ctl(capture->rings_fd, EPOLL_CTL_ADD, ring->fd, &event) != 0)
		return error_system(errno, "cannot watch a ring buffer");
	return NULL;
}

static struct error *open_watches(struct capture *capture)
{
	capture->uevent_fd = open_uevents();
	TRY(mount_watch_open(&capture->mount_watch));
	capture->rings_fd = epoll_create1(EPOLL_CLOEXEC);
	if (capture->rings_fd < 0)
		return error_system(errno, "cannot watch the rings");
	for (size_t i = 0; i < capture->probes.io_ring_count; i++)
		TRY(watch_ring(capture, &capture->probes.io_rings[i]));
	return watch_ring(capture, &capture->probes.name_ring);
}

struct error *capture_open(const struct capture_options *options, struct capture **result,
			   struct stacks **stacks)
{
	AUTO(capture_close) struct capture *capture = calloc(1, sizeof(*capture));
	if (!capture)
		return error_no_memory();
	capture->rings_fd = capture->uevent_fd = -1;
	capture->mount_watch = (struct mount_watch){ -1, -1 };
	capture->clock_offset_ns = time_namespace_offset_ns();
	struct decoder *decoder = &capture->decoder;
	decoder_init(decoder, &capture->probes.types);
	decoder->command_lines = options->command_lines;
	decoder->parts.keeps_extents = options->file_io;
	TRY(devices_choose(&decoder->devices, options->disks, options->disk_count));
	if (options->trace_directory)
		error_free(add_disks_beneath(&decoder->devices.present, options->trace_directory,
					     &decoder->trace_disks));
	TRY(probes_load(&capture->probes,
			&(struct probe_options){ options->buffer_bytes, options->stacks,
						 options->file_io, options->wait_threshold_ns }));
	capture->probes.settings->follows_titles = options->command_lines != COMMAND_LINES_NONE;
	decoder->wait_threshold_ns = options->wait_threshold_ns;
	wait_sites_init(&decoder->wait_sites, capture->probes.namer);
	if (options->stacks) {
		TRY(stacks_open(&capture->probes, options->stacks, capture->clock_offset_ns,
				stacks));
		capture->stacks = *stacks;
	}
	TRY(open_watches(capture));
	TRY(devices_refresh(&decoder->devices, capture->probes.settings));
	bool changed;
	TRY(follow_mounts(capture, &changed));
	*result = TAKE(capture);
	return NULL;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	close_cleanup(&capture->rings_fd);
	close_cleanup(&capture->uevent_fd);
	probes_unload(&capture->probes);
	/* Only now: the probes read its queue. */
	mount_watch_close(&capture->mount_watch);
	decoder_free(&capture->decoder);
	free(capture);
}

struct error *capture_map_name_cache(const struct capture *capture, struct name_cache *cache)
{
	return name_cache_map(cache, &capture->probes, capture->stacks);
}

struct error *capture_start(struct capture *capture)
{
	struct diskstats_pair *stats = &capture->decoder.devices.start;
	TRY(block_devices_read(&stats->before));
	capture->decoder.start_ns = kernel_now_ns(capture);
	capture->decoder.counters.start_unix_ns = clock_ns(CLOCK_REALTIME);
	capture->decoder.counters.start_monotonic_ns = capture->decoder.start_ns;
	capture->probes.settings->recording = true;
	TRY(block_devices_read(&stats->after));
	return sleepers_note_early(&capture->probes, capture->decoder.start_ns);
}

void capture_poll_fds(const struct capture *capture, struct pollfd fds[CAPTURE_POLL_COUNT])
{
	fds[0] = (struct pollfd){ capture->rings_fd, POLLIN };
	fds[1] = (struct pollfd){ capture->mount_watch.mountinfo_fd, POLLPRI };
	fds[2] = (struct pollfd){ capture->uevent_fd, POLLIN };
	fds[3] = (struct pollfd){ capture->mount_watch.inotify_fd, POLLIN };
}

static struct error *decode_record(void *decoder, const void *record)
{
	__u8 type = *(const __u8 *)record;
	if (type == RECORD_WAIT)
		return decode_wait(decoder, record);
	return type == RECORD_SHORT_WAITS ? decode_short_waits(decoder, record) :
					    decode_io_record(decoder, record);
}

static void begin_batch(struct capture *capture, struct batch *batch)
{
	capture->decoder.batch = batch;
	capture->decoder.wait_sites.batch_serial++;
}

/* Those that have slept for less than the threshold are no rows. */
static struct error *list_sleepers(struct capture *capture, int64_t now_ns, probe_output *records)
{
	return sleepers_list(&capture->probes, now_ns - MAX(capture->decoder.wait_threshold_ns, 0),
			     records);
}

/*
 * The ends are marked first, the name ring's last, and then mounts are read. So whatever a record
 * refers to is known by the time that it is decoded.
 */
static struct error *read_rings(struct capture *capture, bool *reached)
{
	struct probes *probes = &capture->probes;
	struct epoll_event wakeups[MAX_RINGS + 1];
	epoll_wait(capture->rings_fd, wakeups, ARRAY_SIZE(wakeups), 0);
	for (size_t i = 0; i < probes->io_ring_count; i++)
		ring_mark_end(&probes->io_rings[i]);
	ring_mark_end(&probes->name_ring);
	TRY(follow_mounts_and_devices(capture));
	bool names_reached = true;
	TRY(ring_read(&probes->name_ring, decode_name_record, &capture->decoder, &names_reached));
	*reached = true;
	for (size_t i = 0; i < probes->io_ring_count; i++)
		TRY(ring_read(&probes->io_rings[i], decode_record, &capture->decoder, reached));
	return NULL;
}

static struct error *copy_counters(struct capture *capture, struct batch *batch)
{
	batch->drained_clock_ns = monotonic_ns();
	batch->zero_unix_ns = clock_ns(CLOCK_REALTIME) - capture_now_ns(capture);
	batch->counters = capture->decoder.counters;
	batch->counters.kernel_limits = probes_limits(&capture->probes);
	TRY(probes_add_losses(&capture->probes, batch->counters.losses));
	batch->counters.losses[LOSS_PARTS] += capture->decoder.parts.dropped_pieces;
	return NULL;
}

struct error *capture_drain(struct capture *capture, struct batch *batch, bool with_unfinished)
{
	struct probes *probes = &capture->probes;
	struct decoder *decoder = &capture->decoder;
	TRY(probes_follow_preemption(probes));
	if (with_unfinished)
		probes_note_open_deleted_files(probes);
	int64_t now_ns = kernel_now_ns(capture);
	if (with_unfinished || now_ns - capture->summed_ns >= SUM_EVERY_NS) {
		TRY(sleepers_send_sums(probes));
		/* The horizon must not fall short of them. */
		if (with_unfinished && probes->waits.table)
			usleep(CLOCK_MARGIN_NS / NS_PER_US);
		now_ns = capture->summed_ns = kernel_now_ns(capture);
	}
	AUTO_VECTOR probe_output sleepers = { 0 };
	if (with_unfinished)
		TRY(list_sleepers(capture, now_ns - CLOCK_MARGIN_NS, &sleepers));
	__attribute__((cleanup(in_flight_copy_free))) struct in_flight_copy copy = { 0 };
	if (with_unfinished)
		TRY(in_flight_copy_take(&copy, probes, decoder, now_ns - CLOCK_MARGIN_NS));

	begin_batch(capture, batch);
	bool reached;
	TRY(report_slow_requests(probes, decoder, now_ns - SLOW_NS));
	TRY(read_rings(capture, &reached));
	batch->horizon_ns = reached ? now_ns - decoder->start_ns - CLOCK_MARGIN_NS : UNKNOWN;
	TRY(copy_counters(capture, batch));
	batch->has_unfinished = with_unfinished && reached;
	if (!batch->has_unfinished)
		return NULL;
	TRY(decode_sleepers(decoder, &sleepers));
	return in_flight_copy_add(&copy, probes, decoder);
}

struct error *capture_list_waiting(struct capture *capture, int64_t before_ns, request_list *bios)
{
	return list_waiting_bios(&capture->probes, &capture->decoder,
				 capture->decoder.start_ns + before_ns, bios);
}

struct error *capture_list_sleepers(struct capture *capture, int64_t before_ns, wait_list *waits)
{
	AUTO_VECTOR probe_output records = { 0 };
	TRY(sleepers_list(&capture->probes, capture->decoder.start_ns + before_ns, &records));
	return outline_sleepers(&capture->decoder, &records, waits);
}

struct error *capture_stop(struct capture *capture, struct batch *batch)
{
	struct devices *devices = &capture->decoder.devices;
	begin_batch(capture, batch);
	struct error *error = find_ended_requests(&capture->probes, &capture->decoder);
	AUTO_VECTOR probe_output sleepers = { 0 };
	error = error_first(error, list_sleepers(capture, kernel_now_ns(capture), &sleepers));
	error = error_first(error, block_devices_read(&devices->stop.before));
	capture->probes.settings->recording = false;
	int64_t end_ns = capture_now_ns(capture);
	TRY(error);
	TRY(block_devices_read(&devices->stop.after));
	TRY(sleepers_send_sums(&capture->probes));
	probes_note_open_deleted_files(&capture->probes);
	for (bool reached = false; !reached;) {
		usleep(SETTLE_US);
		TRY(read_rings(capture, &reached));
	}
	TRY(copy_counters(capture, batch));
	TRY(take_unfinished(&capture->probes, &capture->decoder,
			    !batch->counters.losses[LOSS_RING_FULL]));
	TRY(decode_sleepers(&capture->decoder, &sleepers));
	int64_t latest_ns = batch_latest_ns(batch);
	batch->horizon_ns = MAX(end_ns, latest_ns);
	TRY(devices_refresh(devices, capture->probes.settings));
	TRY(devices_reconcile(devices, batch));
	return copy_counters(capture, batch);
}
