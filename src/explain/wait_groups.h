/* Joins like waits into groups, each of which may become a finding. */
#pragma once

#include "explain/rivals.h"
#include "ledger/io_wait.h"

enum wait_cause {
	CAUSE_OTHERS,
	CAUSE_LIMIT,
	CAUSE_MEMORY,
	CAUSE_UNKNOWN,
	CAUSE_PEERS,
	CAUSE_SELF,
	CAUSE_OWN_VICTIMS, /* never a finding */
	CAUSE_COUNT,
};

/* What belongs to one context, of waits or of disk I/O. */
struct context_waits {
	int64_t count, wait_ns, lost_ns; /* of its selected waits */
	int64_t culprit_ns;		 /* of all its waits in the range of time */
	int64_t bytes;			 /* of all its I/O in that range */
	uint32_t group;			 /* the index + 1 */
	uint8_t reason, state, relation, work;
	bool is_of_program; /* and not of the kernel or the recorder */
};

struct one_wait {
	int64_t context, start_ns, wait_ns;
	uint32_t place;
};

struct wait_group {
	enum wait_cause cause;
	int64_t count, wait_ns, culprit_ns;
	int64_t lost_ns;    /* to others, at the least; all of wait_ns for other causes */
	int64_t bulk_ns;    /* of that, by waiters that have a heavy load of their own */
	int64_t elapsed_ns; /* in which any of its threads waited */
	int64_t first_ns, last_ns;
	int64_t second, second_ns, worst_second_ns; /* lost in the one being played, and at most */
	/* The culprits' I/O, during waits that do not overlap: others would count it again. */
	int64_t bytes;
	struct {
		int64_t start_ns, bytes;
	} counted;
	bool has_overlaps, has_unfinished, has_partial;
	struct one_wait longest;
};

struct waits {
	struct explanation *explanation;
	struct filters filters;
	struct context_waits *contexts;
	int64_t *program_wait_ns; /* of all selected waits, by program */
	VECTOR(struct wait_group) groups;
	int64_t count, wait_ns, longest_ns; /* of the programs' selected waits */
	uint32_t *leading_groups; /* by program: the index + 1 of that which says most of it */
	struct swapped {
		int64_t in_bytes, out_bytes;
	} * swapped;	/* by process, of the selected I/O */
	uint8_t *roles; /* by process: enum wait_role */
};

/* After the contexts have their bytes. */
MUST_CHECK struct error *group_waits(struct waits *waits);
/* That of its longest wait. */
uint32_t group_program(const struct waits *waits, const struct wait_group *group);
bool is_notable(const struct waits *waits, const struct wait_group *group);

/* The part of a group's waits that has one value of a label. */
struct portion {
	enum label label;
	int64_t value;
	size_t context; /* one of those that have it */
	int64_t count, wait_ns;
};

#define MAX_PORTIONS 3

struct portions {
	struct portion first[MAX_PORTIONS]; /* the most time first; zeroes past the last */
	int64_t count;
};

/* Divides a group, or with `within` that part of it. An unknown value is one like any other. */
MUST_CHECK struct error *divide_group(const struct waits *waits, const struct wait_group *group,
				      enum label label, const struct portion *within,
				      struct portions *portions);

/* How long any thread of a process slept on storage in a period, whatever is selected. */
MUST_CHECK struct error *time_asleep(const struct waits *waits, uint32_t process, int64_t from_ns,
				     int64_t to_ns, int64_t *asleep_ns);

/* The number in "name (number)"; 0 if the label is NULL or has none. */
uint32_t id_in_label(const char *label);

static inline bool is_in_group(const struct waits *waits, size_t context,
			       const struct wait_group *group)
{
	return waits->contexts[context].group == group - waits->groups.items + 1;
}
