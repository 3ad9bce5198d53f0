/* A system call on a file, an asynchronous operation or a major fault, and what came of it on the
 * disks. */
#pragma once

#include "ledger/request.h"

struct file_call {
	int64_t start_ns, end_ns; /* a fault may have no start, and an unfinished call has no end */
#define REPORTED(field, name, ...) int64_t name;
#include "schema/file_io.def"
	uint32_t process, thread, file;
	uint32_t disk, volume;
	uint32_t queued_read_bytes; /* by its thread, while it lasted */
	/* Of an asynchronous operation: the thread that issued it, and when it did nothing else. */
	uint32_t issuer;
	int64_t issued_from_ns, issued_for_ns; /* since start_ns, and UNKNOWN for until end_ns */
	int64_t disk_offset_bytes;	       /* of one on a device node */
	uint8_t type, kind, io_mode, interface;
	bool is_source; /* of a copy, whose destination's call comes next */
	bool is_synchronous;
	bool is_undisturbed; /* it queued no I/O and never left its CPU */
	bool slept_for_io;
};

/* The last of its times that is known. */
static inline int64_t call_time_ns(const struct file_call *call)
{
	return MAX(call->start_ns, call->end_ns);
}

/* Whether its thread's time goes to something else meanwhile. */
static inline bool call_is_concurrent(const struct file_call *call)
{
	return is_asynchronous(call->interface) || call->is_source;
}

/* Whether it is a sync of just some of its file. */
static inline bool call_syncs_range(const struct file_call *call)
{
	return call->type == CALL_MSYNC || call->type == CALL_SYNC_FILE_RANGE ||
	       (is_sync(call->type) && is_asynchronous(call->interface) &&
		known(call->requested_bytes));
}

/* The volume that holds its file, or else the disk. */
static inline uint32_t call_device(const struct file_call *call)
{
	return call->volume ? call->volume : call->disk;
}

/* What it read or wrote. */
static inline int64_t call_size_bytes(const struct file_call *call)
{
	if (call->type == CALL_FAULT)
		return call->requested_bytes;
	if (call->type != CALL_READ && call->type != CALL_WRITE)
		return 0;
	return known(call->result) ? MAX(call->result, 0) : UNKNOWN;
}

/* The disk I/O that a call caused, which may go on after it. Each byte goes to at most one. */
struct call_effect {
#define DERIVED(field, name, ...) int64_t name;
#include "schema/file_io.def"
};

static const struct call_effect unknown_effect = {
#define DERIVED(...) UNKNOWN,
#include "schema/file_io.def"
};

struct call_row {
	int64_t call_id;
	int64_t time_ns; /* its end, or the trace's */
	const struct file_call *call;
	struct call_effect effect;
	int64_t waited_count, disk_ns;
	int64_t cache_hit;
	int64_t hit_bytes; /* those that were cached before it asked */
};

enum answer {
	ANSWER_UNKNOWN = -1,
	ANSWER_NO,
	ANSWER_YES,
};

struct call_link {
	int64_t call_id, io_id;
	int64_t caused_bytes;
	bool caused;
	enum answer waited;
};

struct call_sink {
	void *target;
	/* Rows come in order of call_id, which counts from 1. */
	struct error *(*store)(void *target, const struct call_row *row);
	struct error *(*amend)(void *target, int64_t call_id, const struct call_effect *effect);
	/* One pair may come more than once: the bytes then add up. */
	struct error *(*link)(void *target, const struct call_link *link);
};
