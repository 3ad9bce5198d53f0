#include "analysis/name_rules.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <strings.h>

#define NAME_CHARACTERS "[-+.?\\w\\x{80}-\\x{10ffff}]*"

/* PCRE2's own limit begins anew at each name and position, so it bounds nothing in all. */
#define FREE_STEPS 20000000
#define STEPS_PER_BYTE 100
#define BYTES_SCANNED_PER_STEP 8
#define MAX_HEAP_KIB 65536

struct name_pattern {
	char *text;
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *context;
	int64_t steps_left, position;
};

static char *as_regular_expression(const char *text)
{
	if (*text == '@')
		return strdup(text + 1);
	char *expression = malloc(strlen(text) * strlen(NAME_CHARACTERS) + 1), *end = expression;
	if (!expression)
		return NULL;
	for (; *text; text++) {
		if (*text == '*' || *text == '%') {
			end = stpcpy(end, *text == '*' ? ".*" : NAME_CHARACTERS);
		} else if (*text == '{' || *text == '}') {
			*end++ = *text == '{' ? '(' : ')';
		} else {
			if (isascii(*text) && ispunct(*text) && *text != '^' && *text != '|')
				*end++ = '\\';
			*end++ = *text;
		}
	}
	*end = '\0';
	return expression;
}

static int take_step(pcre2_callout_block *block, void *target)
{
	struct name_pattern *pattern = target;
	int64_t position = block->current_position;
	pattern->steps_left -= 1 + MAX(position - pattern->position, 0) / BYTES_SCANNED_PER_STEP;
	pattern->position = position;
	return pattern->steps_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static struct error *explain_fault(const char *text, int code)
{
	if (code == PCRE2_ERROR_HEAP_FAILED || code == PCRE2_ERROR_NOMEMORY)
		return error_no_memory();
	if (*text != '@' && (code == PCRE2_ERROR_MISSING_CLOSING_PARENTHESIS ||
			     code == PCRE2_ERROR_UNMATCHED_CLOSING_PARENTHESIS))
		return error_usage("the braces of '%s' do not pair up; to match a brace, write a "
				   "regular expression such as '@\\{'",
				   text);
	char reason[128];
	pcre2_get_error_message(code, (PCRE2_UCHAR *)reason, sizeof(reason));
	return error_usage("'%.200s' is not a valid pattern: %s", text, reason);
}

struct error *name_pattern_new(const char *text, bool minds_case, struct name_pattern **result)
{
	AUTO(name_pattern_free) struct name_pattern *pattern = calloc(1, sizeof(*pattern));
	AUTO_FREE char *expression = as_regular_expression(text);
	if (!pattern || !expression || !(pattern->text = strdup(text)))
		return error_no_memory();
	int code;
	PCRE2_SIZE offset;
	pattern->code = pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED,
				      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DOTALL |
					      PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT |
					      (minds_case ? 0 : PCRE2_CASELESS),
				      &code, &offset, NULL);
	if (!pattern->code)
		return explain_fault(text, code);
	pattern->match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
	pattern->context = pcre2_match_context_create(NULL);
	if (!pattern->match || !pattern->context)
		return error_no_memory();
	pcre2_set_callout(pattern->context, take_step, pattern);
	pcre2_set_heap_limit(pattern->context, MAX_HEAP_KIB);
	pattern->steps_left = FREE_STEPS;
	*result = TAKE(pattern);
	return NULL;
}

void name_pattern_free(struct name_pattern *pattern)
{
	if (!pattern)
		return;
	pcre2_match_context_free(pattern->context);
	pcre2_match_data_free(pattern->match);
	pcre2_code_free(pattern->code);
	free(pattern->text);
	free(pattern);
}

struct error *name_pattern_match(struct name_pattern *pattern, const char *name, bool *matches)
{
	size_t length = strlen(name);
	/* Easy names save up no more than the start gave, so that a runaway is stopped as soon. */
	pattern->steps_left = MIN(pattern->steps_left, FREE_STEPS) + STEPS_PER_BYTE * (length + 1);
	int found = pcre2_match(pattern->code, (PCRE2_SPTR)name, length, 0, 0, pattern->match,
				pattern->context);
	*matches = found >= 0;
	if (found >= PCRE2_ERROR_NOMATCH)
		return NULL;
	if (found == PCRE2_ERROR_NOMEMORY)
		return error_no_memory();
	return error_usage("the pattern '%.200s' takes too much work to match; anchor it with ^, "
			   "or give it fewer repeats",
			   pattern->text);
}

