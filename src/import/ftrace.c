/*
 * ftrace's text, from tracefs, trace-cmd report or Android's atrace:
 * "fio-697 (   690) [001] d..1. 25070.626014: block_rq_issue: 8,0 W 4096 () 1000 + 8 [fio]".
 */
#include "import/blkparse.h"
#include "import/format.h"
#include "import/tracepoints.h"

/* The process id in parentheses is optional, and is dashes where it is not known. */
static bool read_task(struct span task, struct event *event, struct span *name)
{
	int64_t id;
	if (!drop_cpu(&task) || !task.length)
		return false;
	const char *open = span_find_last(task, '(');
	const char *last = task.start + task.length - 1;
	if (open && *last == ')') {
		if (span_number(span_trimmed(open + 1, last), INT32_MAX, &id))
			event->pid = (int32_t)id;
		task = span_trimmed(task.start, open);
	}
	const char *dash = span_find_last(task, '-');
	if (!dash || !span_number(span_trimmed(dash + 1, task.start + task.length), INT32_MAX, &id))
		return false;
	event->tid = (int32_t)id;
	*name = span_trimmed(task.start, dash);
	if (span_is(*name, "<...>"))
		name->length = 0;
	return true;
}

static bool recognises(const char *line)
{
	struct trace_line parts;
	struct event event;
	struct span name;
	return split_trace_line(line, &parts) && read_task(parts.task, &event, &name);
}

static struct error *read_line(struct lines *lines, void *unused __attribute__((unused)))
{
	struct trace_line parts;
	struct event event = event_blank();
	struct span task_name, name;
	if (!split_trace_line(lines->text, &parts) || !read_task(parts.task, &event, &task_name)) {
		lines_pass_over(lines);
		return NULL;
	}
	if (!parts.has_seconds)
		return error_new(
			"the time is a counter's, not seconds; record with trace_clock set to mono or local");
	event.time_ns = parts.time_ns;
	const char *at = parts.rest;
	if (scan_device(&at, &event.device))
		return blkparse_read_action(lines, at, &event);
	name = (struct span){ at, strcspn(at, ": \t") };
	if (at[name.length] != ':') {
		lines_pass_over(lines);
		return NULL;
	}
	at += name.length + 1;
	return tracepoint_read(lines, name, at, task_name, &event);
}

static struct error *read_lines(struct lines *lines)
{
	return lines_read_each(lines, read_line, NULL);
}

const struct format ftrace_format = { "ftrace", recognises, read_lines, .has_events = true };
