#include "base/memory_lock.h"

#include <link.h>
#include <linux/capability.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/numbers.h"
#include "base/privilege.h"

#define LOCK_FLAGS (MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)

static atomic_bool is_locked;

bool memory_can_be_locked(void)
{
	struct rlimit limit;
	return has_capability(CAP_IPC_LOCK) ||
	       (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY);
}

/* The others, such as TLS, are loaded with these and never run. */
static bool runs_while_recording(const char *path)
{
	static const char *const libraries[] = { "/ld-",	 "/libc.",   "/libm.",
						 "/libsqlite3.", "/libbpf.", "/libmicrohttpd." };
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
		if (strstr(path, libraries[i]))
			return true;
	}
	return !*path; /* the program itself */
}

/* Code that has not run yet, such as what saves a snapshot, may lie on the disk that stalls. */
static int lock_code(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size, (void)context;
	for (int i = 0; i < object->dlpi_phnum && runs_while_recording(object->dlpi_name); i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD)
			/* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives numbers */
			mlock((void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz);
	}
	return 0;
}

bool memory_lock(void)
{
	/* Under a limit, locking future memory would make allocations fail. */
	is_locked = memory_can_be_locked() && mlockall(LOCK_FLAGS) == 0;
	dl_iterate_phdr(lock_code, NULL);
	return is_locked;
}

void memory_trim(void)
{
	bool was_locked = is_locked && munlockall() == 0;
	malloc_trim(0);
	if (was_locked)
		memory_lock();
}
