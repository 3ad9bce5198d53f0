/* Built twice, with nothing different but the name of a function. */
#include <unistd.h>

#ifndef NAME
#define NAME alpha
#endif

static long NAME(int fd, const void *page)
{
	return write(fd, page, 4096);
}

long (*const entry)(int fd, const void *page) = NAME;
