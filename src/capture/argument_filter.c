#include "capture/argument_filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const char *const command_lines_names[COMMAND_LINES_COUNT] = { "safe", "full", "none" };

char *filter_arguments(enum command_lines mode, const struct arguments *arguments)
{
	size_t size = arguments->size;
	while (size && !arguments->bytes[size - 1])
		size--;
	if (!size || mode == COMMAND_LINES_NONE)
		return strdup("");
	if (mode == COMMAND_LINES_SAFE)
		return text_format("%s …", arguments->process_name);
	char *text = text_format("%*s%s", (int)size, "", arguments->cut ? "…" : "");
	for (size_t i = 0; text && i < size; i++)
		text[i] = arguments->bytes[i] ? arguments->bytes[i] : ' ';
	return text;
}
