#include "store/kernel_text.h"

#include "base/text.h"

#define KTHREADD "kthreadd (2)"
/* A program that the kernel starts, such as modprobe, has that parent too, but has arguments. */
#define KERNEL_PROCESSES \
	"FROM process WHERE parent = '" KTHREADD "' AND coalesce(command_line, '') = ''"
#define MAX_THREAD_NAME 64
#define DIGITS "0123456789"

/*
 * Drivers put the names of volumes, servers and interfaces into their threads' names, so only known
 * forms are kept. # is a number, which the kernel may have cut off, and @ is a device's name.
 */
static const char *const thread_forms[] = {
	/* The core */
	"kworker/#:#",
	"kworker/#:#H",
	"kworker/u#:#",
	"kworker/u#:",
	"kworker/R-@",
	"kworker/dying",
	"kswapd#",
	"kswapd#:#",
	"kcompactd#",
	"khugepaged",
	"ksmd",
	"oom_reaper",
	"kdevtmpfs",
	"ksoftirqd/#",
	"ktimers/#",
	"migration/#",
	"cpuhp/#",
	"rcuc/#",
	"rcu_preempt",
	"rcu_sched",
	"irq/#-@",
	"kblockd",
	"writeback",
	/* File systems */
	"jbd2/@-#",
	"jbd2/@",
	"ext4lazyinit",
	"ext4-rsv-conver",
	"kmmpd-@",
	"xfsaild/@",
	"btrfs-transacti",
	"btrfs-transaction",
	"btrfs-cleaner",
	"btrfs-uuid",
	"btrfs-balance",
	"f2fs_ckpt-@",
	"f2fs_flush-@",
	"f2fs_discard-@",
	"f2fs_gc-@",
	"nfsd",
	"lockd",
	"cifsd",
	"ksmbd:#",
	"txg_sync",
	"txg_quiesce",
	"z_wr_iss",
	"z_wr_iss_h",
	"z_wr_int",
	"z_wr_int_#",
	"z_wr_int_h",
	"z_rd_iss",
	"z_rd_int",
	"z_rd_int_#",
	"z_null_iss",
	"z_null_int",
	"zvol",
	/* Volumes and drivers */
	"dmcrypt_write",
	"dmcrypt_write/@",
	"@_raid#",
	"@_resync",
	"@_reshape",
	"bcache_writebac",
	"bcache_allocato",
	"bcache_gc",
	"scsi_eh_#",
	"usb-storage",
	"iscsi_trx",
	"iscsi_ttx",
	"vhost-#",
};

static struct error *add_id(void *ids, sqlite3_stmt *row)
{
	return map_put(ids, &(int64_t){ column_number(row, 0) }, NULL) ? NULL : error_no_memory();
}

struct error *kernel_rows_find(struct kernel_rows *rows, const struct trace *trace)
{
	*rows = (struct kernel_rows){ MAP_OF(int64_t, bool), MAP_OF(int64_t, bool) };
	TRY(trace_each_row(trace, "SELECT id " KERNEL_PROCESSES, add_id, &rows->processes));
	return trace_each_row(
		trace,
		"SELECT id FROM thread WHERE (tid, name) IN (SELECT pid, name " KERNEL_PROCESSES
		")",
		add_id, &rows->threads);
}

void kernel_rows_free(struct kernel_rows *rows)
{
	map_free(&rows->processes);
	map_free(&rows->threads);
}

static bool has_fixed_form(const char *name, const char *form, size_t form_length, const char **end)
{
	for (size_t i = 0; i < form_length; i++) {
		if (form[i] == '#')
			name += strspn(name, DIGITS);
		else if (*name++ != form[i])
			return false;
	}
	*end = name;
	return true;
}

/* Where the form has a device, that runs from *device to *rest. Else both are the name's end. */
static bool has_form(const char *name, const char *form, const char **device, const char **rest)
{
	const char *mark = strchrnul(form, '@'), *end;
	if (!has_fixed_form(name, form, mark - form, device))
		return false;
	*rest = strchr(*device, '\0');
	if (!*mark)
		return !**device;
	for (; *rest > *device; --*rest) {
		if (has_fixed_form(*rest, mark + 1, strlen(mark + 1), &end) && !*end)
			return true;
	}
	return false;
}

static struct error *alias_thread(struct aliases *aliases, const char *name)
{
	const char *device, *rest;
	for (size_t i = 0; i < ARRAY_SIZE(thread_forms) && strlen(name) < MAX_THREAD_NAME; i++) {
		if (!has_form(name, thread_forms[i], &device, &rest))
			continue;
		TRY(alias_keep(aliases, name, device - name));
		TRY(alias_part(aliases, ALIAS_DEVICE, device, rest - device));
		return alias_keep(aliases, rest, strlen(rest));
	}
	return alias_whole(aliases, ALIAS_PROCESS, name);
}

/*
 * A program may be called "kernel", or after a module. But after its frames the recorder always
 * puts one of these, so all from the last of them on are the kernel's. NULL if there is none.
 */
static const char *find_kernel_frames(const char *stack)
{
	static const char *const entries[] = { "kernel!?",
					       "kernel!entry_",
					       "kernel!asm_",
					       "kernel!el0",
					       "kernel!ret_from_fork",
					       "kernel!common_startup",
					       "kernel!secondary_startup" };
	const char *last = NULL;
	for (const char *frame = stack; frame; frame = strchr(frame, ';')) {
		frame += *frame == ';';
		for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
			last = text_starts_with(frame, entries[i]) ? frame : last;
	}
	return last;
}

/* The name of a BPF program is its author's choice. */
static bool is_kernel_function(const char *frame, size_t length)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.!" DIGITS;
	return strspn(frame, letters) >= length && memchr(frame, '!', length) &&
	       !memmem(frame, length, "!bpf_prog_", strlen("!bpf_prog_"));
}

static struct error *alias_user_frames(struct aliases *aliases, const char *stack)
{
	const char *kernel = find_kernel_frames(stack);
	for (const char *frame = stack;;) {
		size_t length = strcspn(frame, ";");
		bool is_kept = kernel && frame >= kernel && is_kernel_function(frame, length);
		TRY(is_kept ? alias_keep(aliases, frame, length) :
			      alias_frame(aliases, frame, length));
		if (!frame[length])
			return NULL;
		TRY(alias_keep(aliases, ";", 1));
		frame += length + 1;
	}
}

static bool is_at(const struct text_place *place, const char *table, const char *column)
{
	return strcmp(place->table, table) == 0 && strcmp(place->column, column) == 0;
}

struct error *keep_kernel_text(const struct kernel_rows *rows, struct aliases *aliases,
			       const struct text_place *place, const char **text, bool *done)
{
	bool is_stack = is_at(place, "stack", "text");
	bool is_thread =
		(is_at(place, "process", "name") && map_get(&rows->processes, &place->id)) ||
		(is_at(place, "thread", "name") && map_get(&rows->threads, &place->id));
	*done = is_stack || is_thread ||
		(is_at(place, "process", "parent") && strcmp(*text, KTHREADD) == 0);
	if (!is_stack && !is_thread)
		return NULL;
	aliases->text.count = 0;
	TRY(is_stack ? alias_user_frames(aliases, *text) : alias_thread(aliases, *text));
	TRY(vector_push(&aliases->text, '\0'));
	*text = aliases->text.items;
	return NULL;
}
