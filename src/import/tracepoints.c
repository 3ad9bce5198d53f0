#include "import/tracepoints.h"

static const struct {
	const char *name;
	enum event_kind kind;
} tracepoints[] = {
	{ "block_rq_complete", EVENT_COMPLETE },
	{ "block_rq_issue", EVENT_ISSUE },
	{ "block_bio_queue", EVENT_QUEUE },
	{ "block_rq_insert", EVENT_INSERT },
	{ "block_bio_remap", EVENT_REMAP },
	{ "block_remap", EVENT_REMAP }, /* its name before Linux 2.6.38 */
	{ "block_rq_remap", EVENT_REQUEST_REMAP },
	{ "block_split", EVENT_SPLIT },
	{ "block_rq_requeue", EVENT_REQUEUE },
	{ "block_bio_complete", EVENT_BIO_COMPLETE },
};

bool split_trace_line(const char *line, struct trace_line *parts)
{
	bool found = false;
	for (const char *colon = strchr(line, ':'); colon; colon = strchr(colon + 1, ':')) {
		if (!is_blank(colon[1]))
			continue;
		const char *start = colon;
		while (start > line && (is_digit(start[-1]) || start[-1] == '.'))
			start--;
		const char *at = start;
		if (start == line || !(is_blank(start[-1]) || start[-1] == ']'))
			continue;
		bool has_seconds = memchr(start, '.', colon - start);
		int64_t time_ns;
		if ((found && !has_seconds) ||
		    !scan_time(&at, has_seconds ? NS_PER_S : 1, &time_ns) || at != colon)
			continue;
		*parts = (struct trace_line){ span_trimmed(line, start), time_ns, has_seconds,
					      skip_blanks(colon + 1) };
		if (has_seconds)
			return true;
		found = true;
	}
	return found;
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

/* "4096 (COMMAND) 1000 + 8", where only an insert or an issue has the bytes. */
static bool scan_request(const char **at, struct span letters, struct event *event)
{
	int64_t bytes = 0;
	scan_number(at, LARGEST_SIZE_BYTES, &bytes);
	const char *close = scan_text(at, "(") ? strchr(*at, ')') : NULL;
	if (!close)
		return false;
	bool has_command = close > skip_blanks(*at);
	*at = close + 1;
	if (!scan_range(at, event) || !event_set_letters(event, letters))
		return false;
	scan_priority(at, event);
	/* Old kernels print the command of every SCSI request, so only one with no range counts. */
	bool no_range = !known(event->offset_bytes) || (!event->offset_bytes && !event->size_bytes);
	if (no_range && event->io_type != IO_FLUSH &&
	    (event->io_type != IO_WRITE || bytes || event->size_bytes ||
	     (has_command && !(event->flags & 1 << FLAG_SYNC)))) {
		event->io_type = IO_PASSTHROUGH;
		event->size_bytes = MAX(bytes, event->size_bytes);
	}
	return true;
}

static bool scan_fields(const char *at, struct event *event, struct span *task_name)
{
	struct span letters;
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
		lines_pass_over(lines);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints) && event->kind == EVENT_OTHER; i++) {
		if (span_is(name, tracepoints[i].name))
			event->kind = tracepoints[i].kind;
	}
	if (event->kind != EVENT_OTHER && !scan_fields(fields, event, &task_name))
		return lines_forgive_cut(
			lines, error_new("the fields of %.*s are not as the kernel prints them",
					 (int)name.length, name.start));
	if (event->kind == EVENT_QUEUE || event->kind == EVENT_INSERT ||
	    event->kind == EVENT_ISSUE || event->kind == EVENT_REQUEST_REMAP)
		TRY(names_text(&lines->job->names, task_name, &event->task_name));
	return events_add(&lines->job->events, event);
}
