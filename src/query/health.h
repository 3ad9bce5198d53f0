/* Whether a trace's figures can be trusted, in sentences for its reader. */
#pragma once

#include "base/text.h"
#include "query/selection.h"
#include "store/losses.h"

struct remarks {
	VECTOR(char *) list;
};

/* Takes over `text`, which is NULL if making it failed. */
MUST_CHECK struct error *remarks_add(struct remarks *remarks, char *text);
#define ADD_REMARK(remarks, ...) remarks_add(remarks, text_format(__VA_ARGS__))
void remarks_free(struct remarks *remarks);
#define AUTO_REMARKS __attribute__((cleanup(remarks_free)))

/* Adds a warning for each way in which disk I/O is missing, which can change any answer. */
MUST_CHECK struct error *flaw_warnings(const struct trace *trace, struct remarks *remarks);
/* Those, and the other losses that could show in some table. See also loss_warnings(). */
MUST_CHECK struct error *health_warnings(const struct trace *trace, struct remarks *remarks);
MUST_CHECK struct error *warn_of_lost_calls(const struct trace *trace, struct remarks *remarks);
MUST_CHECK struct error *warn_of_lost_waits(const struct trace *trace, struct remarks *remarks);
MUST_CHECK struct error *warn_of_lost_details(const struct trace *trace, struct remarks *remarks);
int64_t loss_count(const struct trace *trace, enum loss loss);
/* Adds a note for each loop device whose I/O is selected together with its backing disk's. */
MUST_CHECK struct error *loop_device_notes(struct dataset *dataset,
					   const struct selection *selection,
					   struct remarks *remarks);

enum verdict {
	VERDICT_EQUAL,
	VERDICT_WITHIN_SLACK,
	VERDICT_DIFFERS,
	VERDICT_NOT_COUNTED, /* by the kernel */
};

enum verdict figure_verdict(const struct reconciled_figure *figure);
bool differs_from_kernel(const struct trace_facts *facts);
