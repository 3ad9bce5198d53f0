#include "capture/faults.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

struct error *fault_watch_open(struct fault_watch *watch, const struct bpf_program *program)
{
	struct perf_event_attr wanted = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(wanted),
		.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_ADDR,
	};
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		TRY(vector_reserve(&watch->links, watch->links.count + 1));
		AUTO_CLOSE int fd =
			syscall(SYS_perf_event_open, &wanted, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (fd < 0 && errno == ENODEV)
			continue;
		struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);
		if (!link)
			return error_system(
				errno,
				"cannot follow major faults (run as root, or leave out --file-io): perf_event_open");
		watch->links.items[watch->links.count++] = link;
		TAKE_FD(fd);
	}
	return NULL;
}

void fault_watch_close(struct fault_watch *watch)
{
	vector_for_each(link, &watch->links)
		bpf_link__destroy(*link);
	vector_free(&watch->links);
}
