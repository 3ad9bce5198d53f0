#include "capture/stacks/unwinder.h"

#include "base/text.h"

#define JIT_MODULE "jit"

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

/* For code with no CFI, as from a JIT compiler. */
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

/* Python 3.12's trampolines on x86-64 only align the stack, and leave the frame pointer. */
static const struct frame_rule over_one_word = {
	RULE_HAS_CALLER,
	REGISTER_RETURN,
	.kept = CALLEE_SAVED_REGISTERS,
	.restored = 1U << REGISTER_RETURN,
	.cfa = { 2 * sizeof(uint64_t), .base = REGISTER_SP },
	.recipes[REGISTER_RETURN] = { sizeof(uint64_t), .base = REGISTER_SP, .stored = true },
};

/* What lies at an address of the process. */
struct code {
	struct frame frame; /* NULL is unknown */
	const struct frame_rule *rule;
	bool is_in_file;
};

/* A map also has the routines that a runtime brings along in its binary, which lack CFI. */
static struct error *consult_map(const struct user_stack *stack, uint64_t address,
				 struct code *code)
{
	static const struct frame_rule linked = { RULE_FRAME_POINTER };
	const struct site *site;
	TRY(perf_map_site(stack->perf_map, address, stack->record->stack.time_ns, &site));
	if (!site || !site->function)
		return NULL;
	code->rule = perf_map_keeps_frame_pointers(stack->perf_map) ? &linked : &site->rule;
	if (!code->frame.function)
		code->frame = (struct frame){ code->is_in_file ? code->frame.module : JIT_MODULE,
					      site->function };
	return NULL;
}

static struct error *find_code(struct binaries *binaries, const struct user_stack *stack,
			       uint64_t address, struct code *code, bool *later)
{
	static const struct frame_rule absent = { RULE_ABSENT }, unusable = { RULE_UNUSABLE };
	const struct mapping *mapping = address_space_find(stack->space, address);
	const struct site *site = NULL;
	if (mapping)
		TRY(binaries_site(binaries, mapping->file,
				  address - mapping->start + mapping->offset, stack->process, &site,
				  later));
	*code = (struct code){ { mapping ? mapping->file->module : NULL,
				 site ? site->function : NULL },
			       site			? &site->rule :
			       mapping || !stack->space ? &unusable :
							  &absent,
			       mapping };
	return code->rule->kind == RULE_ABSENT && stack->perf_map ?
		       consult_map(stack, address, code) :
		       NULL;
}

/* A map need not list it: a fork does not list those that it was called through. */
static bool is_python_trampoline(const struct code *code, const char *callee)
{
	return !code->is_in_file &&
	       (code->frame.function ? text_starts_with(code->frame.function, "py::") :
				       strcmp(callee, "_PyEval_EvalFrameDefault") == 0);
}

/* NULL if there is no way on. With *is_guess, the frame pointer may be that of some caller. */
static const struct frame_rule *choose_rule(const struct walk *walk, const struct user_stack *stack,
					    const struct code *code, const char *callee,
					    bool *is_guess)
{
	const uint64_t *values = walk->registers.values;
	uint64_t word;
	*is_guess = false;
	if (code->rule->kind == RULE_FRAME_POINTER)
		return &by_frame_pointer;
	if (code->rule->kind != RULE_ABSENT)
		return code->rule->kind == RULE_HAS_CALLER ? code->rule : NULL;
	if (!walk->pc_is_exact && is_python_trampoline(code, callee)) {
		if (is_known(&walk->registers, REGISTER_FP) &&
		    values[REGISTER_FP] == values[REGISTER_SP])
			return &by_frame_pointer;
		if (read_word(walk, values[REGISTER_SP] + sizeof(word), &word))
			return &over_one_word;
	}
	*is_guess = true;
	return walk->link || stack->perf_map ? &by_frame_pointer : NULL;
}

/* The loader's first function has no CFI, and Go ends its chains with a zero. */
static bool is_outermost(const struct walk *walk, const struct user_stack *stack,
			 const struct code *code)
{
	const uint64_t *values = walk->registers.values;
	return code->rule->kind == RULE_OUTERMOST ||
	       values[REGISTER_SP] == stack->record->first_sp ||
	       (code->rule->kind == RULE_FRAME_POINTER && code->is_in_file && !walk->pc_is_exact &&
		is_known(&walk->registers, REGISTER_FP) && !values[REGISTER_FP]);
}

/* *sure_count is how many frames there were at the first guess. */
static struct error *walk_frames(struct binaries *binaries, const struct user_stack *stack,
				 struct frames *frames, size_t *sure_count, bool *later)
{
	struct walk walk;
	begin_walk(&walk, stack->record);
	for (;;) {
		struct code code;
		const char *callee = frames->items[frames->count - 1].function;
		TRY(find_code(binaries, stack, walk.pc - !walk.pc_is_exact, &code, later));
		if (*later || !frames_add(frames, code.frame.module, code.frame.function))
			return NULL;
		frames->broken = !is_outermost(&walk, stack, &code);
		if (!frames->broken)
			return NULL;
		bool is_guess;
		const struct frame_rule *rule = choose_rule(&walk, stack, &code, callee, &is_guess);
		if (is_guess)
			*sure_count = MIN(*sure_count, frames->count);
		if (!rule || !step_to_caller(&walk, rule))
			return NULL;
		/* A frame that has no name says as much itself. */
		if (is_guess && code.frame.module && !frames_add(frames, NULL, NULL))
			return NULL;
	}
}

struct error *add_user_frames(struct binaries *binaries, const struct user_stack *stack,
			      struct frames *frames, bool *later)
{
	frames->broken = true;
	*later = stack->perf_map &&
		 !perf_map_prepare(stack->perf_map, stack->record, stack->process);
	size_t sure_count = MAX_FRAMES;
	if (!*later)
		TRY(walk_frames(binaries, stack, frames, &sure_count, later));
	/* Unless the user vouched for frame pointers, only reaching the end bears a guess out. */
	if (frames->broken && stack->record->stack.user_part == USER_COPIED)
		frames->count = MIN(frames->count, sure_count);
	return NULL;
}
