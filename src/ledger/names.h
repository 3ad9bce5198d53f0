/* What the ids in a request stand for. NULL text is unknown. */
#pragma once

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
};

struct thread_name {
	uint32_t id;
	int64_t tid;
	const char *name;
};

struct file_name {
	uint32_t id;
	uint32_t identity; /* shared by the names of one file; 0 leaves `deleted` unknown */
	const char *path, *mount;
};

struct reconciled_figure {
	uint32_t disk;
	int position; /* among the disk's figures */
	const char *figure;
	int64_t kernel, traced, slack;
};
