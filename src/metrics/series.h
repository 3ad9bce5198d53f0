/* The figures of one set of labels, and a table of them that cannot outgrow its cap. */
#pragma once

#include "base/map.h"
#include "base/numbers.h"
#include "base/vector.h"

#define LATENCY_BOUND_COUNT 15
extern const int64_t latency_bounds_ns[LATENCY_BOUND_COUNT];

/* What stands for the names that found no room. */
#define OTHER "other"

/* A label's value is cut past this many bytes, once escaped. */
#define LONGEST_LABEL 400
/* With its name. The recorder takes no longer name from a runtime, and none that needs escaping. */
#define CONTAINER_LABEL_BYTES 272
/* In a table that is half full, a series that has been idle this long is left out of scrapes. */
#define RETIRE_AFTER_NS (3600 * NS_PER_S)

/* As they stand between the braces, and then zeros. */
struct label_text {
	char text[LONGEST_LABEL + 240 + 3 * CONTAINER_LABEL_BYTES];
};

/* NULL is unknown, which Prometheus spells "". Any bytes stay within the quotes. */
MUST_CHECK struct error *label_text_add(struct label_text *labels, const char *name,
					const char *value);

struct series {
	int64_t ios, bytes, busy_ns, errors;
	int64_t latency_sum_ns;
	int64_t latencies[LATENCY_BOUND_COUNT + 1]; /* each I/O is in one; the last has no bound */
	int64_t waits, wait_ns;
	int64_t oldest_in_flight_ns; /* of a request, or of a wait */
	int64_t last_request;	     /* the collector's number for it */
	bool is_shown;
	struct label_text labels;
};

void series_add_latency(struct series *series, int64_t latency_ns);

struct series_slot {
	struct series series;
	int64_t used_ns, retired_ns;
	bool is_named, is_changed; /* the latter is for the table's user to clear */
};

struct series_table {
	size_t cap, named_count;
	VECTOR(struct series_slot) slots;
	VECTOR(uint32_t) free_slots;
	struct map by_labels; /* to a slot's index */
};

struct series_table series_table_new(size_t cap);
void series_table_free(struct series_table *table);

/* Ever coarser labels for a row. Each has room set aside that those before it cannot take. */
enum series_rank {
	SERIES_NAMED,
	SERIES_OTHER_NAMES, /* its disk and type, or a wait's reason, are still named */
	SERIES_ALL_OTHER,   /* always finds room */
};

/* Sets *index to the slot with these labels, which counts as used; UNKNOWN if there is no room. */
MUST_CHECK struct error *series_table_find(struct series_table *table,
					   const struct label_text *labels, enum series_rank rank,
					   int64_t now_ns, int64_t *index);
/*
 * Retires idle series, and frees the slots of those that have been retired for as long again. So
 * labels that come back either carry on counting, or have been absent too long to be seen to fall.
 */
MUST_CHECK struct error *series_table_retire(struct series_table *table, int64_t now_ns);
