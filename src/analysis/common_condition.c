#include "analysis/common_condition.h"

#include "analysis/namesakes.h"
#include "analysis/renaming.h"

struct rewriter {
	const struct run *runs;
	size_t run_count;
	VECTOR(struct predicate *) tests; /* of columns; NULL once judged */
	bool has_changed;
	const char *run_specific;
};

static void rewriter_free(struct rewriter *rewriter)
{
	vector_free(&rewriter->tests);
}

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
				   struct namesakes *namesakes)
{
	for (size_t run = 0; run < rewriter->run_count; run++) {
		struct dataset *dataset = rewriter->runs[run].dataset;
		AUTO(predicate_free) struct predicate *prepared = NULL;
		TRY(predicate_prepare(test, dataset, dataset->sources.items,
				      &(struct predicate_needs){ 0 }, &prepared));
		vector_for_each(task, &namesakes->tasks) {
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
					struct namesakes *namesakes)
{
	const struct column *name =
		column_named(TABLE_DISK_IO, task_id_of(test->column)->name_column);
	AUTO_POOL struct pool globs = { 0 };
	AUTO(predicate_free) struct predicate *names = NULL;
	vector_for_each(task, &namesakes->tasks)
		task->is_chosen = false;
	TRY(choose_tested(rewriter, test, namesakes));
	TRY(namesakes_chosen_globs(namesakes, &globs));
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
	AUTO_NAMESAKES struct namesakes namesakes = { 0 };
	enum choice_fit fit;
	TRY(namesakes_list(rewriter->runs, rewriter->run_count, id, &namesakes));
	vector_for_each(test, &rewriter->tests) {
		if (names_tasks(*test, id))
			TRY(choose_tested(rewriter, *test, &namesakes));
	}
	TRY(namesakes_judge(&namesakes, rewriter->run_count, &fit));
	if (fit == CHOICE_IS_NAMELESS)
		rewriter->run_specific = id->column;
	vector_for_each(test, &rewriter->tests) {
		if (!names_tasks(*test, id))
			continue;
		if (fit == CHOICE_NEEDS_NAMES)
			TRY(test_names_instead(rewriter, *test, &namesakes));
		*test = NULL;
	}
	return NULL;
}

static struct error *rewrite(struct rewriter *rewriter)
{
	vector_for_each(test, &rewriter->tests) {
		if (!*test)
			continue;
		const struct column *column = (*test)->column;
		const struct task_id *id = task_id_of(column);
		if (column == id_column(TABLE_DISK_IO))
			return error_usage(
				"--where: each trace numbers its own I/Os, so io_id would select "
				"unlike ones; select by name, or with marks as --from and --to");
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
	const struct column *column = column_named(TABLE_DISK_IO, name);
	if (column && (column_varies_by_run(column) || task_id_of(column)))
		((struct common_condition *)target)->run_specific = column->field.name;
}

struct error *common_condition_make(const struct run *runs, size_t run_count,
				    const struct selection *selection,
				    struct common_condition *condition)
{
	AUTO(predicate_free) struct predicate *predicate = NULL;
	TRY(condition_columns(runs->dataset->sources.items[0].trace, selection, note_column,
			      condition));
	TRY(selection_predicate(selection, &predicate));
	/* Only the plainer forms can be taken apart. */
	if (!condition->run_specific || !predicate)
		return NULL;
	__attribute__((cleanup(rewriter_free))) struct rewriter rewriter = { runs, run_count };
	TRY(list_tests(&rewriter, predicate));
	TRY(rewrite(&rewriter));
	*condition = (struct common_condition){ rewriter.has_changed ? TAKE(predicate) : NULL,
						rewriter.run_specific };
	return NULL;
}
