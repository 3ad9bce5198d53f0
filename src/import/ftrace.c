/*
 * ftrace's text, from tracefs, trace-cmd report or Android's atrace:
 * "fio-697 (   690) [001] d..1. 25070.626014: block_rq_issue: 8,0 W 4096 () 1000 + 8 [fio]".
 */
#include "base/text.h"
#include "import/format.h"
#include "import/tracepoints.h"

/* trace-cmd pads an event's name to this width. The kernel does not. */
#define PADDED_NAME_LENGTH 20

/* "fio-697", and perhaps the process id in parentheses, which is dashes where it is not known. */
static bool read_ids(struct span task, struct event *event, struct span *name)
{
	const char *open = span_find_last(task, '(');
	if (open && task.start[task.length - 1] == ')') {
		span_id(span_trimmed(open + 1, task.start + task.length - 1), &event->pid);
		task = span_trimmed(task.start, open);
	}
	const char *dash = span_find_last(task, '-');
	if (!dash || !span_id(span_trimmed(dash + 1, task.start + task.length), &event->tid))
		return false;
	*name = span_trimmed(task.start, dash);
	return true;
}

/* The latency format runs the CPU and the flags together: "1d.h1.". */
static bool drop_cpu_and_flags(struct span *task)
{
	struct span word = span_take_last_word(task);
	return word.length > 3 && is_digit(*word.start) &&
	       strspn(word.start, "0123456789") < word.length - 2;
}

/* "fio 697 1 0 00000000 0000002a [2d7c4e5fa]": after the id, the CPU and four other numbers. */
static bool read_verbose_ids(struct span task, struct event *event, struct span *name)
{
	for (int word = 0; word < 5; word++)
		span_take_last_word(&task);
	if (!span_id(span_take_last_word(&task), &event->tid))
		return false;
	*name = task;
	return true;
}

static bool read_task(const struct trace_line *parts, struct event *event, struct span *name)
{
	struct span usual = parts->task, latency = parts->task;
	if (parts->is_verbose)
		return read_verbose_ids(parts->task, event, name);
	return (drop_cpu(&usual) && read_ids(usual, event, name)) ||
	       (drop_cpu_and_flags(&latency) && read_ids(latency, event, name));
}

/* trace-cmd puts the name of an instance or a file in front, as in "disks:      fio". */
static struct span own_name(struct span name)
{
	const char *colon = memmem(name.start, name.length, ": ", 2);
	if (colon && name.length > MAX_TASK_NAME_LENGTH)
		name = span_trimmed(colon + 1, name.start + name.length);
	return span_is(name, "<...>") ? span_of("") : name;
}

static bool read_start(const char *line, struct trace_line *parts, struct event *event,
		       struct span *task_name)
{
	*parts = (struct trace_line){ 0 };
	while (next_trace_time(line, parts)) {
		*event = event_blank();
		event->time_ns = parts->time_ns;
		if (read_task(parts, event, task_name))
			return true;
	}
	return false;
}

static bool recognises(const char *line)
{
	struct trace_line parts;
	struct event event;
	struct span name;
	return read_start(line, &parts, &event, &name);
}

/* trace-cmd report --ts-diff adds "(+135)". */
static const char *skip_difference(const char *at)
{
	const char *close = at[0] == '(' && at[1] == '+' ? strchr(at, ')') : NULL;
	return close ? skip_blanks(close + 1) : at;
}

/*
 * The kernel prints a bare count only for a clock that is no time. trace-cmd does so for any clock
 * that it does not know, such as boot, and with --raw-ts.
 */
static struct error *accept_count(struct job *job, bool from_trace_cmd, int64_t count)
{
	if (!from_trace_cmd || count < NS_PER_S)
		return error_new(
			"the time is a counter's, not seconds; record with trace_clock set to mono or local");
	return job_warn(
		job, "bare_times",
		"The times have no unit, and were read as nanoseconds. If the clock was x86-tsc, print them again with trace-cmd report --ts2secs.");
}

/* What the stacktrace options add: a title, and each frame after an arrow. */
static bool is_stack(const char *text)
{
	return scan_text(&text, "=>") || scan_text(&text, "<stack trace") ||
	       scan_text(&text, "<user stack trace") || scan_text(&text, "kernel_stack:");
}

static struct error *read_line(struct lines *lines, void *unused __attribute__((unused)))
{
	struct trace_line parts;
	struct event event;
	struct span task_name;
	if (!read_start(lines->text, &parts, &event, &task_name))
		return is_stack(lines->text) ? NULL : tracepoint_pass_over(lines);
	const char *at = skip_difference(parts.rest);
	if (scan_device(&at, &event.device)) {
		if (!parts.has_unit)
			TRY(accept_count(lines->job, false, event.time_ns));
		return blkparse_read_action(lines, at, &event);
	}
	if (is_stack(at))
		return NULL;
	struct span name = { at, strcspn(at, ": \t") };
	if (at[name.length] != ':') {
		lines_pass_over_event(lines);
		return NULL;
	}
	at += name.length + 1;
	if (!parts.has_unit && text_starts_with(name.start, "block_") &&
	    name.length < PADDED_NAME_LENGTH)
		TRY(accept_count(lines->job, skip_blanks(at) > at + 1, event.time_ns));
	return tracepoint_read(lines, name, at, own_name(task_name), &event);
}

static struct error *read_lines(struct lines *lines)
{
	return lines_read_each(lines, read_line, NULL);
}

const struct format ftrace_format = { "ftrace", recognises, read_lines, .has_events = true };
