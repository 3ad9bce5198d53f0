/*
 * The block layer's events, whichever tool saved them. They are all gathered and sorted before any
 * is paired: files need not be in order, and how to pair depends on which kinds were recorded.
 */
#pragma once

#include "base/map.h"
#include "import/scan.h"
#include "import/spool.h"
#include "ledger/request.h"

enum event_kind {
	EVENT_OTHER, /* tells pairing nothing: a plug, or a merge, which the issue's range shows */
	EVENT_QUEUE,
	EVENT_SPLIT,
	EVENT_REMAP,
	EVENT_REQUEST_REMAP,
	EVENT_START, /* a request is made of its first bio */
	EVENT_INSERT,
	EVENT_ISSUE,
	EVENT_REQUEUE,
	EVENT_COMPLETE,
	EVENT_DONE, /* follows a completion, but has no size and no error */
	EVENT_BIO_COMPLETE,
	EVENT_TASK_NAME, /* for formats whose other events carry none */
	EVENT_KIND_COUNT,
};

#define MINOR_BITS 20
#define NO_TASK (-1)
/* No disk has smaller zones. Every zone's size is a power of two. */
#define MIN_ZONE_BYTES MIB

/*
 * Among a request's flags until it is stored. A write with it is a zone append, and so is an
 * `other` on a disk that proves to be zoned.
 */
#define ZONE_APPEND_BIT (1 << 15)
_Static_assert(1 << FLAG_COUNT <= ZONE_APPEND_BIT, "the bit is no stored flag");

struct event {
	int64_t time_ns;
	int64_t offset_bytes, size_bytes;
	int64_t other_offset_bytes; /* where a remap came from, or a split's second half begins */
	uint32_t device, other_device; /* major << MINOR_BITS | minor */
	int32_t pid, tid;
	uint32_t task_name; /* from names_text() */
	uint16_t flags, priority, error;
	uint8_t kind, io_type;
};

/* What was recorded of one device. */
struct device_summary {
	bool has[EVENT_KIND_COUNT];
	bool has_flush_commands, has_empty_writes;
	bool has_flush_ends; /* where flushes look like writes */
	bool remaps;	     /* it is the source of a remap, to remapped_to */
	uint32_t remapped_to;
	uint32_t remapped_from; /* the source of the last remap to it, or 0 */
};

struct events {
	struct spool spool;
	struct map devices; /* number to struct device_summary */
	int64_t first_ns, last_ns;
	int64_t wall_clock_offset_ns; /* added to an event's time, gives Unix time; or UNKNOWN */
	bool from_blktrace;	      /* whose letters differ from the tracepoints' */
	/* Of writes where a zone could start, by hash of the place and by kind; NULL if none. */
	uint32_t *zone_counts;
};

struct events events_new(const char *trace_path);
void events_free(struct events *events);

struct event event_blank(void);
MUST_CHECK struct error *events_add(struct events *events, const struct event *event);
/* How many more writes have an event of first_kind than of last_kind at the start of a zone. */
int32_t events_zone_surplus(const struct events *events, uint32_t device, int64_t offset_bytes,
			    uint8_t first_kind, uint8_t last_kind);

/* "8,0" */
bool scan_device(const char **at, uint32_t *device);
/* Sets io_type and flags from the kernel's letters, such as FWFS. An N gives IO_OTHER. */
bool event_set_letters(struct event *event, struct span letters);
/* Takes an errno of either sign, or a negative one cut to 16 bits. */
void event_set_error(struct event *event, int64_t value);

/* The ends of lines, which the tracepoints and blkparse write alike. */

/* "1000 + 8" */
bool scan_range(const char **at, struct event *event);
/* "<- (8,1) 952" */
bool scan_remap_source(const char **at, struct event *event);
/* "[fio]" or "[-5]", whichever the event's kind has. Sets *task_name only to a real name. */
bool scan_brackets(const char **at, struct event *event, struct span *task_name);
