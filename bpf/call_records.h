/* The records and tables of --file-io, shared by the probes and src/capture. */
#pragma once

#include "records.h"

struct call_record {
	__u8 type;
	__u8 call, kind, io_mode;
	__u8 is_synchronous; /* O_SYNC or the like */
	__u8 queued_io, left_cpu, slept_for_io;
	__u8 interface;
	__u8 is_source; /* of a copy whose destination has a record too */
	__u32 process, thread, file;
	__u32 disk, volume; /* dev_t; 0 for none, or several */
	__u32 queued_read_bytes;
	__u32 issuer; /* the thread that carries an asynchronous operation out */
	__u64 start_ns, end_ns;
	__s64 file_offset, requested_bytes; /* negative if not known */
	__s64 result;
	union {
		struct {
			__u64 off_cpu_ns;
			/* Waiting for a CPU; negative if the kernel does not count that. */
			__s64 ready_ns;
		};
		/* While the issuer worked on nothing else. The end is 0 if it still does. */
		struct {
			__u64 issued_from_ns, issued_until_ns;
		};
	};
};

/* How a read or write finds its offset. */
enum positioning {
	AT_GIVEN_OFFSET,
	AT_FILE_POSITION,
	AT_FILE_END,
};

#define NO_SYSTEM_CALL (~0U)

struct call_state {
	struct call_record record; /* start_ns is 0 until the rest is filled in */
	__u64 left_cpu_ns;	   /* 0 while it runs */
	__u64 file, inode, dentry;
	union {
		__u64 operation;     /* the key of the one that this thread is issuing */
		__u64 user_address;  /* of a fault, or of libaio's iocb */
		__u64 written_bytes; /* by the thread, before a copy */
	};
	__u32 number;
	__u32 iocb_count; /* that io_submit has taken so far */
	__u8 positioning;
	__u8 slept, has_source, took_iocb;
};

/* Whether it is a row even if it never ends. Any other may be of a file on any disk, or of none. */
static inline int is_on_recorded_disk(const struct call_record *record)
{
	return record->call == CALL_SYNC ||
	       (record->kind && record->call != CALL_OPEN && record->call != CALL_FAULT);
}

/*
 * A thread has a slot, picked by its task's address, for as long as it is in a call. An
 * asynchronous operation has one picked by the address of the kernel's request.
 */
#define CALL_BUCKETS 4096

struct call_bucket {
	__u64 keys[BUCKET_SLOTS];
	struct call_state states[BUCKET_SLOTS];
};
