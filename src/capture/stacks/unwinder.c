#include "capture/stacks/unwinder.h"

struct registers {
	uint64_t values[REGISTER_COUNT + 1]; /* and BASE_CFA */
	uint32_t known;
};

/* A copy of some of the task's memory. */
struct memory_range {
	uint64_t address, size;
	const void *bytes;
};

struct walk {
	struct registers registers;
	uint64_t pc;
	bool pc_is_exact; /* else it follows a call */
	struct memory_range ranges[2];
	/* With frame pointers: the links not yet passed, and where the first of them lies. */
	const struct frame_link *link, *links_end;
	uint64_t link_address;
};

size_t user_stack_bytes(const struct user_stack_record *record)
{
	if (record->stack.user_part == USER_COPIED)
		return sizeof(struct copied_stack_record) + record->count * COPY_BLOCK_BYTES;
	return offsetof(struct linked_stack_record, links) +
	       record->count * sizeof(struct frame_link);
}

static void begin_walk(struct walk *walk, const struct user_stack_record *record)
{
	uint64_t sp = record->registers[SAVED_SP], fp = record->registers[SAVED_FP];
	*walk = (struct walk){ .registers.known = (UINT64_C(1) << REGISTER_COUNT) - 1,
			       .pc = record->registers[SAVED_PC],
			       .pc_is_exact = true };
	for (int number = 0; number < REGISTER_COUNT; number++)
		walk->registers.values[number] = record->registers[SAVED_WORD_OF(number)];
	if (record->stack.user_part == USER_COPIED) {
		walk->ranges[0] = (struct memory_range){
			sp & -COPY_BLOCK_BYTES, record->count * COPY_BLOCK_BYTES,
			((const struct copied_stack_record *)record)->blocks
		};
		return;
	}
	const struct linked_stack_record *linked = (const void *)record;
	walk->link = linked->links;
	walk->links_end = linked->links + record->count;
	walk->link_address = fp;
	walk->ranges[0] = (struct memory_range){ sp, FP_COPY_BYTES, linked->at_sp };
	uint64_t last = record->count > 1 ? walk->links_end[-2].caller_fp : fp;
	walk->ranges[1] =
		(struct memory_range){ record->count ? last + sizeof(struct frame_link) : sp,
				       FP_COPY_BYTES, linked->at_last_link };
}

static bool read_range(const struct memory_range *range, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - range->address;
	if (offset >= range->size || range->size - offset < sizeof(*word))
		return false;
	memcpy(word, (const char *)range->bytes + offset, sizeof(*word));
	return true;
}

static bool read_word(const struct walk *walk, uint64_t address, uint64_t *word)
{
	struct memory_range link = { walk->link_address,
				     walk->link < walk->links_end ? sizeof(*walk->link) : 0,
				     walk->link };
	return read_range(&link, address, word) || read_range(&walk->ranges[0], address, word) ||
	       read_range(&walk->ranges[1], address, word);
}

static bool is_known(const struct registers *registers, int number)
{
	return number == BASE_CFA || registers->known & 1U << number;
}

static bool follow_recipe(const struct walk *walk, const struct recipe *recipe, uint64_t *value)
{
	uint64_t sum = walk->registers.values[recipe->base] + recipe->offset;
	if (!is_known(&walk->registers, recipe->base) ||
	    (recipe->indirect && !read_word(walk, sum, &sum)))
		return false;
	*value = sum + recipe->addend;
	return !recipe->stored || read_word(walk, *value, value);
}

