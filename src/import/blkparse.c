/*
 * blkparse's default text: "8,0  1  42  0.000012345  697  Q  WS 1000 + 8 [fio]". ftrace's blk
 * tracer writes the same from the action on.
 */
#include <ctype.h>

#include "import/format.h"

/* blkparse takes a time before its first event as unsigned, and cuts the seconds to 32 bits. */
#define WRAPPED_ZERO_NS INT64_C(1266874889709551616)

static bool scan_device_and_cpu(const char **at, struct event *event)
{
	int64_t cpu;
	return scan_device(at, &event->device) && is_blank(**at) &&
	       scan_number(at, INT32_MAX, &cpu);
}

/* It is printed with a sign, and not at all by the blk tracer's blk_classic option. */
static void skip_sequence(const char **at)
{
	const char *next = *at;
	int64_t sequence;
	scan_text(&next, "-");
	if (scan_number(&next, UINT32_MAX, &sequence) && is_blank(*next))
		*at = next;
}

static bool scan_start(const char **at, struct event *event)
{
	int64_t tid;
	if (!scan_device_and_cpu(at, event))
		return false;
	skip_sequence(at);
	if (!scan_signed_time(at, NS_PER_S, &event->time_ns) || !scan_number(at, INT32_MAX, &tid))
		return false;
	if (event->time_ns < WRAPPED_ZERO_NS && event->time_ns > WRAPPED_ZERO_NS - MAX_WRAPPED_NS)
		event->time_ns -= WRAPPED_ZERO_NS;
	event->tid = (int32_t)tid;
	return true;
}

static bool recognises(const char *line)
{
	struct event event;
	return scan_start(&line, &event) && isalpha((unsigned char)*skip_blanks(line));
}

/* The words are the blk tracer's, with its verbose option. */
static uint8_t kind_of(struct span action)
{
	static const struct {
		const char *letters, *word;
		enum event_kind kind;
	} actions[] = {
		{ "Q", "queue", EVENT_QUEUE },	     { "D", "issue", EVENT_ISSUE },
		{ "C", "complete", EVENT_COMPLETE }, { "I", "insert", EVENT_INSERT },
		{ "A", "remap", EVENT_REMAP },	     { "X", "split", EVENT_SPLIT },
		{ "R", "requeue", EVENT_REQUEUE },   { "ZA", "ZA", EVENT_COMPLETE },
	};
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (span_is(action, actions[i].letters) || span_is(action, actions[i].word))
			return actions[i].kind;
	}
	return EVENT_OTHER;
}

/* The blk tracer can put a cgroup's path or id first. */
static bool scan_action(const char **at, struct span *action)
{
	if (!scan_word(at, action))
		return false;
	bool is_cgroup = strchr("/<", *action->start) || span_find_last(*action, ',');
	return !is_cgroup || scan_word(at, action);
}

/* A passthrough command's bytes, or the time that blkparse -t adds. */
static bool skip_parentheses(const char **at)
{
	const char *close = scan_text(at, "(") ? strchr(*at, ')') : NULL;
	if (close)
		*at = close + 1;
	return close;
}

/* With no "+ sectors", a number is a passthrough command's bytes or an empty request's sector. */
static bool scan_place(const char **at, struct event *event, bool *passthrough)
{
	bool ends = event->kind == EVENT_COMPLETE || event->kind == EVENT_REQUEUE;
	if (scan_range(at, event))
		return true;
	if (event->kind == EVENT_SPLIT)
		return scan_sector(at, &event->offset_bytes) && scan_text(at, "/") &&
		       scan_sector(at, &event->other_offset_bytes);
	if (!is_digit(*skip_blanks(*at))) {
		*passthrough = ends;
		event->offset_bytes = 0;
		return true;
	}
	*passthrough = !ends;
	return ends ? scan_sector(at, &event->offset_bytes) :
		      scan_number(at, MAX_SIZE_BYTES, &event->size_bytes);
}

struct error *blkparse_read_action(struct lines *lines, const char *at, struct event *event)
{
	struct span action, letters, task_name = { 0 };
	lines->job->events.from_blktrace = true;
	if (!scan_action(&at, &action))
		return lines_malformed(lines, "the event has no action");
	/* A scheduler's message, which can be older than the first event. */
	if (action.length == 1 && *action.start == 'm')
		return NULL;
	event->kind = kind_of(action);
	if (event->kind == EVENT_OTHER)
		return events_add(&lines->job->events, event);
	bool passthrough = false;
	bool whole = scan_word(&at, &letters) && scan_place(&at, event, &passthrough) &&
		     event_set_letters(event, letters);
	if (whole && event->kind == EVENT_REMAP) {
		whole = scan_remap_source(&at, event);
	} else if (whole) {
		while (skip_parentheses(&at))
			;
		whole = scan_brackets(&at, event, &task_name);
	}
	if (!whole)
		return lines_malformed(lines, "the %.*s event is not in blkparse's default format",
				       (int)action.length, action.start);
	if (passthrough && event->io_type != IO_FLUSH)
		event->io_type = IO_PASSTHROUGH;
	TRY(names_text(&lines->job->names, task_name, &event->task_name));
	return events_add(&lines->job->events, event);
}

/* Its summary, and what it says of the files that it opens. */
static bool is_summary(const char *line)
{
	static const char *const starts[] = {
		"CPU",		 "Total",	    "Read",	     "Write",
		"PC ",		 "IO unplugs",	    "Throughput",    "Events",
		"Trace started", "Allocation wait", "Dispatch wait", "Completion wait",
	};
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (scan_text(&line, starts[i]))
			return true;
	}
	return false;
}

static struct error *read_line(struct lines *lines, void *unused __attribute__((unused)))
{
	const char *at = lines->text;
	struct event event = event_blank();
	if (scan_start(&at, &event))
		return blkparse_read_action(lines, at, &event);
	at = lines->text;
	if (scan_device_and_cpu(&at, &event))
		return lines_malformed(
			lines,
			"the event's sequence number, time or pid is not in blkparse's default format");
	if (is_summary(lines->text))
		lost_events_read(&lines->job->lost, lines->text);
	else
		lines_pass_over(lines);
	return NULL;
}

static struct error *read_lines(struct lines *lines)
{
	return lines_read_each(lines, read_line, NULL);
}

const struct format blkparse_format = { "blkparse", recognises, read_lines, .has_events = true };
