#include "capture/symbols/go_table.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
/* In the runtime's moduledata, which begins with the table's address. */
#define MODULE_TEXT_WORD 22
#define MAX_FRAME_BYTES (1 << 30)

#ifdef __aarch64__
#define RELATIVE_RELOCATION R_AARCH64_RELATIVE
/* The linker may split more code than this into sections, and the table does not show the gaps. */
#define MAX_TEXT_BYTES (120 * MIB)
#else
#define RELATIVE_RELOCATION R_X86_64_RELATIVE
#define MAX_TEXT_BYTES UINT32_MAX
#endif

struct header {
	uint32_t magic;
	uint8_t padding[2], instruction_bytes, pointer_bytes;
	uint64_t function_count, file_count, text_address;
	uint64_t names_at, units_at, files_at, values_at, functions_at;
};

/* One for each function, in order, and one more for the end of the last. */
struct index_entry {
	uint32_t text_offset, function_at;
};

struct function {
	uint32_t text_offset, name_at, argument_bytes, defer_return, frame_sizes_at;
	uint32_t unused[4];
	/* Go 1.20 put a line number ahead of these. */
	struct {
		uint8_t id, flags, unused[2];
	} traits[2];
};

static bool read_at(const struct go_table *table, uint64_t at, void *to, size_t size)
{
	if (at > table->size || size > table->size - at)
		return false;
	memcpy(to, table->bytes + at, size);
	return true;
}

static bool read_header(const struct go_table *table, struct header *header)
{
	return read_at(table, 0, header, sizeof(*header)) &&
	       (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
	       !header->padding[0] && !header->padding[1] && header->instruction_bytes &&
	       header->pointer_bytes == sizeof(uint64_t) && header->names_at < header->values_at &&
	       header->values_at < header->functions_at && header->functions_at < table->size &&
	       header->function_count <
		       (table->size - header->functions_at) / sizeof(struct index_entry);
}

/* Within the table, by read_header(), up to the number of functions. */
static struct index_entry index_entry_at(const struct go_table *table, const struct header *header,
					 size_t number)
{
	struct index_entry entry;
	memcpy(&entry, table->bytes + header->functions_at + number * sizeof(entry), sizeof(entry));
	return entry;
}

/* Some linkers leave a pointer in position-independent code as zero, for the loader to fill in. */
static uint64_t relocate(Elf *elf, uint64_t address, uint64_t stored)
{
	static const char *const sections[] = { ".rela.dyn", ".rela" };
	for (size_t i = 0; !stored && i < ARRAY_SIZE(sections); i++) {
		GElf_Shdr header;
		GElf_Rela entry;
		Elf_Data *data =
			elf_file_data(elf_file_section(elf, sections[i], &header), &header);
		for (int n = 0; data && gelf_getrela(data, n, &entry); n++) {
			if (entry.r_offset == address &&
			    GELF_R_TYPE(entry.r_info) == RELATIVE_RELOCATION)
				return entry.r_addend;
		}
	}
	return stored;
}

/* From Go 1.26 the table no longer says where the code begins. */
static uint64_t text_address_in_module(Elf *elf, uint64_t table_address)
{
	GElf_Shdr header;
	uint64_t words[MODULE_TEXT_WORD + 1];
	const Elf_Data *data = elf_file_data(elf_file_section(elf, ".go.module", &header), &header);
	if (!data || data->d_size < sizeof(words))
		return 0;
	memcpy(words, data->d_buf, sizeof(words));
	if (relocate(elf, header.sh_addr, words[0]) != table_address)
		return 0;
	return relocate(elf, header.sh_addr + MODULE_TEXT_WORD * sizeof(*words),
			words[MODULE_TEXT_WORD]);
}

static struct go_table find_in_section(Elf *elf, const char *name)
{
	GElf_Shdr section;
	const Elf_Data *data = elf_file_data(elf_file_section(elf, name, &section), &section);
	for (size_t at = 0; data && at < data->d_size; at += sizeof(uint64_t)) {
		struct go_table table = { (const uint8_t *)data->d_buf + at, data->d_size - at };
		struct header header;
		if (!read_header(&table, &header))
			continue;
		uint64_t address = section.sh_addr + at;
		table.text_address = relocate(elf, address + offsetof(struct header, text_address),
					      header.text_address);
		if (!table.text_address)
			table.text_address = text_address_in_module(elf, address);
		if (table.text_address &&
		    index_entry_at(&table, &header, header.function_count).text_offset <
			    MAX_TEXT_BYTES)
			return table;
		break;
	}
	return (struct go_table){ 0 };
}

void go_table_read(struct go_table *table, Elf *elf)
{
	/* The system's linker, which cgo uses, merges the second into the third. */
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };
	const Elf64_Ehdr *file = elf64_getehdr(elf);
	*table = (struct go_table){ 0 };
	if (!file || file->e_machine != NATIVE_MACHINE)
		return;
	for (size_t i = 0; !table->bytes && i < ARRAY_SIZE(sections); i++)
		*table = find_in_section(elf, sections[i]);
}

