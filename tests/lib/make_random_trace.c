/* Usage: make-random-trace TRACE IO_COUNT FILE_COUNT [calls] */
#include "random_trace.h"

static struct error *make(char **words)
{
	int64_t io_count, file_count;
	TRY(parse_integer(words[1], 0, INT64_MAX, &io_count));
	TRY(parse_integer(words[2], 1, INT32_MAX, &file_count));
	return make_random_trace(words[0],
				 &(struct random_trace){ 1, io_count, file_count, words[3] });
}

int main(int argc, char **argv)
{
	struct error *error =
		argc == 4 || argc == 5 ?
			make(argv + 1) :
			error_usage("usage: make-random-trace TRACE IO_COUNT FILE_COUNT [calls]");
	if (!error)
		return 0;
	fprintf(stderr, "%s\n", error->message);
	error_free(error);
	return 1;
}
