#include "capture/stacks/frames.h"

#include <string.h>

#define BROKEN "BROKEN"

bool frames_add(struct frames *frames, const char *module, const char *function)
{
	if (frames->count == MAX_FRAMES)
		return false;
	frames->items[frames->count++] =
		(struct frame){ module ? module : "?", function ? function : "?" };
	return true;
}

size_t frames_spell(const struct frames *frames, char text[LONGEST_STACK_TEXT])
{
	size_t fitting = 0;
	for (size_t length = strlen(BROKEN); fitting < frames->count; fitting++) {
		const struct frame *frame = &frames->items[fitting];
		length += strlen(";!") + strlen(frame->module) + strlen(frame->function);
		if (length >= LONGEST_STACK_TEXT)
			break;
	}
	char *end = frames->broken || fitting < frames->count ? stpcpy(text, BROKEN) : text;
	while (fitting--) {
		if (end != text)
			*end++ = ';';
		end = stpcpy(end, frames->items[fitting].module);
		*end++ = '!';
		end = stpcpy(end, frames->items[fitting].function);
	}
	return end - text;
}
