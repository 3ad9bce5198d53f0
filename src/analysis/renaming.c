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

bool column_names_tasks(const struct column *column)
{
	return column_has_pids(column) || column_is(column, "process_name") ||
	       column_is(column, "thread_name");
}

bool column_varies_by_run(const struct column *column)
{
	static const char *const names[] = { "io_id",  "trace", "cgroup",     "container", "disk",
					     "volume", "mount", "min_offset", "max_offset" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (column_is(column, names[i]))
			return true;
	}
	return column->field.unit == UNIT_INSTANT;
}

bool column_has_pids(const struct column *column)
{
	return column_is(column, "process") || column_is(column, "submitter") ||
	       column_is(column, "parent");
}

struct error *group_of_value(struct name_rules *rules, const struct column *column,
			     const char *value, const char **group)
{
	bool is_path = column_is(column, "path") || column_is(column, "path_tree");
	bool has_pid = column_has_pids(column);
	*group = NULL;
	if (!rules->list.count || !(is_path || has_pid || column_is(column, "process_name")))
		return NULL;
	AUTO_FREE char *name = has_pid ? strndup(value, length_without_pid(value)) : NULL;
	if (has_pid && !name)
		return error_no_memory();
	struct name_group found;
	TRY(name_rules_group(rules, name ? name : value, is_path ? NAME_PATH : NAME_OTHER, &found));
	*group = found.name;
	return NULL;
}

/* Each is tried on every other. */
#define MAX_BRACKETED_NAMES 1000

struct renamer {
	struct name_rules *rules;
	const struct column *column;
	struct pool bracketed; /* new names such as [logs], which no glob of --path takes */
};

static struct error *rename_value(void *target, const char *value, const char **renamed)
{
	struct renamer *renamer = target;
	TRY(group_of_value(renamer->rules, renamer->column, value, renamed));
	if (*renamed && **renamed == '[')
		TRY(pool_add(&renamer->bracketed, *renamed, &(int64_t){ 0 }));
	return NULL;
}

#define PATH_LABELS (BIT(LABEL_PATH) | BIT(LABEL_PLACE))
#define PROCESS_LABELS (BIT(LABEL_PROCESS) | BIT(LABEL_PROCESS_NAME))

static struct error *rename_all(struct dataset *dataset, struct renamer *renamer,
				struct selection *selection)
{
	static const struct {
		const char *column;
		uint32_t labels;
	} renamed[] = {
		{ "path", PATH_LABELS },
		{ "process_name", BIT(LABEL_PROCESS_NAME) },
		{ "process", BIT(LABEL_PROCESS) | BIT(LABEL_SUBMITTER) | BIT(LABEL_PARENT) },
	};
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++) {
		renamer->column = column_named(TABLE_DISK_IO, renamed[i].column);
		TRY(dataset_rename_labels(dataset, renamed[i].labels, rename_value, renamer));
	}
	/* Only what was selected still has names, so any name will do. */
	if (selection->patterns[SELECT_PROCESS].list.count)
		TRY(selection_add(selection, SELECT_PROCESS, "*"));
	if (!selection->patterns[SELECT_PATH].list.count)
		return NULL;
	if (renamer->bracketed.texts.count > MAX_BRACKETED_NAMES)
		return error_usage(
			"--group-pats: with --path, at most %d groups may begin with '['; begin their names with something else",
			MAX_BRACKETED_NAMES);
	TRY(selection_add(selection, SELECT_PATH, "*"));
	vector_for_each(name, &renamer->bracketed.texts)
		TRY(selection_add(selection, SELECT_PATH, *name));
	return NULL;
}

struct error *rename_dataset(struct dataset *dataset, struct name_rules *rules,
			     struct selection *selection)
{
	if (!rules->list.count)
		return NULL;
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(dataset, selection, &filters));
	TRY(dataset_load_labels(dataset, PATH_LABELS | PROCESS_LABELS));
	vector_for_each(filter, &filters.list) {
		if (filter->admits)
			source_forget_labels(filter->source, PATH_LABELS | PROCESS_LABELS,
					     filter->admits);
	}
	struct renamer renamer = { rules };
	struct error *error = rename_all(dataset, &renamer, selection);
	pool_free(&renamer.bracketed);
	return error;
}
