#include "capture/symbols/frame_tables.h"

#include <stdlib.h>
#include <string.h>

#define SECTION_NAMES "\0.shstrtab\0.debug_frame"

struct lone_section_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[sizeof(SECTION_NAMES)];
	_Alignas(8) char frames[];
};

/* libdw reads and inflates every debug section that it is shown, so it is shown a file of one. */
static void read_debug_frames(struct frame_tables *tables, Elf *elf)
{
	GElf_Shdr header;
	const Elf64_Ehdr *original = elf64_getehdr(elf);
	const Elf_Data *data =
		elf_file_data(elf_file_section(elf, ".debug_frame", &header), &header);
	struct lone_section_file *file =
		original && data ? calloc(1, sizeof(*file) + data->d_size) : NULL;
	if (!file)
		return;
	file->header = *original;
	file->header.e_phoff = file->header.e_phnum = 0;
	file->header.e_shoff = offsetof(struct lone_section_file, sections);
	file->header.e_shnum = ARRAY_SIZE(file->sections);
	file->header.e_shstrndx = 1;
	file->sections[1] =
		(Elf64_Shdr){ 1, SHT_STRTAB, .sh_offset = offsetof(struct lone_section_file, names),
			      .sh_size = sizeof(file->names) };
	file->sections[2] = (Elf64_Shdr){ 1 + sizeof(".shstrtab"), SHT_PROGBITS,
					  .sh_offset = offsetof(struct lone_section_file, frames),
					  .sh_size = data->d_size };
	memcpy(file->names, SECTION_NAMES, sizeof(file->names));
	memcpy(file->frames, data->d_buf, data->d_size);
	tables->debug_bytes = file;
	tables->debug_elf = elf_memory((char *)file, sizeof(*file) + data->d_size);
	tables->debug = dwarf_begin_elf(tables->debug_elf, DWARF_C_READ, NULL);
	tables->bytes += 2 * data->d_size;
}

void frame_tables_read(struct frame_tables *tables, Elf *elf, Elf *debug_file)
{
	GElf_Ehdr file;
	if (!gelf_getehdr(elf, &file) || file.e_machine != NATIVE_MACHINE ||
	    gelf_getclass(elf) != ELFCLASS64)
		return;
	GElf_Shdr header;
	bool has_section = elf_file_section(elf, ".eh_frame", &header);
	if (has_section || !file.e_shnum) {
		tables->exceptions = dwarf_getcfi_elf(elf);
		tables->bytes += has_section ? header.sh_size : 0;
	}
	read_debug_frames(tables, elf);
	if (!tables->debug_bytes && debug_file)
		read_debug_frames(tables, debug_file);
}

void frame_tables_find(const struct frame_tables *tables, uint64_t address, struct frame_rule *rule)
{
	frame_rule_read(tables->exceptions, address, rule);
	if (rule->kind == RULE_ABSENT && tables->debug)
		frame_rule_read(dwarf_getcfi(tables->debug), address, rule);
}

void frame_tables_free(struct frame_tables *tables)
{
	if (tables->exceptions)
		dwarf_cfi_end(tables->exceptions);
	dwarf_end(tables->debug);
	elf_end(tables->debug_elf);
	free(tables->debug_bytes);
}
