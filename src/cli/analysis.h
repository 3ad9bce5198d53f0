/* What the commands that read traces share: their options, and opening what the user named. */
#pragma once

#include "cli/command.h"
#include "cli/completion/offers.h"
#include "query/health.h"
#include "query/lost_details.h"

extern const struct option_spec selecting_options[]; /* fill a struct selection */
/* The first few of those name times and disks, which only a stored trace can be searched for. */
#define TRACE_ONLY_SELECTING_OPTIONS 4
extern const struct option_spec table_options[];     /* fill an enum table_id */
extern const struct option_spec arranging_options[]; /* fill a struct arrangement */

void free_selection(void *selection);
#define SELECTING_GROUP(member) GROUP("Selecting", selecting_options, member, free_selection)
/* clang-format off */
#define PRESET_OPTION(offset) \
	{ "preset", 0, "NAME", "begin from this arrangement; 'ioledger presets' lists them", \
	  option_set_text, offset, .offer = offer_presets }

/* The operands of a struct command that reads traces. */
#define TAKES_A_TRACE \
	.operands = "[TRACE]", .max_operands = 1, .offer = offer_traces, .reads_newest_trace = true
#define TAKES_TRACES \
	.operands = "[TRACE...]", .max_operands = ANY_NUMBER, .offer = offer_traces, \
	.reads_newest_trace = true
/* clang-format on */

/* Says which it is. */
MUST_CHECK struct error *choose_newest_trace(char **path);
/* Opens the traces, or with none the newest in this directory, and warns of missing disk I/O. */
MUST_CHECK struct error *open_traces(char *const *paths, size_t count, bool for_annotating,
				     struct dataset **dataset);
/* The same for a command whose operands are all traces to read. */
MUST_CHECK struct error *open_operands(const struct invocation *invocation,
				       struct dataset **dataset);
/* Warns of the other losses, where they can change the answer. */
MUST_CHECK struct error *warn_of_losses(struct dataset *dataset, struct detail_use use);

void say_warnings(const struct remarks *warnings);
void say_notes(const struct remarks *notes);
