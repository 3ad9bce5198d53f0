/* How a test has a program wait between its steps. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <unistd.h>

/* Until the test has written a line to the FIFO. */
static void pause_at(const char *fifo)
{
	char line[64];
	int waited = open(fifo, O_RDONLY);
	if (read(waited, line, sizeof(line)) <= 0)
		err(1, "%s", fifo);
	close(waited);
}