static bool step_to_caller(struct walk *walk, const struct frame_rule *rule)
{
	uint64_t cfa, sp = walk->registers.values[REGISTER_SP];
	if (!follow_recipe(walk, &rule->cfa, &cfa))
		return false;
	walk->registers.values[BASE_CFA] = cfa;
	struct registers caller = walk->registers;
	caller.known = (caller.known & rule->kept) | 1U << REGISTER_SP;
	caller.values[REGISTER_SP] = cfa;
	for (uint32_t left = rule->restored; left; left &= left - 1) {
		int number = __builtin_ctz(left);
		if (follow_recipe(walk, &rule->recipes[number], &caller.values[number]))
			caller.known |= 1U << number;
		else
			caller.known &= ~(1U << number);
	}
	/* Only a function that has called nothing yet can leave the stack pointer as it was. */
	bool rises = caller.values[REGISTER_SP] > sp || walk->pc_is_exact || rule->is_signal;
	walk->registers = caller;
	walk->pc = caller.values[rule->return_register] & CODE_ADDRESS_MASK;
	walk->pc_is_exact = rule->is_signal;
	/* On arm64, Go keeps a link just below its frame's stack pointer. */
	while (walk->link < walk->links_end &&
	       walk->link_address + sizeof(uint64_t) < caller.values[REGISTER_SP])
		walk->link_address = walk->link++->caller_fp;
	/* Memory that could not be read is zero. */
	return rises && is_known(&caller, rule->return_register) &&
	       is_known(&caller, REGISTER_SP) && walk->pc;
}

/* For code with no CFI, as from a JIT compiler, if the user asked for frame pointers. */
static const struct frame_rule by_frame_pointer = {
	RULE_HAS_CALLER,
	REGISTER_RETURN,
	.restored = 1U << REGISTER_FP | 1U << REGISTER_RETURN,
	.cfa = { sizeof(struct frame_link), .base = REGISTER_FP },
	.recipes[REGISTER_FP] = { offsetof(struct frame_link, caller_fp), .base = REGISTER_FP,
				  .stored = true },
	.recipes[REGISTER_RETURN] = { offsetof(struct frame_link, return_address),
				      .base = REGISTER_FP, .stored = true },
};

static struct error *find_site(struct binaries *binaries, const struct user_stack *stack,
			       uint64_t address, const char **module, const struct site **site,
			       bool *later)
{
	static const struct site made_in_memory = { .rule.kind = RULE_ABSENT },
				 unread = { .rule.kind = RULE_UNUSABLE };
	const struct mapping *mapping = address_space_find(stack->space, address);
	*module = mapping ? mapping->file->module : NULL;
	*site = NULL;
	if (mapping)
		TRY(binaries_site(binaries, mapping->file,
				  address - mapping->start + mapping->offset, stack->process, site,
				  later));
	if (!*site)
		*site = mapping || !stack->space ? &unread : &made_in_memory;
	return NULL;
}

struct error *add_user_frames(struct binaries *binaries, const struct user_stack *stack,
			      struct frames *frames, bool *later)
{
	struct walk walk;
	begin_walk(&walk, stack->record);
	const uint64_t *values = walk.registers.values;
	frames->broken = true;
	for (;;) {
		const char *module;
		const struct site *site;
		TRY(find_site(binaries, stack, walk.pc - !walk.pc_is_exact, &module, &site, later));
		if (*later || !frames_add(frames, module, site->function))
			return NULL;
		const struct frame_rule *rule = &site->rule;
		bool keeps_link = rule->kind == RULE_FRAME_POINTER && walk.link;
		bool by_link = keeps_link || (rule->kind == RULE_ABSENT && walk.link);
		/* The loader's first function has no CFI, and Go ends its chains with a zero. */
		if (rule->kind == RULE_OUTERMOST ||
		    values[REGISTER_SP] == stack->record->first_sp ||
		    (keeps_link && !walk.pc_is_exact && is_known(&walk.registers, REGISTER_FP) &&
		     !values[REGISTER_FP])) {
			frames->broken = false;
			return NULL;
		}
		if (by_link)
			rule = &by_frame_pointer;
		if (rule->kind != RULE_HAS_CALLER || !step_to_caller(&walk, rule))
			return NULL;
		/* The link may be a caller's, which is then passed over. A JIT's frame says as
		 * much. */
		if (by_link && !keeps_link && module && !frames_add(frames, NULL, NULL))
			return NULL;
	}
}
