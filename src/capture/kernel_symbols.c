#include "capture/kernel_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/text.h"

#define SYMBOLS_PATH "/proc/kallsyms"

/* Generated code lies between modules, and may have no symbols. A kernel need have no modules. */
static struct error *add_module_ends(struct kernel_symbols *symbols)
{
	AUTO_FREE char *modules = text_read_file(AT_FDCWD, "/proc/modules");
	for (char *rest = modules, *line; (line = strsep(&rest, "\n"));) {
		const char *address = strstr(line, " 0x");
		if (!address)
			continue;
		size_t name_length = strcspn(line, " ");
		uint64_t end = strtoull(address, NULL, 16) + strtoull(line + name_length, NULL, 10);
		symbols->modules_hash += hash_mix(hash_bytes(line, name_length), end);
		TRY(vector_push(&symbols->all, (struct kernel_symbol){ end }));
	}
	return NULL;
}

/* A line is "ADDRESS TYPE NAME", and perhaps a tab and "[MODULE]". */
static struct error *add_symbol(struct kernel_symbols *symbols, char *line)
{
	char *type;
	struct kernel_symbol symbol = { strtoull(line, &type, 16) };
	if (!symbol.address || strlen(type) < strlen(" t x"))
		return NULL;
	if (strchr("tTwW", type[1])) {
		char *name = type + strlen(" t "), *tab = strchr(name, '\t');
		size_t length = strcspn(name, "\n");
		if (tab)
			*tab = ' ';
		name[length] = '\0';
		symbol.name = symbols->text.count;
		TRY(vector_reserve(&symbols->text, symbol.name + length + 1));
		memcpy(symbols->text.items + symbol.name, name, length + 1);
		symbols->text.count += length + 1;
	}
	return vector_push(&symbols->all, symbol);
}

/* Of those at one address the kernel uses the first that it lists, so that one comes last here. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->name - 1 < b->name - 1) - (a->name - 1 > b->name - 1);
}

static struct error *add_symbols(struct kernel_symbols *symbols)
{
	AUTO(fclose) FILE *file = fopen(SYMBOLS_PATH, "re");
	if (!file)
		return error_system(errno, "cannot read " SYMBOLS_PATH);
	TRY(vector_push(&symbols->text, '\0'));
	for (char line[BUFSIZ]; fgets(line, sizeof(line), file);)
		TRY(add_symbol(symbols, line));
	if (symbols->text.count == 1)
		return error_new(
			"on this kernel, recording needs the addresses in " SYMBOLS_PATH
			", which are hidden; it takes root or CAP_SYSLOG, and kernel.kptr_restrict at 0 or 1");
	vector_sort(&symbols->all, compare_symbols);
	return NULL;
}

struct error *kernel_symbols_refresh(struct kernel_symbols *symbols)
{
	__attribute__((cleanup(kernel_symbols_free))) struct kernel_symbols fresh = { 0 };
	TRY(add_module_ends(&fresh));
	if (symbols->all.count && fresh.modules_hash == symbols->modules_hash)
		return NULL;
	TRY(add_symbols(&fresh));
	fresh = TAKE_VALUE(*symbols, fresh);
	return NULL;
}

const char *kernel_symbols_name(const struct kernel_symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->all.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (symbols->all.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	uint32_t name = low && low < symbols->all.count ? symbols->all.items[low - 1].name : 0;
	return name ? symbols->text.items + name : NULL;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	vector_free(&symbols->all);
	vector_free(&symbols->text);
}