static bool read_varint(const struct go_table *table, uint64_t *at, uint32_t *value)
{
	*value = 0;
	for (int shift = 0; shift < 32 && *at < table->size; shift += 7) {
		uint8_t byte = table->bytes[(*at)++];
		*value |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* The list has pairs: a change of the size, in zigzag form, and for how much code that holds. */
static int64_t frame_bytes_at(const struct go_table *table, const struct header *header,
			      const struct function *function, uint64_t text_offset)
{
	uint64_t at = header->values_at + function->frame_sizes_at, end = function->text_offset;
	int64_t bytes = -1;
	uint32_t change, length;
	while (read_varint(table, &at, &change) && change && read_varint(table, &at, &length)) {
		bytes += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
		end += (uint64_t)length * header->instruction_bytes;
		if (text_offset < end)
			return bytes;
	}
	return -1;
}

/* Go saves no register for its caller. */
static struct frame_rule rule_for_frame(int32_t bytes)
{
	struct frame_rule rule = { RULE_HAS_CALLER, REGISTER_RETURN,
				   .restored = 1U << REGISTER_RETURN };
	struct recipe *return_address = &rule.recipes[REGISTER_RETURN];
#ifdef __aarch64__
	rule.cfa = (struct recipe){ bytes, .base = REGISTER_SP };
	*return_address = bytes ? (struct recipe){ .base = REGISTER_SP, .stored = true } :
				  (struct recipe){ .base = REGISTER_RETURN };
#else
	rule.cfa = (struct recipe){ bytes + sizeof(uint64_t), .base = REGISTER_SP };
	*return_address = (struct recipe){ bytes, .base = REGISTER_SP, .stored = true };
#endif
	return rule;
}

static bool find_function(const struct go_table *table, const struct header *header,
			  uint64_t text_offset, struct function *function)
{
	size_t low = 0, high = header->function_count + 1;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (index_entry_at(table, header, middle).text_offset <= text_offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || low > header->function_count)
		return false;
	struct index_entry entry = index_entry_at(table, header, low - 1);
	/* Go 1.18's last function may end its table a word short of the struct. */
	size_t size =
		sizeof(*function) - (header->magic == MAGIC_1_18 ? sizeof(function->traits[0]) : 0);
	return read_at(table, header->functions_at + entry.function_at, function, size) &&
	       function->text_offset == entry.text_offset;
}

const char *go_table_find(const struct go_table *table, uint64_t address, struct frame_rule *rule)
{
	struct header header;
	struct function function;
	uint64_t text_offset = address - table->text_address;
	/* C functions that Go's own linker placed are listed too, with no sizes. */
	if (!table->bytes || !read_header(table, &header) ||
	    !find_function(table, &header, text_offset, &function) || !function.frame_sizes_at)
		return NULL;
	uint64_t name_at = header.names_at + function.name_at;
	int64_t bytes = frame_bytes_at(table, &header, &function, text_offset);
	if (bytes < 0 || bytes > MAX_FRAME_BYTES || name_at >= table->size ||
	    !memchr(table->bytes + name_at, '\0', table->size - name_at))
		return NULL;
	const char *name = (const char *)table->bytes + name_at;
	uint8_t flags = function.traits[header.magic == MAGIC_1_20].flags;
	/* The caller of a function that changes stacks is out of reach. This one fakes its frame.
	 */
	bool changes_stacks = flags & FLAG_WRITES_SP && strcmp(name, "runtime.cgocallback") != 0;
	*rule = flags & FLAG_TOP_FRAME ? (struct frame_rule){ RULE_OUTERMOST } :
		changes_stacks	       ? (struct frame_rule){ RULE_UNUSABLE } :
					 rule_for_frame(bytes);
	return name;
}
