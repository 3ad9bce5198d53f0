#include "import/event.h"

#include <ctype.h>

#include "base/hash.h"

/* Places share counts, which bounds the memory. An ordinary place adds as much as it takes away. */
#define ZONE_BUCKETS 8192

static bool event_before(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	return a->time_ns < b->time_ns;
}

struct events events_new(const char *trace_path)
{
	return (struct events){
		.spool = spool_new(sizeof(struct event), event_before, trace_path),
		.devices = MAP_OF(uint32_t, struct device_summary),
		.first_ns = INT64_MAX,
		.last_ns = INT64_MIN,
		.wall_clock_offset_ns = UNKNOWN,
	};
}

void events_free(struct events *events)
{
	spool_free(&events->spool);
	map_free(&events->devices);
	free(events->zone_counts);
}

struct event event_blank(void)
{
	return (struct event){
		.offset_bytes = UNKNOWN,
		.other_offset_bytes = UNKNOWN,
		.pid = NO_TASK,
		.tid = NO_TASK,
		.priority = PRIORITY_UNKNOWN,
	};
}

static struct error *summarize(struct events *events, const struct event *event)
{
	struct device_summary *summary = map_put(&events->devices, &event->device, NULL);
	if (!summary)
		return error_no_memory();
	bool empty_write = event->io_type == IO_WRITE && !event->size_bytes;
	bool completes = event->kind == EVENT_COMPLETE || event->kind == EVENT_BIO_COMPLETE;
	/* Old md devices complete every bio with no size, which names no request. */
	summary->has[event->kind] |= !(completes && empty_write && event->offset_bytes > 0);
	summary->has_flush_commands |=
		(event->kind == EVENT_ISSUE && empty_write) ||
		((event->kind == EVENT_ISSUE || event->kind == EVENT_COMPLETE ||
		  event->kind == EVENT_DONE) &&
		 event->io_type == IO_FLUSH);
	summary->has_flush_ends |=
		event->kind == EVENT_COMPLETE && empty_write && !known(event->offset_bytes);
	summary->has_empty_writes |=
		(event->kind == EVENT_QUEUE || event->kind == EVENT_START) && empty_write;
	if ((event->kind != EVENT_REMAP && event->kind != EVENT_REQUEST_REMAP) ||
	    event->other_device == event->device)
		return NULL;
	summary->remapped_from = event->other_device;
	summary = map_put(&events->devices, &event->other_device, NULL);
	if (!summary)
		return error_no_memory();
	summary->remaps = true;
	summary->remapped_to = event->device;
	return NULL;
}

static uint32_t *zone_counts_at(const struct events *events, uint32_t device, int64_t offset_bytes)
{
	uint64_t hash = hash_mix(hash_mix(0, device), offset_bytes);
	return events->zone_counts + hash % ZONE_BUCKETS * EVENT_KIND_COUNT;
}

static struct error *count_at_zone_start(struct events *events, const struct event *event)
{
	if ((event->io_type != IO_WRITE && event->io_type != IO_OTHER) ||
	    (!event->size_bytes && event->kind != EVENT_DONE) || !known(event->offset_bytes) ||
	    event->offset_bytes % MIN_ZONE_BYTES)
		return NULL;
	if (!events->zone_counts)
		events->zone_counts =
			calloc(ZONE_BUCKETS, EVENT_KIND_COUNT * sizeof(*events->zone_counts));
	if (!events->zone_counts)
		return error_no_memory();
	uint32_t *counts = zone_counts_at(events, event->device, event->offset_bytes);
	if (event->kind == EVENT_REQUEUE)
		counts[EVENT_ISSUE]--;
	else
		counts[event->kind]++;
	return NULL;
}

int32_t events_zone_surplus(const struct events *events, uint32_t device, int64_t offset_bytes,
			    uint8_t first_kind, uint8_t last_kind)
{
	if (!events->zone_counts)
		return 0;
	const uint32_t *counts = zone_counts_at(events, device, offset_bytes);
	return (int32_t)(counts[first_kind] - counts[last_kind]);
}

struct error *events_add(struct events *events, const struct event *event)
{
	if (event->kind == EVENT_TASK_NAME)
		return spool_add(&events->spool, event);
	events->first_ns = MIN(events->first_ns, event->time_ns);
	events->last_ns = MAX(events->last_ns, event->time_ns);
	/* Device 0 is a queue that has no disk, such as NVMe's admin queue. */
	if (event->kind == EVENT_OTHER || !event->device)
		return NULL;
	TRY(summarize(events, event));
	TRY(count_at_zone_start(events, event));
	return spool_add(&events->spool, event);
}

