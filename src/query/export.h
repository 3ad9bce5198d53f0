/* The selected rows of disk_io_part, in order of io_id. */
#pragma once

#include "query/columns.h"
#include "query/selection.h"

struct export_options {
	const char *columns; /* a list, in which a repeat adds nothing; NULL for the view's */
	bool for_people;     /* see column_for_people() */
	bool only_wpa; /* without a list, just the columns that WPA has, if it has the table */
};

struct export_columns {
	size_t count;
	const struct column *items[COLUMN_SLOTS];
	struct needs needs;
};

MUST_CHECK struct error *export_choose_columns(enum table_id table,
					       const struct export_options *options,
					       struct export_columns *columns);

struct export_visitor {
	void *target;
	struct error *(*row)(void *target, const struct source *source, const struct io_row *row);
	struct error *(*begin)(
		void *target); /* once the selection is known to be sound; may be NULL */
};

MUST_CHECK struct error *export_scan(struct dataset *dataset, const struct selection *selection,
				     struct needs needs, const struct export_visitor *visitor);
/* The two together, as cells. */
MUST_CHECK struct error *export_rows(struct dataset *dataset, const struct selection *selection,
				     const struct export_options *options,
				     const struct row_sink *sink);
