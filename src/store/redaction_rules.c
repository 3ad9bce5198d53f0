#include "store/redaction_rules.h"

#include "base/text.h"
#include "ledger/io_wait.h"
#include "store/info_keys.h"
#include "store/losses.h"
#include "store/stop_reasons.h"

#define HIGHEST_ERRNO 4095

static bool is_among(const char *text, size_t length, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (words[i] && strlen(words[i]) == length && memcmp(text, words[i], length) == 0)
			return true;
	}
	return false;
}

#define IS_AMONG(text, words) is_among(text, strlen(text), words, ARRAY_SIZE(words))
#define IS_ONE_OF(text, ...) IS_AMONG(text, ((const char *const[]){ __VA_ARGS__ }))

static bool is_trait_word(const char *text)
{
	return IS_AMONG(text, io_type_names) || IS_AMONG(text, io_state_names) ||
	       IS_AMONG(text, attribution_names) || IS_AMONG(text, io_kind_names) ||
	       IS_AMONG(text, io_mode_names) || IS_AMONG(text, call_type_names) ||
	       IS_AMONG(text, wait_reason_names) || IS_AMONG(text, wait_state_names) ||
	       IS_AMONG(text, relation_names) || IS_AMONG(text, call_interface_names) ||
	       IS_ONE_OF(text, culprit_work_name(CULPRIT_LOCKED), culprit_work_name(CULPRIT_FROZE));
}

static bool is_priority(const char *text)
{
	return IS_ONE_OF(text, "none", "idle") ||
	       ((text_starts_with(text, "rt/") || text_starts_with(text, "be/")) &&
		text[3] >= '0' && text[3] <= '7' && !text[4]);
}

static bool is_flags(const char *text)
{
	for (;; text++) {
		size_t length = strcspn(text, ",");
		if (!is_among(text, length, io_flag_names, FLAG_COUNT))
			return false;
		if (!*(text += length))
			return true;
	}
}

static bool is_error_name(const char *text)
{
	for (int error = 1; error <= HIGHEST_ERRNO; error++) {
		if (strcmp(text, format_io_error(error).text) == 0)
			return true;
	}
	return false;
}

static bool is_scheduler(const char *text)
{
	return IS_ONE_OF(text, "none", "mq-deadline", "bfq", "kyber");
}

static bool is_figure(const char *text)
{
	return IS_ONE_OF(text, "reads", "read_bytes", "writes", "written_bytes", "discards",
			 "discarded_bytes", "flushes");
}

struct redaction_rule {
	const char *table, *column; /* a NULL column stands for the table's others */
	enum alias_kind kind;
	struct error *(*replace)(struct aliases *aliases, const char *text);
	/* Tells ioledger's own words, since anyone may have edited the file. */
	bool (*keeps)(const char *text);
};

static const struct redaction_rule rules[] = {
	{ "mark", "text", ALIAS_MARK },
	{ "note", "text", ALIAS_NOTE },
	{ "device", "name", ALIAS_DEVICE },
	{ "device", "backing_disk", ALIAS_DEVICE },
	{ "device", "scheduler", .keeps = is_scheduler },
	{ "reconciliation", "figure", .keeps = is_figure },
	{ "process", "name", ALIAS_PROCESS },
	{ "process", "command_line", ALIAS_COMMAND },
	{ "process", "parent", .replace = alias_labelled_process },
	{ "process", "user", ALIAS_USER },
	{ "process", "cgroup", .replace = alias_path },
	{ "process", "container", ALIAS_CONTAINER },
	{ "process", "container_name", ALIAS_CONTAINER },
	{ "process", "pod", ALIAS_POD },
	{ "process", "pod_namespace", ALIAS_POD_NAMESPACE },
	{ "process", "role", ALIAS_ROLE },
	{ "thread", "name", ALIAS_PROCESS },
	{ "thread", "command_line", ALIAS_COMMAND },
	{ "file", "container_path", .replace = alias_path },
	{ "file", "path", .replace = alias_path },
	{ "file", "extension", ALIAS_EXTENSION },
	{ "file", "mount", .replace = alias_path },
	{ "stack", "text", .replace = alias_stack },
	{ "trait", "priority", .keeps = is_priority },
	{ "trait", "flags", .keeps = is_flags },
	{ "trait", "error", .keeps = is_error_name },
	{ "trait", NULL, .keeps = is_trait_word },
	{ NULL, NULL, ALIAS_TEXT },
};

struct error *redact_text(struct aliases *aliases, const char *table, const char *column,
			  const char **text)
{
	const struct redaction_rule *rule = rules;
	while (rule->table && (strcmp(rule->table, table) != 0 ||
			       (rule->column && strcmp(rule->column, column) != 0)))
		rule++;
	if (rule->keeps && rule->keeps(*text))
		return NULL;
	aliases->text.count = 0;
	TRY(rule->replace ? rule->replace(aliases, *text) :
			    alias_whole(aliases, rule->kind, *text));
	TRY(vector_push(&aliases->text, '\0'));
	*text = aliases->text.items;
	return NULL;
}

bool info_is_harmless(const char *key, const char *text, bool is_number)
{
	if (!text)
		return false;
	if (strcmp(key, INFO_SOURCE) == 0)
		return IS_ONE_OF(text, "recording", "WPA CSV", "ioledger CSV", "blktrace",
				 "blkparse", "ftrace", "perf script", "biosnoop", "xperf");
	if (strcmp(key, INFO_STOP_REASON) == 0)
		return stop_reason_of(text) != STOP_OTHER;
	if (strcmp(key, INFO_STACKS) == 0)
		return IS_ONE_OF(text, "kernel", "fp", "dwarf");
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (strcmp(key, loss_counters[loss].key) == 0)
			return is_number;
	}
	return is_number && IS_ONE_OF(key, INFO_COMPLETE, INFO_LOST_IOS, INFO_DURATION,
				      INFO_RECORDER_CPU, INFO_FILE_IO, INFO_WAIT_THRESHOLD,
				      INFO_RECORDER_MEMORY, INFO_EMPTY_WRITES);
}
