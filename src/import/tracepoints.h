/* The kernel's block tracepoints as ftrace and perf print them: task, time, name and fields. */
#pragma once

#include "import/lines.h"

/* The start of a line, up to the event's name. */
struct trace_line {
	struct span task; /* all that comes before the time */
	int64_t time_ns;
	bool has_unit;	  /* if not, time_ns is a bare count */
	bool is_verbose;  /* ftrace's latency format with its verbose option */
	const char *rest; /* what follows "TIME:" */
};

/*
 * Finds the next word that could be the time, since a task's name can hold one too. `parts` is
 * zeroed at first.
 */
bool next_trace_time(const char *line, struct trace_line *parts);
/* Takes "[003]" and whatever follows it from the end of `task`. */
bool drop_cpu(struct span *task);

/* Whether the line holds, anywhere, an event that pairing needs. */
bool names_tracepoint(const char *line);
/*
 * Reads the fields of the tracepoint `name` into an event that has its time and task, and adds it.
 * Lines of other subsystems are passed over.
 */
MUST_CHECK struct error *tracepoint_read(struct lines *lines, struct span name, const char *fields,
					 struct span task_name, struct event *event);
/* Passes over a line that has no task and time, unless it holds an event that pairing needs. */
MUST_CHECK struct error *tracepoint_pass_over(struct lines *lines);
