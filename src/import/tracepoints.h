/* The text of the kernel's block tracepoints, which ftrace and perf print after a task and time. */
#pragma once

#include "import/lines.h"
#include "import/trace_line.h"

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
