/* blktrace's binary records, in either byte order: the per-CPU files, or a dump of them. */
#include "import/format.h"

#define MAGIC 0x65617400
#define RECORDS_PER_REPORT 16384

/* From linux/blktrace_api.h, whose copy on the build machine may lack the later ones. */
enum category {
	CATEGORY_WRITE = 1 << 1,
	CATEGORY_FLUSH = 1 << 2,
	CATEGORY_SYNC = 1 << 3,
	CATEGORY_FILE_SYSTEM = 1 << 8,
	CATEGORY_PASSTHROUGH = 1 << 9,
	CATEGORY_NOTIFY = 1 << 10,
	CATEGORY_READAHEAD = 1 << 11,
	CATEGORY_META = 1 << 12,
	CATEGORY_DISCARD = 1 << 13,
	CATEGORY_FUA = 1 << 15,
	CATEGORY_ZONE_APPEND = 1 << 16,
	CATEGORY_ZONE_COMMANDS = 0x1f << 17,
	CATEGORY_ZEROES = 1 << 22,
};

#define ACTION_HAS_CGROUP (1 << 8)
#define NOTIFY_PROCESS 0
#define NOTIFY_TIMESTAMP 1

static const uint8_t kinds_by_action[] = {
	[1] = EVENT_QUEUE,   [6] = EVENT_REQUEUE, [7] = EVENT_ISSUE,  [8] = EVENT_COMPLETE,
	[12] = EVENT_INSERT, [13] = EVENT_SPLIT,  [15] = EVENT_REMAP,
};

/* Where the fields lie that differ between the two versions. */
struct layout {
	uint32_t version;
	size_t size, action, action_size, pid, device, cpu, error, payload_size;
};

static const struct layout layouts[] = {
	{ 7, 48, 28, 4, 32, 36, 40, 44, 46 },
	{ 8, 64, 32, 8, 28, 40, 44, 48, 50 },
};

struct record {
	const char *bytes;
	bool big_endian;
	const struct layout *layout;
	uint64_t action;
	struct span payload;
};

/* Each CPU numbers its events on each device, so in a file of one of each, a gap is a loss. */
struct numbering {
	bool begun, mixed;
	uint32_t device, cpu, sequence;
	int64_t missing;
};

static inline uint64_t number_at(const char *bytes, size_t size, bool big_endian)
{
	uint64_t value = 0;
	memcpy(&value, bytes, size);
	return big_endian ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}

#define FIELD(record, at, size) number_at((record)->bytes + (at), (size), (record)->big_endian)

static bool has_magic(const char *bytes, bool big_endian)
{
	return (number_at(bytes, 4, big_endian) & ~UINT64_C(0xff)) == MAGIC;
}

bool blktrace_recognises(const struct input *input)
{
	const char *bytes = input_bytes(input);
	/* The version is no letter, so text that happens to spell the magic is not taken. */
	return input_available(input) >= 4 &&
	       ((has_magic(bytes, false) && (unsigned char)bytes[0] < '\t') ||
		(has_magic(bytes, true) && (unsigned char)bytes[3] < '\t'));
}

static struct error *read_notice(struct job *job, const struct record *record, struct event *event)
{
	struct span payload = record->payload;
	if ((uint8_t)record->action == NOTIFY_TIMESTAMP && payload.length == 8) {
		int64_t seconds = number_at(payload.start, 4, record->big_endian);
		int64_t ns = number_at(payload.start + 4, 4, record->big_endian);
		job->events.wall_clock_offset_ns = seconds * NS_PER_S + ns - event->time_ns;
	}
	if ((uint8_t)record->action != NOTIFY_PROCESS)
		return NULL;
	event->kind = EVENT_TASK_NAME;
	payload.length = strnlen(payload.start, payload.length);
	TRY(names_text(&job->names, payload, &event->task_name));
	return events_add(&job->events, event);
}

static uint8_t type_of(uint64_t category, int64_t size_bytes)
{
	if (category & CATEGORY_PASSTHROUGH)
		return IO_PASSTHROUGH;
	if (category & CATEGORY_DISCARD)
		return IO_DISCARD;
	if (category & CATEGORY_ZEROES)
		return IO_ZEROES;
	if (category & CATEGORY_ZONE_COMMANDS)
		return IO_OTHER;
	if (category & (CATEGORY_WRITE | CATEGORY_ZONE_APPEND))
		return IO_WRITE;
	return size_bytes ? IO_READ : category & CATEGORY_FLUSH ? IO_FLUSH : IO_OTHER;
}

/* A payload's numbers are big-endian on every machine. */
static bool read_payload(struct span payload, struct event *event)
{
	if (event->kind == EVENT_SPLIT)
		return payload.length >= 8 &&
		       sector_offset(number_at(payload.start, 8, true), &event->other_offset_bytes);
	if (event->kind != EVENT_REMAP)
		return true;
	if (payload.length < 16)
		return false;
	event->other_device = number_at(payload.start, 4, true);
	return sector_offset(number_at(payload.start + 8, 8, true), &event->other_offset_bytes);
}

