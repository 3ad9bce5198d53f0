#include "capture/symbols/unwind_rules.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/numbers.h"

#define SECTION_NAMES "\0.shstrtab\0.debug_frame"

static bool add_constant(struct recipe *recipe, int64_t constant)
{
	int32_t *sum = recipe->indirect ? &recipe->addend : &recipe->offset;
	return !__builtin_add_overflow(*sum, constant, sum);
}

static bool start_from(struct recipe *recipe, uint64_t number, int64_t offset)
{
	*recipe = (struct recipe){ .base = number, .stored = recipe->stored };
	return number < REGISTER_COUNT && add_constant(recipe, offset);
}

/* These are all that compilers emit, for realigned stacks too, and all that signal frames need. */
static bool apply_operation(struct recipe *recipe, const Dwarf_Op *operation)
{
	switch (operation->atom) {
	case DW_OP_call_frame_cfa:
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		return start_from(recipe, operation->atom - DW_OP_breg0, operation->number);
	case DW_OP_bregx:
		return start_from(recipe, operation->number, operation->number2);
	case DW_OP_regx:
		recipe->stored = false;
		return start_from(recipe, operation->number, 0);
	case DW_OP_plus_uconst:
		return add_constant(recipe, operation->number);
	case DW_OP_deref:
		return !TAKE_VALUE(recipe->indirect, true);
	case DW_OP_stack_value:
		recipe->stored = false;
		return true;
	default:
		return false;
	}
}

static bool make_recipe(struct recipe *recipe, const Dwarf_Op *operations, size_t count,
			bool is_location)
{
	*recipe = (struct recipe){ .base = BASE_CFA, .stored = is_location };
	for (size_t i = 0; i < count; i++) {
		if (!apply_operation(recipe, &operations[i]))
			return false;
	}
	return count > 0;
}

static enum rule_kind read_registers(Dwarf_Frame *frame, struct frame_rule *rule)
{
	for (int number = 0; number < REGISTER_COUNT; number++) {
		Dwarf_Op room[3], *operations;
		size_t count;
		if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
			return RULE_UNUSABLE;
		bool undefined = !count && operations;
		if (undefined && number == rule->return_register)
			return RULE_OUTERMOST;
		/* By the ABI, not by libdw's defaults, which on x86-64 keep rax in place of rbx. */
		if (!count)
			rule->kept |= CALLEE_SAVED_REGISTERS & 1U << number;
		else if (make_recipe(&rule->recipes[number], operations, count, true))
			rule->restored |= 1U << number;
	}
	return RULE_HAS_CALLER;
}

/* `cfi` may be NULL. */
static void frame_rule_read(Dwarf_CFI *cfi, uint64_t address, struct frame_rule *rule)
{
	*rule = (struct frame_rule){ RULE_ABSENT };
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return;
	rule->kind = RULE_UNUSABLE;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
	Dwarf_Op *operations;
	size_t count;
	if (return_register < 0 || return_register >= REGISTER_COUNT ||
	    dwarf_frame_cfa(frame, &operations, &count) != 0 ||
	    !make_recipe(&rule->cfa, operations, count, false) || rule->cfa.base == BASE_CFA)
		return;
	rule->return_register = return_register;
	rule->kind = read_registers(frame, rule);
}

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

#ifdef __aarch64__
#define PUSH_LINK_MASK 0xffc07fff
#define PUSH_LINK 0xa9807bfd /* stp x29, x30, [sp, #-N]! */
#define SET_FP 0x910003fd    /* mov x29, sp */

bool sets_frame_pointer(int fd, uint64_t offset)
{
	uint32_t code[6];
	bool pushed = false;
	if (pread(fd, code, sizeof(code), offset) != sizeof(code))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(code); i++) {
		if (code[i] == SET_FP)
			return pushed;
		pushed |= (code[i] & PUSH_LINK_MASK) == PUSH_LINK;
	}
	return false;
}
#else
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_FP 0x55
#define SET_FP "\x48\x89\xe5"
#define SUBTRACT_FROM_SP 0xec /* a byte of each form of it */

/* A compiler may put other work between the two. After making room, rbp is just some pointer. */
bool sets_frame_pointer(int fd, uint64_t offset)
{
	uint8_t code[20];
	if (pread(fd, code, sizeof(code), offset) != sizeof(code))
		return false;
	const uint8_t *push =
		code + (memcmp(code, ENDBR64, strlen(ENDBR64)) == 0 ? strlen(ENDBR64) : 0);
	const uint8_t *set = memmem(push, code + sizeof(code) - push, SET_FP, strlen(SET_FP));
	return *push == PUSH_FP && set && !memchr(push, SUBTRACT_FROM_SP, set - push);
}
#endif
