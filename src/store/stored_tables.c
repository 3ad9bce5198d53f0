#include "store/stored_tables.h"

/* clang-format off */
const struct stored_table stored_tables[TABLE_COUNT] = {
	[TABLE_DISK_IO] = { "io", "io_id", 17, {
		{ IO_ID, "id" },
		{ IO_DISK, "disk" },
		{ IO_CONTEXT, "context" },
		{ IO_TIME, "time_ns" },
		{ IO_SINCE_INIT, "since_init_ns" },
		{ IO_SINCE_ISSUE, "since_issue_ns" },
		{ IO_SIZE, "size_bytes" },
		{ IO_OFFSET, "offset_bytes" },
		{ IO_SERVICE, "service_ns" },
		{ IO_BUSY, "busy_ns" },
		{ IO_QD_INIT, "qd_init" },
		{ IO_IBCA, "ibca" },
		{ IO_IACB, "iacb" },
		{ IO_IACA, "iaca" },
		{ IO_SEEK, "seek_bytes" },
		{ IO_FILE_OFFSET, "file_offset_bytes" },
		{ IO_VOLUME_TIME, "volume_ns" },
	} },
	[TABLE_FILE_IO] = { "call", "call_id", 17, {
		{ IO_ID, "id" },
		{ IO_CONTEXT, "context" },
		{ IO_TIME, "time_ns" },
		{ IO_SINCE_INIT, "since_start_ns" },
		{ IO_SIZE, "size_bytes" },
		{ IO_FILE_OFFSET, "file_offset_bytes" },
		{ CALL_REQUESTED, "requested_bytes" },
		{ CALL_RESULT, "result" },
		{ CALL_CPU, "cpu_ns" },
		{ CALL_ASYNC, "async_ns" },
		{ CALL_CACHE_HIT, "cache_hit" },
		{ CALL_DISK_COUNT, "disk_count" },
		{ CALL_DISK_READ, "disk_read_bytes" },
		{ CALL_DISK_WRITTEN, "disk_written_bytes" },
		{ CALL_WAITED_COUNT, "waited_count" },
		{ CALL_DISK_TIME, "disk_ns" },
		{ CALL_READY, "ready_ns" },
	} },
};
/* clang-format on */
