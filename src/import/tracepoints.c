#include "import/tracepoints.h"

#include <errno.h>
#include <string.h>

/* Moves *end back over `text`, if the line has it there. */
static bool drop_suffix(const char *line, const char **end, const char *text)
{
	size_t length = strlen(text);
	if ((size_t)(*end - line) < length || memcmp(*end - length, text, length) != 0)
		return false;
	*end -= length;
	return true;
}

static const char *start_of_number(const char *line, const char *end)
{
	while (end > line && (is_digit(end[-1]) || end[-1] == '.'))
		end--;
	return end;
}

/* trace-cmd report -l can run a long count into the CPU and its five flags: "0d.h1.12214273596". */
static const char *start_of_joined_count(const char *line, const char *end)
{
	const char *digits = end;
	while (digits > line && is_digit(digits[-1]))
		digits--;
	bool follows_flags = digits - line > 5 && digits[-1] == '.' && is_digit(digits[-6]) &&
			     !is_digit(digits[-5]) && !memchr(digits - 5, ' ', 5) &&
			     end - digits > 9;
	return follows_flags ? digits : NULL;
}

/* " (+0.007ms)" or " (+10756)": the time until the next event. */
static bool drop_delay(const char *line, const char **end)
{
	const char *at = *end;
	if (!drop_suffix(line, &at, "ms)") && !drop_suffix(line, &at, ")"))
		return false;
	at = start_of_number(line, at);
	if (!drop_suffix(line, &at, " (+"))
		return false;
	*end = at;
	return true;
}

/* The latency format has "35425us+", whose last sign grades the delay. 0 for no unit. */
static int64_t drop_unit(const char *line, const char **end)
{
	const char *at = *end;
	if (drop_suffix(line, end, "ms"))
		return NS_PER_MS;
	if (at > line && strchr(" +!#*@$", at[-1]))
		at--;
	if (!drop_suffix(line, &at, "us"))
		return 0;
	*end = at;
	return NS_PER_US;
}

bool next_trace_time(const char *line, struct trace_line *parts)
{
	for (const char *colon = strchr(parts->rest ? parts->rest : line, ':'); colon;
	     colon = strchr(colon + 1, ':')) {
		if (!is_blank(colon[1]))
			continue;
		const char *end = colon;
		bool is_verbose = drop_delay(line, &end);
		int64_t unit_ns = drop_unit(line, &end), time_ns;
		const char *joined = start_of_joined_count(line, end);
		const char *start = joined ? joined : start_of_number(line, end), *at = start;
		if (!joined && start > line && !is_blank(start[-1]) && start[-1] != ']')
			continue;
		if (!unit_ns && memchr(start, '.', end - start))
			unit_ns = NS_PER_S;
		if (!scan_time(&at, MAX(unit_ns, 1), &time_ns) || at != end)
			continue;
		*parts = (struct trace_line){ span_trimmed(line, start), time_ns, unit_ns > 0,
					      is_verbose, skip_blanks(colon + 1) };
		return true;
	}
	return false;
}

bool drop_cpu(struct span *task)
{
	const char *close = span_find_last(*task, ']');
	const char *open = close ? memrchr(task->start, '[', close - task->start) : NULL;
	int64_t cpu;
	if (!open || !(span_number((struct span){ open + 1, close - open - 1 }, INT32_MAX, &cpu) ||
		       open[1] == '-'))
		return false;
	*task = span_trimmed(task->start, open);
	return true;
}

static const struct {
	const char *name;
	enum event_kind kind;
} tracepoints[] = {
	{ "block_rq_complete", EVENT_COMPLETE },
	{ "block_rq_issue", EVENT_ISSUE },
	{ "block_bio_queue", EVENT_QUEUE },
	{ "block_rq_insert", EVENT_INSERT },
	{ "block_io_start", EVENT_START },
	{ "block_io_done", EVENT_DONE },
	{ "block_bio_remap", EVENT_REMAP },
	{ "block_remap", EVENT_REMAP }, /* its name before Linux 2.6.38 */
	{ "block_rq_remap", EVENT_REQUEST_REMAP },
	{ "block_split", EVENT_SPLIT },
	{ "block_rq_requeue", EVENT_REQUEUE },
	{ "block_bio_complete", EVENT_BIO_COMPLETE },
};

