/* A word is kept only where its place and its spelling both show that it is no secret. */
#include "capture/argument_filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "capture/argument_words.h"

#define OMISSION "…"

const char *const command_lines_names[COMMAND_LINES_COUNT] = { "safe", "full", "none" };

/* What the words so far let the next one be. */
enum place {
	PLACE_PROGRAM,
	PLACE_TITLE,	  /* after "name:" */
	PLACE_ROLE,	  /* later in a title */
	PLACE_SUBCOMMAND, /* or as PLACE_OPERAND */
	PLACE_ASSIGNMENT, /* the same */
	PLACE_OPERAND,	  /* an option or a path */
	PLACE_VALUE,	  /* of the option before, unless it is another option */
	PLACE_SECRET,
	PLACE_TEXT, /* nothing more is kept */
};

struct filter {
	char *start, *end; /* of the result, which has room for all */
	enum place place;
	bool options_ended;
	bool ends_in_omission; /* one that stands as a word */
};

/* How many of the word's first bytes may be kept. */
static size_t safe_length(const struct filter *filter, struct word word)
{
	enum place place = filter->place;
	if (place == PLACE_PROGRAM)
		return word_is_program(word) ? word.length : 0;
	if (place == PLACE_SECRET || place == PLACE_TEXT)
		return 0;
	if (!filter->options_ended && word_equals(word, "--"))
		return word.length;
	if (!filter->options_ended && option_name_length(word))
		return option_name_length(word);
	if (place == PLACE_VALUE)
		return 0;
	if (place == PLACE_ASSIGNMENT && assigned_name_length(word))
		return assigned_name_length(word);
	bool is_safe = word_is_path(word) ||
		       (place == PLACE_SUBCOMMAND && word_is_subcommand(word)) ||
		       (place == PLACE_TITLE &&
			(word_is_title_label(word) || word_is_lower_case_name(word))) ||
		       (place == PLACE_ROLE && word_is_role(word));
	return is_safe ? word.length : 0;
}

static enum place place_after_program(struct word program)
{
	if (word_is_title_label(program))
		return PLACE_TITLE;
	return word_is_assigning_program(program) ? PLACE_ASSIGNMENT : PLACE_SUBCOMMAND;
}

static enum place place_after(enum place place, struct word word)
{
	/* An empty word is often what a new title has left of the old arguments. */
	if (place == PLACE_TEXT || !word.length || word_is_text_program(word))
		return PLACE_TEXT;
	if (place == PLACE_PROGRAM)
		return word_is_program(word) ? place_after_program(word) : PLACE_TEXT;
	if (word_announces_secret(word))
		return PLACE_SECRET;
	/* In `--password -- WORD` and `sh -c -- SCRIPT`, the value is still to come. */
	if (word_equals(word, "--"))
		return place == PLACE_VALUE || place == PLACE_SECRET ? place : PLACE_OPERAND;
	if (*word.text == '-' && word.length > 1)
		return memchr(word.text, '=', word.length) ? PLACE_OPERAND : PLACE_VALUE;
	if (place == PLACE_TITLE || place == PLACE_ROLE)
		return word_is_title_label(word) ? place : PLACE_ROLE;
	if ((place == PLACE_SUBCOMMAND && word_is_subcommand_group(word)) ||
	    (place == PLACE_ASSIGNMENT && assigned_name_length(word)))
		return place;
	return PLACE_OPERAND;
}

static void put(struct filter *filter, const char *text, size_t length, bool has_omission)
{
	if (!length && filter->ends_in_omission)
		return;
	if (filter->end > filter->start)
		*filter->end++ = ' ';
	filter->end = stpcpy(mempcpy(filter->end, text, length), has_omission ? OMISSION : "");
	filter->ends_in_omission = !length;
}

/* Returns whether all of it was kept. */
static bool take_word(struct filter *filter, struct word word)
{
	size_t length = safe_length(filter, word);
	bool is_whole = length && length == word.length;
	put(filter, word.text, length, !is_whole);
	filter->place = place_after(filter->place, word);
	filter->options_ended |= word_equals(word, "--");
	return is_whole;
}

/*
 * A process that sets its title may join its arguments with spaces. Then nothing shows where a
 * value ends, so the first omission takes all the rest.
 */
static void take_title(struct filter *filter, struct word title, bool is_cut)
{
	const char *end = title.text + title.length;
	for (const char *at = title.text; at < end;) {
		const char *space = memchr(at, ' ', end - at);
		if (!space && is_cut)
			break;
		struct word word = { at, (space ? space : end) - at };
		if (word.length && !take_word(filter, word))
			filter->place = PLACE_TEXT;
		at = space ? space + 1 : end;
	}
	filter->place = PLACE_TEXT;
}

/* `size` leaves out the NULs at the end. */
static char *keep_safe(const struct arguments *arguments, size_t size)
{
	/* A word of no bytes can grow to an omission and its space, and the cut adds another. */
	char *text = malloc((size + 2) * sizeof(OMISSION));
	if (!text)
		return NULL;
	struct filter filter = { text, text };
	const char *bytes = arguments->bytes;
	for (size_t at = 0; at < size;) {
		struct word word = { bytes + at, strnlen(bytes + at, size - at) };
		bool is_cut = arguments->cut && at + word.length == arguments->size;
		if (!at && memchr(word.text, ' ', word.length))
			take_title(&filter, word, is_cut);
		else if (!is_cut)
			take_word(&filter, word);
		at += word.length + 1;
	}
	if (arguments->cut || filter.end == text)
		put(&filter, "", 0, true);
	if (strcmp(text, OMISSION) != 0)
		return text;
	free(text);
	return text_format("%s " OMISSION, arguments->process_name);
}

static char *keep_all(const struct arguments *arguments, size_t size)
{
	char *text = text_format("%*s%s", (int)size, "", arguments->cut ? OMISSION : "");
	for (size_t i = 0; text && i < size; i++)
		text[i] = arguments->bytes[i] ? arguments->bytes[i] : ' ';
	return text;
}

char *filter_arguments(enum command_lines mode, const struct arguments *arguments)
{
	size_t size = arguments->size;
	while (size && !arguments->bytes[size - 1])
		size--;
	if (!size || mode == COMMAND_LINES_NONE)
		return strdup("");
	return mode == COMMAND_LINES_FULL ? keep_all(arguments, size) : keep_safe(arguments, size);
}
