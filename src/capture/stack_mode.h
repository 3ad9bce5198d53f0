/* The values of --stacks. The probes include this too. */
#pragma once

enum stack_mode {
	STACKS_OFF,
	STACKS_KERNEL,
	STACKS_FP,
	STACKS_DWARF,
	STACK_MODE_COUNT
};

extern const char *const stack_mode_names[STACK_MODE_COUNT];
