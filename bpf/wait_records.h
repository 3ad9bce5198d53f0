/* The records and tables of waits, shared by the probes and src/capture. */
#pragma once

#include <stdbool.h>

#include "records.h"

#define MAX_SLEEPER_FRAMES 56
#define MAX_WAKER_FRAMES 24

enum sleep_flag {
	SLEEP_IN_IOWAIT = 1,
	SLEEP_FOR_EVENTS = 2, /* of libaio or io_uring */
	SLEEP_BEFORE_START = 4,
	SLEEP_MAY_FREEZE = 8,	 /* in an ioctl that freezes, suspends or resumes */
	SLEEP_ON_SUSPENDED = 16, /* its bio went to a suspended volume */
	SLEEP_ON_RECORDED = 32,	 /* known, as it began, to concern a recorded disk */
	SLEEP_IS_NAMED = 64,	 /* the slot's actor is up to date */
	SLEEP_OF_KERNEL_THREAD = 128,
	/* Of the waker */
	WAKER_IS_KERNEL_THREAD = 256,
	WAKER_IS_IN_NO_CALL = 512, /* so it is in a fault, or was only interrupted */
	WAKER_OWNS_INODE = 1024,   /* it has woken nobody yet, and holds the file's lock */
};

struct wait_facts {
	__u8 type;
	__u16 flags;
	__u32 ticket; /* of its stack with user frames */
	__u64 actor, waker;
	__u64 start_ns, end_ns; /* no end while it sleeps */
	__u64 completion_ns;
	__u32 file, waker_file;
	__u32 disk, volume, queued_disk, completion_disk; /* dev_t */
	__u32 work, waker_work;
	__u32 tid, waker_tid;
};

struct wait_record {
	struct wait_facts facts;
	__s32 sleeper_bytes, waker_bytes; /* negative if the kernel failed */
	__u64 sleeper_frames[MAX_SLEEPER_FRAMES], waker_frames[MAX_WAKER_FRAMES];
};

/* A count and a time in one word, so that both are taken at once. */
#define SHORT_COUNT_SHIFT 44
#define SHORT_TIME_MASK ((1ULL << SHORT_COUNT_SHIFT) - 1)

/* A thread's waits under the threshold. */
struct short_waits_record {
	__u8 type;
	bool is_kernel_thread;
	__u32 disk; /* 0 for several, or none known */
	__u64 actor, sum;
	__u64 start_ns, end_ns;
};

/* A thread has a slot, picked by its task's address, while it sleeps, and once it has used a disk.
 */
struct sleeper_state {
	__u64 actor;
	__u64 asleep_ns; /* 0 while it is awake */
	__u64 switches;	 /* how often it had left a CPU by then */
	__u64 active_ns; /* when it last queued a bio, or slept on a recorded disk */
	__u64 short_sum, short_from_ns;
	__u32 short_disk, disk; /* the latter as of active_ns */
	__u16 flags;
	bool has_queued, met_suspended; /* since it last slept */
	__u32 work;			/* as of active_ns */
	/* The second cache line is seldom needed. */
	__u64 used_inode, used_ns;	 /* see throttling.bpf.h */
	__u64 written_inode, written_ns; /* of the folio whose writeback it is about to await */
	__u32 ticket, sleep_work;
	__u64 is_clearing; /* short_sum */
	__u64 unused[2];
};

#define SLEEPER_BUCKETS 4096

struct sleeper_bucket {
	__u64 keys[BUCKET_SLOTS];
	struct sleeper_state states[BUCKET_SLOTS];
};

/* What the next pass over all threads is for. */
struct sleeper_search {
	__u64 start_ns;	 /* if set, it notes those that were asleep then */
	__u64 before_ns; /* else it lists those that have been asleep since before this */
};
