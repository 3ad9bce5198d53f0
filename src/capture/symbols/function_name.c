#include "capture/symbols/function_name.h"

#include <setjmp.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

#define RUST_HASH_DIGITS 16

/* The demangler of GCC's runtime, in the form that allocates nothing and so can be left early. */
int __gcclibcxx_demangle_callback(const char *mangled,
				  void (*take)(const char *text, size_t length, void *context),
				  void *context);

struct demangling {
	char text[MAX_FUNCTION_NAME + 1];
	size_t length;
	jmp_buf too_long;
};

/* A short symbol can refer back to itself so often that it stands for terabytes. */
static void take_piece(const char *text, size_t length, void *context)
{
	struct demangling *demangling = context;
	if (length > MAX_FUNCTION_NAME - demangling->length)
		longjmp(demangling->too_long, 1);
	memcpy(demangling->text + demangling->length, text, length);
	demangling->length += length;
	demangling->text[demangling->length] = '\0';
}

static bool demangle(const char *symbol, struct demangling *demangling)
{
	if (setjmp(demangling->too_long))
		return false;
	return __gcclibcxx_demangle_callback(symbol, take_piece, demangling) == 0;
}

/* Other dots stay: Go's names are full of them. */
static void cut_clone_suffix(char *symbol)
{
	static const char *const suffixes[] = {
		".cold", ".constprop", ".isra",	      ".part",
		".llvm", ".lto_priv",  ".localalias", ".__uniq",
	};
	for (char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));) {
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
			if (!text_starts_with(dot, suffixes[i]))
				continue;
			const char *rest = dot + strlen(suffixes[i]);
			bool numbered = rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9';
			bool needs_no_number =
				strcmp(dot, ".cold") == 0 || strcmp(dot, ".localalias") == 0;
			if (numbered || needs_no_number) {
				*dot = '\0';
				return;
			}
		}
	}
}

/* Rust's older mangling is C++'s, with a hash at the end and punctuation spelt out. */
static void finish_rust_name(char *name, size_t length)
{
	static const char *const escapes[][2] = {
		{ "..", "::" },	   { "_$LT$", "<" }, { "$LT$", "<" },  { "$GT$", ">" },
		{ "$LP$", "(" },   { "$RP$", ")" },  { "$RF$", "&" },  { "$BP$", "*" },
		{ "$C$", "," },	   { "$u20$", " " }, { "$u27$", "'" }, { "$u2b$", "+" },
		{ "$u3b$", ";" },  { "$u3d$", "=" }, { "$u5b$", "[" }, { "$u5d$", "]" },
		{ "_$u7b$", "{" }, { "$u7b$", "{" }, { "$u7d$", "}" },
	};
	const size_t tail = strlen("::h") + RUST_HASH_DIGITS;
	if (length <= tail || !text_starts_with(name + length - tail, "::h") ||
	    strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") != RUST_HASH_DIGITS)
		return;
	name[length - tail] = '\0';
	char *out = name;
	for (const char *in = name; *in;) {
		size_t i = 0;
		while (i < ARRAY_SIZE(escapes) && !text_starts_with(in, escapes[i][0]))
			i++;
		if (i == ARRAY_SIZE(escapes)) {
			*out++ = *in++;
			continue;
		}
		out = mempcpy(out, escapes[i][1], strlen(escapes[i][1]));
		in += strlen(escapes[i][0]);
	}
	*out = '\0';
}

void replace_separators(char *name)
{
	while ((name = strchr(name, ';')))
		*name = ':';
}

char *function_name(const char *symbol)
{
	char bare[MAX_FUNCTION_NAME + 1] = "";
	memcpy(bare, symbol, MIN(strcspn(symbol, "@"), MAX_FUNCTION_NAME));
	cut_clone_suffix(bare);
	struct demangling demangling = { "" };
	char *name = bare;
	if (text_starts_with(bare, "_Z") && demangle(bare, &demangling)) {
		name = demangling.text;
		finish_rust_name(name, demangling.length);
	}
	replace_separators(name);
	return strdup(*name ? name : "?");
}