/* Where a capture lay in the name that last matched; 0 is the whole match. Returns its length. */
static size_t name_pattern_capture(const struct name_pattern *pattern, unsigned number,
				   size_t *start)
{
	const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match) + 2 * number;
	bool is_set = bounds[0] != PCRE2_UNSET && bounds[0] <= bounds[1];
	*start = is_set ? bounds[0] : 0;
	return is_set ? bounds[1] - bounds[0] : 0;
}

/* Rules that feed each other could otherwise double a name again and again. */
#define LONGEST_GROUP_NAME 65536

/* What PerfView writes after this title is a Windows directory, and its rule for the rest. */
static bool is_just_my_app(const char *entry)
{
	return strncasecmp(entry, GROUP_JUST_MY_APP, strlen(GROUP_JUST_MY_APP)) == 0;
}

static bool is_title(const char *entry, size_t length, const char *title)
{
	return length == strlen(title) && strncasecmp(entry, title, length) == 0;
}

bool groups_frames(const char *text)
{
	for (const char *entry = text; entry && *(entry += strspn(entry, "; \t\r\n"));
	     entry = strchr(entry, ';')) {
		size_t length = strcspn(entry, ";");
		while (length && isspace((unsigned char)entry[length - 1]))
			length--;
		if (is_just_my_app(entry) || is_title(entry, length, GROUP_MODULES) ||
		    is_title(entry, length, GROUP_MODULE_ENTRIES))
			return true;
	}
	return false;
}

static char *trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return text;
}

static struct error *add_rule(struct name_rules *rules, struct name_rule rule)
{
	if (rules->list.count == MAX_RULES)
		return error_usage("there are more than %d patterns; join some with |", MAX_RULES);
	TRY(pool_keep(&rules->texts, rule.text, &rule.text));
	TRY(pool_keep(&rules->texts, rule.group, &rule.group));
	TRY(vector_push(&rules->list, rule));
	struct name_rule *added = &rules->list.items[rules->list.count - 1];
	TRY(name_pattern_new(rule.text, false, &added->pattern));
	if (!rule.group)
		return NULL;
	for (const char *at = rule.group; (at = strchr(at, '$')); at++) {
		if (isdigit((unsigned char)at[1]) &&
		    (unsigned)(at[1] - '0') >= pcre2_get_ovector_count(added->pattern->match))
			return error_usage("'%s' captures nothing for $%c; put { } round the part "
					   "that it stands for",
					   rule.text, at[1]);
	}
	return name_pattern_new(rule.text, true, &added->path_pattern);
}

static struct error *take_pattern(struct name_rules *rules, char *entry)
{
	return add_rule(rules, (struct name_rule){ entry });
}

/* The last, so that a pattern can name operator->. */
static char *find_arrow(char *entry)
{
	char *arrow = NULL;
	for (char *at = entry; *at; at++) {
		if ((*at == '-' || *at == '=') && at[1] == '>')
			arrow = at;
	}
	return arrow;
}

static struct error *add_ready_made(struct name_rules *rules, const char *title)
{
	bool keeps_entry = strcasecmp(title, GROUP_MODULE_ENTRIES) == 0;
	if (!keeps_entry && strcasecmp(title, GROUP_MODULES) != 0)
		return error_usage("'%s' is only a title; write a rule such as 'PATTERN->NAME', or "
				   "one of " GROUP_MODULES ", " GROUP_MODULE_ENTRIES
				   " and " GROUP_JUST_MY_APP,
				   title);
	/* Not PerfView's {%}!, which would cut a module's name at a space or a bracket. */
	return add_rule(rules,
			(struct name_rule){ "@^([^!]*)!", .group = "module $1",
					    .keeps_entry = keeps_entry, .has_matched = true });
}

