#include "store/log_index.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

/* Set by SQLite's file format. */
#define REGION_BYTES 32768
#define READER_WAIT_MS 3000

static struct {
	sqlite3 *db;
	sqlite3_file *file;
	int index_fd;
	struct sigaction before;
	volatile sig_atomic_t is_private;
} guarded;

/* The address's offset in the index, or UNKNOWN. */
static int64_t offset_of(const char *address)
{
	sqlite3_file *file = guarded.file;
	for (int region = 0;; region++) {
		volatile void *start = NULL;
		if (file->pMethods->xShmMap(file, region, REGION_BYTES, false, &start) !=
			    SQLITE_OK ||
		    !start)
			return UNKNOWN;
		uintptr_t within = (uintptr_t)address - (uintptr_t)start;
		if (within < REGION_BYTES)
			return (int64_t)region * REGION_BYTES + (int64_t)within;
	}
}

static bool shut_out_readers(void)
{
	for (int waited_ms = 0; waited_ms < READER_WAIT_MS; waited_ms += 10) {
		if (guarded.file->pMethods->xLock(guarded.file, SQLITE_LOCK_EXCLUSIVE) == SQLITE_OK)
			return true;
		sqlite3_sleep(10);
	}
	return false;
}

/* The fault is synchronous, and in code that holds none of the locks that these calls take. */
static void make_page_private(int number, siginfo_t *fault, void *context)
{
	(void)context;
	int errno_before = errno;
	size_t page_bytes = getpagesize();
	char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page_bytes;
	int64_t offset = fault->si_code == BUS_ADRERR ? offset_of(page) : UNKNOWN;
	static char *last_page;
	/* A page that fails again cannot even be read. */
	if (known(offset) && page != TAKE_VALUE(last_page, page) && shut_out_readers() &&
	    mmap(page, page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
		 guarded.index_fd, offset) != MAP_FAILED) {
		guarded.is_private = true;
	} else {
		sigaction(number, &guarded.before, NULL);
		raise(number);
	}
	errno = errno_before;
}

void log_index_guard(sqlite3 *db, int index_fd)
{
	if (guarded.db ||
	    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &guarded.file) != SQLITE_OK)
		return;
	guarded.db = db;
	guarded.index_fd = index_fd;
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = make_page_private, .sa_flags = SA_SIGINFO },
		  &guarded.before);
}

bool log_index_is_private(void)
{
	return guarded.is_private;
}

void log_index_unguard(const sqlite3 *db)
{
	if (!db || db != guarded.db)
		return;
	sigaction(SIGBUS, &guarded.before, NULL);
	guarded.db = NULL;
	guarded.is_private = false;
}
