/* The devices of one recording: which are watched, their ids, and checks against diskstats. */
#pragma once

#include "base/map.h"
#include "capture/block_devices.h"
#include "ledger/batch.h"
#include "records.h"

/* One device, of the several that may have its number in turn. */
struct seen_device {
	uint32_t id, number;
	char name[40], disk_name[32], scheduler[16];
	bool is_described, is_disk; /* once a row has needed it */
	bool follows_another;
	uint64_t sequence, start_sector;
	int64_t since_ns; /* by the kernel's clock: when it took the number from another */
	int64_t traced[FIGURE_COUNT];
	int64_t passthrough[FIGURE_COUNT]; /* that the kernel may have counted too */
};

/* /proc/diskstats on both sides of the instant when the probes were switched. */
struct diskstats_pair {
	block_device_list before, after;
};

struct devices {
	block_device_list present;
	device_numbers chosen;		     /* whole disks; none means all */
	struct map seen;		     /* number to struct seen_device */
	VECTOR(struct seen_device) replaced; /* the oldest first */
	struct map first_sequences;	     /* number to the sequence that it had at the start */
	uint32_t last_id;
	struct diskstats_pair start, stop;
};

MUST_CHECK struct error *devices_choose(struct devices *devices, const char *const *targets,
					size_t count);
/* Takes note of devices that have come, and tells the probes of new volumes on the chosen disks. */
MUST_CHECK struct error *devices_refresh(struct devices *devices,
					 volatile struct probe_settings *settings);
MUST_CHECK struct error *devices_take_record(struct devices *devices,
					     const struct device_record *record);
/*
 * The device that had the number at that time, by the kernel's clock. Names it in `batch` if it is
 * new. The pointer lasts until the next call.
 */
MUST_CHECK struct error *devices_find(struct devices *devices, uint32_t number, int64_t time_ns,
				      bool is_disk, struct batch *batch,
				      struct seen_device **result);
/* The figure that counts an operation. That for its bytes comes next, unless it is a flush. */
enum disk_figure figure_counting(uint32_t opf);
/* After the stop: the disk was idle, yet the kernel had counted more completions than were seen. */
bool devices_missed_one(const struct devices *devices, uint32_t number, enum disk_figure figure);
MUST_CHECK struct error *devices_reconcile(struct devices *devices, struct batch *batch);
void devices_free(struct devices *devices);
