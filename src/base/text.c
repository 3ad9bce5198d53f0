#include "base/text.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"

size_t utf8_decode(const char *text, size_t size, uint32_t *code_point)
{
	static const uint32_t minimum[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	if (!size)
		return 0;
	if (bytes[0] < 0x80) {
		*code_point = bytes[0];
		return 1;
	}
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
		return 0;
	uint32_t value = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < minimum[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return length;
}

bool utf8_valid(const char *text)
{
	uint32_t code_point;
	for (size_t left = strlen(text), length; left; left -= length, text += length) {
		length = utf8_decode(text, left, &code_point);
		if (!length)
			return false;
	}
	return true;
}

bool steers_terminal(uint32_t code_point)
{
	return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
	       code_point == 0x61c || code_point == 0x200e || code_point == 0x200f ||
	       (code_point >= 0x2028 && code_point <= 0x202e) ||
	       (code_point >= 0x2066 && code_point <= 0x2069);
}

static char *escape(const char *text, bool for_terminal)
{
	size_t left = strlen(text);
	char *escaped = malloc(4 * left + 1);
	if (!escaped)
		return NULL;
	char *end = escaped;
	while (left) {
		uint32_t code_point;
		size_t length = utf8_decode(text, left, &code_point);
		if (length && !(for_terminal && steers_terminal(code_point))) {
			end = mempcpy(end, text, length);
		} else {
			length = 1;
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
		}
		text += length;
		left -= length;
	}
	*end = '\0';
	return escaped;
}

char *text_as_utf8(const char *text)
{
	return escape(text, false);
}

char *text_for_terminal(const char *text)
{
	return escape(text, true);
}

char *text_format(const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return length < 0 ? NULL : text;
}

int word_number(const char *word, const char *const *names, int count)
{
	for (int i = 1; word && i < count; i++) {
		if (strcmp(word, names[i]) == 0)
			return i;
	}
	return 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char *text_read_file(int directory, const char *path)
{
	AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	AUTO(fclose) FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file)
		return NULL;
	(void)TAKE_FD(fd);
	AUTO_FREE char *text = NULL;
	return getdelim(&text, &(size_t){ 0 }, '\0', file) < 0 ? NULL : TAKE(text);
}
