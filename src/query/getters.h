/* How each column's value follows from a stored row. These mirror the views of the schema. */
#pragma once

#include "query/dataset.h"

/* A getter's own arguments: which label or fields it reads. */
struct slots {
	int first, second;
};

/* A number, the id of a text, or UNKNOWN. */
typedef int64_t column_getter(struct slots slots, const struct source *source,
			      const struct io_row *row);

/* These read the label or fields that the slots name. */
column_getter get_label, get_field, get_sum, get_difference, get_last_byte, get_field_if_completed;
column_getter get_if_read, get_if_write, get_field_unless_summed, get_field_if_completed_unless;

/* The first label, or where that is unknown the second. */
column_getter get_either_label;
column_getter get_one, get_count, get_merged, get_annotation, get_trace, get_mark, get_flushes;
column_getter get_call_read_size, get_call_write_size;
/* For the ratios. */
column_getter get_field_times_100, get_unsettled_hit_size;
column_getter get_unsettled_read_size, get_unsettled_write_size;

const char *wpa_io_type(const char *word);
const char *wpa_priority(const char *word);
