#include "recorder/oom_score.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

#define ADJUSTMENT_PATH "/proc/self/oom_score_adj"
/* At -1000, a recorder that had itself outgrown its cgroup would hang and never be killed. */
#define LAST_CHOICE "-999"

static char *original; /* NULL while it is unchanged */

static bool write_adjustment(const char *text)
{
	AUTO_CLOSE int fd = open(ADJUSTMENT_PATH, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && write(fd, text, strlen(text)) > 0;
}

bool oom_score_lower(void)
{
	AUTO_FREE char *present = text_read_file(AT_FDCWD, ADJUSTMENT_PATH);
	if (!present)
		return false;
	if (strtol(present, NULL, 10) <= strtol(LAST_CHOICE, NULL, 10))
		return true;
	if (!write_adjustment(LAST_CHOICE))
		return false;
	original = TAKE(present);
	return true;
}

bool oom_score_restore(void)
{
	return !original || write_adjustment(original);
}
