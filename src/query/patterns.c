#include "query/patterns.h"

#include <fnmatch.h>

#include "base/suggest.h"
#include "base/text.h"

bool name_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool matches_from_start(const char *pattern, const char *path)
{
	size_t length = strlen(pattern);
	if (strncmp(pattern, path, length) == 0 &&
	    (!path[length] || path[length] == '/' || pattern[length - 1] == '/'))
		return true;
	return fnmatch(pattern, path, FNM_LEADING_DIR) == 0;
}

bool path_matches(const char *pattern, const char *path)
{
	/* What tables show in place of a path, such as [journal], is neither a glob nor a file. */
	bool is_placeholder =
		*pattern == '[' && strlen(pattern) > 3 &&
		strcmp(pattern + 1 + strspn(pattern + 1, "abcdefghijklmnopqrstuvwxyz"), "]") == 0;
	if (is_placeholder || *path == '[')
		return strcmp(pattern, path) == 0;
	for (; !matches_from_start(pattern, path); path++) {
		path = *pattern == '/' ? NULL : strchr(path, '/');
		if (!path)
			return false;
	}
	return true;
}

static bool is_type_of(const struct trace_table *table, const char *pattern,
		       struct suggestion *suggestion)
{
	for (int type = 1; type < table->type_count; type++) {
		if (name_matches(pattern, table->types[type]))
			return true;
		suggestion_offer(suggestion, table->types[type]);
	}
	return false;
}

struct error *check_type(enum table_id id, const char *pattern)
{
	const struct trace_table *table = &trace_tables[id];
	struct suggestion suggestion = { .typed = pattern };
	if (is_type_of(table, pattern, &suggestion))
		return NULL;
	for (int i = 0; table->is_default && i < TABLE_COUNT; i++) {
		if (is_type_of(&trace_tables[i], pattern, &(struct suggestion){ pattern }))
			return error_usage(
				"--type: %s is a %s, and no disk I/O; 'summary' and 'export' take --table %s",
				pattern, trace_tables[i].noun, trace_tables[i].name);
	}
	/* The meaning of the column lists its values. */
	AUTO_FREE char *advice = text_format("use %s", column_named(id, "io_type")->meaning);
	return advice ? error_wrap(suggestion_error(&suggestion, "type", advice), "--type") :
			error_no_memory();
}

struct error *table_find(const char *name, enum table_id *table)
{
	struct suggestion suggestion = { .typed = name };
	for (*table = 0; *table < TABLE_COUNT; ++*table) {
		if (strcmp(name, trace_tables[*table].name) == 0)
			return NULL;
		suggestion_offer(&suggestion, trace_tables[*table].name);
	}
	return suggestion_error(&suggestion, "table", "use disk_io or file_io");
}

static struct error *add_pattern(struct selection *selection, enum criterion criterion,
				 const char *text, size_t length)
{
	bool is_path = criterion == SELECT_PATH || criterion == SELECT_CGROUP;
	while (is_path && length > 1 && text[length - 1] == '/')
		length--;
	if (!length)
		return error_usage("the name is empty");
	AUTO_FREE char *pattern = strndup(text, length);
	if (!pattern)
		return error_no_memory();
	/* An import turns the backslashes of a Windows path round. */
	for (char *next = pattern; is_path && pattern[1] == ':' && *next; next++)
		*next = *next == '\\' ? '/' : *next;
	if (criterion == SELECT_PID)
		TRY(parse_integer(pattern, 0, UINT32_MAX, &(int64_t){ 0 }));
	if (criterion == SELECT_DISK && text_starts_with(pattern, "/dev/")) {
		const char *name = strrchr(pattern, '/') + 1;
		memmove(pattern, name, strlen(name) + 1);
	}
	TRY(vector_push(&selection->patterns[criterion].list, pattern));
	pattern = NULL;
	return NULL;
}

struct error *selection_add(struct selection *selection, enum criterion criterion, const char *text)
{
	/* A disk that another tool knew only by number is named like 8,0. */
	bool is_list = criterion == SELECT_PID || criterion == SELECT_TYPE ||
		       (criterion == SELECT_DISK && text[strspn(text, "0123456789,")]);
	for (;;) {
		size_t length = strcspn(text, is_list ? "," : "");
		TRY(add_pattern(selection, criterion, text, length));
		if (!text[length])
			return NULL;
		text += length + 1;
	}
}

struct error *selection_add_condition(struct selection *selection, const char *sql)
{
	/* A comment runs to the end of its line. */
	const char *end =
		strstr(sql, "--") || (selection->where && strstr(selection->where, "--")) ? "\n" :
											    "";
	char *both = selection->where ?
			     text_format("(%s%s) AND (%s%s)", selection->where, end, sql, end) :
			     strdup(sql);
	if (!both)
		return error_no_memory();
	free(selection->where);
	selection->where = both;
	return NULL;
}

struct error *selection_copy(struct selection *copy, const struct selection *selection)
{
	*copy = (struct selection){ selection->from, selection->to, .table = selection->table };
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
		vector_for_each(pattern, &selection->patterns[criterion].list)
			TRY(selection_add(copy, criterion, *pattern));
	}
	return selection->where ? selection_add_condition(copy, selection->where) : NULL;
}

void selection_free(struct selection *selection)
{
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
		vector_for_each(pattern, &selection->patterns[criterion].list)
			free(*pattern);
		vector_free(&selection->patterns[criterion].list);
	}
	free(TAKE(selection->where));
}
