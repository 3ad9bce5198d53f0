/* Turns the probes' records into a batch of plain requests and names. */
#pragma once

#include "call_records.h"
#include "capture/argument_filter.h"
#include "capture/container_paths.h"
#include "capture/devices.h"
#include "capture/kernel_types.h"
#include "capture/mounts.h"
#include "capture/part_builder.h"
#include "capture/wait_sites.h"

struct decoder {
	const struct kernel_types *types;
	struct devices devices;
	struct mounts mounts;
	struct container_paths container_paths;
	struct map texts; /* pieces that wait for their record */
	enum command_lines command_lines;
	uint32_t own_process; /* the recorder's latest id */
	struct part_builder parts;
	struct map ended_requests;  /* slot to the issue time of one whose completion was missed */
	device_numbers trace_disks; /* those that the recorder itself writes to */
	int64_t start_ns;	    /* the kernel's clock at time 0 */
	struct capture_counters counters;
	int64_t wait_threshold_ns;
	struct wait_sites wait_sites;
	struct batch *batch; /* being filled */
};

void decoder_init(struct decoder *decoder, const struct kernel_types *types);
void decoder_free(struct decoder *decoder);

static inline int64_t decoder_time(const struct decoder *decoder, uint64_t kernel_ns)
{
	return kernel_ns ? MAX((int64_t)kernel_ns - decoder->start_ns, 0) : UNKNOWN;
}

static inline bool is_recorder(const struct decoder *decoder, uint32_t process)
{
	return process && process == decoder->own_process;
}

/* Replaces the kernel's number for a device by our id. 0 stays 0. */
static inline struct error *identify_device(struct decoder *decoder, int64_t time_ns, bool is_disk,
					    uint32_t *device)
{
	struct seen_device *seen;
	if (*device) {
		TRY(devices_find(&decoder->devices, *device, time_ns, is_disk, decoder->batch,
				 &seen));
		*device = seen->id;
	}
	return NULL;
}

/* These two are ring visitors, with the decoder as their context. */
MUST_CHECK struct error *decode_name_record(void *decoder, const void *record);
MUST_CHECK struct error *decode_io_record(void *decoder, const void *record);
MUST_CHECK struct error *decode_call(struct decoder *decoder, const struct call_record *record);
/* With no device, stack or parts. */
struct request decode_outline(const struct decoder *decoder, const struct io_record *record);
/* Adds a slow request to the batch's in_flight. */
MUST_CHECK struct error *decode_in_flight(struct decoder *decoder, const struct io_record *record);
