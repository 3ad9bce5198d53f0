#pragma once

#include "base/text.h"
#include "query/health.h"

/* Takes over `text`, which is NULL if making it failed. */
static inline MUST_CHECK struct error *keep_remark(struct remarks *remarks, char *text)
{
	struct error *error = text ? vector_push(&remarks->list, text) : error_no_memory();
	if (error)
		free(text);
	return error;
}

#define ADD_REMARK(remarks, ...) keep_remark(remarks, text_format(__VA_ARGS__))
