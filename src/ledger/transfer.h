/* What a request did for one stretch of a file, while calls may yet lay claim to it. */
#pragma once

#include "ledger/file_call.h"

struct transfer {
	int64_t io_id;
	int64_t start_ns, end_ns; /* it starts on entering its volume, if it has one */
	int64_t file_offset_bytes;
	uint32_t size_bytes, unclaimed_bytes;
	uint32_t process, thread, submitter;
	uint32_t identity; /* of its file */
	uint32_t device;   /* the volume, or else the disk */
	uint8_t io_type, kind : 4, io_mode : 4, attribution;
	bool holds_count : 1; /* until a call claims the request's count */
	bool is_claimed : 1, is_complete : 1;
};

/* Whether it moved a file's bytes to or from the page cache, or may have. */
static inline bool may_carry_cached_data(const struct transfer *transfer)
{
	return (transfer->kind == KIND_DATA || transfer->kind == KIND_UNKNOWN) &&
	       transfer->io_mode != MODE_DIRECT && transfer->size_bytes;
}

/* Gives a call up to so many of the bytes that are left, and returns how many it got. */
static inline int64_t transfer_claim(struct transfer *transfer, int64_t bytes,
				     struct call_effect *effect)
{
	bytes = MIN(bytes, transfer->unclaimed_bytes);
	transfer->unclaimed_bytes -= bytes;
	effect->disk_count += transfer->holds_count;
	transfer->holds_count = false;
	transfer->is_claimed = true;
	if (transfer->io_type == IO_READ)
		effect->disk_read_bytes += bytes;
	else if (transfer->io_type == IO_WRITE)
		effect->disk_written_bytes = sum_of_known(effect->disk_written_bytes, bytes);
	return bytes;
}
