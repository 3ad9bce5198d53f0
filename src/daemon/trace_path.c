#include "daemon/trace_path.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <time.h>

#include "store/writer.h"

struct short_text dated_trace_name(void)
{
	struct short_text name;
	time_t now = time(NULL);
	struct tm local;
	strftime(name.text, sizeof(name.text), "ioledger-%Y%m%d-%H%M%S.db",
		 localtime_r(&now, &local));
	return name;
}

struct error *choose_trace_path(const char *output, bool replace, char absolute[PATH_MAX],
				char **directory)
{
	struct short_text dated = dated_trace_name();
	const char *path = output ? output : dated.text;
	TRY(store_check_target(&(struct store_options){ path, replace }));
	AUTO_FREE char *copy = strdup(path);
	*directory = copy ? realpath(dirname(copy), NULL) : NULL;
	if (!*directory)
		return error_system(errno, "cannot create %s", path);
	const char *slash = strrchr(path, '/');
	if (snprintf(absolute, PATH_MAX, "%s/%s", (*directory)[1] ? *directory : "",
		     slash ? slash + 1 : path) >= PATH_MAX)
		return error_system(ENAMETOOLONG, "cannot create %s", path);
	return NULL;
}
