/*
 * What a disk request did for one contiguous range of a file, and the rules that say whether a file
 * call caused it or waited for it.
 */
#pragma once

#include "ledger/file_call.h"

struct extent_io {
	int64_t io_id;
	int64_t start_ns, end_ns;  /* it starts on entering its volume, if it has one */
	int64_t file_offset_bytes; /* or its place on the disk, if it is for a device node */
	uint32_t size_bytes, unclaimed_bytes;
	uint32_t process, thread, submitter;
	uint32_t identity; /* of its file */
	uint32_t device;   /* the volume, or else the disk */
	uint32_t disk;
	uint8_t io_type, kind : 4, io_mode : 4, attribution;
	bool has_count : 1; /* until a call claims the request's count */
	bool is_claimed : 1, is_complete : 1;
};

/* Whether it moved a file's bytes to or from the page cache, or may have. */
static inline bool may_carry_cached_data(const struct extent_io *io)
{
	return (io->kind == KIND_DATA || io->kind == KIND_UNKNOWN) && io->io_mode != MODE_DIRECT &&
	       io->size_bytes;
}

/* Gives a call up to so many of the bytes that are left, and returns how many it got. */
static inline int64_t extent_io_claim(struct extent_io *io, int64_t bytes,
				      struct call_effect *effect)
{
	bytes = MIN(bytes, io->unclaimed_bytes);
	io->unclaimed_bytes -= bytes;
	effect->disk_count += io->has_count;
	io->has_count = false;
	io->is_claimed = true;
	if (io->io_type == IO_READ)
		effect->disk_read_bytes += bytes;
	else if (io->io_type == IO_WRITE)
		effect->disk_written_bytes = sum_of_known(effect->disk_written_bytes, bytes);
	return bytes;
}

struct dependency {
	bool caused;
	enum answer waited;
	int64_t own_bytes; /* 0 unless it may also carry other calls' bytes */
};

#define MAX_MIRRORS 8

/* One call, to be compared with the I/Os that ended during it, the latest first. */
struct call_search {
	const struct file_call *call;
	uint32_t identity; /* of its file */
	bool saw_own_commit;
	/* Of a direct asynchronous operation: its bytes so far, and whether others may be its too.
	 */
	int64_t direct_bytes;
	bool saw_unplaced;
	struct disk_share {
		uint32_t disk;
		int64_t bytes;
	} shares[MAX_MIRRORS]; /* of those bytes. The last stands for all further disks */
};

struct dependency find_dependency(struct call_search *search, const struct extent_io *io);

/* Whether an asynchronous operation has all the I/Os that it queued, so that the search can end. */
bool has_found_all(const struct call_search *search, const struct call_effect *effect);

/* When a thread was queuing I/O for one call alone. */
struct issue_period {
	uint32_t thread;
	int64_t from_ns, until_ns;
};

/* `start_ns` and `end_ns` are the call's, or stand in for them. */
struct issue_period issue_period_of(const struct file_call *call, int64_t start_ns, int64_t end_ns);
bool was_queued_in(const struct extent_io *io, struct issue_period period);

/* Whether both are of one file, and have bytes of it in common. */
enum answer overlaps_call(const struct call_search *search, const struct extent_io *io);
/* Whether it brought a file's bytes into the page cache. */
bool is_cached_read(const struct extent_io *io);
/* Whether the call's own thread asked for it, at `from_ns` or later. */
bool is_from_thread(const struct extent_io *io, uint32_t thread, int64_t from_ns);
