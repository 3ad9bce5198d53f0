/* The predicates of a pivot's rows, and of a search among them. All can be printed as SQL. */
#pragma once

#include "query/pivot.h"

/* As predicate_text() builds them. */
struct predicate *every_row(enum table_id table);
struct predicate *text_is(enum table_id table, const char *column, const char *text);
/* Those that stand in place of a missing path themselves, as "[flush]" does. */
struct predicate *types_shown_apart(const struct column *io_type);

/* For a pivot of one trace, the I/Os that have this node's key, whatever its parents' are. */
MUST_CHECK struct error *node_condition(const struct dataset *dataset, const struct plan *plan,
					const struct pivot_node *node, struct predicate **result);
/* Keeps the I/Os in which some text that the arrangement groups by contains `text`, in any case. */
MUST_CHECK struct error *selection_add_search(struct selection *selection,
					      const struct arrangement *arrangement,
					      const char *text);
