/* The sentences of a finding. */
#include <ctype.h>
#include <stdarg.h>

#include "analysis/renaming.h"
#include "explain/topic.h"

#define MAX_QUOTED 120

static const char *keep_formatted(struct explanation *explanation, const char *format,
				  va_list arguments)
{
	AUTO_FREE char *text = NULL;
	const char *kept = "";
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	explanation->error =
		error_first(explanation->error,
			    text ? pool_keep(&explanation->texts, text, &kept) : error_no_memory());
	return kept;
}

const char *phrase(struct explanation *explanation, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = keep_formatted(explanation, format, arguments);
	va_end(arguments);
	return text;
}

const char *counted(struct explanation *explanation, int64_t count, const char *noun)
{
	return phrase(explanation, "%s %s%s", format_count(count).text, noun,
		      count == 1					       ? "" :
		      text_ends_with(noun, "sh") || text_ends_with(noun, "ss") ? "es" :
										 "s");
}

/* Never rounds to all or nothing. */
const char *percent_text(struct explanation *explanation, double part, double whole)
{
	double percent = whole > 0 ? 100 * part / whole : 0;
	if (percent > 0 && percent < 1)
		return "under 1%";
	return phrase(explanation, "%.0f%%", percent < 100 ? MIN(percent, 99) : 100);
}

const char *instant_text(struct explanation *explanation, int64_t time_ns)
{
	return phrase(explanation, "%.3f s", (double)time_ns / NS_PER_S);
}

static bool is_number(const char *word, size_t length)
{
	return length && isdigit((unsigned char)*word) && strspn(word, "0123456789.,:") >= length;
}

const char *name_text(struct explanation *explanation, const char *noun, const char *name)
{
	const char *space = strrchr(name, ' ');
	if (is_number(name, strcspn(name, " ")) && noun)
		return phrase(explanation, "%s \"%s\"", noun, name);
	if (is_number(name, strcspn(name, " ")) ||
	    (space && is_number(space + 1, strlen(space + 1))))
		return phrase(explanation, "\"%s\"", name);
	return name;
}

const char *process_text(struct explanation *explanation, uint32_t process)
{
	const struct named_process *named = &explanation->names.processes.items[process];
	if (process == NO_PROCESS)
		return "[unknown]";
	const char *label = named->in_role ? named->in_role : named->label;
	const char *text = length_without_pid(label) ? name_text(explanation, "process", label) :
						       phrase(explanation, "process %s", label);
	if (!named->pod && !named->container)
		return text;
	return phrase(explanation, "%s in %s %s", text, named->pod ? "pod" : "container",
		      name_text(explanation, NULL, named->pod ? named->pod : named->container));
}

const char *owners_text(struct explanation *explanation, const struct owners *owners)
{
	if (owners->variety == ONE_PROCESS)
		return process_text(explanation, owners->process);
	const char *name = owners_name(owners, &explanation->names);
	return name ? phrase(explanation, "Processes named %s",
			     name_text(explanation, NULL, name)) :
		      phrase(explanation, "%s and others",
			     process_text(explanation, owners->process));
}

const char *disk_text(struct explanation *explanation, uint16_t disk)
{
	const char *name = explanation->names.disks.items[disk];
	return name ? name_text(explanation, "disk", name) : "a volume";
}

const char *disk_subject(struct explanation *explanation, uint16_t disk)
{
	const char *name = explanation->names.disks.items[disk];
	return name ? name_text(explanation, "Disk", name) : "A volume";
}

const char *place_text(struct explanation *explanation, uint32_t place)
{
	static const char *const kinds[KIND_COUNT] = {
		"", "unnamed files on ", "the metadata of ", "the journal of ", "swap on ", "",
	};
	const char *path = place_path(&explanation->names, place);
	if (path)
		return name_text(explanation, "the file", path);
	const struct pathless_place *pathless = pathless_place(&explanation->names, place);
	return phrase(explanation, "%s%s", kinds[pathless->kind],
		      disk_text(explanation, pathless->disk));
}

const char *io_noun(enum io_type type)
{
	if (type == IO_PASSTHROUGH)
		return "passthrough command";
	if (type == IO_ZEROES)
		return "write of zeroes";
	return type >= IO_READ && type <= IO_DISCARD ? io_type_names[type] : "request";
}

const char *io_preposition(enum io_type type)
{
	if (type == IO_READ || type == IO_FLUSH)
		return "of";
	return type == IO_DISCARD ? "on" : "to";
}

struct error *finding_add(struct explanation *explanation, struct finding model,
			  struct finding **finding)
{
	model.evidence = "";
	model.explanation = explanation;
	TRY(vector_push(&explanation->findings, model));
	*finding = &explanation->findings.items[explanation->findings.count - 1];
	return selection_copy(&(*finding)->selection, model.topic == TOPIC_WAITS ?
							      &explanation->wait_selection :
							      explanation->selection);
}

void add_evidence(struct finding *finding, const char *format, ...)
{
	struct explanation *explanation = finding->explanation;
	va_list arguments;
	va_start(arguments, format);
	const char *sentence = keep_formatted(explanation, format, arguments);
	va_end(arguments);
	finding->evidence = *finding->evidence ?
				    phrase(explanation, "%s %s", finding->evidence, sentence) :
				    sentence;
}

static bool has_namesake(const struct explanation *explanation, const struct named_process *named)
{
	vector_for_each(other, &explanation->names.processes) {
		if (other->name == named->name && other->command_line != named->command_line)
			return true;
	}
	return false;
}

void describe_process(struct finding *finding, uint32_t process)
{
	struct explanation *explanation = finding->explanation;
	const struct named_process *named = &explanation->names.processes.items[process];
	if (named->kernel_thread)
		add_evidence(finding, "%s is a kernel thread that %s.", named->name,
			     kernel_threads[named->kernel_thread].job);
	else if (named->label && named->command_line && !named->in_role &&
		 strlen(named->command_line) <= MAX_QUOTED && has_namesake(explanation, named))
		add_evidence(finding, "When first seen, %s had the command line \"%s\".",
			     process_text(explanation, process), named->command_line);
}

void describe_losses(struct finding *finding)
{
	if (finding->explanation->is_lossy)
		add_evidence(
			finding,
			"The trace lacks some I/Os, so the disk may have been busier than it shows.");
}
