/*
 * Keeps the static program from loading shared objects. glibc would load the machine's modules for
 * user names and character sets, and with them the machine's own libc, which crashes unless it is
 * the very release that was linked. The linker sends each such call here.
 */
#include <nss.h>
#include <stddef.h>

void *refuse_dlopen(const char *path, int flags) __asm__("__wrap_dlopen");
void *refuse_libc_dlopen(const char *path, int flags) __asm__("__wrap___libc_dlopen_mode")
	__attribute__((alias("__wrap_dlopen")));

void *refuse_dlopen(const char *path, int flags)
{
	(void)path, (void)flags;
	return NULL;
}

/* Only "files" is built in, and nsswitch.conf may reach the same files through "compat" alone. */
__attribute__((constructor)) static void read_users_from_files(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
