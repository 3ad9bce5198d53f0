/* --group-pats on paths and process names. */
#pragma once

#include "analysis/name_rules.h"
#include "query/columns.h"

/* The length of "name" in "name (pid)"; that of the whole text if it has no pid. */
size_t length_without_pid(const char *label);
/* Whether a column's values are "name (pid)". */
bool column_has_pids(const struct column *column);

/*
 * The group that the rules give a value of this column, or NULL. It lasts until the rules' next
 * use. Processes in a group lose their pids, so that they make one row.
 */
MUST_CHECK struct error *group_of_value(struct name_rules *rules, const struct column *column,
					const char *value, const char **group);

/*
 * Renames the dataset's paths and processes for good. The selection is first settled on the
 * recorded names, and then changed so that it takes the same I/Os by their new ones.
 */
MUST_CHECK struct error *rename_dataset(struct dataset *dataset, struct name_rules *rules,
					struct selection *selection);
