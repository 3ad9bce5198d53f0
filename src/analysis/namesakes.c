#include "analysis/namesakes.h"

#include "analysis/renaming.h"
#include "base/memory_file.h"

const struct task_id *task_id_of(const struct column *column)
{
	/* Names are here too, since a kernel worker's has a number in it. */
	static const struct task_id ids[] = {
		{ "pid", "process_name" },
		{ "process", "process_name" },
		{ "process_name", "process_name" },
		{ "tid", "thread_name" },
		{ "thread_name", "thread_name" },
		{ "submitter", "submitter" },
		{ "parent", "parent" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		if (column_is(column, ids[i].column))
			return &ids[i];
	}
	return NULL;
}

static struct error *add_glob(struct pool *globs, const char *text, bool has_pid, int64_t *glob)
{
	size_t whole = !text ? 0 : has_pid ? length_without_pid(text) : strlen(text);
	*glob = UNKNOWN;
	if (!whole)
		return NULL;
	size_t length = stable_name_length(text, whole);
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	AUTO_FREE char *made = NULL;
	TRY(memory_file_open(&memory));
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\\')
			fputs("[\\\\]", memory.file);
		else
			fprintf(memory.file, strchr("*?[", text[i]) ? "[%c]" : "%c", text[i]);
	}
	if (length < whole)
		fprintf(memory.file, "%c*", text[length]);
	else if (text[whole])
		fputs(" (*)", memory.file);
	TRY(memory_file_take(&memory, &made));
	return pool_add(globs, made, glob);
}

static struct error *list_run(struct dataset *dataset, size_t run, const struct task_id *id,
			      struct namesakes *namesakes)
{
	const struct column *column = column_named(TABLE_DISK_IO, id->column);
	const struct column *name = column_named(TABLE_DISK_IO, id->name_column);
	TRY(dataset_load_labels(dataset, column->needs.labels | name->needs.labels));
	const struct labels *labels = &dataset->sources.items[0].labels;
	AUTO_MAP struct map seen = MAP_OF(int64_t[2], bool);
	for (size_t context = 0; context < dataset->sources.items[0].facts->context_count;
	     context++) {
		const int64_t key[] = { labels->values[column->slot][context],
					labels->values[name->slot][context] };
		bool added;
		if (!map_put(&seen, key, &added))
			return error_no_memory();
		if (!added || !known(key[0]))
			continue;
		struct task task = { run, context };
		TRY(add_glob(&namesakes->globs, pool_text(&dataset->texts, key[1]),
			     column_has_pids(name), &task.glob));
		TRY(vector_push(&namesakes->tasks, task));
	}
	return NULL;
}

struct error *namesakes_list(const struct run *runs, size_t run_count, const struct task_id *id,
			     struct namesakes *namesakes)
{
	for (size_t run = 0; run < run_count; run++)
		TRY(list_run(runs[run].dataset, run, id, namesakes));
	return NULL;
}

void namesakes_free(struct namesakes *namesakes)
{
	vector_free(&namesakes->tasks);
	pool_free(&namesakes->globs);
}

struct error *namesakes_judge(const struct namesakes *namesakes, size_t run_count,
			      enum choice_fit *fit)
{
	/* By glob, then run. */
	AUTO_FREE size_t *chosen =
		calloc(namesakes->globs.texts.count * run_count + 1, sizeof(*chosen));
	if (!chosen)
		return error_no_memory();
	*fit = CHOICE_IS_NAMELESS;
	vector_for_each(task, &namesakes->tasks) {
		if (task->is_chosen && !known(task->glob))
			return NULL;
		if (task->is_chosen)
			chosen[task->glob * run_count + task->run]++;
	}
	*fit = CHOICE_IS_ALIKE;
	vector_for_each(task, &namesakes->tasks) {
		if (task->is_chosen || !known(task->glob))
			continue;
		const size_t *counts = &chosen[task->glob * run_count];
		for (size_t run = 0; run < run_count; run++) {
			if (counts[run] > counts[task->run])
				*fit = CHOICE_NEEDS_NAMES;
		}
	}
	return NULL;
}

struct error *namesakes_chosen_globs(const struct namesakes *namesakes, struct pool *globs)
{
	vector_for_each(task, &namesakes->tasks) {
		if (task->is_chosen)
			TRY(pool_add(globs, pool_text(&namesakes->globs, task->glob),
				     &(int64_t){ 0 }));
	}
	return NULL;
}