static struct error *take_group_rule(struct name_rules *rules, char *entry)
{
	if (is_just_my_app(entry)) {
		TRY(add_rule(rules, (struct name_rule){ "!", .group = "", .spares_app = true,
							.has_matched = true }));
		return add_rule(rules,
				(struct name_rule){ "!", .group = "OTHER", .keeps_entry = true,
						    .has_matched = true });
	}
	char *arrow = find_arrow(entry), *title_end = *entry == '[' ? strchr(entry, ']') : NULL;
	if (title_end && !title_end[1] && !arrow)
		return add_ready_made(rules, entry);
	/* Brackets that are the whole pattern are a name, such as [journal]. */
	char *after = title_end ? title_end + 1 + strspn(title_end + 1, " \t") : NULL;
	if (after && *after != '|' && (!arrow || after < arrow))
		entry = after;
	struct name_rule rule = { .group = "$&" };
	if (arrow) {
		rule.keeps_entry = *arrow == '=';
		rule.group = trim(arrow + 2);
		*arrow = '\0';
	}
	rule.text = trim(entry);
	if (!*rule.text)
		return error_usage("a rule has no pattern; write it like 'PATTERN->NAME'");
	return add_rule(rules, rule);
}

static struct error *parse(struct name_rules *rules, const char *option, const char *text,
			   struct error *(*take)(struct name_rules *rules, char *entry))
{
	rules->option = option;
	AUTO_FREE char *copy = strdup(text ? text : "");
	if (!copy)
		return error_no_memory();
	for (char *rest = copy; rest;) {
		char *entry = trim(strsep(&rest, ";"));
		struct error *error = *entry ? take(rules, entry) : NULL;
		if (error)
			return error_wrap(error, "%s", option);
	}
	return NULL;
}

struct error *name_rules_parse_patterns(struct name_rules *rules, const char *option,
					const char *text)
{
	return parse(rules, option, text, take_pattern);
}

struct error *name_rules_parse_groups(struct name_rules *rules, const char *text)
{
	return parse(rules, "--group-pats", text, take_group_rule);
}

void name_rules_free(struct name_rules *rules)
{
	vector_for_each(rule, &rules->list) {
		name_pattern_free(rule->pattern);
		name_pattern_free(rule->path_pattern);
	}
	vector_free(&rules->list);
	vector_free(&rules->names[0]);
	vector_free(&rules->names[1]);
	pool_free(&rules->texts);
}

struct error *name_rules_match(struct name_rules *rules, const char *name, uint64_t *matched)
{
	*matched = 0;
	vector_for_each(rule, &rules->list) {
		bool matches;
		TRY(name_pattern_match(rule->pattern, name, &matches));
		rule->has_matched |= matches;
		*matched |= (uint64_t)matches << (rule - rules->list.items);
	}
	return NULL;
}

/* Replaces *name, which the pattern has just matched. */
static struct error *expand(struct name_rules *rules, const struct name_rule *rule,
			    const struct name_pattern *pattern, const char **name)
{
	__typeof__(*rules->names) *out = &rules->names[*name == rules->names[0].items];
	out->count = 0;
	for (const char *next = rule->group; *next; next++) {
		const char *piece = next;
		size_t length = 1, start;
		if (*next == '$' && (next[1] == '&' || isdigit((unsigned char)next[1]))) {
			next++;
			length = name_pattern_capture(pattern, *next == '&' ? 0 : *next - '0',
						      &start);
			piece = *name + start;
		}
		if (out->count + length > LONGEST_GROUP_NAME)
			return error_usage("'%s' makes a name of more than %d bytes; capture less",
					   rule->text, LONGEST_GROUP_NAME);
		TRY(vector_reserve(out, out->count + length + 1));
		memcpy(out->items + out->count, piece, length);
		out->count += length;
	}
	TRY(vector_push(out, '\0'));
	*name = out->items;
	return NULL;
}

struct error *name_rules_group(struct name_rules *rules, const char *name, enum name_sort sort,
			       struct name_group *group)
{
	*group = (struct name_group){ 0 };
	vector_for_each(rule, &rules->list) {
		if (rule->spares_app && sort != NAME_OF_APP)
			continue;
		struct name_pattern *pattern =
			sort == NAME_PATH ? rule->path_pattern : rule->pattern;
		bool matches;
		TRY(name_pattern_match(pattern, name, &matches));
		if (!matches)
			continue;
		rule->has_matched = true;
		TRY(expand(rules, rule, pattern, &name));
		/* An empty name keeps it out of every group. */
		*group = (struct name_group){ *name ? name : NULL, *name && rule->keeps_entry };
		if (!*name || rule->keeps_entry)
			break;
	}
	return NULL;
}

struct error *name_rules_note_unused(const struct name_rules *rules, struct remarks *remarks)
{
	vector_for_each(rule, &rules->list) {
		if (!rule->has_matched)
			TRY(ADD_REMARK(remarks, "%s: '%s' matches no name", rules->option,
				       rule->text));
	}
	return NULL;
}
