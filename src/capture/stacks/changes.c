#include "capture/stacks/changes.h"

#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/clock.h"

struct error *changes_add_mapping(change_list *changes, int64_t time_ns,
				  const struct mapped_file *facts, uint64_t offset,
				  const char *name)
{
	struct change change = {
		time_ns, CHANGE_MAPPED, { facts->mapped_by }, { facts->start, facts->end, offset }
	};
	TRY(vector_reserve(changes, changes->count + 1));
	if (names_a_file(name) && !(change.mapping.file = mapped_file_new(facts, name)))
		return error_no_memory();
	changes->items[changes->count++] = change;
	return NULL;
}

/* start-end rwxp offset major:minor inode name */
static struct error *add_listed(change_list *changes, int64_t time_ns, uint32_t pid, char *line)
{
	struct mapped_file facts = { .start = strtoull(line, &line, 16), .mapped_by = pid };
	facts.end = strtoull(line + 1, &line, 16);
	if (strlen(line) < strlen(" rwxp") || line[3] != 'x')
		return NULL;
	uint64_t offset = strtoull(line + strlen(" rwxp"), &line, 16);
	unsigned major = strtoul(line, &line, 16), minor = strtoul(line + 1, &line, 16);
	facts.device = makedev(major, minor);
	facts.inode = strtoull(line, &line, 10);
	facts.mapped_unix_ns = clock_ns(CLOCK_REALTIME);
	line[strcspn(line, "\n")] = '\0';
	return changes_add_mapping(changes, time_ns, &facts, offset, line + strspn(line, " "));
}

/* Dated from before the reading, so that whatever happens during it is laid on top. */
static struct error *list_process(change_list *changes, int64_t time_ns, uint32_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	AUTO(fclose) FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	for (bool first = true; file && getline(&line, &size, file) > 0; first = false) {
		if (first)
			TRY(vector_push(changes,
					(struct change){ time_ns, CHANGE_CLEARED, { pid } }));
		TRY(add_listed(changes, time_ns, pid, line));
	}
	return NULL;
}

struct error *changes_list_running(change_list *changes, int64_t clock_offset_ns)
{
	AUTO(closedir) DIR *directory = opendir("/proc");
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);
		if (pid)
			TRY(list_process(changes, monotonic_ns() - clock_offset_ns, pid));
	}
	return NULL;
}
