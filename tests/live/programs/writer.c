/*
 * Usage: writer FILE direct|buffered STEP...
 * Appends pages to FILE, each step from a call stack of its own. See steps in main().
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pause.h"

#define PAGE_BYTES 4096
#define FRAME __attribute__((noinline)) static

static int fd;
static _Alignas(PAGE_BYTES) char page[PAGE_BYTES];

__attribute__((always_inline)) static inline void append(int pages)
{
	while (pages--) {
		if (write(fd, page, sizeof(page)) != sizeof(page))
			err(1, "write");
	}
}

FRAME void wal(void)
{
	append(100);
}

FRAME void compact(void)
{
	append(10);
}

FRAME void commit(void)
{
	if (fsync(fd) != 0)
		err(1, "fsync");
}

FRAME void mangled(void) __asm__("_ZN5store3LogIiE6appendEPKcm");
FRAME void mangled(void)
{
	append(1);
}

FRAME void *in_thread(void *unused)
{
	append(2);
	return unused;
}

FRAME void on_signal(int number)
{
	(void)number;
	if (write(fd, page, sizeof(page)) != sizeof(page))
		_exit(1);
}

/* Most of its frame is never touched, and so cannot be copied. */
FRAME void roomy(void)
{
	char room[100 * 1024];
	__asm__ volatile("" : : "r"(room) : "memory");
	append(3);
}

FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		append(1);
	__asm__ volatile("");
}

FRAME void *plug_in(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	long (*const *entry)(int, const void *) = library ? dlsym(library, "entry") : NULL;
	if (!entry || (*entry)(fd, page) != PAGE_BYTES)
		errx(1, "%s failed", path);
	printf("%p\n", (void *)*entry);
	return library;
}

int main(int count, char **words)
{
	if (count < 3)
		errx(2, "too few arguments");
	fd = open(words[1], O_WRONLY | O_CREAT | (strcmp(words[2], "direct") == 0 ? O_DIRECT : 0),
		  0644);
	if (fd < 0)
		err(1, "%s", words[1]);
	pthread_t thread;
	for (char **step = words + 3; *step; step++) {
#define IS(name) (strcmp(*step, name) == 0)
		if (IS("wal"))
			wal();
		else if (IS("compact"))
			compact();
		else if (IS("commit"))
			commit();
		else if (IS("mangled"))
			mangled();
		else if (IS("roomy"))
			roomy();
		else if (IS("recurse"))
			recurse(strtol(*++step, NULL, 10));
		else if (IS("plugin"))
			dlclose(plug_in(*++step));
		else if (IS("keep"))
			plug_in(*++step);
		else if (IS("pause"))
			pause_at(*++step);
		else if (IS("thread") && pthread_create(&thread, NULL, in_thread, NULL) == 0)
			pthread_join(thread, NULL);
		else if (IS("signal") && signal(SIGUSR1, on_signal) != SIG_ERR)
			raise(SIGUSR1);
		else if (IS("fork") && fork() != 0)
			return wait(NULL) < 0;
		else if (IS("exec") && execv(step[1], step + 1) != 0)
			err(1, "%s", step[1]);
		else if (!IS("fork"))
			errx(2, "cannot do %s", *step);
	}
	return 0;
}
