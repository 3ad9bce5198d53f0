/* Answers in plain words, each with its evidence and the summary that shows it. */
#pragma once

#include "query/health.h"
#include "query/plan.h"

enum topic {
	TOPIC_STALLS,
	TOPIC_FLUSHES,
	TOPIC_PATTERN,
	TOPIC_WRITES,
	TOPIC_IDLE,
	TOPIC_COUNT,
	EVERY_TOPIC = TOPIC_COUNT,
};

extern const char *const topic_names[TOPIC_COUNT];

/* In the order of ranking. */
enum concern {
	CONCERN_DELAY,	 /* one process held up another */
	CONCERN_COST,	 /* something took the disk's time, or a process's */
	CONCERN_CONTEXT, /* worth knowing, but it may be as intended */
	CONCERN_NONE,	 /* the topic was looked into, and nothing stood out */
};

/* Its text holds names from the trace, so it must be escaped for wherever it is shown. */
struct finding {
	enum topic topic;
	const char *name; /* fixed for each sort of finding, such as "random-io" */
	enum concern concern;
	int64_t weight_ns; /* the time at stake, which ranks findings of one concern */
	const char *headline, *evidence;
	const char *process, *path; /* that it points to; either may be NULL */
	/* Of the summary that shows it. */
	struct selection selection;
	struct arrangement arrangement;
};

struct explanation_table {
	const char *name, *title;
	const struct table_maker *maker;
	/* Of a summary of the same I/Os. There is none if arrangement.by is NULL. */
	struct selection selection;
	struct arrangement arrangement;
};

struct explanation {
	VECTOR(struct finding) findings;	 /* what matters most comes first */
	VECTOR(struct explanation_table) tables; /* of the topic, then the kernel threads */
	struct remarks notes; /* what the trace lacks; see also health_warnings() */
	struct inquiry *inquiry;
};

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
MUST_CHECK struct error *explanation_emit(const struct explanation *explanation,
					  const struct explanation_table *table, size_t max_rows,
					  const struct row_sink *sink);
/* The topic that has a table of this name. */
MUST_CHECK struct error *topic_of_table(const char *name, enum topic *topic);
