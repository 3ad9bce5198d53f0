#include "analysis/name_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <string.h>

#include "base/numbers.h"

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

unsigned name_pattern_capture_count(const struct name_pattern *pattern)
{
	return pcre2_get_ovector_count(pattern->match) - 1;
}

size_t name_pattern_capture(const struct name_pattern *pattern, unsigned number, size_t *start)
{
	const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match) + 2 * number;
	bool is_set = bounds[0] != PCRE2_UNSET && bounds[0] <= bounds[1];
	*start = is_set ? bounds[0] : 0;
	return is_set ? bounds[1] - bounds[0] : 0;
}
