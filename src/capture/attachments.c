#include "capture/attachments.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"

#define TWIN_SUFFIX "_twin"
#define UNTYPED_PREFIX "raw_tp/"
/*
 * The second wakes the recorder when it stands in, and may be preempted by it right there. The
 * third serves until the spares are attached.
 */
#define USUAL_TWINS 3
/* How long a probe keeps its spare twins after the start, and after a skip. */
#define FIRST_SPARES_NS (500 * NS_PER_MS)
#define SPARES_NS (10 * NS_PER_S)

static bool is_twin(const struct bpf_program *program)
{
	return strstr(bpf_program__name(program), TWIN_SUFFIX);
}

static struct bpf_program *find_twin(const struct bpf_object *object,
				     const struct bpf_program *probe, const char *suffix)
{
	char name[80];
	snprintf(name, sizeof(name), "%s%s", bpf_program__name(probe), suffix);
	return bpf_object__find_program_by_name(object, name);
}

static struct bpf_program *find_task_twin(const struct bpf_object *object,
					  const struct bpf_program *probe, int level)
{
	char suffix[32];
	snprintf(suffix, sizeof(suffix), "_task" TWIN_SUFFIX "%d", level);
	return find_twin(object, probe, suffix);
}

/* The map through which a probe's task twins reach it; NULL if it has none. */
static struct bpf_map *find_target(const struct bpf_object *object, const struct bpf_program *probe)
{
	char name[80];
	snprintf(name, sizeof(name), "%s_target", bpf_program__name(probe));
	return bpf_object__find_map_by_name(object, name);
}

void attachments_choose_twins(struct bpf_object *object, bool has_task_twins)
{
	struct bpf_program *probe;
	bpf_object__for_each_program(probe, object)
	{
		struct bpf_map *target = find_target(object, probe);
		bool is_wanted = has_task_twins && bpf_program__autoload(probe);
		if (!target)
			continue;
		bpf_map__set_autocreate(target, is_wanted);
		for (int level = 0; level < MAX_TWINS; level++)
			bpf_program__set_autoload(find_task_twin(object, probe, level), is_wanted);
	}
}

static struct error *list_programs(const struct bpf_object *object, const struct bpf_program *probe,
				   struct attachment *attachment)
{
	const struct bpf_map *target = find_target(object, probe);
	if (!target || !bpf_map__autocreate(target)) {
		attachment->programs[0] = probe;
		attachment->programs[1] = find_twin(object, probe, TWIN_SUFFIX);
		attachment->is_for_interrupts = attachment->programs[1];
		return NULL;
	}
	for (int level = 0; level < MAX_TWINS; level++)
		attachment->programs[level] = find_task_twin(object, probe, level);
	if (bpf_map_update_elem(bpf_map__fd(target), &(int){ 0 }, &(int){ bpf_program__fd(probe) },
				BPF_ANY) != 0)
		return error_system(errno, "cannot join the probe %s to its twins",
				    bpf_program__name(probe));
	return NULL;
}

static struct error *list_tracepoints(struct attachments *attachments,
				      const struct bpf_program *probe)
{
	struct attachment attachment = { .has_spares = true };
	TRY(list_programs(attachments->object, probe, &attachment));
	const char *section = bpf_program__section_name(probe);
	if (text_starts_with(section, "tp_btf/"))
		return vector_push(&attachments->all, attachment);
	if (!text_starts_with(section, UNTYPED_PREFIX))
		return NULL;
	for (const char *name = section + strlen(UNTYPED_PREFIX); *name; name += *name == ',') {
		int length = strcspn(name, ",");
		snprintf(attachment.tracepoint, sizeof(attachment.tracepoint), "%.*s", length,
			 name);
		TRY(vector_push(&attachments->all, attachment));
		name += length;
	}
	return NULL;
}

struct error *attachments_open(struct attachments *attachments, const struct bpf_object *object)
{
	attachments->object = object;
	struct bpf_program *program;
	bpf_object__for_each_program(program, object)
	{
		if (bpf_program__autoload(program) && !is_twin(program))
			TRY(list_tracepoints(attachments, program));
	}
	return attachments_renew(attachments);
}

