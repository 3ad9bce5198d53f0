#include "capture/argument_words.h"

#include <string.h>
#include <strings.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define MAX_NAME_LENGTH 48
#define MAX_OPTION_CLUSTER 4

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
static const char subcommand_groups[] =
	"balance buildx cache compose container db device filesystem image mod pool remote s3 scrub "
	"storage submodule subvolume system volume worktree ";
static const char roles[] =
	"archiver autovacuum background cache checkpointer client collector launcher loader logger "
	"logical manager master monitor parallel pool process receiver recovering replication sender "
	"server startup stats walreceiver walsender walwriter worker writer ";
static const char text_programs[] =
	"ag awk echo egrep eval expect expr fgrep gawk grep jq logger mawk nawk pgrep pkill printf "
	"rg sed yes yq ";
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

bool word_equals(struct word word, const char *text)
{
	return word.length == strlen(text) && starts_with(word, text);
}

bool word_is_program(struct word word)
{
	return is_file_name_text(word, UPPER "+@~()[]") || word_is_title_label(word);
}

bool word_is_text_program(struct word word)
{
	return is_listed(after_last(word, '/'), text_programs);
}

bool word_is_assigning_program(struct word word)
{
	return is_listed(after_last(word, '/'), assigning_programs);
}

bool word_is_subcommand(struct word word)
{
	return is_listed(word, subcommands) || word_is_subcommand_group(word);
}

bool word_is_subcommand_group(struct word word)
{
	return is_listed(word, subcommand_groups);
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

bool word_is_path(struct word word)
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

bool word_is_title_label(struct word word)
{
	return word.length && word.text[word.length - 1] == ':' &&
	       is_file_name_text((struct word){ word.text, word.length - 1 }, UPPER);
}

bool word_is_lower_case_name(struct word word)
{
	return span(word, LOWER) && span(word, LOWER "-_") == word.length &&
	       word.length <= MAX_NAME_LENGTH;
}

bool word_is_role(struct word word)
{
	return is_listed(word, roles);
}

/* Nothing tells -name from -pSECRET, so a single dash has a name of one letter. */
size_t option_name_length(struct word word)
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

size_t assigned_name_length(struct word word)
{
	size_t length = span(word, LOWER UPPER DIGITS "_");
	/* What ends in its first or second = is base64. */
	bool has_value = length + 1 < word.length && word.text[length] == '=' &&
			 word.text[length + 1] != '=';
	return length && length <= MAX_NAME_LENGTH && has_value ? length + 1 : 0;
}

bool word_announces_secret(struct word word)
{
	if (memchr(word.text, '=', word.length) || word_is_path(word))
		return false;
	bool is_cluster = option_name_length(word) == 2 && word.length <= 1 + MAX_OPTION_CLUSTER;
	return (is_cluster && strchr("pPakw", word.text[word.length - 1])) ||
	       contains_listed(word, secret_stems);
}
