/* The selection of a finding's summary. Plain options where they are exact, and else SQL. */
#include <inttypes.h>

#include "explain/topic.h"
#include "query/list.h"
#include "query/patterns.h"
#include "store/database.h"

struct error *select_equal(struct selection *selection, const char *column, const char *text)
{
	AUTO(sqlite3_free) char *sql = sqlite3_mprintf("%s IS %Q", column, text);
	return sql ? selection_add_condition(selection, sql) : error_no_memory();
}

/* An option that is given twice offers alternatives, so one that the user gave cannot narrow. */
struct error *select_name(struct selection *selection, enum criterion criterion, const char *column,
			  const char *text)
{
	const struct patterns *given = &selection->patterns[criterion];
	if (!text || !*text || strpbrk(text, "*?[\\,"))
		return select_equal(selection, column, text);
	if (!given->list.count)
		return selection_add(selection, criterion, text);
	if (given->list.count == 1 && strcmp(given->list.items[0], text) == 0)
		return NULL;
	return select_equal(selection, column, text);
}

struct error *select_process(struct explanation *explanation, struct selection *selection,
			     uint32_t process)
{
	const struct named_process *named = &explanation->names.processes.items[process];
	/* With no pid, the label is a name that others may have too. */
	if (named->label == named->name)
		return select_equal(selection, "process", named->label);
	return select_name(selection, SELECT_PROCESS, "process", named->label);
}

struct error *select_processes(struct explanation *explanation, struct selection *selection,
			       const uint32_t *processes, size_t count)
{
	const char *sql = "";
	for (size_t i = 0; i < count; i++) {
		AUTO(sqlite3_free)
		char *test =
			sqlite3_mprintf("process IS %Q", process_label(explanation, processes[i]));
		if (!test)
			return error_no_memory();
		sql = phrase(explanation, "%s%s%s", sql, i ? " OR " : "", test);
	}
	return selection_add_condition(selection, sql);
}

struct error *select_place(struct explanation *explanation, struct selection *selection,
			   uint32_t place, enum io_kind kind)
{
	const char *path = place_path(&explanation->names, place);
	/* --path would take in all that lies beneath a directory, and a container's namesake. */
	if (path && path[0] == '/' && kind == KIND_DATA && !explanation->names.has_container_files)
		return select_name(selection, SELECT_PATH, "path", path);
	bool is_containers = path && text_starts_with(path, CONTAINER_MARK);
	bool has_any_path = !path && kind == KIND_METADATA;
	if (!has_any_path)
		TRY(select_equal(selection, "path", is_containers ? NULL : path));
	if (is_containers || (!path && !has_any_path && explanation->names.has_container_files))
		TRY(select_equal(selection, "container_path",
				 path ? path + strlen(CONTAINER_MARK) : NULL));
	if (path)
		return NULL;
	const struct pathless_place *pathless = pathless_place(&explanation->names, place);
	TRY(select_equal(selection, "kind", io_kind_names[kind]));
	TRY(select_name(selection, SELECT_DISK, "disk",
			explanation->names.disks.items[pathless->disk]));
	return select_process(explanation, selection, pathless->process);
}

struct error *select_types(struct selection *selection, const char *types)
{
	struct patterns *given = &selection->patterns[SELECT_TYPE];
	if (!given->list.count)
		return selection_add(selection, SELECT_TYPE, types);
	char both[64] = "", *end = both;
	for (int type = IO_READ; type < IO_TYPE_COUNT; type++) {
		bool is_given = false;
		vector_for_each(pattern, &given->list)
			is_given |= name_matches(*pattern, io_type_names[type]);
		if (is_given && list_has(types, io_type_names[type]))
			end = stpcpy(stpcpy(end, *both ? "," : ""), io_type_names[type]);
	}
	if (!*both)
		return selection_add_condition(selection, "0");
	vector_for_each(pattern, &given->list)
		free(*pattern);
	given->list.count = 0;
	return selection_add(selection, SELECT_TYPE, both);
}

static const char *seconds_text(struct explanation *explanation, int64_t time_ns)
{
	int64_t fraction = time_ns % NS_PER_S;
	int digits = 9;
	for (; digits > 1 && fraction % 10 == 0; digits--)
		fraction /= 10;
	return phrase(explanation, "%" PRId64 ".%0*" PRId64, time_ns / NS_PER_S, digits, fraction);
}

struct error *select_period(struct explanation *explanation, struct selection *selection,
			    uint16_t disk, int64_t from_ns, int64_t to_ns)
{
	selection_free(selection);
	selection->in_flight = false;
	selection->from = from_ns > 0 ? seconds_text(explanation, from_ns) : NULL;
	selection->to = seconds_text(explanation, MAX(to_ns + 1, 0));
	return select_name(selection, SELECT_DISK, "disk", explanation->names.disks.items[disk]);
}
