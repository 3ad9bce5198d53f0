/* A format is one of these, defined in its own file and listed in import.c. */
#pragma once

#include "import/lines.h"
#include "import/rows.h"

struct format {
	const char *name; /* the trace's `source` */
	/* Whether a file is of this format, from one of its first lines. */
	bool (*recognises)(const char *line);
	/* Reads from that line on, into the job's events or rows. */
	struct error *(*read)(struct lines *lines);
	bool has_events;
};

extern const struct format biosnoop_format, blkparse_format, export_format, ftrace_format,
	perf_format, wpa_format, xperf_format;

/* The one format that is not text: it has neither of the functions above, but these. */
extern const struct format blktrace_format;
bool blktrace_recognises(const struct input *input);
MUST_CHECK struct error *blktrace_read(struct job *job, struct input *input);

/* Reads from blkparse's action on, as in "Q WS 1000 + 8 [fio]", and adds the event. */
MUST_CHECK struct error *blkparse_read_action(struct lines *lines, const char *at,
					      struct event *event);
