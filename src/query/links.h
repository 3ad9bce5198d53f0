/* Follows the links between disk I/O and the calls and waits that it served or held up. */
#pragma once

#include "query/selection.h"
#include "store/links.h"

/* The rows of `table` that some links lead to. */
MUST_CHECK struct error *linked_rows(const row_links *links, enum table_id table,
				     struct predicate **rows);
/* The disk I/O behind the selected calls or waits of a dataset of one trace. */
MUST_CHECK struct error *ios_behind(struct dataset *dataset, const struct selection *selection,
				    struct predicate **ios);