static void follow_numbering(struct numbering *numbering, const struct record *record)
{
	uint32_t device = FIELD(record, record->layout->device, 4);
	uint32_t cpu = FIELD(record, record->layout->cpu, 4), sequence = FIELD(record, 4, 4);
	int32_t step = numbering->begun ? (int32_t)(sequence - numbering->sequence) : 1;
	bool mixed = numbering->mixed || step < 1 ||
		     (numbering->begun && (device != numbering->device || cpu != numbering->cpu));
	*numbering =
		(struct numbering){ true, mixed,    device,
				    cpu,  sequence, mixed ? 0 : numbering->missing + step - 1 };
}

static struct error *read_record(struct job *job, struct record *record,
				 struct numbering *numbering)
{
	const struct layout *layout = record->layout;
	struct event event = event_blank();
	uint64_t time_ns = FIELD(record, 8, 8);
	if (time_ns > MAX_TIME_NS)
		return error_new("its time is out of range");
	event.time_ns = (int64_t)time_ns;
	event.tid = (int32_t)(FIELD(record, layout->pid, 4) & INT32_MAX);
	record->action = layout->action_size == 4 ? FIELD(record, layout->action, 4) :
						    FIELD(record, layout->action, 8);
	if (record->action & ACTION_HAS_CGROUP && record->payload.length >= 8)
		record->payload =
			(struct span){ record->payload.start + 8, record->payload.length - 8 };
	uint64_t category = record->action >> 16;
	if (category & CATEGORY_NOTIFY)
		return read_notice(job, record, &event);

	follow_numbering(numbering, record);
	uint8_t action = (uint8_t)record->action;
	event.kind = action < ARRAY_SIZE(kinds_by_action) ? kinds_by_action[action] : EVENT_OTHER;
	if (event.kind == EVENT_COMPLETE &&
	    !(category & (CATEGORY_FILE_SYSTEM | CATEGORY_PASSTHROUGH)))
		event.kind = EVENT_BIO_COMPLETE;
	event.device = FIELD(record, layout->device, 4);
	event.size_bytes = FIELD(record, 24, 4);
	event.io_type = type_of(category, event.size_bytes);
	event.flags = !!(category & CATEGORY_SYNC) << FLAG_SYNC |
		      !!(category & CATEGORY_META) << FLAG_META |
		      !!(category & CATEGORY_FUA) << FLAG_FUA |
		      !!(category & CATEGORY_FLUSH) << FLAG_PREFLUSH |
		      !!(category & CATEGORY_READAHEAD) << FLAG_READAHEAD;
	if (category & CATEGORY_ZONE_APPEND)
		event.flags |= ZONE_APPEND_BIT;
	event_set_error(&event, (int64_t)FIELD(record, layout->error, 2));
	if (event.kind != EVENT_OTHER &&
	    !(sector_offset(FIELD(record, 16, 8), &event.offset_bytes) &&
	      read_payload(record->payload, &event)))
		return error_new("its sector is out of range, or its payload is too short");
	return events_add(&job->events, &event);
}

/* Sets *size to 0 if the input ends before the record does. */
static struct error *peek_record(struct input *input, struct record *record, size_t *size)
{
	*size = 0;
	TRY(input_fill(input, layouts[ARRAY_SIZE(layouts) - 1].size));
	if (input_available(input) < 4)
		return NULL;
	*record = (struct record){ input_bytes(input), has_magic(input_bytes(input), true) };
	if (!has_magic(record->bytes, record->big_endian))
		return error_new("it lacks blktrace's magic number, so the file is damaged");
	uint32_t version = FIELD(record, 0, 4) & 0xff;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].version == version)
			record->layout = &layouts[i];
	}
	const struct layout *layout = record->layout;
	if (!layout)
		return error_new(
			"it is of blktrace's version %u, and only 7 and 8 are known; import blkparse's text instead",
			version);
	if (input_available(input) < layout->size)
		return NULL;
	size_t payload_size = FIELD(record, layout->payload_size, 2);
	TRY(input_fill(input, layout->size + payload_size));
	if (input_available(input) < layout->size + payload_size)
		return NULL;
	record->bytes = input_bytes(input);
	record->payload = (struct span){ record->bytes + layout->size, payload_size };
	*size = layout->size + payload_size;
	return NULL;
}

struct error *blktrace_read(struct job *job, struct input *input)
{
	struct numbering numbering = { 0 };
	job->events.from_blktrace = true;
	for (int64_t count = 1, position = 0;; count++) {
		struct record record;
		size_t size;
		struct error *error = peek_record(input, &record, &size);
		if (!error && size)
			error = read_record(job, &record, &numbering);
		if (error)
			return error_wrap(error, "the record at byte %lld", (long long)position);
		if (!size)
			break;
		input->next += size;
		position += size;
		if (count % RECORDS_PER_REPORT == 0)
			TRY(job_report_reading(job, input));
	}
	lost_events_add(&job->lost, numbering.missing);
	if (!input_available(input))
		return NULL;
	return job_warn(job, "cut", "The last record of %s is cut short and was passed over.",
			input->name);
}

const struct format blktrace_format = { .name = "blktrace", .has_events = true };
