#include "ledger/names.h"

#include <string.h>

#define TEXTS(...)                                        \
	({                                                \
		const char **fields_[] = { __VA_ARGS__ }; \
		memcpy(texts, fields_, sizeof(fields_));  \
		ARRAY_SIZE(fields_);                      \
	})

size_t name_texts(enum name_kind kind, union name *name, const char **texts[MAX_NAME_TEXTS])
{
	struct device_name *device = &name->device;
	struct process_name *process = &name->process;
	size_t count = 0;
	switch (kind) {
	case NAME_DEVICE:
		return TEXTS(&device->name, &device->model, &device->scheduler,
			     &device->backing_disk);
	case NAME_PROCESS:
#define PROCESS_TEXT(name) texts[count++] = &process->name;
#include "schema/labels.def"
		return count;
	case NAME_THREAD:
		return TEXTS(&name->thread.name, &name->thread.command_line);
	case NAME_FILE:
		return TEXTS(&name->file.path, &name->file.mount, &name->file.container_path);
	default:
		return TEXTS(&name->stack.text);
	}
}
