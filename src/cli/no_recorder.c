/* In a build without the recorder, a stand-in for each command whose own file was left out. */
#include "cli/command.h"

#define COMMAND(word)                                                       \
	__attribute__((weak)) const struct command word##_command = {       \
		.name = #word,                                              \
		.summary = "Not in this build, which is for analysis only", \
	};
#include "cli/commands.def"
