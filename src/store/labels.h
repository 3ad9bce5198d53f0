/*
 * The names that describe an I/O. Many I/Os share all of them, as one context, so a query looks
 * them up, selects and groups once for each context and not once for each row.
 */
#pragma once

#include "base/map.h"
#include "store/reader.h"

enum label {
	LABEL_PROCESS,
	LABEL_PROCESS_NAME,
	LABEL_PID,
	LABEL_TID,
	LABEL_THREAD_NAME,
	LABEL_COMMAND_LINE,
	LABEL_PARENT,
	LABEL_USER,
	LABEL_CGROUP,
	LABEL_CONTAINER,
	LABEL_SUBMITTER,
	LABEL_ATTRIBUTION,
	LABEL_STACK,
	LABEL_IO_TYPE,
	LABEL_PATH,
	LABEL_PLACE, /* the path, or else what the I/O was for, such as [journal] */
	LABEL_EXTENSION,
	LABEL_DELETED,
	LABEL_KIND,
	LABEL_IO_MODE,
	LABEL_PRIORITY,
	LABEL_FLAGS,
	LABEL_ERROR,
	LABEL_DISK,
	LABEL_VOLUME,
	LABEL_MOUNT,
	LABEL_STATE,
	LABEL_COMPLETED, /* 1 if the completion was seen */
	LABEL_COUNT,
};

#define BIT(number) (UINT32_C(1) << (number))

struct labels {
	size_t context_count;
	/* By label, then context: a number, or the id of a text. NULL until loaded. */
	int64_t *values[LABEL_COUNT];
};

/* Loads those of the labels whose bits are in `wanted` that are not there yet. */
MUST_CHECK struct error *trace_load_labels(struct trace *trace, uint32_t wanted, struct pool *texts,
					   struct labels *labels);
void labels_free(struct labels *labels);

/* Fills a map from the int64_t in a row's IO_NOTE to the int64_t id of its text. */
MUST_CHECK struct error *trace_load_notes(struct trace *trace, struct pool *texts,
					  struct map *notes);
