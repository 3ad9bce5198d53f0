#include "output/width.h"

#include <string.h>
#include <wchar.h>

#include "base/numbers.h"
#include "base/text.h"

static int next_character(const char **text)
{
	uint32_t code_point = '?';
	size_t length = utf8_decode(*text, strnlen(*text, 4), &code_point);
	*text += MAX(length, 1);
	int width = code_point < 0x80 ? 1 : wcwidth(code_point);
	return width < 0 ? 1 : width;
}

int text_width(const char *text)
{
	int width = 0;
	while (*text)
		width += next_character(&text);
	return width;
}

const char *fitting_end(const char *text, int *room)
{
	for (const char *next = text; *text; text = next) {
		int width = next_character(&next);
		if (width > *room)
			break;
		*room -= width;
	}
	return text;
}

int put_cut(FILE *file, const char *text, int room, const char *mark)
{
	int width = text_width(text);
	if (width <= room) {
		fputs(text, file);
		return room - width;
	}
	int head_room = (room - 1) / 3, unused = head_room;
	const char *next = fitting_end(text, &unused);
	fprintf(file, "%.*s%s", (int)(next - text), text, mark);
	room -= head_room - unused + 1;
	for (width -= head_room - unused; width > room && *next;)
		width -= next_character(&next);
	fputs(next, file);
	return room - width;
}
