/* The sentences of a finding. */
#include <stdarg.h>

#include "explain/inquiry.h"
#include "explain/kernel_threads.h"

#define LONGEST_QUOTED 120

static const char *keep_formatted(struct inquiry *inquiry, const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;
	const char *kept = "";
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	inquiry->error = error_first(
		inquiry->error, text ? pool_keep(&inquiry->texts, text, &kept) : error_no_memory());
	return kept;
}

const char *phrase(struct inquiry *inquiry, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = keep_formatted(inquiry, format, arguments);
	va_end(arguments);
	return text;
}

const char *counted(struct inquiry *inquiry, int64_t count, const char *noun)
{
	return phrase(inquiry, "%s %s%s", format_count(count).text, noun,
		      count == 1		 ? "" :
		      text_ends_with(noun, "sh") ? "es" :
						   "s");
}

/* Never rounds to all or nothing. */
const char *percent_text(struct inquiry *inquiry, double part, double whole)
{
	double percent = whole > 0 ? 100 * part / whole : 0;
	if (percent > 0 && percent < 1)
		return "under 1%";
	return phrase(inquiry, "%.0f%%", percent < 100 ? MIN(percent, 99) : 100);
}

const char *instant_text(struct inquiry *inquiry, int64_t time_ns)
{
	return phrase(inquiry, "%.3f s", (double)time_ns / NS_PER_S);
}

const char *process_text(const struct inquiry *inquiry, uint32_t process)
{
	return process == NO_PROCESS ? "[unknown]" : inquiry->roles.processes.items[process].label;
}

const char *place_text(struct inquiry *inquiry, uint32_t number)
{
	static const char *const kinds[KIND_COUNT] = {
		"", "unnamed files on ", "the metadata of ", "the journal of ", "swap on ", "",
	};
	const struct place *place = &inquiry->roles.places.items[number];
	if (place->path)
		return place->path;
	const char *disk = inquiry->roles.disks.items[place->disk];
	return phrase(inquiry, "%s%s", kinds[place->kind], disk ? disk : "a volume");
}

const char *io_noun(enum io_type type)
{
	if (type == IO_PASSTHROUGH)
		return "passthrough command";
	return type >= IO_READ && type <= IO_DISCARD ? io_type_names[type] : "request";
}

struct error *finding_add(struct inquiry *inquiry, struct finding model, struct finding **finding)
{
	struct explanation *explanation = inquiry->explanation;
	model.evidence = "";
	TRY(vector_push(&explanation->findings, model));
	*finding = &explanation->findings.items[explanation->findings.count - 1];
	return selection_copy(&(*finding)->selection, inquiry->selection);
}

void testify(struct inquiry *inquiry, struct finding *finding, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *sentence = keep_formatted(inquiry, format, arguments);
	va_end(arguments);
	finding->evidence = *finding->evidence ?
				    phrase(inquiry, "%s %s", finding->evidence, sentence) :
				    sentence;
}

static bool has_namesake(const struct inquiry *inquiry, const struct actor *actor)
{
	vector_for_each(other, &inquiry->roles.processes) {
		if (other->name == actor->name && other->command_line != actor->command_line)
			return true;
	}
	return false;
}

void testify_to_process(struct inquiry *inquiry, struct finding *finding, uint32_t process)
{
	const struct actor *actor = &inquiry->roles.processes.items[process];
	if (actor->kernel_thread)
		testify(inquiry, finding, "%s is a kernel thread that %s.", actor->name,
			kernel_thread_job(actor->kernel_thread));
	else if (actor->label && actor->command_line &&
		 strlen(actor->command_line) <= LONGEST_QUOTED && has_namesake(inquiry, actor))
		testify(inquiry, finding, "When first seen, %s had the command line \"%s\".",
			actor->label, actor->command_line);
}

void testify_to_losses(struct inquiry *inquiry, struct finding *finding)
{
	if (inquiry->is_lossy)
		testify(inquiry, finding,
			"The trace lacks some I/Os, so the disk may have been busier than it shows.");
}
