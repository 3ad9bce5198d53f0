#include "base/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

#define MAX_NAME_LENGTH 63

/* Edits needed, where swapping two neighbours is one edit and case is ignored. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
	int cost[MAX_NAME_LENGTH + 1][MAX_NAME_LENGTH + 1] = { 0 };
	for (int i = 0; i <= a_length; i++) {
		for (int j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			bool differs = tolower((unsigned char)a[i - 1]) !=
				       tolower((unsigned char)b[j - 1]);
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			best = MIN(best, cost[i - 1][j - 1] + differs);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
	if (typed_length > MAX_NAME_LENGTH || length > MAX_NAME_LENGTH)
		return;
	int distance = edit_distance(suggestion->typed, typed_length, candidate, length);
	bool shortened = typed_length >= 3 && !strncmp(candidate, suggestion->typed, typed_length);
	if (!shortened && distance > (int)MAX(1, typed_length / 3))
		return;
	if (!suggestion->best || distance < suggestion->best_distance) {
		suggestion->best = candidate;
		suggestion->best_distance = distance;
	}
}

struct error *suggestion_error(const struct suggestion *suggestion, const char *what,
			       const char *advice)
{
	if (suggestion->best)
		return error_usage("unknown %s '%s'; did you mean '%s'?", what, suggestion->typed,
				   suggestion->best);
	return error_usage("unknown %s '%s'; %s", what, suggestion->typed, advice);
}

struct error *unknown_name_error(const char *typed, const char *what, const char *const *names,
				 size_t count)
{
	struct suggestion suggestion = { .typed = typed };
	char advice[512] = "";
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(advice);
		suggestion_offer(&suggestion, names[i]);
		snprintf(advice + length, sizeof(advice) - length, "%s%s",
			 !i	       ? "use " :
			 i + 1 < count ? ", " :
					 " or ",
			 names[i]);
	}
	return suggestion_error(&suggestion, what, advice);
}
