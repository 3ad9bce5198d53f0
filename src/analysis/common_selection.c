#include "analysis/common_selection.h"

#include "analysis/renaming.h"
#include "base/memory_file.h"
#include "query/command_line.h"

/* A column that tells tasks of one name apart. */
struct task_id {
	const char *column, *name_column;
};

/* One value of the column in one run. */
struct task {
	size_t run, context; /* one of those that have the value */
	int64_t glob;	     /* matches its name in any run; UNKNOWN if it has none */
	bool is_chosen;
};

struct task_set {
	VECTOR(struct task) tasks;
	struct pool globs; /* for fnmatch() and for SQL alike */
};

enum choice_fit {
	CHOICE_IS_ALIKE,    /* each run has as many of each name chosen, or all that it has */
	CHOICE_NEEDS_NAMES, /* it leaves out of one run what it takes from another */
	CHOICE_IS_NAMELESS, /* some chosen task has no name to go by */
};

/* NULL if the column is no such one. */
static const struct task_id *task_id_of(const struct column *column)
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
		{ "culprit", "culprit_name" },
		{ "culprit_name", "culprit_name" },
		{ "culprit_thread", "culprit_thread" },
		{ "via", "via" },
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

static struct error *list_run(const struct comparison *comparison, size_t run,
			      const struct task_id *id, struct task_set *set)
{
	struct dataset *dataset = comparison->runs.items[run].dataset;
	const struct column *column = column_named(comparison->selection.table, id->column);
	const struct column *name = column_named(comparison->selection.table, id->name_column);
	TRY(dataset_load_labels(dataset, column->needs.labels | name->needs.labels));
	const struct labels *labels = &dataset->sources.items[0].labels;
	AUTO_MAP struct map seen = MAP_OF(int64_t[2], bool);
	for (size_t context = 0; context < dataset->sources.items[0].facts->context_count;
	     context++) {
		const int64_t key[] = { labels->values[column->slots.first][context],
					labels->values[name->slots.first][context] };
		bool added;
		if (!map_put(&seen, key, &added))
			return error_no_memory();
		if (!added || !known(key[0]))
			continue;
		struct task task = { run, context };
		TRY(add_glob(&set->globs, pool_text(&dataset->texts, key[1]), column_has_pids(name),
			     &task.glob));
		TRY(vector_push(&set->tasks, task));
	}
	return NULL;
}

static struct error *list_tasks(struct comparison *comparison, const struct task_id *id,
				struct task_set *set)
{
	for (size_t run = 0; run < comparison->runs.count; run++)
		TRY(list_run(comparison, run, id, set));
	return NULL;
}

static void task_set_free(struct task_set *set)
{
	vector_free(&set->tasks);
	pool_free(&set->globs);
}
#define AUTO_TASK_SET __attribute__((cleanup(task_set_free)))

