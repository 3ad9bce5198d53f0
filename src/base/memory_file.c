#include "base/memory_file.h"

#include "base/cleanup.h"

struct error *memory_file_open(struct memory_file *memory)
{
	memory->file = open_memstream(&memory->text, &memory->length);
	return memory->file ? NULL : error_no_memory();
}

struct error *memory_file_take(struct memory_file *memory, char **text)
{
	bool failed = ferror(memory->file);
	if (fclose(TAKE(memory->file)) != 0 || failed || !memory->text)
		return error_no_memory();
	*text = TAKE(memory->text);
	return NULL;
}

void memory_file_free(struct memory_file *memory)
{
	if (memory->file)
		fclose(TAKE(memory->file));
	free(TAKE(memory->text));
}
