/* Answers in plain words, each with its evidence and the summary that shows it. */
#pragma once

#include "explain/explanation.h"

extern const char *const topic_names[TOPIC_COUNT];

/* Whether it has an option that only the topic `waits` takes. */
static inline bool selects_by_cause(const struct selection *selection)
{
	return selection->patterns[SELECT_REASON].list.count ||
	       selection->patterns[SELECT_CULPRIT].list.count;
}

/*
 * For a dataset of one trace, which must outlive the explanation, as must the selection.
 * EVERY_TOPIC gives at most five findings, and no table but that of the kernel threads.
 */
MUST_CHECK struct error *explanation_make(struct dataset *dataset,
					  const struct selection *selection, enum topic topic,
					  struct explanation **result);
void explanation_free(struct explanation *explanation);
DEFINE_CLEANUP(struct explanation *, explanation_free)

/* The first rows of one of its tables. SIZE_MAX gives all that there are. */
MUST_CHECK struct error *explanation_emit(struct explanation *explanation,
					  const struct explanation_table *table, size_t max_rows,
					  const struct row_sink *sink);
/* The topic that has a table of this name. */
MUST_CHECK struct error *topic_of_table(const char *name, enum topic *topic);
