/* A name of any kind. */
#pragma once

#include <stddef.h>

#include "ledger/names.h"

struct captured_stack {
	uint32_t id;
	const char *text;
};

enum name_kind {
	NAME_DEVICE,
	NAME_PROCESS,
	NAME_THREAD,
	NAME_FILE,
	NAME_STACK,
	NAME_KIND_COUNT,
};

union name {
	uint32_t id;
	struct device_name device;
	struct process_name process;
	struct thread_name thread;
	struct file_name file;
	struct captured_stack stack;
};

#define MAX_NAME_TEXTS (sizeof(union name) / sizeof(const char *))
/* Points `texts` at the name's text fields, and returns how many it has. */
size_t name_texts(enum name_kind kind, union name *name, const char **texts[MAX_NAME_TEXTS]);
