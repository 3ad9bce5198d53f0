/* One or more open traces, whose text shares one set of ids so that it can be grouped together. */
#pragma once

#include "store/scan.h"

/* What a query reads of a trace. */
struct needs {
	bit_set fields, labels;
};

struct source {
	struct trace *trace;
	const struct trace_facts *facts;
	struct labels labels;
	struct labels recorded_labels; /* once those are renamed, what selections go by */
	struct map notes;
	/* The rest are ids of text. */
	int64_t name;
	int64_t *mark_texts; /* beside facts->marks; within a trace, first uses rise with time */
	int64_t read_word, write_word, flush_word, summed_word;
	int64_t several_notes; /* what a request has for a note where its parts differ */
};

static inline int64_t row_label(const struct source *source, enum label label,
				const struct io_row *row)
{
	return source->labels.values[label][row->field[label_field(label)]];
}

/* A trace's marks cut it into phases. Phase 0 comes before the first, and has no text. */
size_t phase_at(const struct source *source, int64_t time_ns);

static inline int64_t phase_text(const struct source *source, size_t phase)
{
	return phase ? source->mark_texts[phase - 1] : UNKNOWN;
}

/* The phase after the last begins never. */
static inline int64_t phase_start_ns(const struct source *source, size_t phase)
{
	if (phase > source->facts->marks.count)
		return INT64_MAX;
	return phase ? source->facts->marks.items[phase - 1].time_ns : INT64_MIN;
}

struct dataset {
	VECTOR(struct source) sources;
	struct pool texts;
	int64_t end_ns;	 /* of the longest trace */
	bool is_renamed; /* its labels are no longer those of the views */
};

MUST_CHECK struct error *dataset_open(const char *const *paths, size_t count, bool for_annotating,
				      struct dataset **result);
/* Takes over *trace. If that fails and *trace is still set, it is the caller's to close. */
MUST_CHECK struct error *dataset_of_trace(struct trace **trace, struct dataset **result);
void dataset_close(struct dataset *dataset);
DEFINE_CLEANUP(struct dataset *, dataset_close)

/* Makes these labels of every source available. */
MUST_CHECK struct error *dataset_load_labels(struct dataset *dataset, bit_set labels);

/*
 * Gives these labels, all of which are text, other names. `rename` is asked once for each name. It
 * sets *renamed to text that lasts until it is asked again, or to NULL to keep the name.
 */
MUST_CHECK struct error *
dataset_rename_labels(struct dataset *dataset, bit_set labels,
		      struct error *(*rename)(void *target, const char *name, const char **renamed),
		      void *target);

/* The most recent ioledger-*.db in the current directory, in a new string. */
MUST_CHECK struct error *find_newest_trace(char **path);
