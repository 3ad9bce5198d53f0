/* The state of one import, which the readers of all formats add to; and its notes and progress. */
#pragma once

#include "import/event.h"
#include "import/input.h"
#include "import/lost_events.h"
#include "import/names.h"
#include "import/options.h"

struct job {
	const struct import_options *options;
	struct import_result *result;
	struct store_writer *store;
	struct names names;
	struct events events; /* from formats that hold the kernel's events, to be paired */
	struct rows *rows;
	struct lost_events lost;
	int64_t lines_passed_over;
	const char *first_passed_file;
	int64_t first_passed_line;
	int64_t bytes_read, bytes_in_all; /* of earlier files; of all, or UNKNOWN */
	struct map noted;		  /* hashes of topics */
};

/* A sentence on how to read the trace. Only the first on each topic is kept. */
MUST_CHECK PRINTF_LIKE(4) struct error *job_add_note(struct job *job, bool warns, const char *topic,
						     const char *format, ...);
#define job_note(job, ...) job_add_note(job, false, __VA_ARGS__)
/* A note that is also told to the person importing. */
#define job_warn(job, ...) job_add_note(job, true, __VA_ARGS__)

MUST_CHECK struct error *job_report_reading(struct job *job, const struct input *input);
/* Takes the spool's next record, and now and then reports progress. */
MUST_CHECK struct error *job_take(struct job *job, const char *stage, struct spool *spool,
				  void *record);
