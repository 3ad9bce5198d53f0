#include "capture/argument_filter.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define MAX_NAME_LENGTH 48
#define MAX_OPTION_CLUSTER 4
#define OMISSION "…"

/* It points into the arguments, so that no secret is copied. */
struct word {
	const char *text;
	size_t length;
};

/* Each list is of words that end in a space. */

/* Any other word could be a password, as in `htpasswd USER WORD`. */
static const char subcommands[] =
	"add agent analyze apply archive attach autoremove backup bench bisect blame branch build "
	"bundle cat check checkout checkpoint cherry-pick ci clean cleanup clone close commit "
	"compact compile compress configure convert copy count cp create daemon daemon-reload "
	"decompress decrypt dedupe defrag defragment delete deploy describe destroy df diff disable "
	"dist-upgrade doctor down download du dump enable encrypt exec explain export extract fetch "
	"find flush forget format fsck full-upgrade gc generate get import index index-pack info "
	"init inspect install kill link lint list load log login logs ls maintenance mark merge "
	"migrate mirror mount move mv open optimize pack pack-objects package plan prune ps publish "
	"pull purge push put query read rebase rebuild receive receive-pack record recover recv "
	"refresh reindex reload remove rename repack repair replace replicate report reset resize "
	"restart restore resume rm rmi rollback rotate run save scan search send serve server set "
	"setup show snapshot sql start stash stat stats status stop summary switch sync tag test top "
	"trace train trim umount uninstall unmount unpack unpack-objects up update upgrade upload "
	"upload-pack vacuum validate verify view watch worker write ";
/* Subcommands that have their own, as in `docker compose up`. */
static const char subcommand_groups[] =
	"balance buildx cache compose container db device filesystem image mod pool remote s3 scrub "
	"storage submodule subvolume system volume worktree ";
/* The jobs of a server's processes. */
static const char roles[] =
	"archiver autovacuum background cache checkpointer client collector launcher loader logger "
	"logical manager master monitor parallel pool process receiver recovering replication sender "
	"server startup stats walreceiver walsender walwriter worker writer ";
/* Their arguments are a script, a pattern or text to print. */
static const char text_programs[] =
	"ag awk echo egrep eval expect expr fgrep gawk grep jq logger mawk nawk pgrep pkill printf "
	"rg sed yes yq ";
/* Their first arguments are NAME=VALUE. */
static const char assigning_programs[] = "dd env make ";
static const char top_directories[] =
	"bin boot data dev etc home lib lib64 media mnt nix opt proc root run sbin snap srv sys tmp "
	"usr var ";
static const char file_extensions[] =
	"bin bz2 c cc cfg conf cpp csv dat db fio go gz h img ini iso jar java js json log lua mjs o "
	"parquet php pl py qcow2 raw rb rs sh so sql sqlite tar tgz toml ts txt war xml xz yaml yml "
	"zip zst ";
static const char secret_stems[] =
	"auth bearer cookie cred key login pass pin psk pw secret token ";

static struct word after(struct word word, size_t count)
{
	return (struct word){ word.text + count, word.length - count };
}

/* All of it, if it has no such character. */
static struct word after_last(struct word word, char character)
{
	const char *last = memrchr(word.text, character, word.length);
	return last ? after(word, last + 1 - word.text) : word;
}

static bool starts_with(struct word word, const char *prefix)
{
	return word.length >= strlen(prefix) && memcmp(word.text, prefix, strlen(prefix)) == 0;
}

static size_t span(struct word word, const char *characters)
{
	size_t length = 0;
	while (length < word.length && strchr(characters, word.text[length]))
		length++;
	return length;
}

/* Bytes beyond ASCII count as letters. */
static bool is_file_name_text(struct word word, const char *others)
{
	for (size_t i = 0; i < word.length; i++) {
		if ((unsigned char)word.text[i] < 0x80 &&
		    !strchr(LOWER DIGITS "/._-", word.text[i]) && !strchr(others, word.text[i]))
			return false;
	}
	return word.length > 0;
}

static bool is_listed(struct word word, const char *list)
{
	for (size_t length; (length = strcspn(list, " ")); list += length + 1) {
		if (length == word.length && memcmp(list, word.text, length) == 0)
			return true;
	}
	return false;
}

static bool contains_listed(struct word word, const char *list)
{
	for (size_t length; (length = strcspn(list, " ")); list += length + 1) {
		for (size_t i = 0; i + length <= word.length; i++) {
			if (strncasecmp(list, word.text + i, length) == 0)
				return true;
		}
	}
	return false;
}

static bool word_equals(struct word word, const char *text)
{
	return word.length == strlen(text) && starts_with(word, text);
}

/* As "postgres:" and "15/main:" are in a process title. */
static bool word_is_title_label(struct word word)
{
	return word.length && word.text[word.length - 1] == ':' &&
	       is_file_name_text((struct word){ word.text, word.length - 1 }, UPPER);
}

static bool word_is_program(struct word word)
{
	return is_file_name_text(word, UPPER "+@~()[]") || word_is_title_label(word);
}

static bool word_is_subcommand(struct word word)
{
	return is_listed(word, subcommands) || is_listed(word, subcommand_groups);
}

