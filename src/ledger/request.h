/* The plain record that every source yields. A number that is not known is UNKNOWN; an id, 0. */
#pragma once

#include "base/numbers.h"
#include "base/units.h"
#include "ledger/column_values.h"

/* Bounds on what a source reports, so that sums of a few such numbers cannot overflow. */
#define MAX_TIME_NS (INT64_C(1) << 61)
#define MAX_OFFSET_BYTES (INT64_C(1) << 61)
#define MAX_SIZE_BYTES (INT64_C(1) << 40)

/* Who caused some bytes, and in which file. The source chooses the ids. It has no padding. */
struct origin {
	uint32_t process, thread;
	uint32_t submitter; /* a process */
	uint32_t file, stack;
	uint32_t volume; /* a device */
	uint8_t attribution, kind, io_mode;
	bool is_workers; /* its process is a kernel worker, which acts for someone unknown */
};

struct part {
	struct origin origin;
	int64_t size_bytes; /* above 0 */
	int64_t offset_bytes, file_offset_bytes;
};

/* Larger requests stay whole: dividing their times would overflow in SQL. */
#define LARGEST_DIVIDED_BYTES (2 * GIB)

struct request {
	int64_t init_ns, issue_ns, complete_ns; /* since the trace began */
#define REPORTED(field, name, ...) int64_t name;
#include "schema/disk_io.def"
	struct origin origin; /* with several parts, the earliest one's */
	uint32_t disk;	      /* a device; 0 for I/O that never left its volume */
	uint16_t flags;	      /* bits of enum io_flag */
	uint16_t priority;
	uint16_t error; /* an errno */
	uint8_t io_type, state;
	/* None, or two or more from malloc: the earliest first, their sizes adding up to the whole.
	 */
	uint32_t part_count;
	/*
	 * With --file-io, where the parts would hide which bytes of its files it carries: so many
	 * extents, each unbroken in its file or else with no file offset. They follow the parts.
	 */
	uint32_t extent_count;
	struct part *parts;
};

/* A request of which nothing is known yet. */
struct request request_blank(void);

/* The instant that a request belongs to: the last of its times that is known. */
static inline int64_t request_time_ns(const struct request *request)
{
	if (known(request->complete_ns))
		return request->complete_ns;
	return known(request->issue_ns) ? request->issue_ns : request->init_ns;
}

/* The first of its times that is known. */
static inline int64_t request_began_ns(const struct request *request)
{
	if (known(request->init_ns))
		return request->init_ns;
	return known(request->issue_ns) ? request->issue_ns : request->complete_ns;
}

/* A part's share of a request's service or busy time. The shares add up to `whole` exactly. */
static inline int64_t part_share(int64_t whole, int64_t before_bytes, int64_t part_bytes,
				 int64_t request_bytes)
{
	if (!known(whole))
		return UNKNOWN;
	return (int64_t)((__int128)whole * (before_bytes + part_bytes) / request_bytes -
			 (__int128)whole * before_bytes / request_bytes);
}

/*
 * Gives a request the pieces that were merged into it, earliest first. Pieces of one process,
 * file and stack that adjoin on the disk become one part, which keeps only what they agree on. If
 * all are of one, the request is whole and takes their origin. Changes `pieces`.
 */
MUST_CHECK struct error *request_set_parts(struct request *request, struct part *pieces,
					   size_t count);

/* Gives a copy of a request parts of its own. */
MUST_CHECK struct error *request_copy_parts(struct request *copy);
/* Comes after request_set_parts(). */
MUST_CHECK struct error *request_add_extents(struct request *request, const struct part *extents,
					     size_t count);

/* The words stored in a trace, by value. NULL for unknown. */
extern const char *const io_type_names[IO_TYPE_COUNT];
extern const char *const call_type_names[CALL_TYPE_COUNT];
extern const char *const call_interface_names[INTERFACE_COUNT];
extern const char *const io_kind_names[KIND_COUNT];
extern const char *const io_mode_names[MODE_COUNT];
extern const char *const attribution_names[ATTRIBUTION_COUNT];
extern const char *const io_state_names[STATE_COUNT];
extern const char *const io_flag_names[FLAG_COUNT];

struct flag_words {
	char text[96];
};

/* These give "" where the column is NULL. */
struct flag_words format_io_flags(uint16_t flags);
struct short_text format_priority(uint16_t priority);
struct short_text format_io_error(uint16_t error);
