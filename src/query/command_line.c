#include "query/command_line.h"

#include <inttypes.h>

#include "base/memory_file.h"
#include "base/text.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@%"

const char *const criterion_options[CRITERION_COUNT] = {
	[SELECT_PROCESS] = "process",
	[SELECT_PID] = "pid",
	[SELECT_PATH] = "path",
	[SELECT_DISK] = "disk",
	[SELECT_TYPE] = "type",
	[SELECT_CGROUP] = "cgroup",
	[SELECT_REASON] = "reason",
	[SELECT_CULPRIT] = "culprit",
	[SELECT_TID] = "tid",
	[SELECT_THREAD] = "thread",
	[SELECT_CONTAINER] = "container",
	[SELECT_POD] = "pod",
	[SELECT_CONTAINER_PATH] = "container-path",
};

static void visit_text(option_visitor *visit, void *target, const char *name, const char *text)
{
	if (text)
		visit(target, name, text);
}

static void visit_number(option_visitor *visit, void *target, const char *name, int64_t number,
			 const char *unit)
{
	char text[32];
	snprintf(text, sizeof(text), "%" PRId64 "%s", number, unit);
	if (number)
		visit(target, name, text);
}

void each_arranging_option(const struct arrangement *arrangement, option_visitor *visit,
			   void *target)
{
	visit_text(visit, target, "by", arrangement->by);
	visit_text(visit, target, "columns", arrangement->columns);
	visit_text(visit, target, "sort", arrangement->sort);
	visit_number(visit, target, "top", arrangement->top, "");
	visit_number(visit, target, "depth", arrangement->depth, "");
	bool in_ms = arrangement->interval_ns % NS_PER_MS == 0;
	visit_number(visit, target, "interval", arrangement->interval_ns / (in_ms ? NS_PER_MS : 1),
		     in_ms ? "ms" : "ns");
	if (arrangement->single_ios)
		visit(target, "ios", NULL);
}

void each_selecting_option(const struct selection *selection, option_visitor *visit, void *target)
{
	if (selection->table)
		visit(target, "table", trace_tables[selection->table].name);
	visit_text(visit, target, "from", selection->from);
	visit_text(visit, target, "to", selection->to);
	if (selection->in_flight)
		visit(target, "in-flight", NULL);
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
		vector_for_each(pattern, &selection->patterns[criterion].list)
			visit(target, criterion_options[criterion], *pattern);
	}
	visit_text(visit, target, "where", selection->where);
}

/* The length of the first character; 0 if it must not be shown as it is. */
static size_t showable_length(const char *text)
{
	uint32_t code_point;
	size_t length = utf8_decode(text, strnlen(text, 4), &code_point);
	return length && !steers_terminal(code_point) ? length : 0;
}

static void put_word(FILE *file, const char *word)
{
	const char *end = word;
	while (showable_length(end))
		end += showable_length(end);
	if (*word && !word[strspn(word, PLAIN_CHARACTERS)]) {
		fprintf(file, "%s", word);
	} else if (!*end && !strchr(word, '\'')) {
		fprintf(file, "'%s'", word);
	} else if (!*end && !strpbrk(word, "\"$`\\!")) {
		fprintf(file, "\"%s\"", word);
	} else {
		fputs("$'", file);
		for (size_t length; *word; word += MAX(length, 1)) {
			length = strchr("'\\!", *word) ? 0 : showable_length(word);
			if (length)
				fwrite(word, 1, length, file);
			else
				fprintf(file, "\\x%02x", (unsigned char)*word);
		}
		putc('\'', file);
	}
}

void put_shell_path(FILE *file, const char *path)
{
	fputs(*path == '-' ? " ./" : " ", file);
	put_word(file, path);
}

void put_shell_option(void *file, const char *name, const char *value)
{
	fprintf(file, " --%s%s", name, value ? " " : "");
	if (value)
		put_word(file, value);
}

struct error *command_line(const char *command, const char *trace,
			   const struct selection *selection, const struct arrangement *arrangement,
			   char **text)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	fprintf(memory.file, "ioledger %s", command);
	put_shell_path(memory.file, trace);
	if (arrangement)
		each_arranging_option(arrangement, put_shell_option, memory.file);
	each_selecting_option(selection, put_shell_option, memory.file);
	return memory_file_take(&memory, text);
}
