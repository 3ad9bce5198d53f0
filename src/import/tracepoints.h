/* The text of the kernel's block tracepoints, which ftrace and perf print after a start of their
 * own. */
#pragma once

#include "import/lines.h"

struct trace_line {
	struct span task; /* all that comes before the time */
	int64_t time_ns;
	bool has_seconds; /* and not the ticks of a counter */
	const char *rest; /* what follows "TIME:" */
};

/*
 * Finds the time: the first word that is a number and a colon. One with a fraction goes before one
 * without, which can be part of a task's name.
 */
bool split_trace_line(const char *line, struct trace_line *parts);
/* Takes "[003]" and whatever follows it from the end of `task`. */
bool drop_cpu(struct span *task);

/*
 * Reads the fields of the tracepoint `name` into an event that has its time and task, and adds it.
 * Lines of other subsystems are passed over.
 */
MUST_CHECK struct error *tracepoint_read(struct lines *lines, struct span name, const char *fields,
					 struct span task_name, struct event *event);
