/* What `explain` finds: findings, tables and notes. */
#pragma once

#include "explain/names.h"
#include "query/health.h"
#include "query/plan.h"

enum topic {
	TOPIC_WAITS,
	TOPIC_STALLS,
	TOPIC_FLUSHES,
	TOPIC_PATTERN,
	TOPIC_WRITES,
	TOPIC_IDLE,
	TOPIC_COUNT,
	EVERY_TOPIC = TOPIC_COUNT,
};

/* In the order of ranking. */
enum concern {
	CONCERN_DELAY,	 /* one process held up another */
	CONCERN_COST,	 /* something took the disk's time, or a process's */
	CONCERN_CONTEXT, /* worth knowing, but it may be as intended */
	CONCERN_NONE,	 /* the topic was looked into, and nothing stood out */
};

/* Of a finding about threads' waits. Any may be NULL; tasks are "name (id)". */
struct wait_blame {
	const char *victim, *victim_thread, *reason;
	const char *culprit, *culprit_thread, *culprit_path;
	int64_t wait_ns;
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
	struct wait_blame blame;
	bool ranks_last; /* in its concern, whatever its weight */
	bool has_waiter;
	uint32_t waiter; /* the process whose time on the disk a finding of `stalls` tells of */
	struct explanation *explanation;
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
	bool has_waits;	      /* and the selection can be applied to them */
	/* The rest is for the topics. */
	const struct selection *selection; /* of disk I/O */
	enum topic topic;		   /* that was asked for */
	struct dataset *dataset;
	/* These two borrow all that they hold from the user's. */
	struct selection wait_selection, disk_selection;
	bool selects_only_waits; /* in part, so that the selection of disk I/O is wider */
	struct filters filters;
	struct label_names names;
	int64_t span_ns; /* of the selected range of time */
	bool has_calls;	 /* and the selection can be applied to them */
	bool is_lossy;	 /* so the absence of I/O proves nothing */
	void *states[TOPIC_COUNT + 1];
	VECTOR(void *) arrays; /* see topic_array() */
	struct pool texts;
	/* The first failure in wording a finding. Kept here, so that prose reads as prose. */
	struct error *error;
};
