#include "output/markup.h"

#include <string.h>

#include "base/text.h"

/* Markup is escaped as well, so that the text is safe within a page. */
void put_json_text(FILE *file, const char *text)
{
	for (size_t left = strlen(text), length; left; left -= length, text += length) {
		uint32_t code_point;
		length = utf8_decode(text, left, &code_point);
		if (!length) {
			length = 1;
			fprintf(file, "\\\\x%02x", (unsigned char)*text);
		} else if (*text == '"' || *text == '\\') {
			fprintf(file, "\\%c", *text);
		} else if (steers_terminal(code_point) || *text == '<' || *text == '>' ||
			   *text == '&') {
			fprintf(file, "\\u%04x", code_point);
		} else {
			for (size_t i = 0; i < length; i++)
				putc_unlocked(text[i], file);
		}
	}
}

void put_json_string(FILE *file, const char *text)
{
	if (!text) {
		fputs_unlocked("null", file);
		return;
	}
	putc_unlocked('"', file);
	put_json_text(file, text);
	putc_unlocked('"', file);
}

void put_markup_cut(FILE *file, const char *text, size_t max_characters)
{
	for (size_t left = strlen(text), length; left; left -= length, text += length) {
		uint32_t code_point;
		length = utf8_decode(text, left, &code_point);
		if (!--max_characters && left > length) {
			fputs("…", file);
			return;
		}
		/* XML cannot express control characters, U+FFFE or U+FFFF. */
		if (!length || steers_terminal(code_point) || (code_point | 1) == 0xffff) {
			length += !length;
			for (size_t i = 0; i < length; i++)
				fprintf(file, "\\x%02x", (unsigned char)text[i]);
		} else if (strchr("<>&\"'", *text)) {
			fprintf(file, "&#%d;", *text);
		} else {
			fwrite(text, 1, length, file);
		}
	}
}

void put_path_cut(FILE *file, const char *text, size_t max_bytes)
{
	size_t length = strlen(text);
	if (length > max_bytes) {
		fputs("…", file);
		for (text += length - max_bytes + 1; (*text & 0xc0) == 0x80;)
			text++;
	}
	put_markup(file, text);
}
