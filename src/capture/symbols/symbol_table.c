#include "capture/symbols/symbol_table.h"

/* Of several names for one function, the one that callers write comes first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = COMPARE(a->address, b->address);
	if (!order)
		order = COMPARE(a->is_local, b->is_local);
	if (!order)
		order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
	return order ? order : strcmp(a->name, b->name);
}

static void drop_aliases(symbol_table *table)
{
	size_t kept = 0;
	vector_for_each(symbol, table) {
		if (!kept || symbol->address != table->items[kept - 1].address)
			table->items[kept++] = *symbol;
	}
	table->count = kept;
}

struct error *symbol_table_add(symbol_table *table, Elf *elf, const char *section_name,
			       size_t *bytes)
{
	GElf_Shdr header;
	Elf_Data *entries = elf_file_data(elf_file_section(elf, section_name, &header), &header);
	const Elf_Data *names =
		entries ? elf_file_data(elf_getscn(elf, header.sh_link), &header) : NULL;
	if (!names || ((const char *)names->d_buf)[names->d_size - 1])
		return NULL;
	*bytes += entries->d_size + names->d_size;
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		int type = GELF_ST_TYPE(entry.st_info);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry.st_shndx == SHN_UNDEF ||
		    !entry.st_size || entry.st_name >= names->d_size)
			continue;
		TRY(vector_push(table,
				(struct symbol){ entry.st_value,
						 (const char *)names->d_buf + entry.st_name,
						 MIN(entry.st_size, UINT32_MAX),
						 GELF_ST_BIND(entry.st_info) == STB_LOCAL }));
	}
	vector_sort(table, compare_symbols);
	drop_aliases(table);
	return NULL;
}

const struct symbol *symbol_table_find(const symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (table->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	const struct symbol *symbol = low ? &table->items[low - 1] : NULL;
	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}
