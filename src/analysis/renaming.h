/* --group-pats on paths and process names. */
#pragma once

#include "analysis/name_rules.h"
#include "query/columns.h"

/* The length of "name" in "name (pid)"; that of the whole text if it has no pid. */
size_t length_without_pid(const char *label);
/* The length of a process's or thread's name without what the kernel varies, as in kworker/u8:1. */
size_t stable_name_length(const char *name, size_t length);
/* Without what Kubernetes makes up for each pod: "web" of "web-7d4b9c8f6-x2x9z". */
size_t workload_name_length(const char *pod);
/* Whether a column's values are names of processes or threads. */
bool column_names_tasks(const struct column *column);
/* Whether the same work can have other values of it in another run, pids and tids aside. */
bool column_varies_by_run(const struct column *column);
/* Whether a column's values are "name (pid)". */
bool column_has_pids(const struct column *column);

/*
 * The group that the rules give a value of this column, or NULL. It lasts until the rules' next
 * use. Processes in a group lose their pids, so that they make one row.
 */
MUST_CHECK struct error *group_of_value(struct name_rules *rules, const struct column *column,
					const char *value, const char **group);

/* Renames the dataset's paths and processes for good. Selections still go by the recorded names. */
MUST_CHECK struct error *rename_dataset(struct dataset *dataset, struct name_rules *rules);
