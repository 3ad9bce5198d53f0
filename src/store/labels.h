/*
 * The names that describe an I/O. Many I/Os share a context or a file, so a query looks names up,
 * and selects by them, once for each of those and not once for each row.
 */
#pragma once

#include "base/map.h"
#include "store/reader.h"

struct labels {
	/* By label, then context or file: a number, or the id of a text. NULL until loaded. */
	int64_t *values[LABEL_COUNT];
	bit_set whole; /* the labels that are loaded for every context or file */
};

/* IO_CONTEXT or IO_FILE: the field of a row that leads to a label. */
static inline enum io_field label_field(enum label label)
{
	return (uint64_t)(file_labels >> label) & 1 ? IO_FILE : IO_CONTEXT;
}

/* How many values that field can take. */
static inline size_t name_count(const struct trace_facts *facts, enum io_field field)
{
	return field == IO_FILE ? facts->file_count : facts->context_count;
}

/* The contexts and files that some rows refer to. */
struct used_names {
	bool *contexts, *files;
};

/* Loads the wanted labels that are not there yet: for the names in `used`, or with NULL for all. */
MUST_CHECK struct error *trace_load_labels(struct trace *trace, bit_set wanted,
					   const struct used_names *used, struct pool *texts,
					   struct labels *labels);
void labels_free(struct labels *labels);

/* Fills a map from the int64_t in a row's IO_NOTE to the int64_t id of its text. */
MUST_CHECK struct error *trace_load_notes(struct trace *trace, struct pool *texts,
					  struct map *notes);
