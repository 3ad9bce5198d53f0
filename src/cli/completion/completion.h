/*
 * `ioledger __complete -- WORD...` completes the last word. Its first line is "KIND NUMBER", and
 * each other is a candidate, a tab and a description. The shell matches candidates with the word,
 * past its first NUMBER bytes, and by KIND adds:
 *
 *   words    nothing
 *   list     nothing, and no space after a candidate, since a comma may follow
 *   files, traces, directories
 *            names of those. The shell finds and quotes them, so none passes through here
 *   command  a command line, which begins after the first "--"
 */
#pragma once

#include <stdio.h>

#include "cli/command.h"

struct completion {
	const char *typed; /* what the candidates replace: the end of the last word */
	const char *kind;
	FILE *candidates;
	const char *table; /* the value of an earlier --table, or NULL */
	const char *first_operand;
	int operand_count; /* before the last word */
	bool is_past_separator;
};

/* `description` may be NULL. A word that a shell would need quoted is left out. */
void offer(struct completion *completion, const char *word, const char *description);
/* Makes it the completion of what follows the last comma. */
void complete_list_item(struct completion *completion);
