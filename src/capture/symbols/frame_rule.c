#include "capture/symbols/frame_rule.h"

#include <dwarf.h>

#include "base/cleanup.h"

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

void frame_rule_read(Dwarf_CFI *cfi, uint64_t address, struct frame_rule *rule)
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
