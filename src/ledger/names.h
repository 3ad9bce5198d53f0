/* What the ids in a request stand for. NULL text is unknown. */
#pragma once

#include <stddef.h>

#include "base/numbers.h"

struct device_name {
	uint32_t id;
	const char *name;
	bool is_disk;
	int64_t size_bytes;
	const char *model, *scheduler, *backing_disk;
};

struct process_name {
	uint32_t id;
	int64_t pid;
#define PROCESS_TEXT(name) const char *name;
#include "schema/labels.def"
	int64_t container_pid; /* 0 for none */
};

struct thread_name {
	uint32_t id;
	int64_t tid;
	const char *name;
	const char *command_line; /* NULL for its process's */
};

struct file_name {
	uint32_t id;
	uint32_t identity; /* shared by the names of one file; 0 leaves `deleted` unknown */
	const char *path, *mount, *container_path;
};

/*
 * The recorder names waits' kernel stacks itself, and each batch has the text of those that it
 * uses. The symbolizer's ids count from 1, and tickets have the top bit.
 */
#define FIRST_WAIT_STACK_ID (UINT32_C(1) << 30)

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

/* A name of any kind. */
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

struct reconciled_figure {
	uint32_t disk;
	int position; /* among the disk's figures */
	const char *figure;
	int64_t kernel, traced, slack;
};
