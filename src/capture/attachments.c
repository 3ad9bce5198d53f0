#include "capture/attachments.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/numbers.h"
#include "base/text.h"

#define TWIN_SUFFIX "_twin"
#define UNTYPED_PREFIX "raw_tp/"

static bool is_twin(const struct bpf_program *program)
{
	return text_ends_with(bpf_program__name(program), TWIN_SUFFIX);
}

/* NULL if there is none, or it was not loaded. */
static const struct bpf_program *find_twin(const struct bpf_object *object,
					   const struct bpf_program *probe, const char *suffix)
{
	char name[64];
	snprintf(name, sizeof(name), "%s%s", bpf_program__name(probe), suffix);
	const struct bpf_program *twin = bpf_object__find_program_by_name(object, name);
	return twin && bpf_program__autoload(twin) ? twin : NULL;
}

static struct error *list_tracepoints(struct attachments *attachments,
				      const struct bpf_program *probe)
{
	struct attachment attachment = { probe,
					 find_twin(attachments->object, probe, TWIN_SUFFIX) };
	if (!attachment.twin)
		attachment.twin = find_twin(attachments->object, probe, TASK_TWIN_SUFFIX);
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

/* A tracepoint runs its programs in the order attached, and a twin must come second. */
struct error *attachments_renew(struct attachments *attachments)
{
	vector_for_each(attachment, &attachments->all) {
		TRY(attach(attachment->probe, attachment->tracepoint, &attachment->probe_link));
		if (attachment->probe_link)
			TRY(attach(attachment->twin, attachment->tracepoint,
				   &attachment->twin_link));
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
		if (attachment->probe == counted || !attachment->probe_link)
			continue;
		counted = attachment->probe;
		bool is_for_interrupts =
			attachment->twin &&
			!text_ends_with(bpf_program__name(attachment->twin), TASK_TWIN_SUFFIX);
		*(is_for_interrupts ? &losses[LOSS_PROBE_REENTRIES] :
				      &attachments->skipped_before) += skipped_runs(counted);
	}
}

void attachments_close(struct attachments *attachments)
{
	vector_for_each(attachment, &attachments->all) {
		bpf_link__destroy(attachment->twin_link);
		bpf_link__destroy(attachment->probe_link);
	}
	vector_free(&attachments->all);
}