static struct error *attach(const struct bpf_program *program, const char *tracepoint,
			    struct bpf_link **link)
{
	if (*link || !program)
		return NULL;
	*link = *tracepoint ? bpf_program__attach_raw_tracepoint(program, tracepoint) :
			      bpf_program__attach(program);
	if (*link || (*tracepoint && errno == ENOENT))
		return NULL;
	return error_system(errno, "cannot attach the probe %s", bpf_program__name(program));
}

/* A tracepoint runs its programs in the order attached, so none may overtake an earlier one. */
static struct error *attach_in_order(struct attachment *attachment)
{
	size_t count = attachment->has_spares ? MAX_TWINS : USUAL_TWINS;
	for (size_t i = 0; i < count && (!i || attachment->links[i - 1]); i++)
		TRY(attach(attachment->programs[i], attachment->tracepoint, &attachment->links[i]));
	return NULL;
}

struct error *attachments_renew(struct attachments *attachments)
{
	vector_for_each(attachment, &attachments->all)
		TRY(attach_in_order(attachment));
	return NULL;
}

struct error *attachments_add_faults(struct attachments *attachments,
				     const struct bpf_program *program)
{
	struct perf_event_attr wanted = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(wanted),
		.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_ADDR,
	};
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		TRY(vector_reserve(&attachments->fault_links, attachments->fault_links.count + 1));
		AUTO_CLOSE int fd =
			syscall(SYS_perf_event_open, &wanted, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (fd < 0 && errno == ENODEV)
			continue;
		struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);
		if (!link)
			return error_system(
				errno,
				"cannot follow major faults (run as root, or leave out --file-io): perf_event_open");
		attachments->fault_links.items[attachments->fault_links.count++] = link;
		TAKE_FD(fd);
	}
	return NULL;
}

static int64_t skipped_runs(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);
	return program && bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0 ?
		       (int64_t)info.recursion_misses :
		       0;
}

struct error *attachments_follow_skips(struct attachments *attachments, bool twin_stood_in)
{
	int64_t now_ns = monotonic_ns();
	vector_for_each(attachment, &attachments->all) {
		if (!attachment->programs[USUAL_TWINS])
			continue;
		if (!attachment->spares_until_ns)
			attachment->spares_until_ns = now_ns + FIRST_SPARES_NS;
		int64_t skips = twin_stood_in ? skipped_runs(attachment->programs[0]) : 0;
		if (skips > attachment->seen_skips) {
			attachment->seen_skips = skips;
			attachment->spares_until_ns = now_ns + SPARES_NS;
		}
		bool needs_spares = now_ns < attachment->spares_until_ns;
		if (TAKE_VALUE(attachment->has_spares, needs_spares) == needs_spares)
			continue;
		for (size_t i = MAX_TWINS; !needs_spares && i-- > USUAL_TWINS;)
			bpf_link__destroy(TAKE(attachment->links[i]));
		TRY(attach_in_order(attachment));
	}
	return NULL;
}

/*
 * A task's twin stands in a moment after the run that was skipped. So its count is set against the
 * skipped runs of the time before. What an interrupt's twin misses too shows in the rows.
 */
void attachments_count_skipped(struct attachments *attachments, int64_t losses[LOSS_COUNT])
{
	attachments->lost_runs = MAX(attachments->lost_runs,
				     attachments->skipped_before - losses[LOSS_PROBE_REENTRIES]);
	losses[LOSS_PROBE_SKIPPED] += attachments->lost_runs;
	attachments->skipped_before = 0;
	const struct bpf_program *counted = NULL;
	vector_for_each(attachment, &attachments->all) {
		/* One probe's tracepoints are neighbours. */
		if (!attachment->links[0] || attachment->programs[0] == counted)
			continue;
		counted = attachment->programs[0];
		*(attachment->is_for_interrupts ? &losses[LOSS_PROBE_REENTRIES] :
						  &attachments->skipped_before) +=
			skipped_runs(counted);
	}
}

void attachments_close(struct attachments *attachments)
{
	vector_for_each(attachment, &attachments->all) {
		for (size_t i = MAX_TWINS; i--;)
			bpf_link__destroy(attachment->links[i]);
	}
	vector_free(&attachments->all);
	vector_for_each(link, &attachments->fault_links)
		bpf_link__destroy(*link);
	vector_free(&attachments->fault_links);
}
