/*
 * perf script's text: "fio 690/697 [001] 25070.626014: block:block_rq_issue: 8,0 W ...". With -F,
 * any of the name, ids and CPU can be absent, and a period can stand before the event.
 */
#include "import/format.h"
#include "import/tracepoints.h"

/* "block:block_rq_issue:" gives the part between the colons. */
static bool scan_event_name(const char **at, struct span *name)
{
	struct span word;
	int64_t period;
	scan_number(at, INT64_MAX, &period);
	if (!scan_word(at, &word) || word.start[word.length - 1] != ':')
		return false;
	const char *colon = memchr(word.start, ':', word.length - 1);
	if (colon)
		*name = (struct span){ colon + 1, word.start + word.length - colon - 2 };
	return colon;
}

/* perf writes -1 for an id that it does not know, and ":1234" for such a name. */
static struct span read_task(struct span task, struct event *event)
{
	drop_cpu(&task);
	struct span name = task, ids = span_take_last_word(&name);
	const char *slash = memchr(ids.start, '/', ids.length);
	struct span tid = slash ? span_trimmed(slash + 1, ids.start + ids.length) : ids;
	int64_t id;
	if (span_number(tid, INT32_MAX, &id))
		event->tid = (int32_t)id;
	else if (!span_is(tid, "-1"))
		return task;
	if (slash && span_number(span_trimmed(ids.start, slash), INT32_MAX, &id))
		event->pid = (int32_t)id;
	return name.length && *name.start != ':' ? name : (struct span){ 0 };
}

static bool recognises(const char *line)
{
	struct trace_line parts;
	struct span name;
	return split_trace_line(line, &parts) && parts.has_seconds &&
	       scan_event_name(&parts.rest, &name);
}

/* The frames of `perf record -g` follow their event, each after a tab. */
static bool is_frame(const char *line)
{
	const char *address = skip_blanks(line);
	size_t digits = strspn(address, "0123456789abcdef");
	return *line == '\t' && digits && (!address[digits] || is_blank(address[digits]));
}

static struct error *read_line(struct lines *lines, void *unused __attribute__((unused)))
{
	struct trace_line parts;
	struct span name;
	if (!split_trace_line(lines->text, &parts) || !parts.has_seconds ||
	    !scan_event_name(&parts.rest, &name)) {
		if (!is_frame(lines->text))
			lines_pass_over(lines);
		return NULL;
	}
	struct event event = event_blank();
	event.time_ns = parts.time_ns;
	struct span task_name = read_task(parts.task, &event);
	return tracepoint_read(lines, name, parts.rest, task_name, &event);
}

static struct error *read_lines(struct lines *lines)
{
	return lines_read_each(lines, read_line, NULL);
}

const struct format perf_format = { "perf script", recognises, read_lines, .has_events = true };
