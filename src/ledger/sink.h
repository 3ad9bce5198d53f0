/* The rows that the ledger makes, and the interface of whatever stores them. */
#pragma once

#include "ledger/request.h"

/* UNKNOWN where a row has no such column. ibcb is qd_init - ibca; qd_complete is ibca + iaca. */
struct derived {
#define DERIVED(field, name, ...) int64_t name;
#include "schema/disk_io.def"
};

struct ledger_row {
	int64_t io_id;
	int64_t time_ns; /* request_time_ns(), or the trace's end if unfinished */
	const struct request *request;
	struct derived derived;
};

/* As much of a stored row as the ledger needs to derive it again. */
struct stored_row {
	int64_t io_id, time_ns;
	int64_t init_ns, issue_ns;
	int64_t offset_bytes, size_bytes;
	struct derived derived;
	uint32_t context, file; /* the sink's own, for use in correct() */
	uint8_t io_type, state;
};

struct ledger_sink {
	void *target;
	/* Rows come in order of io_id, which counts from 1. */
	struct error *(*store)(void *target, const struct ledger_row *rows, size_t count);
	/* Up to `capacity` of one disk's rows whose io_id is above `after_id`, in order. */
	struct error *(*read)(void *target, uint32_t disk, int64_t after_id,
			      struct stored_row *rows, size_t capacity, size_t *count);
	struct error *(*correct)(void *target, const struct stored_row *row,
				 const struct derived *corrected);
	/*
	 * For a sink that has neither of those. A request that began behind the horizon then joins
	 * the queue at the horizon: its busy time counts from there, and its queue columns are
	 * unknown.
	 */
	bool never_corrects;
};