bool names_tracepoint(const char *line)
{
	for (const char *at = line; (at = strstr(at, "block_")); at++) {
		for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
			const char *end = at;
			if (scan_text(&end, tracepoints[i].name) && (*end == ':' || *end == '('))
				return true;
		}
	}
	return false;
}

/* "be,0,4" since Linux 6.11: class, hint and level. Some tools print the class as a number. */
static void scan_priority(const char **at, struct event *event)
{
	static const char *const classes[][2] = {
		{ "none,", "0x0," }, { "rt,", "0x1," }, { "be,", "0x2," }, { "idle,", "0x3," }
	};
	struct span word;
	if (*skip_blanks(*at) == '[' || !scan_word(at, &word))
		return;
	for (size_t class = 0; class < ARRAY_SIZE(classes); class ++) {
		const char *next = word.start;
		int64_t hint, level;
		if ((scan_text(&next, classes[class][0]) || scan_text(&next, classes[class][1])) &&
		    scan_number(&next, INT32_MAX, &hint) && scan_text(&next, ",") &&
		    scan_number(&next, 7, &level))
			event->priority = class << PRIORITY_CLASS_SHIFT | level;
	}
}

/* Old kernels print every SCSI request's command, so only one with no range is a passthrough. */
static void detect_passthrough(struct event *event, struct span letters, int64_t bytes,
			       bool has_command)
{
	bool no_range = !known(event->offset_bytes) || (!event->offset_bytes && !event->size_bytes);
	/* A zone command has no size, nor has any request that is done. */
	bool never_sized =
		*letters.start == 'Z' || (event->kind == EVENT_DONE && event->io_type != IO_OTHER);
	if (no_range && !never_sized && event->io_type != IO_FLUSH &&
	    (event->io_type != IO_WRITE || bytes || event->size_bytes ||
	     (has_command && !(event->flags & 1 << FLAG_SYNC)))) {
		event->io_type = IO_PASSTHROUGH;
		event->size_bytes = MAX(bytes, event->size_bytes);
	}
}

/* "4096 (COMMAND) 1000 + 8", where only an insert or an issue has the bytes. */
static bool scan_request(const char **at, struct span letters, struct event *event)
{
	int64_t bytes = 0;
	scan_number(at, MAX_SIZE_BYTES, &bytes);
	const char *close = scan_text(at, "(") ? strchr(*at, ')') : NULL;
	if (!close)
		return false;
	bool has_command = close > skip_blanks(*at);
	*at = close + 1;
	if (!scan_range(at, event) || !event_set_letters(event, letters))
		return false;
	scan_priority(at, event);
	detect_passthrough(event, letters, bytes, has_command);
	return true;
}

/* `key` ends with '='. */
static const char *find_value(const char *fields, const char *key)
{
	for (const char *at = fields; (at = strstr(at, key)); at++) {
		if (at == fields || is_blank(at[-1]))
			return at + strlen(key);
	}
	return NULL;
}

/* Decimal or hexadecimal. A negative number wraps, as where a tool prints it unsigned. */
static bool find_number(const char *fields, const char *key, uint64_t max, uint64_t *value)
{
	const char *at = find_value(fields, key);
	if (!at || !is_digit(at[*at == '-']))
		return false;
	char *end;
	errno = 0;
	*value = strtoull(at, &end, at[0] == '0' && at[1] == 'x' ? 16 : 10);
	return !errno && *value <= max && (!*end || is_blank(*end));
}

static bool find_sector(const char *fields, const char *key, int64_t *offset_bytes)
{
	uint64_t sector;
	return find_number(fields, key, UINT64_MAX, &sector) && sector_offset(sector, offset_bytes);
}

static bool find_device(const char *fields, const char *key, uint32_t *device)
{
	uint64_t number;
	if (!find_number(fields, key, UINT32_MAX, &number))
		return false;
	*device = number;
	return true;
}

/* The name can hold blanks. Only cmd ever follows it. */
static void find_task_name(const char *fields, struct span *task_name)
{
	const char *start = find_value(fields, "comm=");
	if (!start)
		return;
	const char *end = strstr(start, " cmd=");
	*task_name = span_trimmed(start, end ? end : start + strlen(start));
}

/*
 * The fields by name: "dev=8388608 sector=1000 nr_sector=8 rwbs=W comm=fio". trace-cmd report -R
 * and ftrace's fields option print these, and so does any tool that cannot parse a newer kernel's
 * format.
 */