static struct error *judge_choice(const struct task_set *set, size_t run_count,
				  enum choice_fit *fit)
{
	/* By glob, then run. */
	AUTO_FREE size_t *chosen = calloc(set->globs.texts.count * run_count + 1, sizeof(*chosen));
	if (!chosen)
		return error_no_memory();
	*fit = CHOICE_IS_NAMELESS;
	vector_for_each(task, &set->tasks) {
		if (task->is_chosen && !known(task->glob))
			return NULL;
		if (task->is_chosen)
			chosen[task->glob * run_count + task->run]++;
	}
	*fit = CHOICE_IS_ALIKE;
	vector_for_each(task, &set->tasks) {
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

static struct error *add_chosen_globs(const struct task_set *set, struct pool *globs)
{
	vector_for_each(task, &set->tasks) {
		if (task->is_chosen)
			TRY(pool_add(globs, pool_text(&set->globs, task->glob), &(int64_t){ 0 }));
	}
	return NULL;
}

struct rewriter {
	struct comparison *comparison;
	VECTOR(struct predicate *) tests; /* of columns; NULL once judged */
	bool has_changed;
	const char *run_specific;
};

static struct error *list_tests(struct rewriter *rewriter, struct predicate *predicate)
{
	for (struct predicate *next = predicate->first_operand; next; next = next->next)
		TRY(list_tests(rewriter, next));
	return predicate->column ? vector_push(&rewriter->tests, predicate) : NULL;
}

static bool is_range(const struct predicate *test)
{
	return test->test < TEST_IS && test->test != TEST_EQUAL && test->test != TEST_UNEQUAL;
}

/* Chooses the tasks that the test names, whether to take them or to leave them out. */
static struct error *choose_tested(const struct rewriter *rewriter, const struct predicate *test,
				   struct task_set *set)
{
	for (size_t run = 0; run < rewriter->comparison->runs.count; run++) {
		struct dataset *dataset = rewriter->comparison->runs.items[run].dataset;
		AUTO(predicate_free) struct predicate *prepared = NULL;
		TRY(predicate_prepare(test, dataset, dataset->sources.items,
				      &(struct predicate_needs){ 0 }, &prepared));
		vector_for_each(task, &set->tasks) {
			struct io_row row = { .field[IO_CONTEXT] = (int64_t)task->context };
			task->is_chosen |=
				task->run == run &&
				predicate_truth(prepared, &dataset->texts, dataset->sources.items,
						&row) ==
					(test->test == TEST_UNEQUAL ? IS_FALSE : IS_TRUE);
		}
	}
	return NULL;
}

/* Turns a test of ids into one of the names of the tasks that it chooses. */
static struct error *test_names_instead(struct rewriter *rewriter, struct predicate *test,
					struct task_set *set)
{
	const struct column *name = column_named(rewriter->comparison->selection.table,
						 task_id_of(test->column)->name_column);
	AUTO_POOL struct pool globs = { 0 };
	AUTO(predicate_free) struct predicate *names = NULL;
	vector_for_each(task, &set->tasks)
		task->is_chosen = false;
	TRY(choose_tested(rewriter, test, set));
	TRY(add_chosen_globs(set, &globs));
	vector_for_each(glob, &globs.texts)
		TRY(predicate_add(&names, TEST_OR, predicate_text(name, TEST_GLOB, *glob)));
	if (!names)
		return NULL;
	/* IS is never NULL. */
	if (test->test == TEST_IS || test->test == TEST_UNEQUAL)
		TRY(predicate_finish(
			predicate_wrap(test->test == TEST_IS ? TEST_IS_TRUE : TEST_NOT, names),
			&names));
	struct predicate old = *test;
	*test = *names;
	test->next = TAKE(old.next);
	*names = old;
	rewriter->has_changed = true;
	return NULL;
}

static bool names_tasks(const struct predicate *test, const struct task_id *id)
{
	return test && task_id_of(test->column) == id && !is_range(test);
}

/* The tests of one column are judged together: one may name the base's pid, and one the test's. */
static struct error *rewrite_column(struct rewriter *rewriter, const struct task_id *id)
{
	AUTO_TASK_SET struct task_set set = { 0 };
	enum choice_fit fit = CHOICE_IS_ALIKE;
	TRY(list_tasks(rewriter->comparison, id, &set));
	vector_for_each(test, &rewriter->tests) {
		if (names_tasks(*test, id))
			TRY(choose_tested(rewriter, *test, &set));
	}
	TRY(judge_choice(&set, rewriter->comparison->runs.count, &fit));
	if (fit == CHOICE_IS_NAMELESS)
		rewriter->run_specific = id->column;
	vector_for_each(test, &rewriter->tests) {
		if (!names_tasks(*test, id))
			continue;
		if (fit == CHOICE_NEEDS_NAMES)
			TRY(test_names_instead(rewriter, *test, &set));
		*test = NULL;
	}
	return NULL;
}

static struct error *rewrite(struct rewriter *rewriter, struct predicate *predicate)
{
	enum table_id table = rewriter->comparison->selection.table;
	TRY(list_tests(rewriter, predicate));
	vector_for_each(test, &rewriter->tests) {
		if (!*test)
			continue;
		const struct column *column = (*test)->column;
		const struct task_id *id = task_id_of(column);
		if (column == id_column(table))
			return error_usage(
				"--where: each trace numbers its own %ss, so %s would select "
				"unlike ones; select by name, or with marks as --from and --to",
				trace_tables[table].noun, column->field.name);
		if (id ? is_range(*test) : column_varies_by_run(column))
			rewriter->run_specific = column->field.name;
		else if (id)
			TRY(rewrite_column(rewriter, id));
	}
	return NULL;
}

static void note_column(void *target, const char *table, const char *name)
{
	(void)table;
	const struct column *column = NULL;
	for (int i = 0; !column && i < TABLE_COUNT; i++)
		column = column_named(i, name);
	if (column && (column_varies_by_run(column) || task_id_of(column)))
		*(const char **)target = column->field.name;
}

/* Makes --where go by names in place of ids. *run_specific is a column that still ties it to a run.
 */
static struct error *match_condition(struct comparison *comparison, const char **run_specific)
{
	struct selection *selection = &comparison->selection;
	AUTO(predicate_free) struct predicate *predicate = NULL;
	TRY(condition_columns(comparison->runs.items->dataset->sources.items[0].trace, selection,
			      note_column, run_specific));
	TRY(selection_predicate(selection, &predicate));
	/* Only the plainer forms can be taken apart. */
	if (!*run_specific || !predicate)
		return NULL;
	struct rewriter rewriter = { comparison };
	struct error *error = rewrite(&rewriter, predicate);
	vector_free(&rewriter.tests);
	TRY(error);
	*run_specific = rewriter.run_specific;
	if (!rewriter.has_changed)
		return NULL;
	selection_drop_condition(selection);
	TRY(selection_add_predicate(selection, TAKE(predicate)));
	return ADD_REMARK(&comparison->warnings,
			  "pids and tids differ from run to run, so --where is taken as: %s",
			  selection->where);
}

static void drop_criterion(struct selection *selection, enum criterion criterion)
{
	vector_for_each(pattern, &selection->patterns[criterion].list)
		free(*pattern);
	selection->patterns[criterion].list.count = 0;
}

/* The options that select processes in one role, and the column that has those. */
struct role {
	const char *column, *id;
	enum criterion by_name, by_pid;
};

static const struct role roles[] = {
	{ "process", "pid", SELECT_PROCESS, SELECT_PID },
	{ "culprit", "pid", SELECT_CULPRIT, SELECT_CULPRIT },
	{ "tid", "tid", SELECT_THREAD, SELECT_TID },
};

static void drop_role(struct selection *selection, const struct role *role)
{
	drop_criterion(selection, role->by_name);
	drop_criterion(selection, role->by_pid);
}

static struct error *choose_processes(struct comparison *comparison, const struct role *role,
				      struct task_set *set)
{
	const struct selection *selection = &comparison->selection;
	struct selection processes = { .table = selection->table };
	processes.patterns[role->by_name] = selection->patterns[role->by_name];
	processes.patterns[role->by_pid] = selection->patterns[role->by_pid];
	TRY(list_tasks(comparison, task_id_of(column_named(selection->table, role->column)), set));
	for (size_t run = 0; run < comparison->runs.count; run++) {
		AUTO_FILTERS struct filters filters = { 0 };
		TRY(filters_make(comparison->runs.items[run].dataset, &processes, &filters));
		vector_for_each(task, &set->tasks) {
			if (task->run == run)
				task->is_chosen =
					filters.list.items[0].context_passes[task->context];
		}
	}
	return NULL;
}

static struct error *match_processes(struct comparison *comparison, const struct role *role,
				     enum choice_fit *fit)
{
	struct selection *selection = &comparison->selection;
	*fit = CHOICE_IS_ALIKE;
	if (!selection->patterns[role->by_name].list.count &&
	    !selection->patterns[role->by_pid].list.count)
		return NULL;
	AUTO_TASK_SET struct task_set set = { 0 };
	AUTO_POOL struct pool globs = { 0 };
	TRY(choose_processes(comparison, role, &set));
	TRY(judge_choice(&set, comparison->runs.count, fit));
	if (*fit != CHOICE_NEEDS_NAMES)
		return NULL;
	TRY(add_chosen_globs(&set, &globs));
	drop_role(selection, role);
	vector_for_each(glob, &globs.texts) {
		TRY(selection_add(selection, role->by_name, *glob));
		TRY(ADD_REMARK(&comparison->warnings,
			       "%ss differ from run to run, so every %s named '%s' is compared",
			       role->id, criterion_options[role->by_name], *glob));
	}
	return NULL;
}

static const char *if_common_mark(struct comparison *comparison, const char *text)
{
	vector_for_each(run, &comparison->runs) {
		bool has_mark = false;
		vector_for_each(mark, &run->dataset->sources.items[0].facts->marks)
			has_mark |= text && strcmp(mark->text, text) == 0;
		if (!has_mark)
			return NULL;
	}
	return text;
}

struct error *common_selection_make(struct comparison *comparison, const struct selection *given,
				    struct common_selection *common)
{
	struct selection *selection = &comparison->selection, *wider = common->wider;
	const char *condition_column = NULL;
	enum choice_fit fits[ARRAY_SIZE(roles)];
	TRY(selection_check(given));
	TRY(selection_copy(selection, given));
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		TRY(match_processes(comparison, &roles[i], &fits[i]));
	TRY(match_condition(comparison, &condition_column));

	TRY(selection_copy(wider, selection));
	wider->from = if_common_mark(comparison, given->from);
	wider->to = if_common_mark(comparison, given->to);
	common->has_seconds = wider->from != given->from || wider->to != given->to;
	/* Runtimes and Kubernetes make up a part of these names. */
	static const enum criterion made_up[] = { SELECT_CGROUP, SELECT_CONTAINER, SELECT_POD };
	for (size_t i = 0; i < ARRAY_SIZE(made_up); i++) {
		if (!wider->patterns[made_up[i]].list.count)
			continue;
		drop_criterion(wider, made_up[i]);
		common->run_specific = criterion_options[made_up[i]];
	}
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (fits[i] != CHOICE_IS_NAMELESS)
			continue;
		drop_role(wider, &roles[i]);
		common->run_specific = roles[i].id;
	}
	if (condition_column) {
		selection_drop_condition(wider);
		common->run_specific = condition_column;
	}
	return NULL;
}
