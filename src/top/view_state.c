#include "top/view_state.h"

#include "base/memory_file.h"
#include "query/conditions.h"
#include "query/list.h"

#define ROWS_IN_A_GROUP 5
#define ROWS_IN_A_DIRECTORY 8

#define WAIT_COLUMNS "wait_time,count,wait_time:max,culprit_time,culprit_size"

struct grouping {
	char key; /* that chooses it */
	const char *by;
};

static const struct grouping io_groupings[] = {
	{ 'p', "process,path" },
	{ 'f', "path_tree,process" },
	{ 'c', "cgroup,process,path" },
	{ 'd', "disk,process,path" },
	{ 't', "io_type,process,path" },
	{ 'n', "container_name,process,container_path" },
	{ 'o', "pod_namespace,pod,container_name" },
	{ 0 },
};

static const struct grouping wait_groupings[] = {
	{ 'p', "process,reason,culprit" },
	{ 'b', "culprit,culprit_path,process" },
	{ 'f', "path_tree,process,reason" },
	{ 'c', "cgroup,process,reason" },
	{ 'd', "disk,process,reason" },
	{ 't', "reason,process,culprit" },
	{ 'n', "container_name,process,reason" },
	{ 'o', "pod_namespace,pod,reason" },
	{ 0 },
};

static const struct grouping *groupings_of(const struct view_state *view)
{
	return view->table == TABLE_IO_WAIT ? wait_groupings : io_groupings;
}

struct view_state view_state_new(const struct selection *selection, enum table_id table,
				 const struct arrangement *arrangement, bool for_people)
{
	struct view_state view = { selection, table, *arrangement, .shows_all = !for_people };
	struct arrangement *given = &view.given;
	view.shows_all &= !given->top;
	given->interval_ns = 0;
	if (!given->by)
		given->by = given->single_ios ? "none" :
			    given->depth      ? "process,path_tree" :
						groupings_of(&view)->by;
	if (!given->columns && !given->single_ios && table == TABLE_IO_WAIT) {
		given->columns = WAIT_COLUMNS;
		given->sort = given->sort ? given->sort : "-wait_time";
	} else if (!given->columns && !given->single_ios) {
		given->columns = for_people ? NARROW_COLUMNS FURTHER_COLUMNS :
					      "count:rate," MAIN_COLUMNS FURTHER_COLUMNS;
		given->sort = given->sort ? given->sort : DEFAULT_SORT;
	}
	view.by = given->by;
	return view;
}

static struct error *put_descending(void *file, char *name)
{
	fprintf(file, "%s-%s", ftell(file) ? "," : "", name);
	return NULL;
}

static struct error *make_sort(const struct view_state *view, char **sort)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	const char *id = view->table == TABLE_IO_WAIT ? "wait_id" : "io_id";
	const char *names = !view->sorts_by_name	  ? view->sort.text :
			    strcmp(view->by, "none") == 0 ? id :
							    view->by;
	if (view->descending)
		TRY(list_each(names, put_descending, memory.file));
	else
		fputs(names, memory.file);
	return memory_file_take(&memory, sort);
}

struct error *view_state_pivot(const struct view_state *view, const struct interval *interval,
			       bool for_people, struct pivot **result)
{
	struct arrangement arrangement = view->given;
	arrangement.by = view->by;
	if (view->shows_all)
		arrangement.top = 0;
	else if (!arrangement.top && text_starts_with(arrangement.by, "path_tree"))
		arrangement.top = arrangement.inner_top = ROWS_IN_A_DIRECTORY;
	else if (!arrangement.top)
		arrangement.inner_top = ROWS_IN_A_GROUP;
	AUTO_FREE char *sort = NULL;
	if (view->sorts_by_name || *view->sort.text) {
		TRY(make_sort(view, &sort));
		arrangement.sort = sort;
	}
	__attribute__((cleanup(selection_free))) struct selection selection = { 0 };
	TRY(selection_copy(&selection, view->selection));
	selection.table = view->table;
	if (*view->filter)
		TRY(selection_add_search(&selection, &arrangement, view->filter));
	return interval_pivot(interval, &selection, &arrangement, for_people, result);
}

bool view_state_group_by_key(struct view_state *view, int key)
{
	const struct grouping *grouping = groupings_of(view);
	while (grouping->by && grouping->key != key)
		grouping++;
	view->by = grouping->by ? grouping->by : view->by;
	return grouping->by;
}

static const struct grouping *find_grouping(const struct view_state *view, const char *by)
{
	for (const struct grouping *grouping = groupings_of(view); grouping->by; grouping++) {
		if (strcmp(by, grouping->by) == 0)
			return grouping;
	}
	return NULL;
}

void view_state_next_grouping(struct view_state *view)
{
	const struct grouping *present = find_grouping(view, view->by);
	if (present && present[1].by)
		view->by = present[1].by;
	else if (present && !find_grouping(view, view->given.by))
		view->by = view->given.by;
	else
		view->by = groupings_of(view)->by;
}

int sorted_column(const struct plan *plan, bool *descending)
{
	const struct sort_term *term = plan->sort.count ? plan->sort.items : NULL;
	*descending = term && term->descending;
	if (!term || term->key)
		return NAME_COLUMN;
	return term->measure < plan->shown_count ? (int)term->measure : NO_COLUMN;
}

void view_state_sort_by(struct view_state *view, const struct plan *plan, int column,
			bool descending)
{
	view->sorts_by_name = column == NAME_COLUMN;
	view->descending = descending;
	if (!view->sorts_by_name)
		view->sort = measure_spec(&plan->measures.items[column]);
}
