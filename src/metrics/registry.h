/* Where the recording publishes its figures, and the server reads them. Publishing never waits. */
#pragma once

#include <pthread.h>

#include "ledger/loss.h"
#include "metrics/series.h"

enum family {
	/* Each of these counts the same I/O, under labels of its own. */
	FAMILY_DISK,
	FAMILY_PROCESS,
	FAMILY_PATH,
	FAMILY_WAITER,
	FAMILY_CULPRIT,
	FAMILY_COUNT,
};

#define FIRST_WAIT_FAMILY FAMILY_WAITER

/* Of a flight recorder's trigger. */
struct snapshot_figures {
	bool has_trigger;
	int64_t saved_count, failed_count;
	bool is_blocked;
};

struct recorder_figures {
	int64_t started_unix_ns;
	int64_t drained_clock_ns;
	int64_t lost_ios, empty_writes;
	int64_t loss_count; /* of the counters that apply to this recording */
	int64_t losses[LOSS_COUNT];
	struct snapshot_figures snapshots;
	bool has_waits;
};

/* The value of every metric at one moment. */
struct metric_set {
	struct recorder_figures recorder;
	int64_t counts[FAMILY_COUNT];
	struct series *series[FAMILY_COUNT]; /* each has room for the cap */
};

struct registry {
	pthread_mutex_t lock;
	size_t cap;
	struct metric_set set;
};

MUST_CHECK struct error *metric_set_init(struct metric_set *set, size_t cap);
void metric_set_free(struct metric_set *set);
#define AUTO_METRIC_SET __attribute__((cleanup(metric_set_free)))

/* Publishes the changed series and the recorder's figures as one step, unless a read is going on.
 */
void registry_publish(struct registry *registry, struct series_table tables[FAMILY_COUNT],
		      const struct recorder_figures *recorder);
/* Fills an empty set with what the last step left. */
MUST_CHECK struct error *registry_read(struct registry *registry, struct metric_set *copy);
