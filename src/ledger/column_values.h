/* The values of the enumerated columns. The probes include this too: constants only. */
#pragma once

/* In these five, 0 is unknown. */
enum io_type {
	IO_TYPE_UNKNOWN,
	IO_READ,
	IO_WRITE,
	IO_FLUSH,
	IO_DISCARD,
	IO_ZEROES,
	IO_PASSTHROUGH,
	IO_OTHER,
	IO_TYPE_COUNT,
};

enum call_type {
	CALL_UNKNOWN,
	CALL_OPEN,
	CALL_READ,
	CALL_WRITE,
	CALL_FAULT,
	/* Those that only make earlier writes durable */
	CALL_FSYNC,
	CALL_FDATASYNC,
	CALL_SYNCFS,
	CALL_SYNC,
	CALL_MSYNC,
	CALL_SYNC_FILE_RANGE,
	CALL_CLONE, /* a copy that shared blocks, and moved no data */
	/* Those that are rows only if they slept or queued I/O */
	CALL_RENAME,
	CALL_UNLINK,
	CALL_MKDIR,
	CALL_RMDIR,
	CALL_LINK,
	CALL_SYMLINK,
	CALL_MKNOD,
	CALL_TRUNCATE,
	CALL_FALLOCATE,
	CALL_TYPE_COUNT,
};

#define is_sync(type) ((type) >= CALL_FSYNC && (type) <= CALL_SYNC_FILE_RANGE)
#define changes_metadata(type) ((type) >= CALL_RENAME)

/* How a read, write or sync was asked for. */
enum call_interface {
	VIA_OWN_CALL,
	VIA_LIBAIO,
	VIA_IO_URING,
	VIA_SENDFILE,
	VIA_SPLICE,
	VIA_COPY_FILE_RANGE,
	INTERFACE_COUNT,
};

#define is_asynchronous(interface) ((interface) == VIA_LIBAIO || (interface) == VIA_IO_URING)

enum io_kind {
	KIND_UNKNOWN,
	KIND_DATA,
	KIND_METADATA,
	KIND_JOURNAL,
	KIND_SWAP,
	KIND_RAW,
	KIND_COUNT,
};

enum io_mode {
	MODE_UNKNOWN,
	MODE_DIRECT,
	MODE_BUFFERED,
	MODE_READAHEAD,
	MODE_WRITEBACK,
	MODE_SWAP,
	MODE_COUNT,
};

enum attribution {
	ATTRIBUTION_UNKNOWN,
	BY_SUBMITTER,
	BY_DIRTIER,
	BY_FSYNC,
	BY_SEVERAL,
	ATTRIBUTION_COUNT,
};

enum io_state {
	STATE_COMPLETE,
	STATE_UNFINISHED, /* in flight when the trace ended */
	STATE_PARTIAL,	  /* its init or its completion was not seen */
	STATE_COUNT,
};

/* Bit numbers. */
enum io_flag {
	FLAG_SYNC,
	FLAG_META,
	FLAG_PRIO,
	FLAG_FUA,
	FLAG_PREFLUSH,
	FLAG_READAHEAD,
	FLAG_BACKGROUND,
	FLAG_NOWAIT,
	FLAG_POLLED,
	FLAG_REQUEUED,
	FLAG_THROTTLED, /* io.max held it back before its init */
	FLAG_COUNT,
};

/* A priority is the kernel's ioprio: class << 13 | level. */
#define PRIORITY_CLASS_SHIFT 13
#define PRIORITY_UNKNOWN 0xffff
