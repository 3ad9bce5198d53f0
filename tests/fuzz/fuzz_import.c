#include "fuzz_import.h"

#include <sys/mman.h>

#include "base/cleanup.h"
#include "import/import.h"

void die(const char *cause)
{
	fprintf(stderr, "%s\n", cause);
	abort();
}

int fuzz_import(const char *start, size_t start_size, const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	if (fd < 0 || write(fd, start, start_size) != (ssize_t)start_size ||
	    write(fd, data, size) != (ssize_t)size)
		die("cannot hold the input");
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	struct import_options options = { (const char *[]){ path, NULL }, TRACE_PATH };
	struct import_result result;
	struct error *error = import_files(&options, &result);
	/* A fault of the input is told with its name; any other but this one is ours. */
	if (error && !strstr(error->message, path) && !strstr(error->message, "the times span"))
		die(error->message);
	check_trace(error ? UNKNOWN : result.requests);
	error_free(error);
	import_result_free(&result);
	return 0;
}
