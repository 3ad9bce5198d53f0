#include "analysis/renaming.h"

#include <ctype.h>
#include <fnmatch.h>

size_t length_without_pid(const char *label)
{
	size_t length = strlen(label);
	const char *open = strrchr(label, '(');
	if (!open || !isdigit((unsigned char)open[1]) ||
	    strcmp(open + 1 + strspn(open + 1, "0123456789"), ")") != 0)
		return length;
	return open == label ? 0 : open[-1] == ' ' ? (size_t)(open - 1 - label) : length;
}

size_t stable_name_length(const char *name, size_t length)
{
	/* What follows is a worker's number, or a device, which need not be the same next time. */
	static const struct {
		const char *glob, *cut_at;
	} threads[] = {
		{ "@(kworker|ksoftirqd|irq|jbd2|xfsaild|xfs-+([a-z])|dmcrypt_write)/*", "/" },
		{ "@(kmmpd|f2fs_ckpt|f2fs_flush|f2fs_gc|f2fs_discard)-*", "-" },
		{ "@(iou-wrk-|iou-sqp-|flush-|kswapd|kcompactd)+([0-9:])", "0123456789:" },
		{ "md+([0-9])_@(raid+([0-9])|resync|reshape)", "0123456789" },
	};
	/* The globs are slow, and a diff may have a million rows. */
	bool has_number = strpbrk(name, "/-0123456789");
	for (size_t i = 0; has_number && i < ARRAY_SIZE(threads); i++) {
		if (fnmatch(threads[i].glob, name, FNM_EXTMATCH) != 0)
			continue;
		size_t kept = strcspn(name, threads[i].cut_at);
		return kept - (name[kept - 1] == '-');
	}
	return length;
}

/* Kubernetes makes such suffixes without vowels or 0, 1 and 3, so that they spell no word. */
static size_t length_without_suffix(const char *name, size_t length, size_t shortest,
				    size_t longest)
{
	const char *dash = memrchr(name, '-', length);
	size_t suffix = dash ? name + length - dash - 1 : 0;
	bool is_made_up = dash && dash > name && suffix >= shortest && suffix <= longest &&
			  strspn(dash + 1, "bcdfghjklmnpqrstvwxz2456789") >= suffix;
	return is_made_up ? (size_t)(dash - name) : length;
}

size_t workload_name_length(const char *pod)
{
	size_t length = length_without_suffix(pod, strlen(pod), 5, 5);
	/* A Deployment's pods have the hash of their template too. */
	return pod[length] ? length_without_suffix(pod, length, 6, 10) : length;
}

bool column_names_tasks(const struct column *column)
{
	return column_has_pids(column) || column_is(column, "process_name") ||
	       column_is(column, "thread_name") || column_is(column, "culprit_name");
}

bool column_varies_by_run(const struct column *column)
{
	static const char *const names[] = { "io_id",	       "call_id",      "wait_id",
					     "trace",	       "cgroup",       "container",
					     "disk",	       "volume",       "mount",
					     "min_offset",     "max_offset",   "pod",
					     "container_name", "container_pid" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (column_is(column, names[i]))
			return true;
	}
	return column->field.unit == UNIT_INSTANT;
}

bool column_has_pids(const struct column *column)
{
	return column_is(column, "process") || column_is(column, "submitter") ||
	       column_is(column, "parent") || column_is(column, "culprit") ||
	       column_is(column, "culprit_thread") || column_is(column, "via");
}

struct error *group_of_value(struct name_rules *rules, const struct column *column,
			     const char *value, const char **group)
{
	bool is_path = column_is(column, "path") || column_is(column, "path_tree") ||
		       column_is(column, "culprit_path") || column_is(column, "container_path");
	bool has_pid = column_has_pids(column) && !column_is(column, "culprit_thread");
	bool is_name = column_is(column, "process_name") || column_is(column, "culprit_name");
	*group = NULL;
	if (!rules->list.count || !(is_path || has_pid || is_name))
		return NULL;
	AUTO_FREE char *name = has_pid ? strndup(value, length_without_pid(value)) : NULL;
	if (has_pid && !name)
		return error_no_memory();
	struct name_group found;
	TRY(name_rules_group(rules, name ? name : value, is_path ? NAME_PATH : NAME_OTHER, &found));
	*group = found.name;
	return NULL;
}

struct renamer {
	struct name_rules *rules;
	const struct column *column;
};

static struct error *rename_value(void *target, const char *value, const char **renamed)
{
	struct renamer *renamer = target;
	return group_of_value(renamer->rules, renamer->column, value, renamed);
}

/* Rules go by the process's own name, so "name: role (pid)" joins that name's group. */
static struct error *rename_in_role(void *target, const char *value, const char **renamed)
{
	AUTO_FREE char *name = strndup(value, strcspn(value, ":"));
	return name ? rename_value(target, name, renamed) : error_no_memory();
}

struct error *rename_dataset(struct dataset *dataset, struct name_rules *rules)
{
	static const struct {
		const char *column;
		bit_set labels;
	} renamed[] = {
		{ "path", BIT(LABEL_PATH) | BIT(LABEL_PURPOSE) | BIT(LABEL_CULPRIT_PATH) |
				  BIT(LABEL_SHOWN_PATH) | BIT(LABEL_CONTAINER_PATH) },
		{ "process_name", BIT(LABEL_PROCESS_NAME) | BIT(LABEL_CULPRIT_NAME) },
		{ "process", BIT(LABEL_PROCESS) | BIT(LABEL_SUBMITTER) | BIT(LABEL_PARENT) |
				     BIT(LABEL_CULPRIT) },
	};
	for (size_t i = 0; rules->list.count && i < ARRAY_SIZE(renamed); i++)
		TRY(dataset_rename_labels(
			dataset, renamed[i].labels, rename_value,
			&(struct renamer){ rules,
					   column_named(TABLE_DISK_IO, renamed[i].column) }));
	if (!rules->list.count)
		return NULL;
	return dataset_rename_labels(
		dataset, BIT(LABEL_PROCESS_IN_ROLE) | BIT(LABEL_CULPRIT_IN_ROLE), rename_in_role,
		&(struct renamer){ rules, column_named(TABLE_DISK_IO, "process_name") });
}
