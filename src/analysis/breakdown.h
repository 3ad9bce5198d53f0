/* One sum for each distinct key: what stack views and comparisons are made from. */
#pragma once

#include "query/lost_details.h"

#define MAX_KEYS 16

struct weight {
	int64_t amount; /* of the metric */
	int64_t count, requests;
};

struct breakdown {
	enum table_id table;
	const struct column *metric;
	const struct column *keys[MAX_KEYS];
	size_t key_count;
	int64_t interval_ns;
	bool drops_pids; /* from "name (pid)", so that two runs can be matched */
};

/*
 * `metric` is a count, a size or a duration; NULL is the table's usual one. `by` is a list of
 * columns, or "none". The table must be set.
 */
MUST_CHECK struct error *breakdown_parse(struct breakdown *breakdown, const char *metric,
					 const char *by);
/*
 * For a picture: if *metric is NULL and the usual one is 0 throughout the selection, as the size of
 * flushes is, it becomes "count".
 */
MUST_CHECK struct error *choose_visible_metric(struct dataset *dataset,
					       const struct selection *selection,
					       const char **metric);
/* Whether a wait has it only if it has a culprit. */
bool is_of_culprit(const struct column *metric);
bool breakdown_has(const struct breakdown *breakdown, const char *column);
struct detail_use breakdown_detail_use(const struct breakdown *breakdown,
				       const struct selection *selection);

/* It may be in other leaves too, with the same amount. */
struct merged_request {
	int64_t number;
	int64_t amount; /* 0 if the metric is one that parts divide among them */
};

struct breakdown_leaf {
	struct cell keys[MAX_KEYS];
	struct weight weight; /* what adds up: it lacks the amounts and the number of `merged` */
	VECTOR(struct merged_request) merged;
};

typedef struct error *breakdown_visitor(void *target, const struct breakdown_leaf *leaf);

/* I/O with no path has one such as [flush]. A key may come more than once. */
MUST_CHECK struct error *breakdown_each(const struct breakdown *breakdown, struct dataset *dataset,
					const struct selection *selection, breakdown_visitor *visit,
					void *target);

/* A merged request in one row of a comparison or profile, listed so that it counts only once. */
struct merged_entry {
	size_t run, row;
	struct merged_request request;
};

struct merged_entries {
	VECTOR(struct merged_entry) list;
};

/* Notes that the leaf went into that row. */
MUST_CHECK struct error *merged_add(struct merged_entries *entries, size_t run, size_t row,
				    const struct breakdown_leaf *leaf);
/* Of the entries from `first` on, drops the repeats and puts those of each request together. */
void merged_sort(struct merged_entries *entries, size_t first);
/* The index after the last entry of the same request as that at `index`. */
size_t merged_request_end(const struct merged_entries *entries, size_t index);

static inline struct weight merged_weight(const struct merged_entry *entry)
{
	return (struct weight){ .amount = entry->request.amount, .requests = 1 };
}
