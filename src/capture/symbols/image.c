#include "capture/symbols/image.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/symbols/function_name.h"

/* Stands for what libelf and libdw keep besides the sections. */
#define OVERHEAD_BYTES (64 * KIB)
#define MIN_CFI_BYTES_PER_FUNCTION 20

struct symbol {
	uint64_t address;
	const char *name; /* lies in the Elf that it was read from */
	uint32_t size;
	bool is_local, keeps_frame_pointer;
};

DEFINE_CLEANUP(struct image *, image_free)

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

/* Adds those of the named section, if there is one, and to *bytes what libelf keeps for them. */
static struct error *symbol_table_add(symbol_table *table, Elf *elf, const char *section_name,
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

/* NULL unless a function covers the address: the nearest is often a stripped one's neighbour. */
static const struct symbol *symbol_table_find(const symbol_table *table, uint64_t address)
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

static struct error *read_segments(struct image *image)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			TRY(vector_push(&image->code, segment));
	}
	return NULL;
}

/* Only of a binary that was built without CFI: this reads all over its code. */
static void read_prologues(struct image *image, int fd)
{
	if (image->is_go ||
	    image->frames.bytes >= image->symbols.count * MIN_CFI_BYTES_PER_FUNCTION)
		return;
	vector_for_each(segment, &image->code) {
		vector_for_each(symbol, &image->symbols) {
			uint64_t within = symbol->address - segment->p_vaddr;
			if (within < segment->p_filesz)
				symbol->keeps_frame_pointer =
					sets_frame_pointer(fd, segment->p_offset + within);
		}
	}
}

static int find_debug_file(Elf *elf, debug_file_source next_file, void *context)
{
	struct debug_link link;
	debug_link_read(elf, &link);
	int fd;
	while ((fd = next_file(context, &link)) >= 0 && !is_debug_file(fd, &link))
		close(fd);
	return fd;
}

static struct error *read_elf(struct image *image, int fd, debug_file_source next_file,
			      void *context)
{
	image->build_id = elf_file_build_id(image->elf);
	TRY(read_segments(image));
	TRY(symbol_table_add(&image->symbols, image->elf, ".symtab", &image->bytes));
	AUTO_CLOSE int debug_fd =
		image->symbols.count ? -1 : find_debug_file(image->elf, next_file, context);
	if (debug_fd >= 0 && (image->debug_file = elf_file_begin(debug_fd)))
		TRY(symbol_table_add(&image->symbols, image->debug_file, ".symtab", &image->bytes));
	TRY(symbol_table_add(&image->symbols, image->elf, ".dynsym", &image->bytes));
	frame_tables_read(&image->frames, image->elf, image->debug_file);
	image->is_go = elf_file_section(image->elf, ".go.buildinfo", &(GElf_Shdr){ 0 });
	if (image->is_go)
		go_table_read(&image->go, image->elf);
	read_prologues(image, fd);
	image->bytes += image->go.size + image->frames.bytes +
			image->symbols.capacity * sizeof(struct symbol);
	elf_cntl(image->debug_file, ELF_C_FDDONE);
	elf_cntl(image->elf, ELF_C_FDDONE);
	return NULL;
}

struct error *image_read(int fd, debug_file_source next_file, void *context, struct image **result)
{
	AUTO(image_free) struct image *image = calloc(1, sizeof(*image));
	if (!image)
		return error_no_memory();
	image->bytes = OVERHEAD_BYTES;
	elf_version(EV_CURRENT);
	image->elf = elf_file_begin(fd);
	if (image->elf)
		TRY(read_elf(image, fd, next_file, context));
	*result = TAKE(image);
	return NULL;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	frame_tables_free(&image->frames);
	vector_free(&image->symbols);
	vector_free(&image->code);
	elf_end(image->debug_file);
	elf_end(image->elf);
	free(image);
}

/* `symbol` may be NULL. What a Go program's table leaves out is C, which need keep none. */
static bool keeps_frame_pointer(const struct image *image, const struct symbol *symbol)
{
	/* V8's own routines have no CFI. */
	return (image->is_go && !image->go.bytes) ||
	       (symbol &&
		(symbol->keeps_frame_pointer || text_starts_with(symbol->name, "Builtins_")));
}

char *image_describe(const struct image *image, uint64_t offset, struct frame_rule *rule)
{
	*rule = (struct frame_rule){ RULE_ABSENT };
	vector_for_each(segment, &image->code) {
		if (offset - segment->p_offset >= segment->p_filesz)
			continue;
		uint64_t address = offset - segment->p_offset + segment->p_vaddr;
		/* Ahead of the symbols, so that a stripped build has the same names. */
		const char *go_name = go_table_find(&image->go, address, rule);
		if (go_name)
			return strndup(go_name, MAX_FUNCTION_NAME);
		frame_tables_find(&image->frames, address, rule);
		const struct symbol *symbol = symbol_table_find(&image->symbols, address);
		if (rule->kind == RULE_ABSENT && keeps_frame_pointer(image, symbol))
			rule->kind = RULE_FRAME_POINTER;
		return symbol ? function_name(symbol->name) : NULL;
	}
	return NULL;
}
