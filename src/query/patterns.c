#include "query/patterns.h"

#include <fnmatch.h>

#include "base/suggest.h"
#include "base/text.h"
#include "ledger/io_wait.h"
#include "query/columns.h"

#define SHORT_ID_DIGITS 12

bool name_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool container_matches(const char *pattern, const char *name)
{
	/* A trace has only the first digits of an id, and runtimes print any number of them. */
	static const char digits[] = "0123456789abcdef";
	bool are_ids = strlen(name) == SHORT_ID_DIGITS && !name[strspn(name, digits)] &&
		       !pattern[strspn(pattern, digits)];
	return name_matches(pattern, name) || (are_ids && text_starts_with(pattern, name));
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
	/* A file that only a container has is matched with or without its mark. */
	if (text_starts_with(path, CONTAINER_MARK "/")) {
		path += strlen(CONTAINER_MARK);
		if (text_starts_with(pattern, CONTAINER_MARK))
			pattern += strlen(CONTAINER_MARK);
		if (!*pattern)
			return true;
	}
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
	if (!table->types)
		return error_usage("--type: a %s has no type; select by --reason", table->noun);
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

struct error *check_reason(const char *pattern)
{
	for (int reason = 1; reason < REASON_COUNT; reason++) {
		if (name_matches(pattern, wait_reason_names[reason]))
			return NULL;
	}
	return error_wrap(
		unknown_name_error(pattern, "reason", wait_reason_names + 1, REASON_COUNT - 1),
		"--reason");
}
