/* Disk I/O from the running kernel, as batches of plain requests and names. */
#pragma once

#include <poll.h>

#include "base/cleanup.h"
#include "capture/argument_filter.h"
#include "capture/name_cache.h"
#include "capture/stacks/stacks.h"
#include "ledger/batch.h"

struct capture_options {
	const char *const *disks; /* as the user named them; none means all */
	size_t disk_count;
	int64_t buffer_bytes;	     /* 0 for the default */
	const char *trace_directory; /* where the recorder's own writes will go; may be NULL */
	enum stack_mode stacks;
	bool file_io;
	enum command_lines command_lines;
	int64_t wait_threshold_ns; /* UNKNOWN for no waits */
};

struct capture;

/*
 * Loads and attaches the probes, which stay idle until capture_start(). If stacks are asked for,
 * sets *stacks, which the caller closes after the capture.
 */
MUST_CHECK struct error *capture_open(const struct capture_options *options,
				      struct capture **result, struct stacks **stacks);
void capture_close(struct capture *capture);
DEFINE_CLEANUP(struct capture *, capture_close)

/* The cache may outlive the capture. */
MUST_CHECK struct error *capture_map_name_cache(const struct capture *capture,
						struct name_cache *cache);

MUST_CHECK struct error *capture_start(struct capture *capture);
/* Nanoseconds since the start. */
int64_t capture_now_ns(const struct capture *capture);

#define CAPTURE_POLL_COUNT 4
/* These become ready when capture_drain() should not wait for its next turn. */
void capture_poll_fds(const struct capture *capture, struct pollfd fds[CAPTURE_POLL_COUNT]);
/* `with_unfinished`: if the batch gets a horizon, adds all that is in flight then as unfinished. */
MUST_CHECK struct error *capture_drain(struct capture *capture, struct batch *batch,
				       bool with_unfinished);
/* The bios from before `before_ns` that have reached no driver. They have no disk or parts. */
MUST_CHECK struct error *capture_list_waiting(struct capture *capture, int64_t before_ns,
					      request_list *bios);
/*
 * The waits on storage that began before `before_ns` and still go on. They have a reason, and no
 * devices or stack. It visits every thread of the machine, but only once any has slept that long.
 */
MUST_CHECK struct error *capture_list_sleepers(struct capture *capture, int64_t before_ns,
					       wait_list *waits);

/* Idles the probes and yields the rest: unfinished requests too. The batch's horizon is the end. */
MUST_CHECK struct error *capture_stop(struct capture *capture, struct batch *batch);