/* One in 64 keys in base64 begins with a slash, but next to none lacks capitals. */
static bool is_absolute_path(struct word word)
{
	const char *slash = memchr(word.text + 1, '/', word.length - 1);
	struct word top = { word.text + 1,
			    slash ? (size_t)(slash - word.text - 1) : word.length - 1 };
	return word.length == 1 || is_listed(top, top_directories) ||
	       (slash && top.length && is_file_name_text(word, ""));
}

static bool word_is_path(struct word word)
{
	if (!is_file_name_text(word, UPPER) || *word.text == '-')
		return false;
	if (*word.text == '/')
		return is_absolute_path(word);
	struct word extension = after_last(word, '.');
	return word_equals(word, ".") || word_equals(word, "..") || starts_with(word, "./") ||
	       starts_with(word, "../") ||
	       (extension.length < word.length && is_listed(extension, file_extensions));
}

static bool word_is_lower_case_name(struct word word)
{
	return span(word, LOWER) && span(word, LOWER "-_") == word.length &&
	       word.length <= MAX_NAME_LENGTH;
}

/*
 * The length of the "--name", "--name=" or "-n" that it begins with, or 0. Nothing tells -name from
 * -pSECRET, so a single dash has a name of one letter.
 */
static size_t option_name_length(struct word word)
{
	if (!starts_with(word, "--"))
		return starts_with(word, "-") && span(after(word, 1), LOWER UPPER) ? 2 : 0;
	struct word name = after(word, 2);
	size_t length = span(name, LOWER DIGITS "-_.");
	if (!span(name, LOWER) || length > MAX_NAME_LENGTH)
		return 0;
	if (length == name.length)
		return word.length;
	return name.text[length] == '=' ? 2 + length + 1 : 0;
}

/* The length of the "NAME=" that it begins with, or 0. */
static size_t assigned_name_length(struct word word)
{
	size_t length = span(word, LOWER UPPER DIGITS "_");
	/* What ends in its first or second = is base64. */
	bool has_value = length + 1 < word.length && word.text[length] == '=' &&
			 word.text[length + 1] != '=';
	return length && length <= MAX_NAME_LENGTH && has_value ? length + 1 : 0;
}

/* As --password, -p and AUTH do. */
static bool word_announces_secret(struct word word)
{
	if (memchr(word.text, '=', word.length) || word_is_path(word))
		return false;
	bool is_cluster = option_name_length(word) == 2 && word.length <= 1 + MAX_OPTION_CLUSTER;
	return (is_cluster && strchr("pPakw", word.text[word.length - 1])) ||
	       contains_listed(word, secret_stems);
}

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
		       (place == PLACE_ROLE && is_listed(word, roles));
	return is_safe ? word.length : 0;
}

static enum place place_after_program(struct word program)
{
	if (word_is_title_label(program))
		return PLACE_TITLE;
	return is_listed(after_last(program, '/'), assigning_programs) ? PLACE_ASSIGNMENT :
									 PLACE_SUBCOMMAND;
}

static enum place place_after(enum place place, struct word word)
{
	/* An empty word is often what a new title has left of the old arguments. */
	if (place == PLACE_TEXT || !word.length || is_listed(after_last(word, '/'), text_programs))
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
	if ((place == PLACE_SUBCOMMAND && is_listed(word, subcommand_groups)) ||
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

/* Takes it off the front of `rest`. */
static struct word next_word(struct word *rest)
{
	*rest = after(*rest, span(*rest, " "));
	const char *space = memchr(rest->text, ' ', rest->length);
	struct word word = { rest->text, space ? (size_t)(space - rest->text) : rest->length };
	*rest = after(*rest, word.length);
	return word;
}

/* PostgreSQL's have no word for it: theirs is "postgres: USER DATABASE CLIENT ACTIVITY". */
static bool is_title_of_backend(struct word program, struct word first, struct word rest)
{
	next_word(&rest);
	struct word client = next_word(&rest), port = after_last(client, '(');
	bool has_port = port.length < client.length && span(port, DIGITS) &&
			word_equals(after(port, span(port, DIGITS)), ")");
	return word_equals(program, "postgres:") && !word_equals(first, "walsender") &&
	       (has_port || word_equals(client, "[local]"));
}

struct short_text role_in_title(const struct arguments *arguments)
{
	struct short_text role = { "" };
	struct word rest = { arguments->bytes, strnlen(arguments->bytes, arguments->size) };
	if (arguments->cut && rest.length == arguments->size)
		return role;
	struct word program = next_word(&rest), word = program;
	if (!word_is_title_label(program))
		return role;
	for (; word_is_title_label(word); word = next_word(&rest)) {
		if (word.text != program.text && word_announces_secret(word))
			return role;
	}
	if (is_title_of_backend(program, word, rest))
		return (struct short_text){ "backend" };
	char *end = role.text;
	for (bool is_kept = word_is_lower_case_name(word);
	     is_kept && end + word.length + 2 <= role.text + sizeof(role.text);) {
		end = mempcpy(stpcpy(end, end > role.text ? " " : ""), word.text, word.length);
		bool hides_next = word_announces_secret(word);
		word = next_word(&rest);
		is_kept = !hides_next && is_listed(word, roles);
	}
	return role;
}