static bool scan_named_fields(const char *at, struct event *event, struct span *task_name)
{
	uint64_t number;
	struct span letters;
	const char *rwbs = find_value(at, "rwbs=");
	if (!rwbs || !scan_word(&rwbs, &letters) || !find_device(at, "dev=", &event->device) ||
	    !find_sector(at, "sector=", &event->offset_bytes))
		return false;
	if (event->kind == EVENT_SPLIT)
		return find_sector(at, "new_sector=", &event->other_offset_bytes) &&
		       event_set_letters(event, letters);
	if (!find_number(at, "nr_sector=", MAX_SIZE_BYTES / SECTOR_BYTES, &number))
		return false;
	event->size_bytes = (int64_t)number * SECTOR_BYTES;
	if (!event_set_letters(event, letters))
		return false;
	/* Between the class and the level lies a hint. */
	if (find_number(at, "ioprio=", INT16_MAX, &number))
		event->priority = number & (3 << PRIORITY_CLASS_SHIFT | 7);
	if (find_number(at, "error=", UINT64_MAX, &number) ||
	    find_number(at, "errors=", UINT64_MAX, &number))
		event_set_error(event, (uint16_t)number);
	find_task_name(at, task_name);
	if (event->kind == EVENT_REMAP || event->kind == EVENT_REQUEST_REMAP)
		return find_device(at, "old_dev=", &event->other_device) &&
		       find_sector(at, "old_sector=", &event->other_offset_bytes);
	int64_t bytes = find_number(at, "bytes=", UINT32_MAX, &number) ? (int64_t)number : 0;
	if (event->kind != EVENT_QUEUE && event->kind != EVENT_BIO_COMPLETE)
		detect_passthrough(event, letters, bytes, false);
	return true;
}

static bool scan_fields(const char *at, struct event *event, struct span *task_name)
{
	struct span letters;
	const char *named = at;
	scan_text(&named, "[FAILED TO PARSE]");
	if (scan_text(&named, "dev="))
		return scan_named_fields(at, event, task_name);
	if (!scan_device(&at, &event->device) || !scan_word(&at, &letters))
		return false;
	switch (event->kind) {
	case EVENT_SPLIT:
		return event_set_letters(event, letters) &&
		       scan_sector(&at, &event->offset_bytes) && scan_text(&at, "/") &&
		       scan_sector(&at, &event->other_offset_bytes) &&
		       scan_brackets(&at, event, task_name);
	case EVENT_REMAP:
	case EVENT_REQUEST_REMAP:
		return scan_range(&at, event) && event_set_letters(event, letters) &&
		       scan_remap_source(&at, event);
	case EVENT_QUEUE:
	case EVENT_BIO_COMPLETE:
		return scan_range(&at, event) && event_set_letters(event, letters) &&
		       scan_brackets(&at, event, task_name);
	default:
		return scan_request(&at, letters, event) && scan_brackets(&at, event, task_name);
	}
}

struct error *tracepoint_read(struct lines *lines, struct span name, const char *fields,
			      struct span task_name, struct event *event)
{
	const char *start = name.start;
	if (!scan_text(&start, "block_")) {
		lines_pass_over_event(lines);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints) && event->kind == EVENT_OTHER; i++) {
		if (span_is(name, tracepoints[i].name))
			event->kind = tracepoints[i].kind;
	}
	if (event->kind != EVENT_OTHER && !*skip_blanks(fields))
		return lines_malformed(lines, "%.*s has no fields; keep trace in perf script's -F",
				       (int)name.length, name.start);
	if (event->kind != EVENT_OTHER && !scan_fields(fields, event, &task_name))
		return lines_malformed(lines,
				       "the fields of %.*s are not as the kernel prints them",
				       (int)name.length, name.start);
	if (event->kind == EVENT_QUEUE || event->kind == EVENT_START ||
	    event->kind == EVENT_INSERT || event->kind == EVENT_ISSUE ||
	    event->kind == EVENT_REQUEST_REMAP)
		TRY(names_text(&lines->job->names, task_name, &event->task_name));
	return events_add(&lines->job->events, event);
}

struct error *tracepoint_pass_over(struct lines *lines)
{
	if (names_tracepoint(lines->text))
		return lines_malformed(
			lines,
			"the task or the time of this block event is not like those above it");
	lines_pass_over(lines);
	return NULL;
}
