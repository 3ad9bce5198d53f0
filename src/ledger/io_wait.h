/* A thread's sleep on storage, and who was found to have held it up. */
#pragma once

#include "ledger/request.h"

/* 0 is unknown. */
enum wait_reason {
	REASON_UNKNOWN,
	REASON_READ,
	REASON_DIRECT_IO,
	REASON_WRITEBACK,
	REASON_FLUSH,
	REASON_JOURNAL_COMMIT,
	REASON_JOURNAL_ACCESS,
	REASON_DIRTY_THROTTLE,
	REASON_IO_MAX,
	REASON_QUEUE,
	REASON_LOCK,
	REASON_FROZEN,
	REASON_RECLAIM,
	REASON_SWAP,
	REASON_OTHER,
	REASON_COUNT,
};

enum wait_state {
	WAIT_COMPLETE,
	WAIT_UNFINISHED,
	WAIT_PARTIAL, /* it began before the recording, and starts at 0 */
	WAIT_SUMMED,  /* a thread's waits under the threshold, from start_ns to end_ns */
	WAIT_STATE_COUNT,
};

enum wait_trait {
	WAIT_BY_KERNEL_THREAD = 1,
	WAIT_FOR_EVENTS = 2,	  /* of libaio or io_uring, which may be idle or on the network */
	WAIT_TIMED_OUT = 4,	  /* of those, one that a timeout or a signal ended */
	WAIT_ON_LIMIT = 8,	  /* nobody's work is behind it */
	WAIT_ON_HOLDER = 16,	  /* whoever woke it held what it wanted */
	WAIT_WHILE_FREEZING = 32, /* the thread is freezing its file system, or a volume */
	WAIT_ONLY_EVIDENCE = 64,  /* it may explain other waits, but is no row */
	WAIT_BY_RECORDER = 128,
};

struct io_wait {
	int64_t start_ns,
		end_ns; /* an unfinished one has no end, and no wait_ns until it is stored */
#define REPORTED(field, name, ...) int64_t name;
#include "schema/io_wait.def"
	int64_t completion_ns; /* of the request on completion_disk that woke it, or UNKNOWN */
	uint32_t process, thread, file, stack;
	uint32_t ticket;       /* of its stack with user frames, until stacks_resolve() */
	uint32_t disk, volume; /* of its file */
	uint32_t queued_disk;  /* where it has queued a bio since its last sleep */
	uint32_t completion_disk;
	uint32_t tid;  /* links it to those that it woke, since a thread can have several ids */
	uint32_t work; /* tells a kernel worker's work items apart; 0 for other threads */
	struct waker {
		uint32_t process, thread, file, work; /* all 0 for an interrupt */
		bool is_kernel_thread;
		uint32_t tid;
	} waker;
	uint8_t reason, state, traits;
};

/* The last of its times that is known. */
static inline int64_t wait_time_ns(const struct io_wait *wait)
{
	return MAX(wait->start_ns, wait->end_ns);
}

/* The volume that holds its file, or else the disk. */
static inline uint32_t wait_device(const struct io_wait *wait)
{
	return wait->volume ? wait->volume : wait->disk;
}

enum relation {
	RELATION_NONE,
	RELATION_SELF,
	RELATION_SIBLING,
	RELATION_OTHER,
	RELATION_COUNT,
};

/* What a culprit did: an enum io_type, or one of these. */
enum culprit_work {
	CULPRIT_LOCKED = IO_TYPE_COUNT,
	CULPRIT_FROZE,
};

/* Ids of 0 and UNKNOWN numbers where the evidence names nobody. */
struct culprit {
	uint32_t process, thread, file;
	uint32_t via; /* a process */
	uint8_t work, relation;
	int64_t time_ns, size_bytes;
};

struct wait_row {
	int64_t wait_id;
	int64_t time_ns; /* its end, or the trace's */
	const struct io_wait *wait;
	struct culprit culprit;
};

struct wait_sink {
	void *target;
	/* Rows come in order of wait_id, which counts from 1. */
	struct error *(*store)(void *target, const struct wait_row *row);
	/* May be NULL. An I/O is one that the wait needed, or else the culprit's. */
	struct error *(*link)(void *target, int64_t wait_id, int64_t io_id, bool is_awaited);
};

/* The words stored in a trace, by value. NULL for unknown. */
extern const char *const wait_reason_names[REASON_COUNT];
extern const char *const wait_state_names[WAIT_STATE_COUNT];
extern const char *const relation_names[RELATION_COUNT];
const char *culprit_work_name(int work);