bool scan_device(const char **at, uint32_t *device)
{
	const char *next = *at;
	int64_t major, minor;
	if (!scan_number(&next, UINT32_MAX >> MINOR_BITS, &major) || *next++ != ',' ||
	    !scan_number(&next, (1 << MINOR_BITS) - 1, &minor))
		return false;
	*device = major << MINOR_BITS | minor;
	*at = next;
	return true;
}

static uint8_t type_of_letter(int letter)
{
	switch (toupper(letter)) {
	case 'R':
		return IO_READ;
	case 'W':
		return IO_WRITE;
	case 'D':
		return IO_DISCARD;
	case 'F':
		return IO_FLUSH;
	case 'N':
	case 'Z':
		return IO_OTHER;
	default:
		return IO_TYPE_UNKNOWN;
	}
}

bool event_set_letters(struct event *event, struct span letters)
{
	const unsigned char *at = (const unsigned char *)letters.start, *end = at + letters.length;
	if (at == end)
		return false;
	event->flags = 0;
	if (end - at > 1 && toupper(*at) == 'F' && type_of_letter(at[1])) {
		event->flags = 1 << FLAG_PREFLUSH;
		at++;
	}
	bool zone_command = toupper(*at) == 'Z';
	event->io_type = type_of_letter(*at++);
	/* blktrace has no letter for the flush command, and writes FN. */
	if (event->flags && event->io_type == IO_OTHER && !event->size_bytes)
		event->io_type = IO_FLUSH;
	/* The next letter says which: append, reset, finish, open or close. */
	if (zone_command && at < end && toupper(*at++) == 'A') {
		event->io_type = IO_WRITE;
		event->flags |= ZONE_APPEND_BIT;
	}
	for (; at < end; at++) {
		int letter = toupper(*at);
		if (!isalpha(letter))
			return false;
		if (letter == 'Z' && event->io_type == IO_WRITE)
			event->io_type = IO_ZEROES;
		event->flags |= (letter == 'F') << FLAG_FUA |
				(letter == 'A' && !zone_command) << FLAG_READAHEAD |
				(letter == 'S') << FLAG_SYNC | (letter == 'M') << FLAG_META;
	}
	return event->io_type != IO_TYPE_UNKNOWN;
}

void event_set_error(struct event *event, int64_t value)
{
	uint16_t low = (uint16_t)value;
	event->error = low > LARGEST_ERRNO ? (uint16_t)-low : low;
}

bool scan_range(const char **at, struct event *event)
{
	const char *next = *at;
	int64_t offset_bytes, sectors;
	if (!scan_sector(&next, &offset_bytes) || !scan_text(&next, "+") ||
	    !scan_number(&next, MAX_SIZE_BYTES / SECTOR_BYTES, &sectors))
		return false;
	event->offset_bytes = offset_bytes;
	event->size_bytes = sectors * SECTOR_BYTES;
	*at = next;
	return true;
}

bool scan_remap_source(const char **at, struct event *event)
{
	return scan_text(at, "<-") && scan_text(at, "(") && scan_device(at, &event->other_device) &&
	       scan_text(at, ")") && scan_sector(at, &event->other_offset_bytes);
}

/* A name can hold a bracket, and perf can print more of them after it. */
static const char *find_closing_bracket(const char *inside)
{
	for (size_t i = strnlen(inside, MAX_TASK_NAME_LENGTH + 1); i--;) {
		if (inside[i] == ']' && (!inside[i + 1] || is_blank(inside[i + 1])))
			return inside + i;
	}
	return strrchr(inside, ']');
}

bool scan_brackets(const char **at, struct event *event, struct span *task_name)
{
	bool has_error = event->kind == EVENT_COMPLETE || event->kind == EVENT_BIO_COMPLETE;
	if (!scan_text(at, "["))
		return false;
	const char *close = has_error ? strchr(*at, ']') : find_closing_bracket(*at);
	if (!close)
		return false;
	struct span inside = { *at, close - *at };
	*at = close + 1;
	if (!has_error) {
		if (event->kind != EVENT_REQUEUE && inside.length && !span_is(inside, "(null)") &&
		    !span_is(inside, "<...>"))
			*task_name = inside;
		return true;
	}
	int64_t value;
	if (*inside.start == '-')
		inside = (struct span){ inside.start + 1, inside.length - 1 };
	if (!span_number(inside, UINT32_MAX, &value))
		return false;
	event_set_error(event, value);
	return true;
}
