#include "cli/messages.h"

#include <stdarg.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/progress_line.h"

static void print_line(const char *prefix, const char *text)
{
	AUTO_FREE char *safe = text ? text_for_terminal(text) : NULL;
	progress_line_pause();
	fprintf(stderr, "%s%s\n", prefix, safe ? safe : "out of memory");
	progress_line_resume();
}

static void print_formatted(const char *prefix, const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	print_line(prefix, text);
}

void say(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_formatted("", format, arguments);
	va_end(arguments);
}

void say_warning(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_formatted("ioledger: warning: ", format, arguments);
	va_end(arguments);
}

void say_error(const struct error *error)
{
	print_line("ioledger: ", error->message);
}
