/* The latest requests, in order of completion, with the time for which each had its disk. */
#pragma once

#include "base/map.h"
#include "ledger/sink.h"

#define KEPT_SERVED_IOS (1 << 16)

/* A request, or one part of it. */
struct served_io {
	int64_t io_id;	   /* 0 if it is not stored */
	int64_t start_ns;  /* on entering its volume, if it has one */
	int64_t issue_ns;  /* INT64_MAX if it was not issued */
	int64_t end_ns;	   /* its completion, or the trace's end */
	int64_t served_ns; /* from its start, or the disk's previous completion if that is later */
	uint32_t size_bytes;
	uint32_t process, thread, submitter, file;
	uint32_t disk, volume;
	uint16_t share; /* of its request, in WHOLE_SHARE */
	uint8_t io_type : 4, kind : 4;
	uint8_t io_mode : 3, attribution : 3, was_throttled : 1, is_workers : 1;
};

#define WHOLE_SHARE 32768

struct disk_service {
	int64_t last_end_ns;
	/* By type: the least time from issue to completion, and whether any had the disk alone. */
	int64_t best_ns[IO_TYPE_COUNT];
	bool was_alone[IO_TYPE_COUNT];
};

struct io_history {
	struct served_io *ios;
	uint64_t count;
	struct map disks; /* id to struct disk_service */
	struct disk_service *recent;
	uint32_t recent_disk;
};

MUST_CHECK struct error *io_history_init(struct io_history *history);
void io_history_free(struct io_history *history);
MUST_CHECK struct error *io_history_add(struct io_history *history, const struct ledger_row *row);

/* The latest is 0. NULL past the earliest that is kept. */
static inline const struct served_io *io_history_at(const struct io_history *history, uint64_t age)
{
	if (age >= MIN(history->count, KEPT_SERVED_IOS))
		return NULL;
	return &history->ios[(history->count - 1 - age) % KEPT_SERVED_IOS];
}

/* The age of the latest that had ended by then. */
uint64_t io_history_age_at(const struct io_history *history, int64_t time_ns);
/* How long such an I/O would take on an idle disk, as far as that can be told. */
int64_t io_history_idle_latency_ns(const struct io_history *history, const struct served_io *io);
