/* The records and tables of --file-io, shared by the probes and src/capture. */
#pragma once

#include "records.h"

struct call_record {
	__u8 type;
	__u8 call, kind, io_mode;
	__u8 is_synchronous; /* O_SYNC or the like */
	__u8 queued_io, left_cpu, slept_for_io;
	__u32 process, thread, file;
	__u32 disk, volume; /* dev_t; 0 for none, or several */
	__u32 queued_read_bytes;
	__u64 start_ns, end_ns, off_cpu_ns;
	__s64 file_offset, requested_bytes; /* negative if not known */
	__s64 result;
	__s64 ready_ns; /* waiting for a CPU; negative if the kernel does not count that */
};

/* How a read or write finds its offset. */
enum positioning {
	AT_GIVEN_OFFSET,
	AT_FILE_POSITION,
	AT_FILE_END,
};

struct call_state {
	struct call_record record; /* start_ns is 0 until the rest is filled in */
	__u64 left_cpu_ns;	   /* 0 while it runs */
	__u64 file, inode, dentry;
	__u32 number, positioning;
};

/* A thread has a slot, picked by its task's address, for as long as it is in a call. */
#define CALL_BUCKETS 4096

struct call_bucket {
	__u64 keys[BUCKET_SLOTS];
	struct call_state states[BUCKET_SLOTS];
};
