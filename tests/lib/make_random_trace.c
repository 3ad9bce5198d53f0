/* Usage: make-random-trace TRACE IO_COUNT FILE_COUNT [calls] [waits] [steady] */
#include <string.h>

#include "random_trace.h"

#define USAGE "usage: make-random-trace TRACE IO_COUNT FILE_COUNT [calls] [waits] [steady]"

static struct error *make(char **words)
{
	int64_t io_count, file_count;
	TRY(parse_integer(words[1], 0, INT64_MAX, &io_count));
	TRY(parse_integer(words[2], 1, INT32_MAX, &file_count));
	struct random_trace recipe = { 1, io_count, file_count };
	for (char **word = words + 3; *word; word++) {
		if (strcmp(*word, "calls") == 0)
			recipe.has_calls = true;
		else if (strcmp(*word, "waits") == 0)
			recipe.has_waits = true;
		else if (strcmp(*word, "steady") == 0)
			recipe.is_steady = true;
		else
			return error_usage(USAGE);
	}
	return make_random_trace(words[0], &recipe);
}

int main(int argc, char **argv)
{
	struct error *error = argc >= 4 ? make(argv + 1) : error_usage(USAGE);
	if (!error)
		return 0;
	fprintf(stderr, "%s\n", error->message);
	error_free(error);
	return 1;
}
