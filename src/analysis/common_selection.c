#include "analysis/common_selection.h"

#include "analysis/common_condition.h"
#include "analysis/namesakes.h"

static void drop_criterion(struct selection *selection, enum criterion criterion)
{
	vector_for_each(pattern, &selection->patterns[criterion].list)
		free(*pattern);
	selection->patterns[criterion].list.count = 0;
}

static struct error *choose_processes(const struct run *runs, size_t run_count,
				      const struct selection *selection,
				      struct namesakes *namesakes)
{
	struct selection processes = { 0 };
	processes.patterns[SELECT_PROCESS] = selection->patterns[SELECT_PROCESS];
	processes.patterns[SELECT_PID] = selection->patterns[SELECT_PID];
	TRY(namesakes_list(runs, run_count, task_id_of(column_named(TABLE_DISK_IO, "process")),
			   namesakes));
	for (size_t run = 0; run < run_count; run++) {
		AUTO_FILTERS struct filters filters = { 0 };
		TRY(filters_make(runs[run].dataset, &processes, &filters));
		vector_for_each(task, &namesakes->tasks) {
			if (task->run == run)
				task->is_chosen =
					filters.list.items[0].context_passes[task->context];
		}
	}
	return NULL;
}

static struct error *match_processes(const struct run *runs, size_t run_count,
				     struct selection *selection, enum choice_fit *fit,
				     struct remarks *remarks)
{
	*fit = CHOICE_IS_ALIKE;
	if (!selection->patterns[SELECT_PROCESS].list.count &&
	    !selection->patterns[SELECT_PID].list.count)
		return NULL;
	AUTO_NAMESAKES struct namesakes namesakes = { 0 };
	AUTO_POOL struct pool globs = { 0 };
	TRY(choose_processes(runs, run_count, selection, &namesakes));
	TRY(namesakes_judge(&namesakes, run_count, fit));
	if (*fit != CHOICE_NEEDS_NAMES)
		return NULL;
	TRY(namesakes_chosen_globs(&namesakes, &globs));
	drop_criterion(selection, SELECT_PROCESS);
	drop_criterion(selection, SELECT_PID);
	vector_for_each(glob, &globs.texts) {
		TRY(selection_add(selection, SELECT_PROCESS, *glob));
		TRY(ADD_REMARK(
			remarks,
			"pids differ from run to run, so every process named '%s' is compared",
			*glob));
	}
	return NULL;
}

static bool has_mark(const struct run *run, const char *text)
{
	vector_for_each(mark, &run->dataset->sources.items[0].facts->marks) {
		if (strcmp(mark->text, text) == 0)
			return true;
	}
	return false;
}

static const char *if_common_mark(const struct run *runs, size_t run_count, const char *text)
{
	for (size_t run = 0; text && run < run_count; run++) {
		if (!has_mark(&runs[run], text))
			return NULL;
	}
	return text;
}

struct error *common_selection_make(const struct run *runs, size_t run_count,
				    const struct selection *given, struct common_selection *common,
				    struct remarks *remarks)
{
	struct selection *selection = &common->selection, *wider = &common->wider;
	struct common_condition condition = { 0 };
	enum choice_fit fit;
	TRY(selection_copy(selection, given));
	TRY(match_processes(runs, run_count, selection, &fit, remarks));
	if (given->where)
		TRY(common_condition_make(runs, run_count, given, &condition));
	if (condition.predicate) {
		selection_drop_condition(selection);
		TRY(selection_add_predicate(selection, condition.predicate));
		TRY(ADD_REMARK(remarks,
			       "pids and tids differ from run to run, so --where is taken as: %s",
			       selection->where));
	}

	TRY(selection_copy(wider, selection));
	wider->from = if_common_mark(runs, run_count, given->from);
	wider->to = if_common_mark(runs, run_count, given->to);
	common->has_seconds = wider->from != given->from || wider->to != given->to;
	if (wider->patterns[SELECT_CGROUP].list.count) {
		drop_criterion(wider, SELECT_CGROUP);
		common->run_specific = "cgroup";
	}
	if (fit == CHOICE_IS_NAMELESS) {
		drop_criterion(wider, SELECT_PROCESS);
		drop_criterion(wider, SELECT_PID);
		common->run_specific = "pid";
	}
	if (condition.run_specific) {
		selection_drop_condition(wider);
		common->run_specific = condition.run_specific;
	}
	return NULL;
}

void common_selection_free(struct common_selection *common)
{
	selection_free(&common->selection);
	selection_free(&common->wider);
}
