#include "store/aliases.h"

#include <stdio.h>

#include "base/units.h"

/* Libraries keep an ending, by which the views of stacks tell them from the program. */
static const char *const alias_formats[ALIAS_KIND_COUNT] = {
	[ALIAS_TEXT] = "text%zu",
	[ALIAS_PROCESS] = "process%zu",
	[ALIAS_COMMAND] = "command%zu",
	[ALIAS_USER] = "user%zu",
	[ALIAS_CONTAINER] = "container%zu",
	[ALIAS_NAME] = "name%zu",
	[ALIAS_EXTENSION] = "ext%zu",
	[ALIAS_MODULE] = "module%zu",
	[ALIAS_LIBRARY] = "library%zu.so",
	[ALIAS_FUNCTION] = "function%zu",
	[ALIAS_DEVICE] = "device%zu",
	[ALIAS_MARK] = "mark%zu",
	[ALIAS_NOTE] = "note%zu",
	[ALIAS_POD] = "pod%zu",
	[ALIAS_POD_NAMESPACE] = "namespace%zu",
	[ALIAS_ROLE] = "role%zu",
};

void aliases_free(struct aliases *aliases)
{
	for (int kind = 0; kind < ALIAS_KIND_COUNT; kind++)
		pool_free(&aliases->originals[kind]);
	vector_free(&aliases->text);
}

static struct short_text alias_of(enum alias_kind kind, size_t id)
{
	struct short_text alias;
	snprintf(alias.text, sizeof(alias.text), alias_formats[kind], id + 1);
	return alias;
}

struct error *alias_keep(struct aliases *aliases, const char *text, size_t length)
{
	TRY(vector_reserve(&aliases->text, aliases->text.count + length + 1));
	memcpy(aliases->text.items + aliases->text.count, text, length);
	aliases->text.count += length;
	return NULL;
}

struct error *alias_part(struct aliases *aliases, enum alias_kind kind, const char *text,
			 size_t length)
{
	if (!length)
		return NULL;
	int64_t id;
	TRY(pool_add_bytes(&aliases->originals[kind], text, length, &id));
	struct short_text alias = alias_of(kind, id);
	return alias_keep(aliases, alias.text, strlen(alias.text));
}

struct error *alias_whole(struct aliases *aliases, enum alias_kind kind, const char *text)
{
	return alias_part(aliases, kind, text, strlen(text));
}

static struct error *replace_pieces(struct aliases *aliases, const char *text, char separator,
				    struct error *(*replace_piece)(struct aliases *aliases,
								   const char *piece,
								   size_t length))
{
	for (;;) {
		const char *end = strchrnul(text, separator);
		TRY(replace_piece(aliases, text, end - text));
		if (!*end)
			return NULL;
		TRY(alias_keep(aliases, end, 1));
		text = end + 1;
	}
}

static struct error *replace_file_name(struct aliases *aliases, const char *name, size_t length)
{
	const char *dot = memrchr(name, '.', length), *end = name + length;
	if (!dot || dot == name || dot + 1 == end)
		return alias_part(aliases, ALIAS_NAME, name, length);
	TRY(alias_part(aliases, ALIAS_NAME, name, dot - name));
	TRY(alias_keep(aliases, dot, 1));
	return alias_part(aliases, ALIAS_EXTENSION, dot + 1, end - dot - 1);
}

struct error *alias_path(struct aliases *aliases, const char *path)
{
	return replace_pieces(aliases, path, '/', replace_file_name);
}

struct error *alias_labelled_process(struct aliases *aliases, const char *label)
{
	const char *open = strrchr(label, '(');
	size_t digits = open ? strspn(open + 1, "0123456789") : 0;
	/* A longer number is no pid, and so is a part of the name. */
	if (!digits || digits > 7 || strcmp(open + 1 + digits, ")") != 0 || open == label ||
	    open[-1] != ' ')
		return alias_whole(aliases, ALIAS_PROCESS, label);
	TRY(alias_part(aliases, ALIAS_PROCESS, label, open - 1 - label));
	return alias_keep(aliases, open - 1, strlen(open - 1));
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && memcmp(text, word, length) == 0;
}

static struct error *replace_module(struct aliases *aliases, const char *module, size_t length)
{
	if (is_word(module, length, "kernel") || is_word(module, length, "?"))
		return alias_keep(aliases, module, length);
	bool is_library = memmem(module, length, ".so.", 4) ||
			  (length > 3 && is_word(module + length - 3, 3, ".so"));
	return alias_part(aliases, is_library ? ALIAS_LIBRARY : ALIAS_MODULE, module, length);
}

struct error *alias_frame(struct aliases *aliases, const char *frame, size_t length)
{
	if (is_word(frame, length, "BROKEN"))
		return alias_keep(aliases, frame, length);
	const char *mark = memchr(frame, '!', length), *function = mark ? mark + 1 : frame;
	if (mark) {
		TRY(replace_module(aliases, frame, mark - frame));
		TRY(alias_keep(aliases, mark, 1));
	}
	length -= function - frame;
	return is_word(function, length, "?") ?
		       alias_keep(aliases, function, length) :
		       alias_part(aliases, ALIAS_FUNCTION, function, length);
}

struct error *alias_stack(struct aliases *aliases, const char *stack)
{
	return replace_pieces(aliases, stack, ';', alias_frame);
}

struct error *aliases_emit(const struct aliases *aliases, const struct row_sink *sink)
{
	static const struct field fields[] = { { "alias", "Alias" }, { "original", "Original" } };
	TRY(sink->begin(sink->target, fields, ARRAY_SIZE(fields)));
	for (int kind = 0; kind < ALIAS_KIND_COUNT; kind++) {
		const struct pool *originals = &aliases->originals[kind];
		for (size_t id = 0; id < originals->texts.count; id++) {
			struct short_text alias = alias_of(kind, id);
			struct cell cells[] = { text_cell(alias.text),
						text_cell(originals->texts.items[id]) };
			TRY(sink->row(sink->target, &(struct row){ cells }));
		}
	}
	return NULL;
}
