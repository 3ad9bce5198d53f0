/* The names on stacks, and what PerfView's rules make of each. A name is matched only once. */
#pragma once

#include "analysis/name_rules.h"

/* Lists in PerfView's syntax; NULL for none. */
struct stack_rules {
	const char *group, *fold, *include, *exclude;
	double fold_percent;
};

enum frame_kind {
	FRAME_LABEL, /* no code: a process, a path or the like */
	FRAME_BROKEN,
	FRAME_APP,
	FRAME_LIBRARY,
	FRAME_KERNEL,
	FRAME_KIND_COUNT,
};

/* What the rules make of a recorded frame. */
struct frame {
	uint32_t name;	/* as shown */
	uint32_t group; /* above 0, and the same for all frames of one group */
	uint8_t kind;
	bool keeps_entry, is_excluded, is_folded;
	uint64_t includes; /* a bit for each of those patterns that it matches */
};

/* Where a frame stands. A kernel module is told from a program only by the frames before it. */
enum frame_place {
	AMONG_LABELS,
	IN_USER_CODE,
	IN_KERNEL,
	FRAME_PLACE_COUNT,
};

struct frames {
	struct pool names;     /* as shown */
	VECTOR(uint8_t) kinds; /* beside the names */
	/* The rest is private. */
	struct name_rules group, fold, include, exclude;
	struct pool groups;
	/* By place, since a program and a kernel module can share a name, as btrfs does. */
	struct pool recorded[FRAME_PLACE_COUNT];
	VECTOR(struct frame) resolved[FRAME_PLACE_COUNT]; /* beside the recorded names */
};

MUST_CHECK struct error *frames_open(struct frames *frames, const struct stack_rules *rules);
void frames_close(struct frames *frames);

MUST_CHECK struct error *frames_find(struct frames *frames, const char *text, size_t length,
				     enum frame_place place, struct frame *frame);
/* Adds a name to which no rule applies. */
MUST_CHECK struct error *frames_add_name(struct frames *frames, const char *name,
					 enum frame_kind kind, uint32_t *id);
MUST_CHECK struct error *frames_note_unused_rules(const struct frames *frames,
						  struct remarks *remarks);
