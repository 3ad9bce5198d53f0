/* Annotations in an imported table. They can be attached only once the trace is finished. */
#pragma once

#include "import/names.h"

struct annotated {
	int64_t io_id;
	uint32_t text; /* from names_text() */
};

typedef VECTOR(struct annotated) annotated_list;

/* Reorders `list`. */
MUST_CHECK struct error *annotations_attach(annotated_list *list, const struct names *names,
					    const char *trace_path);
