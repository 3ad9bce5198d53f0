/*
 * perf script's text: "fio 690/697 [001] 25070.626014: block:block_rq_issue: 8,0 W ...". With -F,
 * any of the name, ids and CPU can be absent, and other fields can stand among them.
 */
#include "import/format.h"
#include "import/tracepoints.h"

struct sample_times {
	int64_t first_ns, last_ns; /* UNKNOWN before the first sample */
};

/* "block:block_rq_issue:" gives the part between the colons, without terms or modifiers. */
static bool scan_event_name(const char **at, struct span *name)
{
	struct span word;
	int64_t period;
	scan_number(at, INT64_MAX, &period);
	if (!scan_word(at, &word) || word.start[word.length - 1] != ':')
		return false;
	const char *colon = memchr(word.start, ':', word.length - 1);
	if (colon)
		*name = (struct span){ colon + 1, strcspn(colon + 1, ":/") };
	return colon;
}

/* "697" or "690/697". perf writes -1 for an id that it does not know. */
static bool read_ids(struct span ids, struct event *event)
{
	const char *slash = memchr(ids.start, '/', ids.length);
	struct span tid = slash ? span_trimmed(slash + 1, ids.start + ids.length) : ids;
	if (!span_id(tid, &event->tid) && !span_is(tid, "-1"))
		return false;
	if (slash)
		span_id(span_trimmed(ids.start, slash), &event->pid);
	return true;
}

static bool is_made_of(struct span word, const char *characters)
{
	return word.length && strspn(word.start, characters) >= word.length;
}

/* What can follow the ids where there is no "[CPU]": the time of day, misc, and -L's bare CPU. */
static void drop_other_fields(struct span *task)
{
	struct span rest = *task, word = span_take_last_word(&rest);
	if (is_made_of(word, "0123456789:.") && span_find_last(word, ':') > word.start) {
		span_take_last_word(&rest);
		*task = rest;
		word = span_take_last_word(&rest);
	}
	if (is_made_of(word, "KUHGgMESp") && rest.length) {
		*task = rest;
		word = span_take_last_word(&rest);
	}
	/* The CPU is 3 wide, and an id at least 5. */
	bool is_narrow = word.start + word.length - (rest.start + rest.length) == 4;
	struct span name = rest;
	struct event unused;
	if (is_narrow && is_made_of(word, "0123456789") &&
	    read_ids(span_take_last_word(&name), &unused))
		*task = rest;
}

/* perf writes ":1234" for a name that it does not know. */
static struct span read_task(struct span task, struct event *event)
{
	if (!drop_cpu(&task))
		drop_other_fields(&task);
	struct span name = task;
	if (!read_ids(span_take_last_word(&name), event))
		name = task;
	return name.length && *name.start != ':' ? name : (struct span){ 0 };
}

static bool read_start(const char *line, struct trace_line *parts, struct span *name)
{
	*parts = (struct trace_line){ 0 };
	while (next_trace_time(line, parts)) {
		const char *at = parts->rest;
		if (parts->has_unit && scan_event_name(&at, name)) {
			parts->rest = at;
			return true;
		}
	}
	return false;
}

/* What the --show options add. */
static bool is_side_record(const char *line)
{
	return strstr(line, "PERF_RECORD_");
}

static bool recognises(const char *line)
{
	struct trace_line parts;
	struct span name;
	return read_start(line, &parts, &name) || is_side_record(line);
}

/* The frames of `perf record -g` follow their event, each after a tab. */
static bool is_frame(const char *line)
{
	const char *address = skip_blanks(line);
	size_t digits = strspn(address, "0123456789abcdef");
	return *line == '\t' && digits && (!address[digits] || is_blank(address[digits]));
}

/*
 * --deltatime shows as times that fall back towards 0. They cannot be added up: each is rounded
 * down, and a line that was filtered out takes its share with it.
 */
static struct error *check_time(struct sample_times *times, int64_t time_ns)
{
	if (!known(times->first_ns))
		*times = (struct sample_times){ time_ns, time_ns };
	if ((time_ns < NS_PER_S || !times->first_ns) &&
	    time_ns < times->last_ns - times->last_ns / 10)
		return error_new(
			"the time falls back, as the times of perf script --deltatime do; run it again without --deltatime");
	times->last_ns = time_ns;
	return NULL;
}

static struct error *read_line(struct lines *lines, void *times)
{
	struct trace_line parts;
	struct span name;
	if (!read_start(lines->text, &parts, &name)) {
		if (is_side_record(lines->text))
			lost_events_read(&lines->job->lost, lines->text);
		else if (!is_frame(lines->text))
			return tracepoint_pass_over(lines);
		return NULL;
	}
	TRY(check_time(times, parts.time_ns));
	struct event event = event_blank();
	event.time_ns = parts.time_ns;
	struct span task_name = read_task(parts.task, &event);
	return tracepoint_read(lines, name, parts.rest, task_name, &event);
}

static struct error *read_lines(struct lines *lines)
{
	return lines_read_each(lines, read_line, &(struct sample_times){ UNKNOWN, UNKNOWN });
}

const struct format perf_format = { "perf script", recognises, read_lines, .has_events = true };
