/* A query, written as the options that give it. */
#pragma once

#include "query/plan.h"
#include "query/selection.h"

/* The selecting option of each criterion, without its dashes. */
extern const char *const criterion_options[CRITERION_COUNT];

/* `value` is NULL for a switch. */
typedef void option_visitor(void *target, const char *name, const char *value);

/* Each begins with a space, and is quoted for bash and zsh. The visitor's target is a FILE. */
void put_shell_path(FILE *file, const char *path);
option_visitor put_shell_option;

void each_arranging_option(const struct arrangement *arrangement, option_visitor *visit,
			   void *target);
void each_selecting_option(const struct selection *selection, option_visitor *visit, void *target);

/* Such as "ioledger summary t.db --by process", quoted for bash and zsh. `arrangement` may be NULL.
 */
MUST_CHECK struct error *command_line(const char *command, const char *trace,
				      const struct selection *selection,
				      const struct arrangement *arrangement, char **text);
