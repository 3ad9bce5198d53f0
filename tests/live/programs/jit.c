/*
 * Usage: jit FILE STEP...
 * Stands for a JIT compiler: appends pages to FILE, through code that it has made in memory, at an
 * address that tests can put in a map. See steps in main().
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pause.h"

#define PAGE_BYTES 4096
#define CODE_ADDRESS ((void *)0x10000000)

/* Keeps a frame pointer, and calls its argument. */
#ifdef __aarch64__
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

static int fd;
static _Alignas(PAGE_BYTES) char page[PAGE_BYTES];

__attribute__((noinline)) static void append(void)
{
	if (write(fd, page, sizeof(page)) != sizeof(page))
		err(1, "write");
}

static void write_map(const char *mode, const char *text)
{
	char path[32];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, mode);
	if (!map || fprintf(map, "%s\n", text) < 0 || fclose(map) != 0)
		err(1, "%s", path);
}

int main(int count, char **words)
{
	if (count < 2)
		errx(2, "too few arguments");
	fd = open(words[1], O_WRONLY | O_CREAT | O_DIRECT, 0644);
	char *made = mmap(CODE_ADDRESS, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	if (fd < 0 || made != CODE_ADDRESS)
		err(1, "%s", words[1]);
	memcpy(made, code, sizeof(code));
	__builtin___clear_cache(made, made + sizeof(code));
	for (char **step = words + 2; *step; step++) {
#define IS(name) (strcmp(*step, name) == 0)
		/* Files' times are coarse, and each step must be seen to follow the last. */
		usleep(15000);
		if (IS("write"))
			((void (*)(void (*)(void)))made)(append);
		else if (IS("list"))
			write_map("a", *++step);
		else if (IS("rewrite"))
			write_map("w", *++step);
		else if (IS("pause"))
			pause_at(*++step);
		else
			errx(2, "cannot do %s", *step);
	}
	return 0;
}
