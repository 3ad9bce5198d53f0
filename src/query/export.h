/* The selected rows of disk_io_part, in order of io_id. */
#pragma once

#include "query/selection.h"

struct export_options {
	const char *columns; /* a list, in which a repeat adds nothing; NULL for the view's */
	bool for_people;     /* see column_for_people() */
	bool only_wpa; /* without a list, just the columns that WPA has, if it has the table */
};

MUST_CHECK struct error *export_rows(struct dataset *dataset, const struct selection *selection,
				     const struct export_options *options,
				     const struct row_sink *sink);
