/*
 * Usage: retitle STEP...
 * Changes its title as PostgreSQL and nginx do, over its arguments and its environment. A step is
 * title=TEXT, direct=FILE, append=FILE or sync=FILE. The first two that write add 4 KiB.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void write_block(const char *path, int flags)
{
	static _Alignas(4096) char block[4096];
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | flags, 0644);
	if (fd < 0 || write(fd, block, sizeof(block)) != sizeof(block) || close(fd) != 0)
		err(1, "%s", path);
}

static void sync_file(const char *path)
{
	int fd = open(path, O_WRONLY);
	if (fd < 0 || fsync(fd) != 0 || close(fd) != 0)
		err(1, "%s", path);
}

int main(int count, char **arguments)
{
	char *start = arguments[0], *last = arguments[count - 1];
	for (char **variable = environ; *variable; variable++)
		last = *variable;
	size_t room = last + strlen(last) - start;
	for (int i = 1; i < count; i++)
		arguments[i] = strdup(arguments[i]);
	for (int i = 1; i < count; i++) {
		char *value = arguments[i], *step = strsep(&value, "=");
		if (!value || (strcmp(step, "title") == 0 && strlen(value) > room))
			errx(2, "the step %d is bad", i);
		if (strcmp(step, "title") == 0)
			strncpy(start, value, room);
		else if (strcmp(step, "sync") == 0)
			sync_file(value);
		else
			write_block(value, strcmp(step, "direct") == 0 ? O_DIRECT : 0);
	}
	return 0;
}
