#include "top/viewpoint.h"

#include "base/memory_file.h"
#include "query/conditions.h"
#include "query/list.h"

#define ROWS_IN_A_GROUP 5
#define ROWS_IN_A_DIRECTORY 8

const struct grouping groupings[GROUPING_COUNT] = {
	{ 'p', "process,path" },	 { 'f', "path_tree,process" },
	{ 'c', "cgroup,process,path" },	 { 'd', "disk,process,path" },
	{ 't', "io_type,process,path" },
};

struct viewpoint viewpoint_new(const struct selection *selection,
			       const struct arrangement *arrangement, bool for_people)
{
	struct viewpoint viewpoint = { selection, *arrangement, .shows_all = !for_people };
	struct arrangement *given = &viewpoint.given;
	viewpoint.shows_all &= !given->top;
	given->interval_ns = 0;
	if (!given->by)
		given->by = given->single_ios ? "none" :
			    given->depth      ? "process,path_tree" :
						groupings[0].by;
	if (!given->columns && !given->single_ios) {
		given->columns = for_people ? NARROW_COLUMNS FURTHER_COLUMNS :
					      "count:rate," MAIN_COLUMNS FURTHER_COLUMNS;
		given->sort = given->sort ? given->sort : DEFAULT_SORT;
	}
	viewpoint.by = given->by;
	return viewpoint;
}

static struct error *put_descending(void *file, char *name)
{
	fprintf(file, "%s-%s", ftell(file) ? "," : "", name);
	return NULL;
}

static struct error *make_sort(const struct viewpoint *viewpoint, char **sort)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	const char *names = !viewpoint->sorts_by_name	       ? viewpoint->sort.text :
			    strcmp(viewpoint->by, "none") == 0 ? "io_id" :
								 viewpoint->by;
	if (viewpoint->descending)
		TRY(list_each(names, put_descending, memory.file));
	else
		fputs(names, memory.file);
	return memory_file_take(&memory, sort);
}

static struct error *make_condition(const struct viewpoint *viewpoint,
				    const struct arrangement *arrangement, char **sql)
{
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(plan_make(arrangement, &(struct plan_options){ .for_people = true }, &plan));
	TRY(memory_file_open(&memory));
	if (viewpoint->selection->where)
		fprintf(memory.file, "(%s\n) AND ", viewpoint->selection->where);
	putc('(', memory.file);
	put_search_condition(memory.file, &plan, viewpoint->filter);
	putc(')', memory.file);
	return memory_file_take(&memory, sql);
}

struct error *viewpoint_pivot(const struct viewpoint *viewpoint, const struct frame *frame,
			      bool for_people, struct pivot **result)
{
	struct arrangement arrangement = viewpoint->given;
	arrangement.by = viewpoint->by;
	if (viewpoint->shows_all)
		arrangement.top = 0;
	else if (!arrangement.top && text_starts_with(arrangement.by, "path_tree"))
		arrangement.top = arrangement.inner_top = ROWS_IN_A_DIRECTORY;
	else if (!arrangement.top)
		arrangement.inner_top = ROWS_IN_A_GROUP;
	AUTO_FREE char *sort = NULL;
	if (viewpoint->sorts_by_name || *viewpoint->sort.text) {
		TRY(make_sort(viewpoint, &sort));
		arrangement.sort = sort;
	}
	struct selection selection = *viewpoint->selection;
	AUTO_FREE char *condition = NULL;
	if (*viewpoint->filter) {
		TRY(make_condition(viewpoint, &arrangement, &condition));
		selection.where = condition;
	}
	return frame_pivot(frame, &selection, &arrangement, for_people, result);
}

static int grouping_index(const char *by)
{
	for (int i = 0; i < GROUPING_COUNT; i++) {
		if (strcmp(by, groupings[i].by) == 0)
			return i;
	}
	return -1;
}

void viewpoint_next_grouping(struct viewpoint *viewpoint)
{
	int next = grouping_index(viewpoint->by) + 1;
	bool is_given_next = next == GROUPING_COUNT && grouping_index(viewpoint->given.by) < 0;
	viewpoint->by = is_given_next ? viewpoint->given.by : groupings[next % GROUPING_COUNT].by;
}

int sorted_column(const struct plan *plan, bool *descending)
{
	const struct sort_term *term = plan->sort.count ? plan->sort.items : NULL;
	*descending = term && term->descending;
	if (!term || term->key)
		return NAME_COLUMN;
	return term->measure < plan->shown_count ? (int)term->measure : NO_COLUMN;
}

void viewpoint_sort_by(struct viewpoint *viewpoint, const struct plan *plan, int column,
		       bool descending)
{
	viewpoint->sorts_by_name = column == NAME_COLUMN;
	viewpoint->descending = descending;
	if (!viewpoint->sorts_by_name)
		viewpoint->sort = measure_spec(&plan->measures.items[column]);
}
