/* PerfView's patterns, lists of them, and its rules that put names into groups. */
#pragma once

#include "base/pool.h"
#include "query/health.h"

/* One pattern: * % {} ^ | or, after an @, a regular expression. */
struct name_pattern;

MUST_CHECK struct error *name_pattern_new(const char *text, bool minds_case,
					  struct name_pattern **result);
void name_pattern_free(struct name_pattern *pattern);
DEFINE_CLEANUP(struct name_pattern *, name_pattern_free)

/* Fails once the pattern has taken far more work than the names so far are worth. */
MUST_CHECK struct error *name_pattern_match(struct name_pattern *pattern, const char *name,
					    bool *matches);

#define MAX_RULES 64

/* The ready-made groupings of frames. Each may stand in a list of rules. */
#define GROUP_MODULES "[group modules]"
#define GROUP_MODULE_ENTRIES "[group module entries]"
#define GROUP_JUST_MY_APP "[just my app]"

/* Whether a list of rules, which may be NULL, has one of those. */
bool groups_frames(const char *text);

struct name_rule {
	const char *text;	      /* of the pattern, as typed */
	struct name_pattern *pattern; /* for frames and process names */
	struct name_pattern *path_pattern;
	const char *group; /* with $1 and the like */
	bool keeps_entry;  /* => and not -> */
	bool spares_app;
	bool has_matched;
};

struct name_rules {
	const char *option; /* that gave them */
	VECTOR(struct name_rule) list;
	struct pool texts;
	VECTOR(char) names[2]; /* a rule reads one and writes the other */
};

/* Both take entries separated by ';'. NULL has none. */
MUST_CHECK struct error *name_rules_parse_patterns(struct name_rules *rules, const char *option,
						   const char *text);
MUST_CHECK struct error *name_rules_parse_groups(struct name_rules *rules, const char *text);
void name_rules_free(struct name_rules *rules);
#define AUTO_NAME_RULES __attribute__((cleanup(name_rules_free)))

/* Sets a bit for each pattern that matches. */
MUST_CHECK struct error *name_rules_match(struct name_rules *rules, const char *name,
					  uint64_t *matched);

enum name_sort {
	NAME_OTHER,
	NAME_OF_APP, /* a frame of the program's own */
	NAME_PATH,
};

struct name_group {
	const char *name; /* NULL if it is in none. It lasts until the next call */
	bool keeps_entry;
};

MUST_CHECK struct error *name_rules_group(struct name_rules *rules, const char *name,
					  enum name_sort sort, struct name_group *group);

/* Adds a note for each pattern that has matched nothing, since it may be misspelt. */
MUST_CHECK struct error *name_rules_note_unused(const struct name_rules *rules,
						struct remarks *remarks);
