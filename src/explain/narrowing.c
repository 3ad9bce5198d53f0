/* The selection of a finding's summary. Plain options where they are exact, and else SQL. */
#include <inttypes.h>
#include <sqlite3.h>

#include "explain/inquiry.h"
#include "query/list.h"
#include "query/patterns.h"

DEFINE_CLEANUP(void *, sqlite3_free)

static struct error *select_equal(struct selection *selection, const char *column, const char *text)
{
	AUTO(sqlite3_free) char *sql = sqlite3_mprintf("%s IS %Q", column, text);
	return sql ? selection_add_condition(selection, sql) : error_no_memory();
}

/* An option that is given twice offers alternatives, so one that the user gave cannot narrow. */
static struct error *select_name(struct selection *selection, enum criterion criterion,
				 const char *column, const char *text)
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

struct error *select_process(struct inquiry *inquiry, struct selection *selection, uint32_t process)
{
	const struct actor *actor = &inquiry->roles.processes.items[process];
	/* With no pid, the label is a name that others may have too. */
	if (actor->label == actor->name)
		return select_equal(selection, "process", actor->label);
	return select_name(selection, SELECT_PROCESS, "process", actor->label);
}

struct error *select_processes(struct inquiry *inquiry, struct selection *selection,
			       const uint32_t *processes, size_t count)
{
	const char *sql = "";
	for (size_t i = 0; i < count; i++) {
		AUTO(sqlite3_free)
		char *test = sqlite3_mprintf("process IS %Q", process_label(inquiry, processes[i]));
		if (!test)
			return error_no_memory();
		sql = phrase(inquiry, "%s%s%s", sql, i ? " OR " : "", test);
	}
	return selection_add_condition(selection, sql);
}

struct error *select_place(struct inquiry *inquiry, struct selection *selection, uint32_t number)
{
	const struct place *place = &inquiry->roles.places.items[number];
	/* --path would take in all that lies beneath a directory. */
	if (place->path && place->path[0] == '/' && place->kind == KIND_DATA)
		return select_name(selection, SELECT_PATH, "path", place->path);
	TRY(select_equal(selection, "path", place->path));
	if (place->path)
		return NULL;
	TRY(select_equal(selection, "kind", io_kind_names[place->kind]));
	TRY(select_name(selection, SELECT_DISK, "disk", inquiry->roles.disks.items[place->disk]));
	return select_process(inquiry, selection, place->process);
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

static const char *seconds_text(struct inquiry *inquiry, int64_t time_ns)
{
	int64_t fraction = time_ns % NS_PER_S;
	int digits = 9;
	for (; digits > 1 && fraction % 10 == 0; digits--)
		fraction /= 10;
	return phrase(inquiry, "%" PRId64 ".%0*" PRId64, time_ns / NS_PER_S, digits, fraction);
}

struct error *select_window(struct inquiry *inquiry, struct selection *selection, uint16_t disk,
			    int64_t from_ns, int64_t to_ns)
{
	selection_free(selection);
	selection->from = from_ns > 0 ? seconds_text(inquiry, from_ns) : NULL;
	selection->to = seconds_text(inquiry, MAX(to_ns + 1, 0));
	return select_name(selection, SELECT_DISK, "disk", inquiry->roles.disks.items[disk]);
}
