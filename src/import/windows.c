#include "import/windows.h"

#include "base/cleanup.h"

#define PRIORITY_OF(class, level) ((class) << PRIORITY_CLASS_SHIFT | (level))

static const struct {
	const char *name;
	uint16_t priority;
} priorities[] = {
	{ "Very Low", PRIORITY_OF(3, 0) }, { "VeryLow", PRIORITY_OF(3, 0) },
	{ "Low", PRIORITY_OF(2, 7) },	   { "Normal", PRIORITY_OF(2, 4) },
	{ "High", PRIORITY_OF(2, 0) },	   { "Critical", PRIORITY_OF(1, 0) },
};

uint16_t windows_priority(struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(priorities); i++) {
		if (span_is(name, priorities[i].name))
			return priorities[i].priority;
	}
	return PRIORITY_UNKNOWN;
}

struct span windows_known_name(struct span name)
{
	const char *at = name.start;
	bool unknown = span_is(name, "Unknown") || span_is(name, "n/a") ||
		       (name.length && scan_text(&at, "Unknown ("));
	return unknown ? span_of("") : name;
}

struct error *windows_file(struct names *names, struct span path, uint32_t *id)
{
	path = windows_known_name(path);
	AUTO_FREE char *text = strndup(path.start, path.length);
	if (!text)
		return error_no_memory();
	/* In a Linux path, which our own export has, a backslash is part of a name. */
	if (*text != '/') {
		for (char *at = text; (at = strchr(at, '\\')); at++)
			*at = '/';
	}
	return names_file(names, span_of(text), span_of(""), span_of(""), UNKNOWN, id);
}
